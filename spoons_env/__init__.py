"""The card game Spoons, as reinforcement-learning environments."""

from typing import Any

import gymnasium
import pettingzoo

from spoons_env import (
    actions,
    bots,
    cards,
    events,
    features,
    files,
    grading,
    records,
    spoons_v0,
    tasks,
    text,
)
from spoons_env.actions import NUM_ACTIONS
from spoons_env.batch import Batch, Step, Trajectories, Transitions, play
from spoons_env.game import Game, IllegalAction, Table, View
from spoons_env.layout import LAYOUT, OBSERVATION_SIZE
from spoons_env.render.page import notebook_html
from spoons_env.rules import ENV_VERSION, Phase, Rules

__version__ = "1.1.0"
"""The release. Checkpoints and scorecards carry it."""
__all__ = [
    "ENV_VERSION",
    "LAYOUT",
    "NUM_ACTIONS",
    "OBSERVATION_SIZE",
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
    "__version__",
    "actions",
    "bots",
    "cards",
    "events",
    "features",
    "files",
    "grading",
    "play",
    "records",
    "spoons_v0",
    "tasks",
    "text",
]

# A notebook shows a `Game` as its replay page. It is set here because `render` imports `game`.
Game._repr_html_ = notebook_html  # type: ignore[attr-defined]

_ENTRY_POINTS: dict[str, Any] = {
    "entry_point": "spoons_env.envs.single:SpoonsEnv",
    "vector_entry_point": "spoons_env.envs.vector:SpoonsVectorEnv",
}
gymnasium.register("Spoons-v0", **_ENTRY_POINTS)
for _task in tasks.TASKS.values():
    _options = _task.options | {"opponents": _task.opponents}
    gymnasium.register(_task.env_id, kwargs=_options, **_ENTRY_POINTS)
gymnasium.register("Spoons-Text-v0", entry_point="spoons_env.envs.text:SpoonsTextEnv")
pettingzoo.register("aec", "spoons-v0", entry_point="spoons_env.spoons_v0:env")
pettingzoo.register(
    "aec", "spoons-text-v0", entry_point="spoons_env.envs.text_aec:SpoonsTextAECEnv"
)
pettingzoo.register("parallel", "spoons-v0", entry_point="spoons_env.spoons_v0:parallel_env")
pettingzoo.register(
    "parallel",
    "spoons-race-v0",
    entry_point="spoons_env.spoons_v0:parallel_env",
    kwargs=tasks.TASKS["race"].options,
)
