"""Runs that are cut off, and go on."""

import errno
import itertools
import json
import os
import random
import shlex
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import DATA, with_flags
from learners import TINY_MLP, progress, resumable, same, steps_saved

import training
from training.agents.config import read_config
from training.learner.env import TrainEnv

SMALL = ["--num-envs", "32", "--rollout", "256", "--minibatch", "128", "--learning-rate", "2e-3"]
SMALL += ["--network", "moves@width=8,head_width=4", "--matches", "0", "--threads", "1"]
STORED = DATA / "run-format-1"


@pytest.mark.slow
def test_a_real_run_survives_being_killed_again_and_again(command, tmp_path):
    folder, rng, steps = tmp_path / "run", random.Random(0), 0
    args = [*SMALL, "--steps", "1000000", "--league", "--save-seconds", "0", "--out", folder]
    for ending in (signal.SIGKILL, signal.SIGKILL, signal.SIGINT):
        run = subprocess.Popen(
            [sys.executable, "-m", "training.ppo", *args], stderr=subprocess.PIPE
        )
        try:
            while not (folder / "config.json").exists() or (
                read_config(folder).steps < steps + 1000
            ):
                assert run.poll() is None
                time.sleep(0.05)
            time.sleep(rng.random() / 10)
        finally:
            run.send_signal(ending)
            err = run.communicate()[1].decode()
        training.load(folder)
        assert steps_saved(folder) > steps
        steps, args = steps_saved(folder), ["--resume", folder]
    assert run.returncode == 130 and "--resume" in err and "Traceback" not in err
    done, rates = progress(folder)["steps"], progress(folder)["learning_rate"]
    assert (np.diff(done) > 0).all() and done[0] < 400 and done[-1] == steps
    assert rates[1:] == pytest.approx(2e-3 * (1 - done[:-1] / 1e6))  # the schedule went on
    assert resumable(folder)["optimizer/table_in.bias/step"] >= 1.5 * len(done)  # and so did Adam


@pytest.mark.parametrize(
    ("network", "threads"),
    [("gru@width=8,memory=4", 1), ("gru@width=8,memory=4", 2), ("moves@width=8,memory=true", 1)],
    ids=["one thread", "two threads", "with notes"],
)
def test_ctrl_c_saves_a_run_that_goes_on_exactly(command, tmp_path, monkeypatch, network, threads):
    step, calls = TrainEnv.step, itertools.count()

    def interrupted(*args):
        if args[0].lineups.shape[0] == 8 and next(calls) in (100, 150):  # not the rehearsal's
            signal.raise_signal(signal.SIGINT)
        return step(*args)

    args = f"--network {network} --num-envs 8 --rollout 64 --steps 1400 --players 3 5"
    args = [*args.split(), "--league", "--teacher", "greedy", "--imitation-share", 1]
    args += ["--opponents", "expert", "master"] * ("memory=true" in network)
    args += ["--rules", "max_rounds=1", "--matches", 0, "--threads", threads]
    with monkeypatch.context() as patch:
        patch.setattr(TrainEnv, "step", interrupted)
        status, _, err = command("ppo", *args, "--out", "broken")
        assert status == 130 and "Saving" in err and 300 < steps_saved(tmp_path / "broken") < 900
        advice = shlex.split(err.partition("python -m training.ppo")[2])
        assert [command("ppo", *advice)[0] for _ in range(2)] == [130, 0]
    command("ppo", *args, "--out", "whole")
    broken, whole = resumable(tmp_path / "broken"), resumable(tmp_path / "whole")
    blobs = ("tables/games",)  # an archive, which may note the time
    broken, ends = ({k: v.numpy().tobytes() for k, v in run.items()} for run in (broken, whole))
    differing = [k for k in whole if k not in blobs and broken[k] != ends[k]]
    assert differing == ["log/001/seconds"] and whole["log/002/matches"].sum() > 10


def test_a_second_ctrl_c_does_not_wait(command, monkeypatch):
    def hanging(env, *args, step=TrainEnv.step):
        if len(env.batch) != 32:  # the rehearsal's
            return step(env, *args)
        for _ in range(2):
            signal.raise_signal(signal.SIGINT)
        pytest.fail("it went on")

    monkeypatch.setattr(TrainEnv, "step", hanging)
    status, _, err = command("ppo", *SMALL, "--out", "run")
    assert status == 130 and "--resume" in err


@pytest.mark.parametrize("room", [1, 2, 10], ids=["first save", "its weights", "a later one"])
def test_a_full_disk_leaves_a_run_that_resumes(command, tmp_path, monkeypatch, room):
    writes = iter(range(100))

    def fill_up(descriptor):
        if next(writes) >= room:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        status, _, err = command(
            "ppo", *SMALL, "--steps", 2000, "--save-seconds", 0, "--out", "run"
        )
    assert status == 2 and "No space left" in err and "--resume" in err
    assert (room < 10 or training.load("run")) and command("ppo", "--resume", "run")[0] == 0
    assert progress(tmp_path / "run")["steps"][-1] >= 2000


def test_resuming_a_finished_run_trains_no_more_and_reports_no_time_split(command, tmp_path):
    assert "(play " in command("ppo", *SMALL, "--steps", 300, "--out", "run")[2]
    before = progress(tmp_path / "run")
    status, _, said = command("ppo", "--resume", "run")
    assert status == 0 and f"{before['steps'][-1]:,.0f} steps in" in said and "(play " not in said
    assert same(progress(tmp_path / "run"), before)


def test_a_run_that_lost_its_matches_can_be_extended_without_imitation(
    command, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert (
        command("ppo", *with_flags(SMALL, "--steps 6000 --learning-rate 0"), "--out=~/run")[0] == 0
    )
    before = progress(tmp_path / "run")
    assert ((before["matches"] > 0) & (before["wins"] == 0)).any()
    assert command("ppo", "--resume", "run", "--steps", 60_000)[0] == 0
    imitation = progress(tmp_path / "run")["imitation"]
    assert imitation[0] == 1 and not imitation[len(before) - 1 :].any()


def test_a_run_is_resumed_from_another_folder(command, tmp_path, monkeypatch):
    shutil.copytree(STORED, tmp_path / "rival")
    assert command("ppo", *SMALL, "--steps", 9, "--against", "rival", "--out", "run")[0] == 0
    monkeypatch.chdir(tmp_path / "rival")
    assert command("ppo", "--resume", "../run", "--steps", 99)[0] == 0


@pytest.mark.parametrize(
    ("part", "key", "value", "message"),
    [
        ("training", "opponents", ["trap:spring"], "--opponents trap:spring"),
        ("training", "teacher", "trap:Spring", "--teacher trap:Spring"),
        ("training", "opponents", ["sb3:model.zip"], "unpickled"),
        ("network", "class", "trap:Spring", "not a subclass"),
        ("network", "class", "run.inside:Net", "never imported"),
        ("network", "class", "venv.__main__:main", "run a program"),
    ],
)
def test_a_file_runs_no_code(command, tmp_path, monkeypatch, part, key, value, message):
    folder, spring = shutil.copytree(DATA / "run-format-2", tmp_path / "run"), "open('sprung', 'w')"
    trap = f"def spring(*_): {spring}\nclass Spring:\n    __init__ = spring"
    (tmp_path / "trap.py").write_text(trap)
    (folder / "inside.py").write_text(spring)
    monkeypatch.syspath_prepend(tmp_path)
    config = json.loads((folder / "config.json").read_text())
    config[part][key] = value
    (folder / "config.json").write_text(json.dumps(config))
    status, _, err = command("ppo", "--resume", "run")
    sys.modules.pop("run", None)
    assert status == 2 and message in err and not (tmp_path / "sprung").exists()


def test_a_run_with_remembering_players_resumes_as_if_unbroken(tmp_path, monkeypatch):
    (tmp_path / "rivals.py").write_text(
        "from spoons_env import bots\npool = bots.Pool({'master': 1})"
    )
    monkeypatch.syspath_prepend(tmp_path)
    options = TINY_MLP | {
        "steps": 400,
        "rollout": 100,
        "opponents": "rivals:pool",
        "teacher": "master",
    }
    whole = training.train(**options, out=tmp_path / "whole")
    part = training.train(**options, out=tmp_path / "part", callback=lambda row: False)
    training.train(resume=part, drop_callback=True, progress=False)
    first, second = (safetensors.torch.load_file(f / "policy.safetensors") for f in (whole, part))
    assert all(torch.equal(first[name], second[name]) for name in first)
