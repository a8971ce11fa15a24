"""Hand-made inputs for a network, worked out from the observation. The network `moves` reads them.

They read the totals against `target_score` and the rounds left, and leave out the other options.
"""

from spoons_env.features import table
from spoons_env.features.api import describe, describe_hands, prospects, without_round_limit
from spoons_env.features.notes import NOTES_SIZE, beliefs, recall

__all__ = [
    "HIDDEN_HAND",
    "MOVE",
    "NOTES_SIZE",
    "POSITION",
    "RECALLED_MOVE",
    "beliefs",
    "describe",
    "describe_hands",
    "prospects",
    "recall",
    "without_round_limit",
]

POSITION = table.POSITION.features()
"""Maps the name of each feature of a position to its `indices` and `meaning`."""
MOVE = table.MOVE.features()
"""The same for the features of a move."""
RECALLED_MOVE = table.RECALLED_MOVE.features()
"""The same for a move as `recall` describes it. It begins with the features of `MOVE`."""
HIDDEN_HAND = table.SECRET.features()
"""The same for the features of a player's hidden hand, which only a critic may read."""
