"""The first start compiles for a long time on one core, so a second process shares the work."""

import atexit
import gc
import subprocess
import sys

from training._common.machine import cores

_COMPILE = """
import gc, signal; gc.disable()
signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends it without a traceback
import spoons_env
batch = spoons_env.Batch(1)
batch.reset()
batch.step(batch.suggest("expert"))
"""
_helpers: list[subprocess.Popen[bytes]] = []


def begin() -> None:
    """With the engine already in the cache, the helper has ended before torch is imported."""
    if cores() > 1 and "torch" not in sys.modules:
        command = [sys.executable, "-c", _COMPILE]
        _helpers.append(subprocess.Popen(command))
        atexit.register(_helpers[0].kill)


def _prepare_the_rest() -> None:
    import numpy as np
    import torch

    from spoons_env import NUM_ACTIONS, OBSERVATION_SIZE, bots, features

    gc.freeze()  # or each collection would walk through all of torch
    found = features.describe(np.zeros((0, OBSERVATION_SIZE)), np.zeros((0, NUM_ACTIONS)))
    bots.make("baseline").outputs(found)
    torch.optim.Adam([torch.zeros(1)])  # the first one imports much more


def finish() -> None:
    """Use the time that the helper still needs, and then wait for it."""
    while _helpers:
        if _helpers[-1].poll() is None:
            _prepare_the_rest()
        _helpers.pop().wait()
