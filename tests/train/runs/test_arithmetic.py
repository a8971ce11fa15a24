"""A run splits its minibatches and rounds them only where it learns as it would without."""

import json
import shutil

import pytest
import torch
from helpers import DATA
from learners import collected, edit_config, settings_of, weights
from torch import nn

import training
from spoons_env import Batch
from training.learner.team import Team
from training.runs import arithmetic
from training.runs.build import build_learner
from training.runs.cast import checked_cast

LARGE = {"num_envs": 256, "rollout": 2048, "minibatch": 2048, "threads": 2}
BOTH = ("split", "rounded")


@pytest.fixture(autouse=True)
def any_processor_has_bfloat16(monkeypatch):
    monkeypatch.setattr(arithmetic, "has_bfloat16", lambda: True)


def on_two_threads(**given):
    settings = settings_of(LARGE | given)
    return build_learner(settings, checked_cast(settings), Team(torch.device("cpu")), 2)


class Mine(training.Network):
    def __init__(self, kind: str = ""):
        super().__init__()
        self.kind, self.body, self.out = kind, nn.Linear(532, 16), nn.Linear(16, 132)
        layers = {"dropout": nn.Dropout(0), "batch norm": nn.BatchNorm1d(16)}
        self.between = layers.get(kind, nn.Identity())
        self.register_buffer("seen", torch.zeros(()))

    def forward(self, choices):
        hidden = self.between(self.body(choices.observation)).relu()
        if self.kind == "noise":
            hidden = nn.functional.dropout(hidden, 1e-9, self.training)
        if self.kind == "rows together" and self.training:
            hidden = hidden - hidden.mean(0)
        if self.kind == "buffer" and self.training:
            self.seen += 1
        if self.kind == "attribute":
            self.hidden = hidden.detach()
        if self.kind == "fine detail":
            hidden = (hidden + 300) - 300
        out = self.out(hidden)
        return out[:, :-1], out[:, -1]


class OwnLoss(Mine):
    def side_losses(self, choices, targets):
        return {"spread": targets.values.var()}


@pytest.mark.parametrize(
    ("network", "expected"),
    [
        ("Mine", BOTH),
        ("Mine@kind=fine detail", ("split",)),
        ("OwnLoss", ()),
        *(
            (f"Mine@kind={kind}", ())
            for kind in ("dropout", "batch norm", "noise", "rows together", "buffer", "attribute")
        ),
    ],
)
def test_a_network_takes_only_the_shortcuts_that_it_allows(network, expected):
    ppo = on_two_threads(network=f"{__name__}:{network}")
    assert ppo.shortcuts == expected
    assert (ppo.settings.shares, ppo.settings.bf16) == (1 + bool(expected), "rounded" in expected)


@pytest.mark.parametrize("network", ["moves@width=8", "gru@width=8,memory=8"])
def test_the_shares_gradients_add_up_to_the_whole_minibatchs(network):
    ppo = on_two_threads(network=network, plain=True, learn_race=True)
    assert ppo.shortcuts == () and not ppo.settings.bf16
    (cut,), found = collected(ppo).cuts(1), []
    for shares in 1, 3:
        logged = ppo.find_gradient(cut, ppo.schedules(), shares)
        found.append([logged, [each.grad for each in ppo.network.parameters()]])
    torch.testing.assert_close(*found, atol=1e-5, rtol=1e-3)


def test_a_run_resumes_with_its_own_arithmetic_and_plays_in_float32(tmp_path):
    options = LARGE | {"network": Mine, "steps": 8000, "progress": False}
    before = torch.get_num_threads(), torch.is_autocast_enabled("cpu"), torch.get_rng_state().sum()
    whole = training.train(**options, out=tmp_path / "whole")
    assert before == (
        torch.get_num_threads(),
        torch.is_autocast_enabled("cpu"),
        torch.get_rng_state().sum(),
    )
    cut = training.train(**options, out=tmp_path / "cut", callback=lambda row: False)
    assert json.loads((cut / "config.json").read_text())["shortcuts"] == [*BOTH]
    training.train(resume=cut, drop_callback=True, progress=False)
    policy, step = training.load(cut), Batch(8, 0, device="cpu").reset()
    assert torch.equal(weights(policy.network), weights(training.load(whole).network))
    values = policy.network(training.networks.Inputs({"observation": step.observation}))[1]
    assert policy.values(step) == pytest.approx(values.tolist(), abs=1e-6)


def test_a_run_of_an_earlier_release_takes_no_shortcut(tmp_path):
    folder = shutil.copytree(DATA / "release-1.0.0/moves", tmp_path / "run")
    edit_config(folder, training=LARGE)
    settings = settings_of({"resume": folder})
    ppo = build_learner(settings, checked_cast(settings), Team(torch.device("cpu")), 2)
    assert (ppo.settings.shares, ppo.settings.bf16) == (1, False)


def test_an_opponent_is_not_rounded_with_the_learner():
    ppo = on_two_threads(network=Mine, opponents=["baseline"])
    rounded = []
    for policy in ppo.players.policies.values():
        policy.outputs = lambda *given, outputs=policy.outputs, name=policy.name: (
            rounded.append((name, torch.is_autocast_enabled("cpu"))) or outputs(*given)
        )
    ppo.iterate()
    assert {name for name, is_rounded in rounded if not is_rounded} == {"baseline"}
    assert len({*rounded}) == 2
