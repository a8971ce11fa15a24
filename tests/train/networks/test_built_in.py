"""The built-in networks, and their distribution over actions."""

import numpy as np
import pytest
import torch
from learners import some_positions

import training
from spoons_env import LAYOUT, Game, Phase, Rules, bots, features
from training.networks.distribution import Categorical

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def test_the_sparse_distribution_is_a_masked_softmax():
    torch.manual_seed(0)
    logits, mask = torch.randn(1, 131).expand(4000, -1), torch.rand(1, 131).expand(4000, -1) < 0.04
    choice = Categorical(2 * logits, mask, torch.full((4000,), 2.0))
    dense = torch.distributions.Categorical(logits=logits.masked_fill(~mask, -1e9))
    drawn, logs = choice.sample(torch.rand(4000))
    assert torch.allclose(choice.probabilities(), dense.probs, atol=1e-6)
    for end, legal in zip((0, 1 - 2**-24), mask[0].nonzero()[[0, -1]], strict=True):
        assert (choice.sample(torch.full((4000,), end))[0] == legal).all()
    assert torch.allclose(choice.entropy(), dense.entropy(), atol=1e-5)
    for each in (choice.log_probability(drawn), logs):
        assert torch.allclose(each, dense.log_prob(drawn), atol=1e-5)
    assert torch.allclose(drawn.bincount(minlength=131) / 4000, dense.probs[0], atol=0.03)


def test_the_network_treats_the_suits_alike():
    step, policy = some_positions()[1], training.load("baseline")
    blocks, order = 4 * LAYOUT["hand"].indices[1, 0], [2, 0, 3, 1]
    inputs = np.arange(step.observation.shape[1])
    inputs[:blocks] = inputs[:blocks].reshape(4, -1)[order].ravel()
    ids = np.arange(131)
    ids[:104], ids[105:109] = ids[:104].reshape(-1, 4)[:, order].ravel(), ids[105:109][order]
    swapped = bots.Choices(step.observation[:, inputs], step.action_mask[:, ids], None, None, None)
    assert np.allclose(policy.probabilities(swapped), policy.probabilities(step)[:, ids], atol=1e-3)


def test_the_race_is_played_at_random_unless_it_is_learned():
    step = some_positions()[1]
    racing = step.phase == list(Phase).index("spoons")
    free = step.action_mask[racing]
    for name in ("baseline", "champion"):
        chances = training.load(name).probabilities(step)[racing]
        assert len(free) and chances == pytest.approx(free / free.sum(axis=1, keepdims=True))


def test_the_totals_are_read_against_the_target():
    def described(target, scores):
        view = Game(Rules(target_score=target), 0, dealer=0, scores=scores).view(1)
        return features.describe(view.observation[None], view.action_mask[None]).positions

    late = described(500, [440, 470, 455, 490])
    assert np.allclose(described(60, [0, 30, 15, 50]), late, atol=1e-3)
    assert np.allclose(described(2000, [1940, 1970, 1955, 1990]), late, atol=1e-3)
