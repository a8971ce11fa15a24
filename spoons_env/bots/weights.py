"""The weight of each of `expert`'s rules of thumb, which depends on the size of the table."""

import functools
import json
from pathlib import Path
from types import MappingProxyType

import numpy as np

from spoons_env.cards import RANKS
from spoons_env.engine.state import record
from spoons_env.rules import MAX_PLAYERS

FILE = Path(__file__).with_name("expert.json")
WEIGHTS = MappingProxyType(
    {rule: tuple(ends) for rule, ends in json.loads(FILE.read_text()).items()}
)
"""For each of `expert`'s rules of thumb, its weight at a table of 3 and at a table of 8."""
Change = float | tuple[float, float]
"""What is added to a weight at every table, or at those two."""

# These rules have a weight for each card with a power, as in "hold:8".
_BY_RANK = ("hold", "shed", "finish_with", "keep_in_big_hand")
WEIGHT_ROW = record(
    *((name, "f8", len(RANKS)) for name in _BY_RANK),
    *((name, "f8") for name in WEIGHTS if ":" not in name),
)


@functools.lru_cache(64)
def changed(changes: tuple[tuple[str, Change], ...]) -> np.ndarray:
    """`expert`'s weights plus these, by number of players. They are linear in 1/N."""
    rules = WEIGHTS | {rule: np.add(WEIGHTS[rule], by) for rule, by in changes}
    crowding = (1 / 3 - 1 / np.maximum(np.arange(MAX_PLAYERS + 1), 3)) / (1 / 3 - 1 / 8)
    table = np.zeros(MAX_PLAYERS + 1, WEIGHT_ROW)
    for rule, (at_three, at_eight) in rules.items():
        name, _, rank = rule.partition(":")
        column = table[name][:, RANKS.index(rank)] if rank else table[name]
        column[:] = at_three + crowding * (at_eight - at_three)
    return table
