"""No default surprises."""

import json

import pytest
import torch
from learners import learner, settings_of

import training
from spoons_env import Batch
from training.sweep.settings import Sweep
from training.sweep.space import run_settings, search_space

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
BASES = [{}, {"network": "mlp"}, {"task": "match"}, {"task": "race"}, {"init": "master"}]
TINY = ["--steps", 16, "--num-envs", 8, "--matches", 0]


class Mine(training.Network):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(532, 132)

    def forward(self, choices):
        out = self.layer(choices.observation)
        return out[:, :131], out[:, 131]


@pytest.mark.parametrize("base", BASES, ids=str)
def test_a_flag_changes_its_own_setting_only(base):
    usual = settings_of(base).stored()
    others = {"steps": 19_999_999, "learning_rate": 0.003, "teacher": "greedy", "league": True}
    others |= {"num_envs": 64, "reward": "points", "optimizer": "muon", "threads": 2}
    for name, value in [*usual.items(), *others.items()]:
        given = {name: value} if value is not None else {}
        assert settings_of(base | given).stored() == usual | given


def test_only_a_network_that_names_a_teacher_has_one_and_the_run_says_so(command, tmp_path):
    assert "Its teacher is expert, for 5% of the run" in command("ppo", *TINY)[2]
    assert "no teacher" in command("ppo", *TINY, "--teacher", "None")[2]
    assert "no teacher" in command("ppo", *TINY, "--network", f"{__name__}:Mine", "--out", "run")[2]
    assert json.loads((tmp_path / "run/config.json").read_text())["training"]["teacher"] is None
    assert "imitation_loss" not in (tmp_path / "run/progress.csv").read_text()


@pytest.mark.parametrize("init", ["baseline", "master"])
def test_a_run_that_learns_nothing_plays_as_its_init_does(init, tmp_path):
    run = training.train(out=tmp_path / "run", init=init, learning_rate=0, steps=16, num_envs=8)
    ours, theirs, batch = training.load(run), training.load(init), Batch(8, 0, history=128)
    step = batch.reset()
    for _ in range(150):
        assert (ours.probabilities(step) == theirs.probabilities(step)).all()
        step = batch.step(batch.suggest("regulars"))
    assert ours.random_spoons == (init == "baseline")
    assert learner(init=init, num_envs=8).schedules()["imitation"] == 0


def test_a_teacher_that_is_named_is_cloned_on_any_task():
    options = {"task": "race", "num_envs": 8}
    assert [
        learner(**options, **t).schedules()["imitation"] for t in ({}, {"teacher": "greedy"})
    ] == [0, 1]


def test_a_league_and_the_sparse_reward_need_no_further_flag():
    assert learner(league=True, num_envs=8).schedules()["stall_cost"] > 0
    assert settings_of({"reward": "win"}).gae_lambda > 0.9
    assert settings_of({"reward": "win", "gae_lambda": 0.5}).gae_lambda == 0.5


def test_a_sweep_varies_a_networks_own_options():
    sweep = Sweep(vary=("width=8,16", "epochs=1,2"), network="mlp@suit_width=4")
    assert search_space(sweep)["width"].choices == (8, 16)
    settings = settings_of(run_settings(sweep, {"width": 16, "epochs": 2}, 0))
    assert (settings.network.name, settings.epochs) == ("mlp", 2)
    assert settings.network.options == {"width": 16, "suit_width": 4, "depth": 1}
