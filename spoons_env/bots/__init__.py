"""The policy protocols and the built-in players."""

from spoons_env.bots.bot import NAMES, Bot
from spoons_env.bots.builtin import make
from spoons_env.bots.language.openai_chat import OpenAIChat
from spoons_env.bots.language.text_agent import TextAgent
from spoons_env.bots.member import Member
from spoons_env.bots.network.compiled import SHIPPED, CompiledNetwork
from spoons_env.bots.player import Player
from spoons_env.bots.pools import Policy, Pool, policy_name
from spoons_env.bots.population import HABITS, HELD_OUT, POOLS, STYLES
from spoons_env.bots.protocols import BatchPolicy, Choices, PolicyError, ViewPolicy
from spoons_env.bots.switching import Switching
from spoons_env.bots.trained import Trained, can_play, check_can_play
from spoons_env.bots.weights import WEIGHTS
from spoons_env.text.replies import read_move

__all__ = [
    "HABITS",
    "HELD_OUT",
    "NAMES",
    "POOLS",
    "SHIPPED",
    "STYLES",
    "WEIGHTS",
    "BatchPolicy",
    "Bot",
    "Choices",
    "CompiledNetwork",
    "Member",
    "OpenAIChat",
    "Player",
    "Policy",
    "PolicyError",
    "Pool",
    "Switching",
    "TextAgent",
    "Trained",
    "ViewPolicy",
    "can_play",
    "check_can_play",
    "make",
    "policy_name",
    "read_move",
]
