"""`python -m training.ppo`."""

import csv
import os
import shutil
import sys
from unittest import mock

import numpy as np
import pytest
import torch
from helpers import DATA, with_flags
from learners import ALL_OPTIONS

import training
from spoons_env import Batch, Phase
from training.evaluation import evaluate
from training.learner.env import TrainEnv

SMALL = ["--num-envs", "32", "--rollout", "256", "--minibatch", "128", "--learning-rate", "2e-3"]
SMALL += ["--network", "moves@width=8,head_width=4", "--matches", "0", "--threads", "1"]
MEDIUM = "--rollout 4096 --minibatch 512 --num-envs 1024 --network moves@width=64"
STORED = DATA / "run-format-1"


def test_a_short_run_from_rewards_alone_beats_eager(command, tmp_path):
    args = f"--steps 100000 {MEDIUM} --teacher none"
    more = "--gae-lambda 0.8 --opponents eager --matches 8 --threads 1 --out run"
    status, out, _ = command("ppo", *args.split(), *more.split())
    assert status == 0 and all(bot in out for bot in ("random", "eager", "greedy", "expert"))
    assert evaluate("run", "eager", matches=400).win_rate_ci[0] > 0.35
    assert (tmp_path / "run/curve.png").exists() and any((tmp_path / "run/tensorboard").iterdir())


@pytest.mark.slow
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
    network = f"{ALL_OPTIONS}@width=8,belief_weight=1,critic=hidden"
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
    assert command("ppo", *with_flags(SMALL, options + " --network moves"), "--out", "run")[0] == 0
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
        ("--resume ../stored --network mlp", "keeps its own --network"),
        ("--resume ../stored --network moves@width=9", "keeps its own --network"),
        ("--resume ../stored --rules max_rounds=1", "keeps its own --rules"),
        ("--init expert", "--init takes a checkpoint"),
        ("--device tpu", "--device cpu"),
        ("--resume nowhere", "no config.json"),
        ("--resume ../stored --seed 9", "keeps its own --seed"),
        ("--resume ../stored --players 4", "keeps its own --players"),
    ],
)
def test_a_mistake_gets_one_message_and_leaves_nothing(
    command, tmp_path, monkeypatch, args, message
):
    shutil.copytree(STORED, tmp_path / "stored")
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    status, _, err = command("ppo", *args.split())
    assert status == 2 and message in err and not os.listdir()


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
