"""A rough guess at who will go out after a move, and at what that is worth.

Most of what a policy can gain lies here: late in a match, it matters who ends the round.
"""

from spoons_env._compile import inlined
from spoons_env.cards import EIGHT, KING, TWO
from spoons_env.engine.bits import ANSWERS, EIGHTS, has
from spoons_env.engine.observation import AT
from spoons_env.engine.state import Array
from spoons_env.features.hands import points, turns_needed, ways_out
from spoons_env.features.reading import Reading, cannot_follow, unseen_share
from spoons_env.features.standings import NEXT, OWN, quick_exit_gains
from spoons_env.features.table import Record
from spoons_env.layout import PLAYER_WIDTH

_POINTS_A_DRAW = 14


@inlined
def forced_draws(observation: Array, read: Reading, rank: int) -> tuple[int, float]:
    """Who draws if that rank is played, and about how many cards."""
    if rank == TWO:
        return 1, read["hunts"][NEXT] / max(unseen_share(read, ANSWERS), 0.05)
    victim, worst = 1, -1e9
    for place in range(1, read["count"] if rank == KING else 0):
        harm = read["rivalry"][place] / 2 - read["exit"][place]
        threat = harm / (read["held"][place] + 0.5) ** 2
        if threat > worst:
            victim, worst = place, threat
    return victim, (rank == KING) * (2.0 + 2 * observation[AT.kings])


@inlined
def describe_outlook(
    observation: Array,
    read: Reading,
    hand: tuple[int, int],
    top: int,
    way: int,
    draws: tuple[int, float],
    demand: bool,
    out: Record,
) -> None:
    """`top` has the suit in force, `way` is -1 after a Queen, and `draws` is who draws how many."""
    count, worth, gains = read["count"], read["worth"], read["gains"]
    once, twice = hand
    victim, drawn = draws
    for place in range(count):
        worth[place] = read["points"][place]
    worth[OWN] = points(once, twice)
    worth[victim] += _POINTS_A_DRAW * drawn * (once != 0)
    quick_exit_gains(read, worth, gains)

    # Through the next lap of the table: the chance that the round goes on, and the gain if not.
    goes_on = 1.0 * (once != 0)
    soon = gains[OWN] * (once == 0)
    total = after = before = 0.0
    for order in range(1, count + 1):
        place = order % count if way > 0 else count - order
        cards = 1.0 * (read["held"][place] if place else turns_needed(once, twice))
        if place == 0:
            follows = 0.3 + 0.5 * has(ways_out(once, twice), top) + 0.2 * (once & EIGHTS != 0)
        elif demand and order == 1:
            follows = 1 - read["hunts"][NEXT]
        else:
            follows = 1 - cannot_follow(observation, read, place, top)
            follows = follows if order == 1 else 0.25 + follows / 2  # the top card may change
        cards += drawn * (place == victim and not demand)
        if cards == 1:
            soon += goes_on * follows * gains[place]
            goes_on *= 1 - follows
        cards += 2 * read["hunts"][NEXT] * (demand and order == 1)
        chance = 1 / (cards + 1 - follows / 2 + order / count / 2) ** 3
        total += chance
        after += chance * gains[place]
        before += chance * read["exit"][place]
    after, before = after / total, before / total
    out["gain_soon"], out["ends_soon"] = 2 * soon, 2 - 2 * goes_on
    out["gain"] = 2 * (soon + goes_on * after)
    out["shift"] = min(max(6 * (after - before), -3), 3)
    out["own_shift"] = min(max(3 * (gains[OWN] - read["exit"][OWN]), -3), 3)
    out["pace"], out["late_gain"] = min(2 * total, 2), 2 * after
    following = 1 if way > 0 else count - 1
    out["next_eight_gap"] = observation[AT.rank_gap + following * PLAYER_WIDTH + EIGHT]
    out["next_gain"] = gains[following] - after
    out["victim_gain"] = (gains[victim] - after) * (drawn > 0)
