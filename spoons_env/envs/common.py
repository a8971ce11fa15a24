"""What all the environments share: their options, their seeds and their warnings."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np

from spoons_env._checks import whole
from spoons_env.game.setups import SETUP_KEYS
from spoons_env.messages import brief, suggestion

METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array", "human"], "render_fps": 2}


def set_up_options(options: object) -> dict[str, Any]:
    """Pick the set-up out of `reset`'s options. The libraries pass others, so those only warn."""
    if options is None:
        return {}
    if not isinstance(options, Mapping):
        raise ValueError(f"options must be a dict, such as {{'dealer': 0}}, not {brief(options)}.")
    known = {}
    for key, value in options.items():
        if str(key).strip().lower() in SETUP_KEYS:
            known[key] = value
        else:
            warnings.warn(
                f"reset ignores the option {brief(key)}.{suggestion(key, SETUP_KEYS)} "
                f"It takes {', '.join(SETUP_KEYS)}.",
                stacklevel=3,
            )
    return known


def checked_seed(seed: object) -> int | None:
    return None if seed is None else whole("seed", seed, 0, 2**128 - 1)


def draw_root(generator: np.random.Generator) -> np.uint64:
    return generator.integers(2**64, dtype=np.uint64)


def info_of(columns: Mapping[str, Any], row: int) -> dict[str, Any]:
    """One game's info, in the types that the single environment gives."""
    own = ((key, column) for key, column in columns.items() if not key.startswith("_"))
    return {key: column[row] if column.ndim > 1 else column.item(row) for key, column in own}
