"""A checkpoint's files."""

import multiprocessing
import os

import numpy as np
import pytest
import safetensors.torch
from helpers import DATA, position, run_python, wander
from learners import TINY

import training
from spoons_env import Batch, Game, records
from training._common import files
from training.agents import checkpoints


def zero_a_block(path):
    data = bytearray(path.read_bytes())
    data[-1500:-1000] = bytes(500)
    assert data != path.read_bytes()
    path.write_bytes(data)


FORKED = """
import gymnasium, torch, training
torch.set_num_threads(2)
torch.ones(2000, 2000).exp() @ torch.ones(2000, 10)
rival = training.load({run!r})
make = lambda: gymnasium.make("spoons_env:Spoons-v0", opponents=rival, max_rounds=1)
envs = gymnasium.vector.AsyncVectorEnv([make], context="fork", shared_memory=False)
envs.reset_async(seed=0)
_, infos = envs.reset_wait(timeout=60)
envs.step_async(infos["action_mask"].argmax(axis=1))
envs.step_wait(timeout=60)
"""
AGENTS = ["champion", "master", str(DATA / "run-format-3")]


def test_damage_is_found_and_overwrites_nothing(run, command):
    sound, state = (
        (run / "policy.safetensors").read_bytes(),
        (run / "resume.safetensors").read_bytes(),
    )
    assert "suit_in.weight" in safetensors.torch.load(sound)  # as any reader finds it
    zero_a_block(run / "policy.safetensors")
    assert "is damaged" in command("evaluate", run)[2]
    assert (
        command("ppo", "--resume", run)[0] == 0
        and (run / "policy.safetensors").read_bytes() == sound
    )
    (run / "resume.safetensors").write_bytes(state[:20_000] + bytes(4096) + state[24_096:])
    zero_a_block(run / "resume.safetensors")
    assert "is damaged" in command("ppo", "--resume", run, "--steps", 128)[2]
    assert (run / "policy.safetensors").read_bytes() == sound


def test_nothing_is_saved_that_is_too_large_to_load(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_TENSOR_BYTES", 50_000)
    monkeypatch.setattr(records, "MAX_BYTES", 50)
    for save in (
        lambda: training.train(**TINY, network="mlp", out=tmp_path),
        lambda: records.save(Game().record(), tmp_path / "record.safetensors"),
        lambda: files.write_json(tmp_path / "long.safetensors", "x" * 2**20),
    ):
        with pytest.raises(ValueError, match="could not be loaded"):
            save()
    assert not list(tmp_path.glob("*.safetensors"))


def test_an_edit_to_a_loaded_network_changes_its_play():
    policy, step = training.load("champion"), (batch := Batch(16, 0)).reset()
    before, _ = policy.probabilities(step), batch.suggest(policy)
    for weights in policy.network.parameters():
        weights.data.zero_()
    even = step.action_mask / step.action_mask.sum(axis=1, keepdims=True)
    assert np.allclose(policy.fork().probabilities(step), even) and not np.allclose(before, even)
    assert len({tuple(batch.suggest(policy)) for _ in range(5)}) == 5
    assert np.array_equal(training.load("champion").probabilities(step), before)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_checkpoint_plays_in_a_process_that_was_forked_after_torchs_threads_ran(tmp_path):
    run = training.train(**TINY, network="mlp@width=512,suit_width=256", out=tmp_path)
    done = run_python("-c", FORKED.format(run=str(run)), env=os.environ | {"OMP_NUM_THREADS": "2"})
    assert done.returncode == 0, done.stderr


def test_a_networks_values_favour_the_better_hand():
    ahead, behind = (
        position("5H", "9C 4D 9D TC", "3C 5D 8S 6S"),
        position("TC KC 8D 5H 9S", "9C", "3C"),
    )
    steps = (Batch(1, 0, rules=game.rules).reset(start=game) for game in (ahead, behind))
    good, bad = (training.load("champion").values(step) for step in steps)
    assert good.shape == (1,) and good[0] > 0 > bad[0]


@pytest.mark.parametrize("agent", AGENTS, ids=["champion", "master", "gru"])
def test_a_view_has_a_value(agent):
    *_, game = wander(0, 40)
    values = [training.load(agent).values(game.view(seat)) for seat in range(4)]
    assert all(type(value) is float for value in values) and len(set(values)) == 4
