"""A stored run plays as it did, or is refused."""

import importlib
import sys

import pytest
import torch
from learners import TINY, weights

import training

MINE = """
import torch, training

class Mine(training.Network):
    def __init__(self):
        super().__init__()
        self.body = torch.nn.Sequential(torch.nn.Linear(532, 16), torch.nn.ReLU())
        self.actor, self.critic = torch.nn.Linear(16, 131), torch.nn.Linear(16, 1)

    def forward(self, choices):
        hidden = self.body(choices.observation)
        return self.actor(hidden), self.critic(hidden)
"""


@pytest.fixture
def edit(tmp_path, monkeypatch):
    """Trains `run`, and gives a function that changes its network's source."""

    def write(old="", new=""):
        (tmp_path / "edited.py").write_text(MINE.replace(old, new))
        sys.modules.pop("edited", None)
        importlib.invalidate_caches()

    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)
    write()
    training.train(**TINY, network="edited:Mine", out=tmp_path / "run")
    yield write
    sys.modules.pop("edited", None)


@pytest.mark.parametrize(
    "change",
    [("ReLU", "GELU"), ("ReLU", "LeakyReLU"), ("self.critic(hidden)", "2 * self.critic(hidden)")],
    ids=str,
)
def test_edited_code_is_refused_wherever_the_run_would_play(change, edit, command, tmp_path):
    before = weights(training.load("run").network)
    edit(*change)
    for name, *args in (
        ["suite", "run", "--tasks", "round", "--sets", 1],
        ["ppo", "--resume", "run", "--steps", 128],
        ["ppo", "--opponents", "run", "--out", "other"],
    ):
        status, _, err = command(name, *args)
        assert status == 2 and "edited:Mine now answers otherwise" in err and "--init" in err
    heir = training.train(**TINY, init="run", learning_rate=0, out=tmp_path / "heir")
    assert torch.equal(weights(training.load(heir).network), before)


@pytest.mark.parametrize(
    "change",
    [("hidden", "features"), ("(choices.observation)", "(choices.observation * (1 + 1e-5))")],
    ids=["renamed", "rounded otherwise"],
)
def test_code_that_answers_alike_loads(change, edit, tmp_path):
    edit(*change)
    with torch.autocast("cpu"):
        assert training.load(tmp_path / "run").origin.steps == 64


def made_by_a_factory(activation):
    class Made(training.Network):
        def __init__(self):
            super().__init__()
            self.body, self.out = torch.nn.Linear(532, 8), torch.nn.Linear(8, 132)

        def forward(self, choices):
            out = self.out(activation(self.body(choices.observation)))
            return out[:, :-1], out[:, -1]

    return Made


def test_two_classes_from_one_factory_are_not_mixed_up(tmp_path):
    first = training.train(**TINY, network=made_by_a_factory(torch.relu), out=tmp_path / "a")
    second = training.train(**TINY, network=made_by_a_factory(torch.tanh), out=tmp_path / "b")
    assert training.load(second)
    with pytest.raises(ValueError, match="means another class"):
        training.load(first)
