"""The spaces. Each call makes a new one, because a space has its own random generator."""

import numpy as np
from gymnasium import spaces

from spoons_env.actions import NUM_ACTIONS
from spoons_env.layout import observation_high


def observation_space() -> spaces.Box:
    return spaces.Box(np.float32(0), observation_high(), dtype=np.float32)


def masked_observation_space() -> spaces.Dict:
    mask = spaces.Box(0, 1, (NUM_ACTIONS,), np.int8)
    return spaces.Dict({"observation": observation_space(), "action_mask": mask})


def action_space() -> "spaces.Discrete[np.int64]":
    return spaces.Discrete(NUM_ACTIONS)
