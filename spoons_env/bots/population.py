"""The population: each member has a style with cards, a habit in the race, and manners.

Published scores depend on every number here, so none may change. New members need a new pool.
"""

from types import MappingProxyType
from typing import NamedTuple

from spoons_env.bots import quirks


class Style(NamedTuple):
    changes: dict[str, float]
    """Added to the weights of `expert`'s rules of thumb."""
    noise: float = 0.0
    strikes_back: bool = False


class Habit(NamedTuple):
    basis: int
    shift: int = 0
    shift_after_loss: int = 0


class Member(NamedTuple):
    style: Style
    habit: Habit
    lapse: float
    slip: float
    attention: float


def _hold(weight: float, ranks: str) -> dict[str, float]:
    return {f"hold:{rank}": weight for rank in ranks}


_AT_LEADER = {"aim_at_leader": 30, "hunt_a_rival": 8, "mind_the_leader": 0.8}
STYLES = {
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

HABITS = {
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

# A style; another, at half strength; a habit; and how often the member lapses from the habit,
# slips in etiquette, and razzes a slip.
_TABLES = {
    "regulars": [
        ("attacker", "", "first", 0.05, 0.0, 1.0),
        ("attacker", "planner", "copy_left", 0.1, 0.1, 0.9),
        ("hoarder", "", "stay_or_up", 0.05, 0.02, 0.5),
        ("hoarder", "dumper", "last", 0.15, 0.0, 0.0),
        ("dumper", "", "up", 0.05, 0.05, 1.0),
        ("dumper", "blocker", "quietest", 0.1, 0.2, 0.7),
        ("challenger", "", "second", 0.1, 0.0, 1.0),
        ("challenger", "attacker", "avoid_left", 0.05, 0.03, 0.8),
        ("avenger", "", "down", 0.1, 0.01, 1.0),
        ("avenger", "planner", "copy_right", 0.05, 0.08, 0.3),
        ("noisy", "", "random", 1.0, 0.25, 0.5),
        ("noisy", "attacker", "stay_or_down", 0.15, 0.15, 0.1),
        ("planner", "", "avoid_right", 0.1, 0.0, 0.6),
        ("blocker", "", "quietest", 0.02, 0.05, 0.95),
    ],
    "strangers": [
        ("attacker", "miser", "down", 0.05, 0.04, 0.4),
        ("hoarder", "switcher", "copy_right", 0.1, 0.12, 1.0),
        ("dumper", "bully", "second", 0.02, 0.0, 0.85),
        ("challenger", "avenger", "stay_or_down", 0.05, 0.18, 0.6),
        ("avenger", "joker", "last", 0.08, 0.0, 1.0),
        ("noisy", "blocker", "up", 0.12, 0.06, 0.9),
        ("bully", "", "first", 0.1, 0.02, 1.0),
        ("bully", "dumper", "busiest", 0.05, 0.1, 0.2),
        ("miser", "", "avoid_loser", 0.05, 0.0, 0.7),
        ("switcher", "", "up_or_stay", 0.05, 0.07, 0.75),
        ("switcher", "attacker", "quietest", 0.08, 0.01, 0.0),
        ("joker", "", "avoid_left", 0.1, 0.3, 1.0),
    ],
}


def _blend(style: str, other: str) -> Style:
    """Add the other style's changes to the first one's, at half strength."""
    main = STYLES[style]
    more = STYLES[other].changes if other else {}
    changes = {rule: main.changes.get(rule, 0) + by / 2 for rule, by in more.items()}
    return main._replace(changes=main.changes | changes)


MEMBERS = {
    f"{pool}.{style}.{habit}": Member(_blend(style, other), HABITS[habit], *rates)
    for pool, table in _TABLES.items()
    for style, other, habit, *rates in table
}
POOLS = MappingProxyType(
    {pool: tuple(name for name in MEMBERS if name.startswith(pool)) for pool in _TABLES}
)
"""The names of each pool's members."""
