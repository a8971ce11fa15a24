"""The policy protocols and the built-in players."""

from spoons_env.bots.builtin import NAMES, make
from spoons_env.bots.pools import Policy, Pool
from spoons_env.bots.protocols import BatchPolicy, Choices, PolicyError, ViewPolicy
from spoons_env.bots.trained import SHIPPED, CompiledNetwork

__all__ = [
    "NAMES",
    "SHIPPED",
    "BatchPolicy",
    "Choices",
    "CompiledNetwork",
    "Policy",
    "PolicyError",
    "Pool",
    "ViewPolicy",
    "make",
]
