"""The weight of each of `expert`'s rules of thumb, which depends on the size of the table."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from spoons_env.cards import RANKS
from spoons_env.engine.state import record
from spoons_env.rules import MAX_PLAYERS

FILE = Path(__file__).with_name("expert.json")
TUNED: dict[str, list[float]] = json.loads(FILE.read_text())
"""For each rule, its weight at a table of 3 and at a table of 8."""

# These rules have a weight for each card with a power, as in "hold:8".
_BY_RANK = ("hold", "shed", "finish_with", "keep_in_big_hand")
WEIGHTS = record(
    *((name, "f8", len(RANKS)) for name in _BY_RANK),
    *((name, "f8") for name in TUNED if ":" not in name),
)


def by_table_size(rules: Mapping[str, Sequence[float]]) -> np.ndarray:
    """A row for each number of players. Weights are linear in the fair share, 1/N."""
    crowding = (1 / 3 - 1 / np.maximum(np.arange(MAX_PLAYERS + 1), 3)) / (1 / 3 - 1 / 8)
    table = np.zeros(MAX_PLAYERS + 1, WEIGHTS)
    for rule, (at_three, at_eight) in rules.items():
        name, _, rank = rule.partition(":")
        column = table[name][:, RANKS.index(rank)] if rank else table[name]
        column[:] = at_three + crowding * (at_eight - at_three)
    return table
