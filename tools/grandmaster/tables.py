"""The tables that it trains at: their rules, and who sits there."""

from typing import Any, NamedTuple

import numpy as np

from spoons_env import Rules, bots
from spoons_env.tasks import TASKS

SIZES = {3: 0.1, 4: 0.5, 5: 0.1, 6: 0.1, 7: 0.1, 8: 0.1}
OPPONENTS = {"expert": 0.75, "regulars": 0.25}
ETIQUETTE_SHARE = 0.05
_VARIANTS: list[tuple[dict[str, Any], float]] = [
    ({}, 0.88),
    ({"etiquette": True}, ETIQUETTE_SHARE),
    ({"max_rounds": 1}, 0.03),
    ({"max_rounds": 3}, 0.015),
    ({"target_score": 200}, 0.015),
    ({**TASKS["race"].rules}, 0.01),
]
_SLIPPING = bots.make("expert", slip=0.1, attention=0.9)  # or there would be nobody to razz


class Table(NamedTuple):
    rules: Rules
    players: list[Any]
    """The learner has seat 0."""
    random_spoons: bool
    """Against `expert`s no spoon is better than another, so the learner is not asked."""


def draw_table(rng: np.random.Generator) -> Table:
    size = int(rng.choice([*SIZES], p=[*SIZES.values()]))
    variants, shares = zip(*_VARIANTS, strict=True)
    rules = Rules(size, **variants[rng.choice(len(variants), p=shares)])
    rival: Any = str(rng.choice([*OPPONENTS], p=[*OPPONENTS.values()]))
    if rules.race_only:
        rival = "regulars"
    elif rules.etiquette:
        rival = _SLIPPING
    return Table(rules, [None, *[rival] * (size - 1)], random_spoons=rival != "regulars")
