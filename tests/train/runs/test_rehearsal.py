"""What is saved is what was trained, or the run is refused before it writes anything."""

import copy

import pytest
import torch
from learners import learner, weights
from torch import nn

import training
from spoons_env import Batch
from training.agents.policies import NetworkPolicy

SMALL = {"num_envs": 5, "rollout": 20, "minibatch": 2, "league": True, "steps": 120, "threads": 1}


class Plain(training.Network):
    def __init__(self):
        super().__init__()
        self.body, self.out = nn.Linear(532, 8), nn.Linear(8, 132)

    def hidden(self, observation):
        return self.body(observation)

    def forward(self, choices):
        out = self.out(self.hidden(choices.observation))
        return out[:, :131], out[:, 131:].squeeze()  # which would not survive a single row


class DrawsATable(Plain):
    def __init__(self):
        super().__init__()
        self.table = torch.randn(532, 8)

    def hidden(self, observation):
        return self.body(observation) + observation @ self.table


class CountsItsSteps(Plain):
    seen = 0

    def hidden(self, observation):
        self.seen += self.training
        return self.body(observation) * (1 + self.seen)


class HasAnUnsavedMean(Plain):
    def __init__(self):
        super().__init__()
        self.register_buffer("mean", torch.zeros(532), persistent=False)

    def hidden(self, observation):
        if self.training:
            self.mean = self.mean.lerp(observation.mean(0), 0.5)
        return self.body(observation - self.mean)


class HidesItsAnchor(Plain):
    def __init__(self):
        super().__init__()
        self.anchors = [copy.deepcopy(self.body)]

    def side_losses(self, choices, targets):
        moved = self.body(choices.observation) - self.anchors[0](choices.observation).detach()
        return {"magnet": moved.square().mean()}


class SharesALayer(Plain):
    shared = nn.Linear(532, 8)

    def __init__(self):
        super().__init__()
        self.body = type(self).shared


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (DrawsATable, "saved and loaded. self.table is"),
        (CountsItsSteps, "saved and loaded. self.seen is"),
        (HasAnUnsavedMean, "saved and loaded. self.mean is"),
        (HidesItsAnchor, "resumed. self.anchors is"),
        (SharesALayer, "when a copy of it is trained"),
    ],
)
def test_a_network_that_would_not_survive_saving_is_refused(network, cause, tmp_path):
    with pytest.raises(ValueError, match=f"The network {network.__name__} .*{cause}"):
        training.train(out=tmp_path / "run", network=network, **SMALL)
    assert not any(tmp_path.iterdir())


class Compiled(Plain):
    def __init__(self):
        super().__init__()
        self.fast = torch.compile(self.slow, backend="aot_eager", dynamic=True)

    def slow(self, observation):
        return self.body(observation).relu().square()

    def hidden(self, observation):
        return self.fast(observation)


class OfManyLayers(Plain):
    def __init__(self):
        super().__init__()
        normed = nn.utils.parametrizations.spectral_norm(nn.Linear(8, 8))
        self.body = nn.Sequential(nn.LazyLinear(8), nn.BatchNorm1d(8), nn.Dropout(), normed, normed)


class Recurrent(OfManyLayers):
    state_size = 8

    def forward(self, choices):
        choices.kept = self.body(choices.observation) + choices.state
        out = self.out(choices.kept)
        return out[:, :131], out[:, 131:].squeeze(), choices.kept.tanh()

    def side_losses(self, choices, targets):
        return {"returns": (choices.kept[:, 0] - targets.returns).square().mean()}


@pytest.mark.parametrize("network", [Compiled, OfManyLayers, Recurrent])
def test_any_other_loads_and_resumes_as_it_was_in_any_size_of_minibatch(network, tmp_path):
    rows, options = [], SMALL | {"network": network, "progress": False}
    whole = training.train(out=tmp_path / "whole", callback=rows.append, **options)
    cut = training.train(out=tmp_path / "cut", callback=lambda row: False, **options)
    training.train(resume=cut, drop_callback=True, progress=False)
    files = [(run / "policy.safetensors").read_bytes() for run in (whole, cut)]
    assert files[0] == files[1]
    step, learned = Batch(9, 0).reset(), NetworkPolicy(rows[-1]["network"], "", 0.1, False)
    assert (training.load(whole).probabilities(step) == learned.probabilities(step)).all()


class FailsInBfloat16(Plain):
    def hidden(self, observation):
        return torch.zeros(len(observation), 8).index_add(
            1, torch.arange(8), self.body(observation)
        )


def test_the_rehearsal_takes_the_runs_precision(tmp_path):
    with pytest.raises(ValueError, match="FailsInBfloat16 raised"):
        training.train(out=tmp_path / "run", network=FailsInBfloat16, bf16=True, **SMALL)
    assert not any(tmp_path.iterdir())


def test_a_snapshot_of_a_compiled_network_stays_frozen():
    ppo, step = learner(**SMALL, network=Compiled), Batch(9, 0).reset()
    ppo.iterate()
    snapshot, start = ppo.players.policies[3], weights(ppo.network)
    before = snapshot.probabilities(step)
    ppo.iterate()
    assert (snapshot.probabilities(step) == before).all() and (weights(ppo.network) != start).any()
