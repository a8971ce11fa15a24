"""The policy protocols and the built-in players."""

from spoons_env.bots.builtin import NAMES, make
from spoons_env.bots.pools import Pool
from spoons_env.bots.protocols import BatchPolicy, Choices, Policy, PolicyError, ViewPolicy

__all__ = ["NAMES", "BatchPolicy", "Choices", "Policy", "PolicyError", "Pool", "ViewPolicy", "make"]
