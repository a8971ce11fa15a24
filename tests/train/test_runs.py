"""`python -m training.ppo` and `.exploit`, their folders, and runs that are cut off."""

import errno
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
import torch
from helpers import DATA, damaged, fuzzed

import training
from spoons_env import Batch, Phase
from training import checkpoints
from training.evaluation import evaluate
from training.learner.arena import Arena
from training.learner.progress import curve
from training.learner.state import RunState

SMALL = ["--num-envs", "32", "--rollout", "256", "--minibatch", "128", "--width", "8"]
SMALL += ["--head-width", "4", "--matches", "0", "--threads", "1"]
STORED = DATA / "run-format-1"


def progress(folder):
    return np.loadtxt(folder / "progress.csv", delimiter=",", skiprows=1, ndmin=2)


def test_a_short_run_from_rewards_alone_beats_eager(command, tmp_path):
    args = "--steps 100000 --rollout 4096 --minibatch 512 --width 64 --imitation 0"
    more = "--gae-lambda 0.8 --opponents eager --matches 8 --threads 1 --out run"
    status, out, _ = command("ppo", *args.split(), *more.split())
    assert status == 0 and all(bot in out for bot in ("random", "eager", "greedy", "expert"))
    assert evaluate("run", "eager", matches=400).win_rate_ci[0] > 0.35
    assert (tmp_path / "run/curve.png").exists() and any((tmp_path / "run/tensorboard").iterdir())


def test_a_short_run_with_etiquette_learns_its_calls(command):
    args = "--etiquette --steps 200000 --rollout 4096 --minibatch 512 --width 64"
    command("ppo", *args.split(), "--matches", 0, "--threads", 1, "--out", "run")
    policy, batch, right = training.load("run"), Batch(256, 1, etiquette=True), []
    step = batch.reset()
    for _ in range(40):
        expected = batch.suggest("expert")
        right += list((batch.suggest(policy) == expected)[step.phase == list(Phase).index("call")])
        step = batch.step(expected)
    assert len(right) > 2000 and np.mean(right) > 0.99


@pytest.mark.parametrize("threads", [1, 2], ids=["in turn", "updating beside play"])
def test_the_same_seed_gives_the_same_weights(command, tmp_path, threads):
    options = [*SMALL, "--steps", 1500, "--league", "--players", 3, 6, "--belief-weight", 1]
    options += ["--critic", "hidden", "--threads", threads]
    for name, seed in (("a", 1), ("b", 1), ("c", 2)):
        assert command("ppo", *options, "--etiquette", "--seed", seed, "--out", name)[0] == 0
    a, b, c = ((tmp_path / name / "policy.safetensors").read_bytes() for name in "abc")
    assert a == b != c


def test_any_agent_can_be_an_opponent_and_any_checkpoint_a_start(command, tmp_path, monkeypatch):
    source = "class Mine:\n    calls = []\n    def act(self, view, rng):\n"
    (tmp_path / "rival.py").write_text(
        source + "        self.calls.append(1)\n        return view.legal_actions[0]"
    )
    monkeypatch.syspath_prepend(tmp_path)
    options = "--steps 300 --opponents rival:Mine champion --init baseline --learning-rate 0"
    assert command("ppo", *SMALL, *options.split(), "--out", "run")[0] == 0
    assert sys.modules["rival"].Mine.calls
    ours, theirs = (training.load(name).network.state_dict() for name in ("run", "baseline"))
    assert all(torch.equal(ours[name], theirs[name]) for name in theirs)


def test_no_run_is_overwritten(command, tmp_path):
    for _ in range(2):
        command("ppo", *SMALL, "--steps", 1)
    first, _ = sorted((tmp_path / "checkpoints").iterdir())
    status, _, err = command("ppo", "--out", first)
    assert status == 2 and "exists already" in err


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ("--steps 0", "--steps"),
        ("--steps 2.5", "give a whole number"),
        ("--seed 1e17", "give a whole number"),
        ("--minutes soon", "give a number"),
        ("--width 1e5", "from 1 to 2,048, not 100000."),
        ("--players 4 2", "--players"),
        ("--learning-rate nan", "--learning-rate"),
        ("--opponents nobody", "not an agent"),
        ("--opponents runs/gone", "no folder"),
        ("--init expert", "--init takes a checkpoint"),
        ("--device tpu", "--device cpu"),
        ("--resume nowhere", "no config.json"),
        (f"--resume {STORED} --seed 9", "keeps its own --seed"),
        (f"--resume {STORED} --players 4", "keeps its own --players"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(command, tmp_path, args, message):
    status, _, err = command("ppo", *args.split())
    assert status == 2 and message in err and not any(tmp_path.iterdir())


def test_a_real_run_survives_being_killed_again_and_again(command, tmp_path):
    folder, rng, steps = tmp_path / "run", random.Random(0), 0
    args = [*SMALL, "--steps", "1000000", "--league", "--save-seconds", "0", "--out", folder]
    for ending in (signal.SIGKILL, signal.SIGKILL, signal.SIGINT):
        run = subprocess.Popen(
            [sys.executable, "-m", "training.ppo", *args], stderr=subprocess.PIPE
        )
        try:
            while not (folder / "config.json").exists() or (
                checkpoints.read_config(folder)["steps_done"] < steps + 1000
            ):
                assert run.poll() is None
                time.sleep(0.05)
            time.sleep(rng.random() / 10)
        finally:
            run.send_signal(ending)
            err = run.communicate()[1].decode()
        training.load(folder)
        state = RunState.load(folder, snapshots=3)
        assert state.steps > steps
        steps, args = state.steps, ["--resume", folder]
    assert run.returncode == 130 and "--resume" in err and "Traceback" not in err
    rows = progress(folder)
    assert (np.diff(rows[:, 0]) > 0).all() and rows[0, 0] < 400 and rows[-1, 0] == steps
    assert rows[1:, 5] == pytest.approx(2e-3 * (1 - rows[:-1, 0] / 1e6))  # the schedule went on
    assert state.moments["table_in.weight/step"] >= 1.5 * len(rows)  # and so did Adam


@pytest.mark.parametrize("threads", [1, 2], ids=["in turn", "updating beside play"])
def test_ctrl_c_in_the_middle_of_a_rollout_saves_the_run(command, tmp_path, monkeypatch, threads):
    step, calls = Arena.step_wait, itertools.count()

    def interrupted(arena):
        if next(calls) == 100:
            signal.raise_signal(signal.SIGINT)
        return step(arena)

    monkeypatch.setattr(Arena, "step_wait", interrupted)
    status, _, err = command("ppo", *SMALL, "--rollout", 1024, "--threads", threads, "--out", "run")
    assert status == 130 and "--resume" in err
    assert 2048 <= RunState.load(tmp_path / "run", snapshots=0).steps < 3200


def test_a_full_disk_leaves_the_last_checkpoint_whole(command, tmp_path, monkeypatch):
    writes = iter(range(100))

    def fill_up(descriptor):
        if next(writes) >= 9:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        status, _, err = command(
            "ppo", *SMALL, "--steps", 2000, "--save-seconds", 0, "--out", "run"
        )
    assert status == 2 and "No space left" in err and "--resume" in err
    assert training.load("run") and command("ppo", "--resume", "run")[0] == 0
    assert progress(tmp_path / "run")[-1, 0] >= 2000


def test_a_stored_run_of_format_1_plays_as_it_did_and_resumes(command, tmp_path):
    batch = Batch(8, 0, num_players=[3, 8])
    step = batch.reset()
    for _ in range(40):
        step = batch.step(step.action_mask.argmax(axis=1))
    chances = training.load(STORED).probabilities(step)
    assert chances == pytest.approx(np.loadtxt(STORED / "probabilities.txt"), abs=1e-4)
    folder = shutil.copytree(STORED, tmp_path / "run")
    before, old = progress(folder), RunState.load(folder, snapshots=3)
    assert command("ppo", "--resume", folder, "--steps", old.steps + 200)[0] == 0
    after, new = progress(folder), RunState.load(folder, snapshots=3)
    assert len(after) > len(before) and np.array_equal(after[: len(before)], before)
    assert torch.equal(new.snapshots[2].table_in.weight, old.snapshots[2].table_in.weight)


def test_resuming_a_finished_run_trains_no_more_and_reports_no_time_split(command, tmp_path):
    assert "(environment " in command("ppo", *SMALL, "--steps", 300, "--out", "run")[2]
    before = progress(tmp_path / "run")
    status, _, said = command("ppo", "--resume", "run")
    assert status == 0 and f"{before[-1, 0]:,.0f} steps in" in said and "environment" not in said
    assert np.array_equal(progress(tmp_path / "run"), before)


def test_a_run_that_lost_its_matches_can_be_extended_without_imitation(
    command, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOME", str(tmp_path))
    assert command("ppo", *SMALL, "--steps", 6000, "--learning-rate", 0, "--out=~/run")[0] == 0
    before = progress(tmp_path / "run")
    assert ((before[:, 2] > 0) & (before[:, 3] == 0)).any()
    assert command("ppo", "--resume", "run", "--steps", 60_000)[0] == 0
    imitation = progress(tmp_path / "run")[:, 8]
    assert imitation[0] == 1 and not imitation[len(before) - 1 :].any()


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "run")
    (folder / "config.json").write_text(
        (STORED / "config.json").read_text(), "utf-8-sig", newline="\r\n"
    )
    assert training.load(folder).network.spec == training.load(STORED).network.spec


@pytest.mark.parametrize("name", ["config.json", "policy.safetensors", "resume.safetensors"])
def test_a_fuzzed_checkpoint_loads_or_raises_value_error(tmp_path, name):
    from training.config import TrainConfig
    from training.learner.settings import settle

    folder, rng, refused = shutil.copytree(STORED, tmp_path / "run"), random.Random(0), 0
    good = (folder / name).read_bytes()
    for _ in range(120):
        is_json = name.endswith(".json")
        (folder / name).write_bytes(
            fuzzed(json.loads(good), rng) if is_json else damaged(good, rng)
        )
        try:
            training.load(folder)
            settle(TrainConfig(resume=folder))
            RunState.load(folder, snapshots=3)
        except ValueError:
            refused += 1
    assert refused > 50


def test_exploit_finds_the_hole_in_greedy(command):
    args = "greedy --steps 200000 --learning-rate 3e-3 --matches 400 --threads 1 --json"
    (row,) = json.loads(command("exploit", *args.split())[1])["results"]
    assert row["gain"] == pytest.approx(row["win_rate"] - 1 / 4)
    assert row["races_lost"] < evaluate("expert", "greedy", matches=400).races_lost / 2


def test_a_curve_pools_the_few_early_matches():
    rows = np.array([[1, 0, 5, 5, 1.25], [2, 0, 295, 70, 73.75], [3, 0, 300, 150, 75]])
    steps, shares, _ = curve(np.vstack([rows, [4, 0, 0, 0, 0]]))
    assert steps.tolist() == [2, 3] and shares.tolist() == [1, 2]
