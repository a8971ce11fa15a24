"""The base class of networks, and the built-in ones."""

from training.networks.base import Network
from training.networks.inputs import Inputs
from training.networks.tokens import TOKEN, TOKEN_SIZE, card_tokens

__all__ = ["TOKEN", "TOKEN_SIZE", "Inputs", "Network", "card_tokens"]
