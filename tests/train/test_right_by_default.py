"""Inputs that must not give a wrong result in silence."""

import json
import multiprocessing
import os
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import safetensors.torch
import torch
from helpers import DATA, run_python
from sb3_contrib.common.maskable.callbacks import MaskableEvalCallback
from stable_baselines3.common import callbacks

import training
from spoons_env import LAYOUT, Batch, Game, Rules, Trajectories, bots, features, records
from training._cli import files
from training.agents import checkpoints
from training.evaluation import evaluate
from training.learner.resolving import resolve
from training.suite import scoring

TINY = {"steps": 64, "num_envs": 8, "rollout": 32, "threads": 1, "progress": False}
MLP = TINY | {"network": "mlp@width=4,suit_width=4"}
FLAGS = "--network mlp@width=4,suit_width=4 --steps 64 --num-envs 8 --rollout 32 --threads 1"


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return training.train(**MLP, task="round", out=tmp_path_factory.mktemp("runs") / "round")


@pytest.fixture
def run(trained, tmp_path):
    return shutil.copytree(trained, tmp_path / "run")


def edit_config(folder, **changes):
    config = json.loads((folder / "config.json").read_text())
    config["training"] |= changes.pop("training", {})
    (folder / "config.json").write_text(json.dumps(config | changes))


@pytest.mark.parametrize("out", ["baseline", "-it's @ here"])
def test_the_printed_command_scores_the_run_that_was_trained(out, command):
    err = command("ppo", "--task", "round", *FLAGS.split(), f"--out=./{out}")[2]
    python, _, name, *args = shlex.split(err.partition("Score it with: ")[2])
    assert Path(shutil.which(python)).parent == Path(sys.executable).parent
    status, printed, _ = command(name.removeprefix("training."), *args, "--sets", 1, "--json")
    assert status == 0 and json.loads(printed)["results"][0]["steps"] == 64


@pytest.mark.parametrize("name", ["master", "expert", "regulars"])
def test_a_name_is_the_built_in_and_a_path_is_a_folder(name, trained, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ValueError, match="not a folder"):
        training.load(Path(name))
    shutil.copytree(trained, name)
    assert not hasattr(training.load(name), "states")
    assert training.load(Path(name)).origin.steps == training.load(f"./{name}").origin.steps == 64
    settings, _ = resolve({"opponents": [name, Path(name)]})
    assert settings.opponents == (name, str(tmp_path / name))


@pytest.mark.parametrize(
    "flags",
    [
        "--rules max_rounds=1 --rules=max_turns=9",
        "--against eager --opponents greedy",
        "--seed 1 --seed 2",
    ],
)
def test_a_flag_that_is_given_twice_is_refused(flags, command):
    status, _, err = command("evaluate", "expert", *flags.split())
    assert status == 2 and "is given twice" in err


def zero_a_block(path):
    data = bytearray(path.read_bytes())
    data[-1500:-1000] = bytes(500)
    assert data != path.read_bytes()
    path.write_bytes(data)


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


def test_weights_that_are_not_finite_never_replace_sound_ones(tmp_path):
    def spoil(row):
        row["network"].suit_in.weight.data[0] = float("nan")

    with pytest.raises(ValueError, match="NaN"):
        training.train(**MLP, out=tmp_path, callback=spoil, save_seconds=0)
    assert training.load(tmp_path).origin.steps == 0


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


def test_a_log_that_is_held_open_and_a_file_managers_traces_stop_no_run(tmp_path, monkeypatch):
    def held_open(draft, target, real=Path.replace):
        if target.suffix in (".csv", ".png"):
            raise PermissionError(13, "Access is denied")
        return real(draft, target)

    (tmp_path / ".DS_Store").touch()
    monkeypatch.setattr(Path, "replace", held_open)
    with pytest.warns(UserWarning, match="If another program has it open"):
        assert training.load(training.train(**MLP, out=tmp_path)).origin.finished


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
    options = MLP | {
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


@pytest.mark.parametrize(
    ("changes", "official"),
    [
        ({"steps_done": 1_000_900, "training": {"steps": 1_000_000}}, True),
        ({"steps_done": 1_000_900, "training": {"steps": 1_000_500}}, False),
        ({"training": {"init": "champion"}}, False),
    ],
)
def test_a_run_over_its_budget_is_not_official(changes, official, run, monkeypatch):
    monkeypatch.setattr(scoring, "TASKS", {"round": replace(scoring.TASKS["round"], sets=1)})
    edit_config(run, **changes)
    assert training.score(run, "round").official is official
    assert not training.score(bots.make("champion"), "round").official


def test_a_checkpoint_plays_its_own_rules_unless_others_are_given(run, trained, command):
    def played(*flags, name="evaluate"):
        status, out, err = command(name, *flags, "--matches", 1, "--json")
        return err if status else json.loads(out)["results"][0]["rules"]

    own = played(run)
    assert own["max_rounds"] == 1 and own == played(run, "champion")
    assert own == played(run, "eager", name="tournament")
    assert own == evaluate(run, matches=1).rules == evaluate(training.load(run), matches=1).rules
    assert played(run, "--rules", "max_rounds=none", "target_score=9")["max_rounds"] is None
    edit_config(run, training={"players": [5], "etiquette": True, "rules": ["max_rounds=2"]})
    assert played(run) == own | {"num_players": 5, "etiquette": True, "max_rounds": 2}
    for flags in ("--players 3 --rules etiquette=false", "--rules num_players=3 etiquette=false"):
        assert played(run, *flags.split()) == own | {"num_players": 3, "max_rounds": 2}
    assert "--rules max_rounds=2" in played(run, trained)
    assert not evaluate("champion", matches=1, max_rounds=1).etiquette


def test_the_totals_are_read_against_the_target():
    def described(target, scores):
        view = Game(Rules(target_score=target), 0, dealer=0, scores=scores).view(1)
        return features.describe(view.observation[None], view.action_mask[None]).positions

    late = described(500, [440, 470, 455, 490])
    assert np.allclose(described(60, [0, 30, 15, 50]), late, atol=1e-3)
    assert np.allclose(described(2000, [1940, 1970, 1955, 1990]), late, atol=1e-3)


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


def test_an_edit_to_a_loaded_network_changes_its_play():
    policy, step = training.load("champion"), (batch := Batch(16, 0)).reset()
    before, _ = policy.probabilities(step), batch.suggest(policy)
    for weights in policy.network.parameters():
        weights.data.zero_()
    even = step.action_mask / step.action_mask.sum(axis=1, keepdims=True)
    assert np.allclose(policy.fork().probabilities(step), even) and not np.allclose(before, even)
    assert len({tuple(batch.suggest(policy)) for _ in range(5)}) == 5
    assert np.array_equal(training.load("champion").probabilities(step), before)


def test_a_step_that_is_added_again_is_refused():
    batch, trajectories = Batch(1, 0), Trajectories(1)
    step = batch.reset()
    with pytest.raises(ValueError, match="step = after"):
        for _ in range(2):
            chosen = batch.suggest("expert")
            trajectories.add(step, chosen, batch.step(chosen))


def test_a_numpy_seed_is_not_rounded():
    assert resolve({"seed": np.int64(2**53 + 1)})[0].seed == 2**53 + 1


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


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_checkpoint_plays_in_a_process_that_was_forked_after_torchs_threads_ran(tmp_path):
    run = training.train(**TINY, network="mlp@width=512,suit_width=256", out=tmp_path)
    done = run_python("-c", FORKED.format(run=str(run)), env=os.environ | {"OMP_NUM_THREADS": "2"})
    assert done.returncode == 0, done.stderr


def test_a_run_with_remembering_players_resumes_as_if_unbroken(tmp_path, monkeypatch):
    (tmp_path / "rivals.py").write_text(
        "from spoons_env import bots\npool = bots.Pool({'master': 1})"
    )
    monkeypatch.syspath_prepend(tmp_path)
    options = MLP | {"steps": 400, "rollout": 100, "opponents": "rivals:pool", "teacher": "master"}
    whole = training.train(**options, out=tmp_path / "whole")
    part = training.train(**options, out=tmp_path / "part", callback=lambda row: False)
    training.train(resume=part, drop_callback=True, progress=False)
    first, second = (safetensors.torch.load_file(f / "policy.safetensors") for f in (whole, part))
    assert all(torch.equal(first[name], second[name]) for name in first)
