"""A stored run plays as it did, or is refused."""

import importlib
import os
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from helpers import run_python
from learners import TINY, TINY_MLP, weights

import training
from spoons_env import LAYOUT, actions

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


class Masking(training.Network):
    """It rules out drawing. `edits` stands for changes to its code."""

    edits = ()

    def __init__(self, state_size: int = 0, listed: bool = False):
        super().__init__()
        self.state_size, self.out = state_size, torch.nn.Linear(532, 132)
        self.unsaved = [torch.nn.Linear(132, 132) if listed else torch.nn.Identity()]

    def forward(self, choices):
        seen = choices.observation.clone()
        seen[:, LAYOUT["score"].indices.flatten()] *= 2 if "totals" in self.edits else 1
        out = self.unsaved[0](self.out(seen)).clone()
        out[:, actions.DRAW] = -1e9
        out[:, actions.CALL_RANK] += 0.01 * ("calls" in self.edits)
        state = [choices.state + 1] if self.state_size else []
        return out[:, :-1], out[:, -1], *state


def test_a_large_logit_hides_no_lost_layer(tmp_path):
    with pytest.raises(ValueError, match="would play differently"):
        training.save(Masking(listed=True), tmp_path / "lost")


@pytest.mark.parametrize("state_size", [0, 1])
@pytest.mark.parametrize("edit", ["totals", "calls"])
def test_the_stored_positions_have_totals_and_calls(edit, state_size, tmp_path, monkeypatch):
    network = f"{__name__}:Masking@state_size={state_size}"
    run = training.train(**TINY, network=network, task="round", out=tmp_path / "run")
    saved = training.save(training.load(run).network, tmp_path / "saved")
    monkeypatch.setattr(Masking, "edits", [edit])
    for folder in run, saved:
        with pytest.raises(ValueError, match="answers otherwise"):
            training.load(folder)


IN_16_BITS = MINE.replace("16", "256").replace(
    "        hidden = self.body(choices.observation)\n        return",
    "        with torch.autocast('cpu'):\n"
    "            hidden = self.body(30 * choices.observation)\n            return",
)


def test_a_network_in_16_bits_loads_on_another_processor_unless_it_is_edited(edit, tmp_path):
    edit(MINE, IN_16_BITS)
    for seed in range(4):
        torch.manual_seed(seed)
        training.save(importlib.import_module("edited").Mine(), tmp_path / f"seed{seed}")
    code = "import training; [training.load(f'seed{seed}') for seed in range(4)]"
    done = run_python("-c", code, cwd=tmp_path, env=os.environ | {"ATEN_CPU_CAPABILITY": "default"})
    assert done.returncode == 0, done.stderr
    edit(MINE, IN_16_BITS.replace("ReLU", "Tanh"))
    with pytest.raises(ValueError, match="answers otherwise"):
        training.load(tmp_path / "seed0")


def test_a_name_means_the_class_that_was_reloaded_and_a_class_means_itself(edit, tmp_path):
    def trained(network, out):
        seen = []
        training.train(**TINY, network=network, callback=seen.append, out=tmp_path / out)
        return type(seen[0]["network"].body[1])

    module = importlib.import_module("edited")
    assert trained(old := module.Mine, "a") is torch.nn.ReLU
    (tmp_path / "edited.py").write_text(MINE.replace("ReLU", "Sigmoid"))
    importlib.reload(module)
    assert trained("edited:Mine", "b") is torch.nn.Sigmoid
    assert trained(old, "c") is torch.nn.ReLU


def test_runs_in_threads_get_the_weights_that_they_get_alone(tmp_path):
    def trained(seed, out):
        folder = training.train(**TINY_MLP | {"steps": 640}, seed=seed, out=tmp_path / out)
        return weights(training.load(folder).network)

    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(trained, (0, 1), "ab"))
    assert all(map(torch.equal, together, map(trained, (0, 1), "cd")))
