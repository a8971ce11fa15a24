"""Where a member of the population departs from `expert`: its habit in the race, above all."""

from typing import Any, TypeAlias

from spoons_env import actions
from spoons_env._compile import compiled, inlined
from spoons_env.bots.etiquette import UNDECIDED
from spoons_env.bots.simple import eager
from spoons_env.engine import state
from spoons_env.engine.bits import lowest
from spoons_env.engine.legal import Legal
from spoons_env.engine.state import NOBODY, Array, Public, players, record
from spoons_env.engine.streams import any_of, uniform

Quirks: TypeAlias = Any

# The spoon from which a habit counts: none, the first, the one last picked by the bot itself, by a
# neighbour or by the last race's loser, and the one that was picked by the fewest or the most.
NO_HABIT, FIRST, OWN, LEFT, RIGHT, LOSER, QUIETEST, BUSIEST = range(8)
NO_SPOON = -1

QUIRKS = record(
    ("basis", "i8"),
    ("shift", "i8"),  # spoons on from the basis
    ("shift_after_loss", "i8"),
    ("lapse", "f8"),  # how often it picks a spoon at random
    ("noise", "f8"),  # how often it plays as `eager` does
    ("strikes_back", "?"),
)


@inlined
def _by_crowd(public: Public, sign: int) -> int:
    """The spoon that the most players picked last, or the fewest. Ties go to the lowest."""
    best, most = 0, -state.SEATS
    for spoon in range(players(public) - 1):
        crowd = 0
        for seat in range(players(public)):
            crowd += sign * (public["last_spoon"][seat] == spoon)
        if crowd > most:
            best, most = spoon, crowd
    return best


@compiled
def habitual_spoon(quirks: Quirks, public: Public, seat: int) -> int:
    """Return the habit's spoon, or the next that is left, or `NO_SPOON` with no pick to go by."""
    count, basis, last = players(public), quirks["basis"], public["last_spoon"]
    if basis == FIRST:
        spoon = 0
    elif basis == NO_HABIT or last[seat] < 0 or (basis == LOSER and public["last_loser"] < 0):
        return NO_SPOON
    elif basis == OWN:
        spoon = last[seat]
    elif basis in (LEFT, RIGHT):
        spoon = last[(seat + (1 if basis == LEFT else -1)) % count]
    elif basis == LOSER:
        spoon = last[public["last_loser"]]
    else:
        spoon = _by_crowd(public, 1 if basis == BUSIEST else -1)
    shift = quirks["shift_after_loss"] if public["last_loser"] == seat else quirks["shift"]
    spoon = (spoon + shift) % (count - 1)
    left = public["spoons_left"]
    return lowest((left >> spoon << spoon) or left)


@compiled
def quirk(quirks: Quirks, public: Public, seat: int, legal: Legal, stream: Array) -> int:
    """The action, or `UNDECIDED` to leave it to the bot's rules of thumb."""
    if public["phase"] == state.SPOONS:
        spoon = habitual_spoon(quirks, public, seat)
        if spoon == NO_SPOON or uniform(stream) < quirks["lapse"]:
            spoon = any_of(stream, public["spoons_left"])
        return actions.FIRST_SPOON + spoon
    if uniform(stream) < quirks["noise"]:
        return eager(legal, stream)
    attacker = public["last_attacker"][seat]
    holds_a_grudge = quirks["strikes_back"] and attacker != NOBODY and attacker != seat
    if public["phase"] == state.TARGET and holds_a_grudge:
        return actions.FIRST_SEAT + (attacker - seat) * public["direction"] % players(public)
    return UNDECIDED
