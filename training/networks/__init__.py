"""The base class of networks, and the built-in ones."""

from training.networks.base import Network
from training.networks.inputs import Inputs

__all__ = ["Inputs", "Network"]
