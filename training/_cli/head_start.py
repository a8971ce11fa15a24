"""The first start compiles for a long time on one core, so a second process shares the work."""

import atexit
import subprocess
import sys

from training._cli.machine import cores

_COMPILE = "import gc; gc.disable(); import spoons_env; spoons_env.Batch(1).reset()"
_helpers: list[subprocess.Popen[bytes]] = []


def begin() -> None:
    """With the engine already in the cache, the helper has ended before torch is imported."""
    if cores() > 1 and "torch" not in sys.modules:
        command = [sys.executable, "-c", _COMPILE]
        _helpers.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        atexit.register(_helpers[0].kill)


def finish() -> None:
    """Compile the features while the helper is busy, and then wait for it."""
    import numpy as np

    from spoons_env import LAYOUT, actions, features

    while _helpers:
        if _helpers[-1].poll() is None:
            size = sum(part.indices.size for part in LAYOUT.values())
            features.describe(np.zeros((0, size)), np.zeros((0, actions.NUM_ACTIONS)))
        _helpers.pop().wait()
