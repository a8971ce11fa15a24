"""Hand-made inputs for a network, worked out from the observation. The network `moves` reads them.

They leave out the rule options, and so describe every match as if it went to 500.
"""

from spoons_env.features import table
from spoons_env.features.api import describe, describe_hands, prospects

__all__ = ["HIDDEN_HAND", "MOVE", "POSITION", "describe", "describe_hands", "prospects"]

POSITION = table.POSITION.features()
MOVE = table.MOVE.features()
HIDDEN_HAND = table.SECRET.features()
