"""The policy protocols and the built-in players."""

from spoons_env.bots.bot import NAMES
from spoons_env.bots.builtin import make
from spoons_env.bots.network import Trained, can_play, check_can_play
from spoons_env.bots.pools import Policy, Pool
from spoons_env.bots.population import POOLS
from spoons_env.bots.protocols import BatchPolicy, Choices, PolicyError, ViewPolicy
from spoons_env.bots.text import TextAgent
from spoons_env.bots.trained import SHIPPED, CompiledNetwork

__all__ = [
    "NAMES",
    "POOLS",
    "SHIPPED",
    "BatchPolicy",
    "Choices",
    "CompiledNetwork",
    "Policy",
    "PolicyError",
    "Pool",
    "TextAgent",
    "Trained",
    "ViewPolicy",
    "can_play",
    "check_can_play",
    "make",
]
