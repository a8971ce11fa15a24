"""The features of every hand at the table, which only a critic may see."""

from spoons_env._compile import compiled, inlined
from spoons_env.engine.bits import ANSWERS, EIGHTS, copies, has, size
from spoons_env.engine.state import Array
from spoons_env.features.hands import (
    count_powers,
    points,
    same_rank,
    same_suit,
    turns_needed,
    ways_out,
)
from spoons_env.features.reading import Reading
from spoons_env.features.standings import exit_gains
from spoons_env.features.table import Record


@inlined
def _summarise(top: int, once: int, twice: int, out: Record) -> None:
    count_powers(once, twice, out)
    turns, tame = turns_needed(once, twice), once & ~EIGHTS
    out["points"], out["has_answer"] = min(points(once, twice), 300) / 50 - 1, once & ANSWERS != 0
    out["turns"], out["nearness"] = min(turns, 24) / 4 - 1, 3 / (turns + 1) - 0.7
    out["one_turn"], out["nearly_out"] = turns == 1, turns - copies(once, twice, EIGHTS) <= 1
    out["can_follow"] = has(same_suit(tame) | same_rank(tame), top)
    out["suits"], out["ways_out"] = size(same_suit(tame)) / 26 - 1, size(ways_out(once, twice)) / 26
    out["can_go_out"] = has(ways_out(once, twice), top)


@compiled
def describe_secrets(read: Reading, hands: Array, secrets: Array) -> None:
    """`hands` has card counts by place. `secrets` has a record for each, and must hold zeros."""
    count = read["count"]
    for place in range(count):
        once = twice = 0
        for card in range(52):
            once |= (hands[place, card] > 0) << card
            twice |= (hands[place, card] > 1) << card
        read["worth"][place] = points(once, twice)
        _summarise(read["top"], once, twice, secrets[place])
    exit_gains(read, read["worth"], read["gains"])
    for place in range(count):
        out, gain = secrets[place], read["gains"][place]
        out["present"], out["place"], out["is_observer"] = 1, place / count, place == 0
        out["is_next"], out["is_previous"] = place == 1, place == count - 1
        out["exit_gain"], out["near_exit_gain"] = gain, gain * (out["nearness"] + 0.7)
