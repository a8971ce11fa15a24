"""Callbacks, our own and Stable-Baselines3's."""

import numpy as np
import pytest
import torch
from learners import TINY, TINY_MLP, weights
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common import callbacks

import training

SMALL = {"num_envs": 8, "rollout": 256, "minibatch": 10_000, "teacher": None}


def test_train_takes_a_callback_and_leaves_its_process_as_it_was(tmp_path, monkeypatch):
    rows, before = [], (torch.get_rng_state(), torch.get_num_threads())
    options = SMALL | {"network": "mlp@width=8", "threads": 4, "progress": False}
    monkeypatch.setattr("training._common.machine.ctypes", None)  # or it could change the allocator

    def watch(row):
        rows.append(row)
        return len(rows) < 3

    assert training.train(out=tmp_path / "run", callback=watch, **options) == tmp_path / "run"
    assert torch.equal(torch.get_rng_state(), before[0]) and torch.get_num_threads() == before[1]
    log = np.genfromtxt(tmp_path / "run/progress.csv", delimiter=",", names=True)
    names = (
        "policy_gradient_loss value_loss policy_entropy approx_kl clip_fraction explained_variance"
    )
    for name in names.split():
        assert log[name] == pytest.approx([row[name] for row in rows]) and len(rows) == 3


def test_a_resumed_run_does_not_drop_its_callback_unasked(command, tmp_path):
    options = SMALL | {"network": "mlp@width=8", "steps": 256, "matches": 0}
    with pytest.raises(ZeroDivisionError):
        training.train(out="run", callback=lambda row: 1 / 0, **options)
    assert training.load("run").origin.steps == 256  # it was saved all the same
    status, _, err = command("ppo", "--resume", "run", "--steps", 512)
    assert status == 2 and "had a callback" in err and "--drop-callback" in err
    training.train(resume="run", steps=512, callback=(rows := []).append)
    assert command("ppo", "--resume", "run", "--steps", 768, "--drop-callback")[0] == 0
    assert command("ppo", "--resume", "run", "--steps", 999)[0] == 0 and len(rows) == 1


def test_the_librarys_callbacks_work_or_are_refused_by_name(tmp_path):
    def train(name, callback, network="gru@width=8,history=0"):
        options = SMALL | {"rules": "max_rounds=1", "progress": False, "steps": 512}
        return training.train(out=tmp_path / name, callback=callback, network=network, **options)

    env = training.SpoonsVecEnv(2, seed=0, max_rounds=1)
    judge = MaskableEvalCallback(env, eval_freq=1, best_model_save_path=tmp_path, verbose=0)
    saver = callbacks.CheckpointCallback(2, str(tmp_path))
    run = train("run", callbacks.CallbackList([judge, saver]))
    saved, last = (training.load(each).network for each in (tmp_path / "rl_model_512_steps", run))
    assert torch.equal(weights(saved), weights(last)) and training.load(tmp_path / "best_model")
    assert -1 / 3 - 1e-6 <= judge.best_mean_reward <= 1 and judge.n_calls == 2
    assert training.load(train("short", callbacks.StopTrainingOnMaxEpisodes(1))).origin.steps == 256
    with pytest.raises(ValueError, match="Use sb3_contrib's MaskableEvalCallback"):
        train("unmasked", callbacks.EvalCallback(env, eval_freq=1))
    with pytest.raises(ValueError, match="ProgressBarCallback would count"):
        train("bar", callbacks.CallbackList([callbacks.ProgressBarCallback()]))
    with pytest.raises(ValueError, match="reads events, which MaskableEvalCallback"):
        train("events", MaskableEvalCallback(env, eval_freq=1), "gru@width=8")


def test_a_stock_callback_works_or_is_refused_before_the_run_starts(tmp_path):
    env = training.SpoonsVecEnv(2, seed=0, max_rounds=1)
    for callback, network, cause in (
        ([callbacks.EvalCallback(env)], "mlp", "MaskableEvalCallback"),
        ([MaskableEvalCallback(env, use_masking=False)], "mlp", "no action masks"),
        ([callbacks.EveryNTimesteps(9, MaskableEvalCallback(env))], "gru", "reads events"),
        ([callbacks.ProgressBarCallback()], "mlp", "ProgressBarCallback"),
    ):
        with pytest.raises(ValueError, match=cause):
            training.train(
                **TINY, network=network, out=tmp_path, callback=callbacks.CallbackList(callback)
            )
    assert not any(tmp_path.iterdir())
    working = [callbacks.StopTrainingOnMaxEpisodes(1), callbacks.LogEveryNTimesteps(10)]
    working += [
        callbacks.CheckpointCallback(1, tmp_path / "kept"),
        MaskableEvalCallback(env, eval_freq=9, verbose=0),
    ]
    options = TINY_MLP | {
        "steps": 10**6,
        "opponents": "self",
        "rules": {"max_rounds": 1, "max_turns": 20},
    }
    folder = training.train(
        **options, out=tmp_path / "run", callback=callbacks.CallbackList(working)
    )
    steps = training.load(folder).origin.steps
    assert (
        steps < 1000
        and training.load(tmp_path / f"kept/rl_model_{steps}_steps").origin.steps == steps
    )
