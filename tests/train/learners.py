"""Learners with no folder, for the tests of their parts."""

import torch

from training.learner.resolving import resolve
from training.learner.run import assemble
from training.learner.team import Team


def learner(device="cpu", **settings):
    return assemble(*resolve(settings), Team(torch.device(device)))


def collected(ppo):
    """Plays a rollout, and returns it."""
    ppo.collect(ppo.schedules())
    return ppo.rollout


def trained(ppo):
    while ppo.progress < 1:
        ppo.iterate()
    return ppo


def weights(network):
    return torch.nn.utils.parameters_to_vector(network.parameters()).detach()
