"""Runs of earlier formats."""

import json
import random
import shutil

import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import DATA, damaged, fuzzed
from learners import TINY, edit_config, learner, progress, resumable, same

import training
from spoons_env import LAYOUT, Batch, Game, Rules, features
from training.agents import checkpoints
from training.agents.config import FORMAT, read_config

STORED = DATA / "run-format-1"


def test_an_older_run_whose_two_copies_of_the_weights_differ_is_refused(command, tmp_path):
    run = shutil.copytree(DATA / "release-080b994/mlp", tmp_path / "run")
    state, sound = (
        safetensors.torch.load_file(run / "resume.safetensors"),
        (run / "policy.safetensors").read_bytes(),
    )
    state["network/trunk.weight"] = 0 * state["network/trunk.weight"]
    safetensors.torch.save_file(state, run / "other")
    (run / "other").replace(run / "resume.safetensors")
    assert "one is damaged" in command("ppo", "--resume", run, "--steps", 800)[2]
    assert (run / "policy.safetensors").read_bytes() == sound


def test_an_older_moves_network_reads_another_target_as_it_was_trained_to(tmp_path):
    run = shutil.copytree(DATA / "release-080b994/moves", tmp_path / "run")
    step = Batch(32, 0, target_score=60).reset(
        start=Game(Rules(target_score=60), 0, scores=[0, 30, 15, 50])
    )
    now = training.load(run).values(step)
    edit_config(run, training={"rules": ["target_score=60"]})
    then = training.load(run).values(step)
    step.observation[:, LAYOUT["target_score"].start] = (
        Game().view(0).observation[LAYOUT["target_score"].start]
    )
    assert np.allclose(then, training.load(DATA / "release-080b994/moves").values(step), atol=1e-5)
    assert not np.allclose(now, then, atol=1e-5)


def test_a_stored_run_of_format_1_plays_as_it_did_and_resumes(command, tmp_path):
    batch = Batch(8, 0, num_players=[3, 8])
    step = batch.reset()
    for _ in range(40):
        step = batch.step(step.action_mask.argmax(axis=1))
    chances = training.load(STORED).probabilities(step)
    assert chances == pytest.approx(np.loadtxt(STORED / "probabilities.txt"), abs=1e-4)
    folder = shutil.copytree(STORED, tmp_path / "run")
    before, old = progress(folder), resumable(folder)
    assert command("ppo", "--resume", folder, "--steps", int(before["steps"][-1]) + 200)[0] == 0
    after, new = progress(folder), resumable(folder)
    assert len(after) > len(before) and same(before, after)
    assert torch.equal(new["snapshot2/table_in.weight"], old["snapshot2/table_in.weight"])
    assert new["optimizer/table_in.weight/step"] > old["adam/table_in.weight/step"]
    assert json.loads((folder / "config.json").read_text())["format_version"] == FORMAT


@pytest.mark.parametrize("version", [2, 3, 5])
def test_a_stored_run_goes_on_with_its_games(command, tmp_path, version):
    folder = shutil.copytree(DATA / f"run-format-{version}", tmp_path / "run")
    before = progress(folder)
    status, _, err = command("ppo", "--resume", folder, "--steps", 600)
    assert status == 0 and "Warning" not in err and same(before, progress(folder))
    assert progress(folder)["steps"][-1] >= 600 > before["steps"][-1]


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "run")
    (folder / "config.json").write_text(
        (STORED / "config.json").read_text(), "utf-8-sig", newline="\r\n"
    )
    assert read_config(folder) == read_config(STORED)


@pytest.mark.parametrize("name", ["config.json", "policy.safetensors", "resume.safetensors"])
@pytest.mark.parametrize("run", ["run-format-1", "run-format-2", "run-format-3"])
@pytest.mark.filterwarnings("ignore:The games in")
def test_a_fuzzed_checkpoint_loads_or_raises_value_error(tmp_path, run, name):
    folder, rng, refused = shutil.copytree(DATA / run, tmp_path / "run"), random.Random(0), 0
    good = (folder / name).read_bytes()
    for _ in range(40):
        is_json = name.endswith(".json")
        (folder / name).write_bytes(
            fuzzed(json.loads(good), rng) if is_json else damaged(good, rng)
        )
        try:
            training.load(folder)
            learner(resume=folder)
        except ValueError:
            refused += 1
    assert refused > 15


class ReadsTheFeatures(training.Network):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(sum(f.indices.size for f in features.POSITION.values()), 132)

    def prepare(self, choices):
        return {"positions": features.describe(choices.observation, choices.action_mask).positions}

    def forward(self, choices):
        out = self.layer(choices.positions)
        return out[:, :-1], out[:, -1]


@pytest.mark.parametrize("network", [ReadsTheFeatures, "moves@width=4,memory=true"])
def test_a_run_of_format_3_goes_on_ignoring_its_limit_on_rounds(network, tmp_path):
    def is_blind(run):
        steps = [Batch(8, 0, history=128, max_rounds=limit).reset() for limit in (1, None)]
        return np.array_equal(*(training.load(run).values(step) for step in steps))

    run = training.train(**TINY, network=network, task="round", out=tmp_path / "run")
    assert not is_blind(run)
    edit_config(run, format_version=3)
    for path in run.glob("*.safetensors"):  # which had no answers then
        checkpoints.write_file(path, checkpoints.TensorFile(checkpoints.read_tensors(path)))
    assert is_blind(run)
    assert is_blind(training.train(resume=run, steps=128, progress=False))
    assert is_blind(training.train(**TINY, init=run, out=tmp_path / "heir"))
