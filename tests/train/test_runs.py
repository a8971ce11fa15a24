"""`python -m training.ppo` and `.exploit`, their folders, and runs that are cut off."""

import csv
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
from unittest import mock

import numpy as np
import pytest
import torch
from helpers import DATA, damaged, fuzzed, with_flags
from learners import learner

import training
from spoons_env import Batch, Phase
from training.agents import checkpoints
from training.evaluation import evaluate
from training.learner.env import TrainEnv
from training.learner.log import Log
from training.learner.saving import log_in

SMALL = ["--num-envs", "32", "--rollout", "256", "--minibatch", "128", "--learning-rate", "2e-3"]
SMALL += ["--network", "moves@width=8,head_width=4", "--matches", "0", "--threads", "1"]
MEDIUM = "--rollout 4096 --minibatch 512 --num-envs 1024 --network moves@width=64"
STORED = DATA / "run-format-1"


def progress(folder):
    return np.genfromtxt(folder / "progress.csv", delimiter=",", names=True, ndmin=1)


def steps_saved(folder):
    return log_in(resumable(folder)).last("steps")


def resumable(folder):
    return checkpoints.read_tensors(folder / "resume.safetensors")


def same(before, after):
    return all(
        np.array_equal(before[k], after[k][: len(before)], equal_nan=True)
        for k in before.dtype.names
    )


def test_a_short_run_from_rewards_alone_beats_eager(command, tmp_path):
    args = f"--steps 100000 {MEDIUM} --teacher none"
    more = "--gae-lambda 0.8 --opponents eager --matches 8 --threads 1 --out run"
    status, out, _ = command("ppo", *args.split(), *more.split())
    assert status == 0 and all(bot in out for bot in ("random", "eager", "greedy", "expert"))
    assert evaluate("run", "eager", matches=400).win_rate_ci[0] > 0.35
    assert (tmp_path / "run/curve.png").exists() and any((tmp_path / "run/tensorboard").iterdir())


def test_a_short_run_with_etiquette_learns_its_calls(command):
    args = f"--etiquette --steps 200000 {MEDIUM}"
    command("ppo", *args.split(), "--matches", 0, "--threads", 1, "--out", "run")
    policy, batch, right = training.load("run"), Batch(256, 1, etiquette=True), []
    step = batch.reset()
    for _ in range(40):
        expected = batch.suggest("expert")
        right += list((batch.suggest(policy) == expected)[step.phase == list(Phase).index("call")])
        step = batch.step(expected)
    assert len(right) > 2000 and np.mean(right) > 0.99


@pytest.mark.parametrize("threads", [1, 2], ids=["one thread", "two threads"])
def test_the_same_seed_gives_the_same_weights(command, tmp_path, threads):
    network = "moves@width=8,belief_weight=1,critic=hidden"
    more = f"--steps 1500 --league --players 3 6 --network {network} --threads {threads}"
    options = with_flags(SMALL, more)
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
    assert command("ppo", *with_flags(SMALL, options), "--out", "run")[0] == 0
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
        ("--network moves@width=1e5", "from 1 to 2,048, not 100000."),
        ("--players 4 2", "--players"),
        ("--learning-rate nan", "--learning-rate"),
        ("--opponents nobody", "not an agent"),
        ("--opponents runs/gone", "no folder"),
        ("--network mpl", "Did you mean 'mlp'"),
        ("--network mlp@wdth=3", "Did you mean 'width'"),
        ("--network mlp@head_width=8", "no option 'head_width'"),
        ("--network moves@depth=99", "from 1 to 8"),
        ("--network nowhere:Net", "PYTHONPATH"),
        ("--network json:JSONDecoder", "not a subclass of training.Network"),
        ("--network gru --init baseline", "is a moves network"),
        ("--rules target=100", "Did you mean 'target_score'"),
        ("--config gone.toml", "is missing"),
        (f"--resume {STORED} --network mlp", "keeps its own --network"),
        (f"--resume {STORED} --network moves@width=9", "keeps its own --network"),
        (f"--resume {STORED} --rules max_rounds=1", "keeps its own --rules"),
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
    assert json.loads((folder / "config.json").read_text())["format_version"] == 3


@pytest.mark.parametrize("version", [2, 3])
def test_a_stored_run_goes_on_with_its_games(command, tmp_path, version):
    folder = shutil.copytree(DATA / f"run-format-{version}", tmp_path / "run")
    before = progress(folder)
    status, _, err = command("ppo", "--resume", folder, "--steps", 600)
    assert status == 0 and "Warning" not in err and same(before, progress(folder))
    assert progress(folder)["steps"][-1] >= 600 > before["steps"][-1]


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


def test_a_config_saved_on_windows_reads_the_same(tmp_path):
    folder = shutil.copytree(STORED, tmp_path / "run")
    (folder / "config.json").write_text(
        (STORED / "config.json").read_text(), "utf-8-sig", newline="\r\n"
    )
    assert checkpoints.read_config(folder) == checkpoints.read_config(STORED)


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


def test_exploit_finds_the_hole_in_greedy(command):
    args = "greedy --steps 200000 --learning-rate 3e-3 --matches 400 --threads 1 --json"
    (row,) = json.loads(command("exploit", *args.split())[1])["results"]
    assert row["gain"] == pytest.approx(row["win_rate"] - 1 / 4)
    assert row["races_lost"] < evaluate("expert", "greedy", matches=400).races_lost / 2


def test_a_curve_pools_the_few_early_matches():
    wins = {"matches": [5, 295, 300, 0], "wins": [5, 70, 150, 0], "fair_wins": [1.25, 73.75, 75, 0]}
    steps, shares, _ = Log({"steps": [1, 2, 3, 4]} | wins).curve()
    assert steps.tolist() == [2, 3] and shares.tolist() == [1, 2]


@pytest.mark.parametrize(("rate", "least", "most"), [(0.25, 0, 0.05), (0.28, 0.95, 1)])
def test_a_learner_is_said_to_be_ahead_only_if_it_is(rate, least, most):
    rng, fixed = np.random.default_rng(0), {"matches": [200] * 500, "fair_wins": [50] * 500}
    logs = (
        Log({"seconds": range(1, 501), "wins": rng.binomial(200, rate, 500)} | fixed)
        for _ in range(400)
    )
    assert least <= np.mean([log.seconds_to_beat() is not None for log in logs]) <= most


def test_flags_override_the_file_which_overrides_the_networks_defaults(command, tmp_path):
    lines = ['network = "mlp@width=8"', "Gae-Lambda = 0.5", "entropy = 0.5", "league = true"]
    lines += ['against = "greedy"', "minutes = 9", "[rules]", "max_rounds = 2", "reshuffle = false"]
    (tmp_path / "run.toml").write_text("\n".join(lines), "utf-8-sig", newline="\r\n")
    flags = "--entropy 0.1 --no-league --steps 1e2 --rules max_rounds=1 --num-envs 8 --matches 4"
    status, out, _ = command("ppo", "--config", "run.toml", *flags.split(), "--out", "run")
    config = json.loads((tmp_path / "run/config.json").read_text())
    expected = {
        "gae_lambda": 0.5,
        "entropy": 0.1,
        "league": False,
        "minutes": None,
        "learning_rate": 0.003,
    }
    assert status == 0 and expected.items() <= config["training"].items()
    assert config["training"]["opponents"] == ["greedy"]
    assert (config["rules"]["max_rounds"], config["rules"]["reshuffle"]) == (1, False)
    assert config["network"]["options"]["width"] == 8 and "reshuffle=False, max_rounds=1" in out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("stepz = 5", "Did you mean 'steps'"),
        ("steps = true", "--steps must be a whole number"),
        ("network = mlp", "not valid TOML"),
        ("steps = 5\nSteps = 6", "twice"),
        ('config = "run.toml"', "cannot be set here"),
    ],
)
def test_a_mistake_in_the_file_is_named(command, tmp_path, text, message):
    (tmp_path / "run.toml").write_text(text)
    status, _, err = command("ppo", "--config", "run.toml")
    assert status == 2 and message in err and "run.toml" in err


def test_what_is_ignored_or_unseen_is_said_at_the_start(command):
    args = "--init baseline --network moves@width=8 --rules max_rounds=9 --steps 9"
    args += " --num-envs 8 --matches 0"
    status, _, err = command("ppo", *args.split(), "--slip", 0.5)
    assert status == 0 and err.index("width=8 is ignored") < err.index("Training")
    assert "--slip is ignored: it needs --etiquette" in err
    assert err.index("moves cannot see max_rounds=9") < err.index("Training")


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


def test_an_interrupted_exploit_is_told_how_to_get_its_gain(command, monkeypatch):
    args = "greedy --steps 3000 --players 3 --rules max_rounds=1 --matches 9 --threads 1 --json"
    step = TrainEnv.step
    with monkeypatch.context() as patch:
        patch.setattr(
            TrainEnv,
            "step",
            lambda env, *args: (
                (len(env.batch) > 16 and signal.raise_signal(signal.SIGINT)) or step(env, *args)
            ),
        )
        status, _, err = command("exploit", *args.split(), "--out", "cut")
    advice = shlex.split(err.partition("python -m training.exploit")[2])
    outputs = command("exploit", *advice)[1], command("exploit", *args.split())[1]
    resumed, whole = (json.loads(out)["results"][0] | {"agent": ""} for out in outputs)
    assert status == 130 and resumed == whole and "gain" in whole


def test_checkpoints_are_kept_and_evaluated_along_a_run_and_drawn_across_seeds(command, tmp_path):
    args = (
        "--steps 1000 --keep-steps 500 --held-out eager --held-out-matches 8 --rules max_rounds=1"
    )
    for seed in (0, 1):
        assert command("ppo", *SMALL, *args.split(), "--seed", seed, "--out", f"r{seed}")[0] == 0
    assert 500 <= training.load("r0/steps-500").origin.steps < 1000
    held_out = [np.genfromtxt(f"r{n}/held-out.csv", delimiter=",", names=True) for n in (0, 1)]
    assert command("curves", "r0", "r1", "--plot", "c.png", "--csv", "c.csv")[0] == 0
    points = list(csv.DictReader((tmp_path / "c.csv").read_text().splitlines()))[-2:]
    means = np.mean([each["fair_shares"] for each in held_out], axis=0)
    drawn = [(point["steps"], float(point["fair_shares"])) for point in points]
    assert drawn == [("500", means[0]), ("1000", means[1])] and (tmp_path / "c.png").exists()


@pytest.mark.parametrize("error", [MemoryError(), RuntimeError("can't allocate memory")])
def test_running_out_of_memory_is_explained(command, monkeypatch, error):
    monkeypatch.setattr(TrainEnv, "step", mock.Mock(side_effect=error))
    status, _, err = command("ppo", *SMALL)
    assert status == 2 and "smaller rollout" in err
