"""The card game Spoons, as reinforcement-learning environments."""

import gymnasium
import pettingzoo

from spoons_env import actions, bots, cards, events, records, spoons_v0
from spoons_env.batch import Batch, Step
from spoons_env.game import Game, IllegalAction
from spoons_env.layout import LAYOUT
from spoons_env.rules import Phase, Rules
from spoons_env.view import Table, View

__all__ = [
    "LAYOUT",
    "Batch",
    "Game",
    "IllegalAction",
    "Phase",
    "Rules",
    "Step",
    "Table",
    "View",
    "actions",
    "bots",
    "cards",
    "events",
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
