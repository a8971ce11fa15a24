"""The card game Spoons, as reinforcement-learning environments."""

import gymnasium
import pettingzoo

from spoons_env import actions, bots, cards, events, features, records, spoons_v0
from spoons_env.batch import Batch, Step, Trajectories, Transitions, play
from spoons_env.game import Game, IllegalAction
from spoons_env.layout import LAYOUT
from spoons_env.rules import ENV_VERSION, Phase, Rules
from spoons_env.view import Table, View

__all__ = [
    "ENV_VERSION",
    "LAYOUT",
    "Batch",
    "Game",
    "IllegalAction",
    "Phase",
    "Rules",
    "Step",
    "Table",
    "Trajectories",
    "Transitions",
    "View",
    "actions",
    "bots",
    "cards",
    "events",
    "features",
    "play",
    "records",
    "spoons_v0",
]

gymnasium.register(
    "Spoons-v0",
    entry_point="spoons_env.envs.single:SpoonsEnv",
    vector_entry_point="spoons_env.envs.vector:SpoonsVectorEnv",
)
pettingzoo.register("aec", "spoons-v0", entry_point="spoons_env.spoons_v0:env")
pettingzoo.register("parallel", "spoons-v0", entry_point="spoons_env.spoons_v0:parallel_env")
