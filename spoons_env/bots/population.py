"""The population: each member has a style with cards, a habit in the race, and manners.

Published scores depend on every number here, so none may change. New members need a new pool.
"""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from spoons_env.bots import quirks
from spoons_env.bots.weights import Change


class Style(NamedTuple):
    changes: Mapping[str, Change]
    """Added to the weights of `expert`'s rules of thumb."""
    noise: float = 0.0
    strikes_back: bool = False


class Habit(NamedTuple):
    basis: int
    shift: int = 0
    shift_after_loss: int = 0


def _hold(weight: float, ranks: str) -> dict[str, float]:
    return {f"hold:{rank}": weight for rank in ranks}


_AT_LEADER = {"aim_at_leader": 30, "hunt_a_rival": 8, "mind_the_leader": 0.8}
STYLE_RULES = {
    "attacker": Style(_hold(-9, "2K") | {"force_a_hunt": 4}),
    "hoarder": Style(_hold(1, "8") | {"shed:8": -6, "keep_in_big_hand:8": 4}),
    "dumper": Style(_hold(-18, "8") | _hold(-9, "T") | _hold(-7, "JQK") | _hold(-5, "A2")),
    "challenger": Style(_AT_LEADER | _hold(4, "K") | {"shed:K": 3}),
    "avenger": Style(_hold(-3, "K") | {"pass_demand_on": 5, "avoid_live_suit": -3}, 0, True),
    "noisy": Style({}, 0.3),
    "planner": Style({"play_long_suit": 4, "keep_every_suit": 4, "name_long_suit": 3}),
    "blocker": Style({"lead_into_gap": 10, "block_next": 8, "aim_at_next": 8}),
    # Only among the strangers.
    "bully": Style(
        {"aim_at_leader": -14, "aim_at_short_hand": -6, "aim_at_next": 2} | _hold(-4, "2A")
    ),
    "miser": Style(_hold(4, "TJQK") | _hold(-3, "A2")),
    "switcher": Style({"play_long_suit": -3, "play_long_suit_late": -2, "play_from_a_pair": 4}),
    "joker": Style(_hold(-8, "JQ") | {"aim_at_previous": 8}, 0.08),
}

HABIT_RULES = {
    "random": Habit(quirks.NO_HABIT),
    "first": Habit(quirks.FIRST),
    "second": Habit(quirks.FIRST, 1, 1),
    "last": Habit(quirks.FIRST, -1, -1),
    "up": Habit(quirks.OWN, 1, 1),
    "down": Habit(quirks.OWN, -1, -1),
    "stay_or_up": Habit(quirks.OWN, 0, 1),
    "stay_or_down": Habit(quirks.OWN, 0, -1),
    "copy_left": Habit(quirks.LEFT),
    "copy_right": Habit(quirks.RIGHT),
    "avoid_left": Habit(quirks.LEFT, 1, 1),
    "avoid_right": Habit(quirks.RIGHT, -1, -1),
    "quietest": Habit(quirks.QUIETEST),
    # Only among the strangers.
    "busiest": Habit(quirks.BUSIEST),
    "up_or_stay": Habit(quirks.OWN, 1, 0),
    "avoid_loser": Habit(quirks.LOSER, 1, 1),
}

_COLUMNS = ("style", "blend", "habit", "lapse", "slip", "attention")
_TABLES = {
    "regulars": [
        ("attacker", "expert", "first", 0.05, 0.0, 1.0),
        ("attacker", "planner", "copy_left", 0.1, 0.1, 0.9),
        ("hoarder", "expert", "stay_or_up", 0.05, 0.02, 0.5),
        ("hoarder", "dumper", "last", 0.15, 0.0, 0.0),
        ("dumper", "expert", "up", 0.05, 0.05, 1.0),
        ("dumper", "blocker", "quietest", 0.1, 0.2, 0.7),
        ("challenger", "expert", "second", 0.1, 0.0, 1.0),
        ("challenger", "attacker", "avoid_left", 0.05, 0.03, 0.8),
        ("avenger", "expert", "down", 0.1, 0.01, 1.0),
        ("avenger", "planner", "copy_right", 0.05, 0.08, 0.3),
        ("noisy", "expert", "random", 1.0, 0.25, 0.5),
        ("noisy", "attacker", "stay_or_down", 0.15, 0.15, 0.1),
        ("planner", "expert", "avoid_right", 0.1, 0.0, 0.6),
        ("blocker", "expert", "quietest", 0.02, 0.05, 0.95),
    ],
    "strangers": [
        ("attacker", "miser", "down", 0.05, 0.04, 0.4),
        ("hoarder", "switcher", "copy_right", 0.1, 0.12, 1.0),
        ("dumper", "bully", "second", 0.02, 0.0, 0.85),
        ("challenger", "avenger", "stay_or_down", 0.05, 0.18, 0.6),
        ("avenger", "joker", "last", 0.08, 0.0, 1.0),
        ("noisy", "blocker", "up", 0.12, 0.06, 0.9),
        ("bully", "expert", "first", 0.1, 0.02, 1.0),
        ("bully", "dumper", "busiest", 0.05, 0.1, 0.2),
        ("miser", "expert", "avoid_loser", 0.05, 0.0, 0.7),
        ("switcher", "expert", "up_or_stay", 0.05, 0.07, 0.75),
        ("switcher", "attacker", "quietest", 0.08, 0.01, 0.0),
        ("joker", "expert", "avoid_left", 0.1, 0.3, 1.0),
    ],
}


def blended(main: Style, other: Style) -> Style:
    """Add the other style's changes to the first one's, at half strength."""
    changes = dict(main.changes)
    for rule, by in other.changes.items():
        total = np.add(changes.get(rule, 0), np.divide(by, 2))
        changes[rule] = tuple(total.tolist()) if total.ndim else float(total)
    return main._replace(changes=changes)


_BLENDS = {
    (style, other): blended(STYLE_RULES[style], STYLE_RULES.get(other, Style({})))
    for style in STYLE_RULES
    for other in ("expert", *STYLE_RULES)
}


def styles_in(changes: Mapping[str, Change]) -> set[str]:
    """Find the styles whose changes are all among these, alone or in a blend of two."""
    found = (pair for pair, blend in _BLENDS.items() if blend.changes.items() <= changes.items())
    return {style for pair in found for style in pair if STYLES.get(style)}


def _kinds_in(pool: str) -> set[str]:
    return {kind for style, other, habit, *_ in _TABLES[pool] for kind in (style, other, habit)}


STYLES = MappingProxyType({name: MappingProxyType(s.changes) for name, s in STYLE_RULES.items()})
"""Each style's changes to `expert`'s weights.

Beyond those, `noisy` and `joker` make some choices as `eager` does, and `avenger` aims its Kings at
whoever last aimed at it.
"""
HABITS = tuple(HABIT_RULES)
"""The names of the habits in the race."""
HELD_OUT = frozenset(_kinds_in("strangers") - _kinds_in("regulars"))
"""The styles and the habits that only the `strangers` have."""
STRANGERS = [(_BLENDS[style, other], habit) for style, other, habit, *_ in _TABLES["strangers"]]

MEMBERS: dict[str, dict[str, Any]] = {
    f"{pool}.{style}.{habit}": dict(zip(_COLUMNS, (style, other, habit, *rates), strict=True))
    for pool, table in _TABLES.items()
    for style, other, habit, *rates in table
}
"""The arguments from which `Member` makes each one."""
POOLS = MappingProxyType(
    {pool: tuple(name for name in MEMBERS if name.startswith(pool)) for pool in _TABLES}
)
"""The names of each pool's members."""
