"""Which spoon each rival is likely to pick: a posterior over simple habits, and over having none.

A habit is a spoon to count from, a shift, and how faithfully it is kept. The kinds are those of
the `regulars`, with any shift and any seat. Those that only the `strangers` have are left out.
"""

from typing import Any, TypeAlias

from spoons_env._compile import compiled, inlined
from spoons_env.engine.bits import has, lowest, size
from spoons_env.engine.state import NOBODY, SEATS, Array, record
from spoons_env.events import Kind
from spoons_env.features.belief_filter import Event

Habits: TypeAlias = Any
SPOONS = SEATS - 1
# A habit counts from some seat's last pick; or from the first spoon; or from the one that the
# fewest picked; or it stays with its own last pick, and shifts only after losing a race.
_FIRST, _QUIETEST, _STAYS, _BASES = range(SEATS, SEATS + 4)
_LAPSES = (0.1, 0.5)
HABITS = record(
    ("evidence", "f4", (SEATS, _BASES, SPOONS, len(_LAPSES))),  # likelihood over that of no habit
    ("last", "i8", SEATS),
    ("picked", "i8", SEATS),  # in the wave that is being reported
    ("taken", "i8"),
    ("loser", "i8"),
)
_NO_SPOON = -1
_LEAST, _MOST = 0.02, 1e4  # evidence is bounded, so that a rival who changes is soon read again
# Rivals see the same picks, so they could foresee the answer to a habit that was only chance.
_CONVINCING = 10.0  # odds


@inlined
def begin(habits: Habits) -> None:
    habits["evidence"][:] = 1
    habits["last"][:] = habits["picked"][:] = _NO_SPOON
    habits["loser"] = NOBODY


@inlined
def _start(habits: Habits, count: int, seat: int, basis: int) -> int:
    last = habits["last"]
    if basis < _FIRST or basis == _STAYS:
        return last[seat if basis == _STAYS else basis]
    if basis == _FIRST:
        return 0
    quietest, least = _NO_SPOON, SEATS
    for spoon in range(count - 1 if last[seat] != _NO_SPOON else 0):
        crowd = 0
        for other in range(count):
            crowd += last[other] == spoon
        if crowd < least:
            quietest, least = spoon, crowd
    return quietest


@inlined
def _predicted(habits: Habits, count: int, seat: int, basis: int, start: int, shift: int) -> int:
    """Return the spoon that a habit picks, or if that has gone, the next that is left."""
    spoon = start + shift * (basis != _STAYS or habits["loser"] == seat)
    spoon -= (count - 1) * (spoon >= count - 1)
    left = (1 << count - 1) - 1 & ~habits["taken"]
    return lowest((left >> spoon << spoon) or left or 1)


@inlined
def _prior(count: int, seat: int, basis: int, shift: int) -> float:
    """The odds against no habit. Small shifts are likelier, and so are near seats."""
    far = basis < count and 1 < (basis - seat) % count < count - 1
    if count <= basis < _FIRST or (basis == _STAYS and shift == 0):
        return 0.0
    return (0.008 if far else 0.03) * (0.3 if 1 < shift < count - 2 else 1.0)


@compiled
def _learn(habits: Habits, count: int, seat: int, pick: int) -> None:
    evidence, choices, most = habits["evidence"][seat], count - 1 - size(habits["taken"]), _MOST
    for basis in range(_BASES):
        start = _start(habits, count, seat, basis)
        for shift in range(0 if start == _NO_SPOON else count - 1):
            hit = _predicted(habits, count, seat, basis, start, shift) == pick
            for index, lapse in enumerate(_LAPSES):
                evidence[basis, shift, index] *= lapse + (1 - lapse) * max(choices, 1) * hit
                most = max(most, evidence[basis, shift, index])
    for basis in range(_BASES):
        for shift in range(count - 1):
            for index in range(len(_LAPSES)):
                scaled = evidence[basis, shift, index] * (_MOST / most)
                evidence[basis, shift, index] = max(scaled, _LEAST)


@compiled
def predict(habits: Habits, count: int, seat: int, out: Array) -> float:
    """Write the chance of each spoon that is left. Return the chance that a habit decides."""
    whole, habitual = 1.0, 0.0
    out[:] = 0
    for basis in range(_BASES):
        start = _start(habits, count, seat, basis)
        for shift in range(0 if start == _NO_SPOON else count - 1):
            spoon = _predicted(habits, count, seat, basis, start, shift)
            prior = _prior(count, seat, basis, shift)
            for index, lapse in enumerate(_LAPSES):
                odds = prior * habits["evidence"][seat, basis, shift, index]
                out[spoon] += odds * (1 - lapse)
                whole, habitual = whole + odds, habitual + odds * (1 - lapse)
    if whole < 1 + _CONVINCING:
        whole, habitual = 1.0, 0.0
        out[:] = 0
    each = (whole - habitual) / max(count - 1 - size(habits["taken"]), 1)
    for spoon in range(count - 1):
        out[spoon] = (out[spoon] + each * (not has(habits["taken"], spoon))) / whole
    return habitual / whole


@inlined
def observe(habits: Habits, count: int, event: Event) -> None:
    """Learn from an event of the race. A wave's picks are all reported before its grabs."""
    seat, kind, value, _ = event
    if kind == Kind.PICK:
        habits["picked"][seat] = value % (count - 1)
        _learn(habits, count, seat, habits["picked"][seat])
    elif kind == Kind.GRAB:
        habits["taken"] |= 1 << value % (count - 1)
        for each in range(count):
            habits["last"][each] = habits["picked"][each]
    elif kind == Kind.RACE_LOST:
        habits["taken"], habits["loser"] = 0, seat
