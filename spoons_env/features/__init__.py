"""Hand-made inputs for a network, worked out from the observation. The network `moves` reads them.

They read the totals against `target_score` and the rounds left, and leave out the other options.
"""

from spoons_env.features import table
from spoons_env.features.api import (
    Features,
    describe,
    describe_hands,
    prospects,
    times_used,
    without_round_limit,
)
from spoons_env.features.notes import NOTES_SIZE, beliefs, recall

__all__ = [
    "HIDDEN_HAND",
    "MOVE",
    "NOTES_SIZE",
    "POSITION",
    "RECALLED_MOVE",
    "Features",
    "beliefs",
    "describe",
    "describe_hands",
    "prospects",
    "recall",
    "times_used",
    "without_round_limit",
]

POSITION = table.POSITION.features()
"""Maps the name of each feature of a position to its `indices` and `meaning`."""
MOVE = table.MOVE.features()
"""Maps the name of each feature of a move to its `indices` and `meaning`."""
RECALLED_MOVE = table.RECALLED_MOVE.features()
"""The features of a move as `recall` describes it, which begin with those of `MOVE`."""
HIDDEN_HAND = table.SECRET.features()
"""The features of a player's hidden hand, by name, which only a critic may read."""
