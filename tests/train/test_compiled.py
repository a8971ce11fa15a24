"""The compiled `moves` beside torch's."""

import numpy as np
import pytest
import torch

import training
from spoons_env import Batch, bots
from training.agents.policies import NetworkPolicy
from training.evaluation import evaluate
from training.learner.resolving import resolve
from training.networks import Inputs, calling
from training.networks.moves import Moves


@pytest.fixture(scope="module")
def positions():
    batch = Batch(251, 0, num_players=[3, 4, 5, 8], etiquette=True)
    batch.reset()
    return [batch.step(batch.suggest("eager")) for _ in range(300)][::30]


@pytest.mark.parametrize("name", ["baseline", "champion", "champion@temperature=1"])
def test_the_probabilities_are_torchs(name, positions):
    ours = training.load(name)
    theirs = NetworkPolicy(ours.network, name, ours.temperature, True)
    assert isinstance(ours, bots.CompiledNetwork)
    for step in positions:
        assert np.abs(ours.probabilities(step) - theirs.probabilities(step)).max() < 1e-4


@pytest.mark.parametrize(
    "options",
    [
        {"width": 1, "depth": 1, "head_width": 2},
        {"width": 333, "depth": 4, "head_width": 7, "critic": "hidden", "belief_weight": 1},
        {"width": 8, "head_width": 600, "player_weights": "separate"},
    ],
)
def test_any_size_of_it_gives_torchs_logits_and_values(options, positions):
    torch.manual_seed(0)
    network = Moves(**options)
    with torch.no_grad():
        for weights in network.parameters():
            weights += 0.03 * torch.randn_like(weights)
        for count, step in zip((1, 2, 3, 7, 251), positions, strict=False):
            choices = Inputs(calling.prepared(network, step, np.arange(count)))
            for ours, theirs in zip(network.frozen()(choices), network(choices), strict=True):
                assert torch.allclose(ours, theirs, atol=1e-4) and theirs.any()


def test_a_subclass_plays_with_its_own_forward():
    class Other(Moves):
        pass

    network = Other()
    assert network.frozen() is network


@pytest.mark.parametrize(
    ("given", "minibatch"),
    [
        ({}, 8192),
        ({"steps": 2e7, "entropy": 0}, 8192),
        ({"steps": 1e6}, 2048),
        ({"minutes": 60}, 2048),
        ({"num_envs": 64}, 2048),
        ({"init": "champion"}, 2048),
        ({"network": "mlp"}, 1024),
    ],
)
def test_only_a_long_run_takes_the_larger_batches(given, minibatch):
    assert resolve(given)[0].minibatch == minibatch


@pytest.mark.parametrize("baseline", [bots.make("baseline"), bots.Pool({"baseline": 1})])
def test_a_shipped_network_is_known_to_lack_the_calls_however_it_is_seated(baseline):
    with pytest.warns(UserWarning, match="baseline was trained without etiquette"):
        evaluate("greedy", baseline, matches=4, max_rounds=1, etiquette=True)
