"""The policy protocols and the built-in players."""

from spoons_env.bots.bot import NAMES
from spoons_env.bots.builtin import make
from spoons_env.bots.language.text_agent import TextAgent
from spoons_env.bots.network.compiled import SHIPPED, CompiledNetwork
from spoons_env.bots.player import Player
from spoons_env.bots.pools import Policy, Pool, policy_name
from spoons_env.bots.population import POOLS
from spoons_env.bots.protocols import BatchPolicy, Choices, PolicyError, ViewPolicy
from spoons_env.bots.trained import Trained, can_play, check_can_play
from spoons_env.text.replies import read_move

__all__ = [
    "NAMES",
    "POOLS",
    "SHIPPED",
    "BatchPolicy",
    "Choices",
    "CompiledNetwork",
    "Player",
    "Policy",
    "PolicyError",
    "Pool",
    "TextAgent",
    "Trained",
    "ViewPolicy",
    "can_play",
    "check_can_play",
    "make",
    "policy_name",
    "read_move",
]
