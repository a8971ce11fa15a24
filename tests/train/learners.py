"""Small runs, and learners with no folder for the tests of their parts."""

import json

import numpy as np
import torch

from spoons_env import Batch
from training.agents import checkpoints
from training.learner.team import Team
from training.runs.build import build_learner
from training.runs.cast import checked_cast
from training.runs.merge import merge, read_typed
from training.runs.saving import log_in
from training.runs.settings import validate

TINY = {"steps": 64, "num_envs": 8, "rollout": 32, "threads": 1, "progress": False}
ALL_OPTIONS = "training.networks.earlier:MovesWithAllOptions"
TINY_MLP = TINY | {"network": "mlp@width=4,suit_width=4"}


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    config["training"] |= changes.pop("training", {})
    (folder / "config.json").write_text(json.dumps(config | changes))


def settings_of(given):
    return validate(merge(read_typed(given)))


def learner(device="cpu", **given):
    settings = settings_of(given)
    return build_learner(settings, checked_cast(settings), Team(torch.device(device)))


def collected(ppo):
    """Plays a rollout, and returns it."""
    ppo.collect(ppo.schedules())
    return ppo.rollout


def trained(ppo):
    while ppo.progress < 1:
        ppo.iterate()
    return ppo


def weights(network):
    return torch.cat([each.detach().flatten() for each in network.parameters()])


def progress(folder):
    return np.genfromtxt(folder / "progress.csv", delimiter=",", names=True, ndmin=1)


def steps_saved(folder):
    return log_in(resumable(folder)).last("steps")


def resumable(folder):
    return checkpoints.read_tensors(folder / "resume.safetensors")


def same(before, after):
    return all(
        np.array_equal(before[k], after[k][: len(before)], equal_nan=True)
        for k in before.dtype.names
    )


def some_positions():
    batch = Batch(64, 0, num_players=[3, 4, 8])
    batch.reset()
    for _ in range(30):
        step = batch.step(batch.suggest("expert"))
    return batch, step
