"""Ordinary torch code trains as it would in a plain loop."""

import pytest
import torch
from learners import learner, trained, weights
from torch import nn

import training

SMALL = {"num_envs": 8, "rollout": 64, "minibatch": 32, "steps": 320, "threads": 1}


class Plain(training.Network):
    def __init__(self):
        super().__init__()
        self.body, self.out = nn.Linear(532, 8), nn.Linear(8, 132)

    def hidden(self, choices):
        return self.body(choices.observation)

    def forward(self, choices):
        out = self.out(self.hidden(choices).relu())
        return out[:, :-1], out[:, -1]


class Scales(Plain):
    def hidden(self, choices):
        choices.observation = (choices.observation - 0.5) * 4
        return super().hidden(choices)

    def privileged_values(self, choices, hands):
        return self.out(self.body(choices.observation))[:, -1]


class ScalesInPlace(Scales):
    def hidden(self, choices):
        x = choices.observation
        x -= 0.5
        x *= 4
        choices.action_mask.logical_not_()
        return self.body(x)


class Prepares(Plain):
    def prepare(self, choices):
        return {"observation": choices.observation * 4}


class PreparesInPlace(Plain):
    def prepare(self, choices):
        choices.observation.numpy()[:] *= 4
        choices.action_mask.logical_not_()
        return {}


@pytest.mark.parametrize("games", [1, 8])
@pytest.mark.parametrize(
    ("in_place", "copying"), [(ScalesInPlace, Scales), (PreparesInPlace, Prepares)]
)
def test_editing_the_inputs_in_place_is_like_editing_copies(in_place, copying, games):
    settings = SMALL | {"num_envs": games, "opponents": "random", "stall_cost": 5}
    first, second = (trained(learner(**settings, network=each)) for each in (in_place, copying))
    assert torch.equal(weights(first.network), weights(second.network))
    still = trained(learner(**settings, network=in_place, learning_rate=0))
    assert not still.log["clip_fraction"].any()


class Thaws(Plain):
    def __init__(self):
        super().__init__()
        self.body.requires_grad_(False)

    def after_update(self, row):
        if row["steps"] == 64 * 4:  # later than the rehearsal goes, and only once
            self.body.requires_grad_(True)


@pytest.mark.parametrize("optimizer", ["adam", "muon"])
def test_a_layer_learns_from_when_it_is_unfrozen(optimizer):
    ppo, moved = learner(**SMALL, network=Thaws, optimizer=optimizer), []
    while ppo.progress < 1:
        before = weights(ppo.network.body)
        ppo.iterate()
        moved.append(not torch.equal(before, weights(ppo.network.body)))
    assert moved == [False, False, False, False, True]


class ChannelsLast(Plain):
    def __init__(self):
        super().__init__()
        self.conv = nn.Conv2d(4, 4, 3, padding=1).to(memory_format=torch.channels_last)
        self.turned = nn.Parameter(torch.randn(8, 4, 2).permute(2, 1, 0))

    def hidden(self, choices):
        suits = self.conv(choices.observation[:, :260].view(-1, 4, 5, 13)).mean((2, 3))
        return super().hidden(choices) + (suits @ self.turned).sum(0)


@pytest.mark.parametrize("network", [ChannelsLast, Thaws])
def test_a_resumed_run_ends_as_an_unbroken_one(network, tmp_path):
    options = SMALL | {"network": network, "steps": 400, "progress": False}
    whole = training.train(**options, out=tmp_path / "whole")
    cut = training.train(**options, out=tmp_path / "cut", callback=lambda row: row["steps"] < 256)
    training.train(resume=cut, drop_callback=True, progress=False)
    assert torch.equal(*(weights(training.load(run).network) for run in (whole, cut)))


class Unusual(Plain):
    def __init__(self, unusual: bool):
        super().__init__()
        every_other = torch.randn(16)[::2]
        self.shift = nn.Parameter(every_other if unusual else every_other.clone())
        self.table = nn.Embedding(132, 8, sparse=unusual)

    def hidden(self, choices):
        return super().hidden(choices) + self.shift + self.table(choices.action_mask.sum(1))


def test_a_strided_weight_and_a_sparse_gradient_learn_as_the_usual_ones_do():
    names = [f"{__name__}:Unusual@unusual={each}" for each in (True, False)]
    first, second = (trained(learner(**SMALL, network=name)).network for name in names)
    assert torch.allclose(weights(first), weights(second), atol=1e-5)
