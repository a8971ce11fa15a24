"""The features of a position: for each suit, for each player, and for the table."""

from spoons_env._compile import compiled, inlined
from spoons_env.cards import KING, TWO
from spoons_env.engine.bits import ANSWERS, EIGHTS, TENS, TWOS, copies, has, of_rank, of_suit
from spoons_env.engine.observation import AT
from spoons_env.engine.state import Array
from spoons_env.features.hands import POWERS, describe_hand, points, ways_out
from spoons_env.features.reading import Reading, lacks_rank, unseen_share
from spoons_env.features.standings import OWN, TARGET
from spoons_env.features.table import Record
from spoons_env.layout import PLAYER_WIDTH
from spoons_env.rules import PHASES


@inlined
def _suit(read: Reading, suit: int, out: Record) -> None:
    cards = of_suit(suit) & ~EIGHTS
    once, twice = read["once"] & cards, read["twice"] & cards
    out["in_force"], out["void"] = suit == read["top"] & 3, once == 0
    out["length"], out["points"] = min(copies(once, twice, -1), 6) / 2, points(once, twice) / 40
    out["has_ten"], out["has_answer"] = once & TENS != 0, once & ANSWERS != 0
    out["unseen"] = 12 * unseen_share(read, cards) - 2.8
    for role, place in enumerate((1, 2, read["count"] - 1)):
        out["lacked"][role] = 2 * read["no_suit"][place, suit]


@inlined
def _player(observation: Array, read: Reading, place: int, out: Record) -> None:
    held, score = read["held"][place], read["scores"][place]
    out["present"], out["place"] = 1, place / read["count"]
    out["cards"], out["nearness"] = min(held, 24) / 4 - 1, 3 / (held + 1) - 0.7
    out["on_last_card"], out["on_two_cards"] = held == 1, held == 2
    out["rivalry"], out["exit_gain"] = 2 * read["rivalry"][place], read["exit"][place]
    out["lag"] = min(max((score - read["scores"][OWN]) / read["luck"], -3), 3) / 2
    out["ends_match"] = min(max(1 + (score + read["points"][place] - TARGET) / 60, 0), 2)
    out["points"] = min(read["points"][place], 300) / 50 - 1
    out["must_hunt"] = 2 * read["hunts"][place] - 1
    out["lacks_suit"] = 2 * read["no_suit"][place, read["top"] & 3]
    out["shown"] = min(copies(read["shown"][place], 0, -1), 2)
    out["offender"] = observation[AT.offender + place * PLAYER_WIDTH]
    out["near_exit_gain"] = read["exit"][place] * 2 / (held + 1)


@inlined
def _table(observation: Array, read: Reading, out: Record) -> None:
    count, once, twice = read["count"], read["once"], read["twice"]
    for phase in range(len(PHASES)):
        out["phase"][phase] = observation[AT.phase + phase]
    for index, rank in enumerate(POWERS):
        out["top_power"][index] = read["top"] >> 2 == rank
        out["unseen_powers"][index] = 13 * unseen_share(read, of_rank(rank)) - 1
    out["smallness"], out["three_players"] = 12 / count - 2.5, count == 3
    out["kings"], out["stock"] = min(observation[AT.kings], 2), 2 * observation[AT.stock_size] - 1
    out["turns"] = min(5 * observation[AT.turns], 2)
    for spoon in range(7):
        out["spoons_left"][spoon] = observation[AT.spoons_left + spoon]
        for place in range(1, count if observation[AT.spoons_left + spoon] else 0):
            at = place * PLAYER_WIDTH
            wanted = observation[at + AT.racing] * observation[at + AT.last_spoon + spoon]
            out["spoons_wanted"][spoon] += wanted / 2
    out["chance"], out["luck"] = 3 * read["chance"][OWN] - 1, read["luck"] / 60 - 2
    matches = once & (of_suit(read["top"] & 3) | of_rank(read["top"] >> 2)) & ~EIGHTS
    out["no_match"] = matches == 0
    out["ten_matches"], out["two_matches"] = matches & TENS != 0, matches & TWOS != 0
    out["can_go_out"] = has(ways_out(once, twice), read["top"])
    out["previous_lacks_two"] = 2 * lacks_rank(observation, read, count - 1, TWO) - 1
    out["next_lacks_king"] = 2 * lacks_rank(observation, read, 1, KING) - 1


@compiled
def describe_position(observation: Array, read: Reading, out: Record) -> None:
    """`out` must hold zeros."""
    _table(observation, read, out["table"])
    describe_hand(read["once"], read["twice"], read["unseen"], read["unseen_twice"], out["hand"])
    for suit in range(4):
        _suit(read, suit, out["suits"][suit])
    for place in range(read["count"]):
        _player(observation, read, place, out["players"][place])
    for role, place in enumerate((0, 1, read["count"] - 1)):
        out["near"][role] = out["players"][place]
