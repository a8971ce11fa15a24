"""A run's folder: nothing that was written is lost, and nothing is written that cannot be read."""

import csv
import shutil
from pathlib import Path

import pytest
import torch
from learners import TINY, TINY_MLP

import training
from training._common.files import locked
from training.agents import checkpoints
from training.agents.config import read_config
from training.runs import keeping, saving
from training.runs import run as making


def test_a_folder_is_locked_before_it_is_read(run, monkeypatch):
    def merge(typed, real=making.merge):
        with pytest.raises(ValueError, match="Another run is using"), locked(run):
            pass
        return real(typed)

    with locked(run), pytest.raises(ValueError, match="Another run is using"):
        training.train(resume=run)
    monkeypatch.setattr(making, "merge", merge)
    assert read_config(training.train(resume=run, steps=128, progress=False)).steps == 128


def test_of_two_new_runs_for_one_folder_the_slower_is_refused(run, tmp_path, monkeypatch):
    def meanwhile(out, real=making.new_folder):
        return shutil.copytree(run, real(out), dirs_exist_ok=True)

    monkeypatch.setattr(making, "new_folder", meanwhile)
    with pytest.raises(ValueError, match="exists already"):
        training.train(**TINY_MLP, seed=1, out=tmp_path / "shared")
    assert read_config(tmp_path / "shared") == read_config(run)


class Notes(training.Network):
    notes_size = 20_000

    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(1, 132)

    def prepare(self, choices):
        choices.notes[choices.slot] += 1
        return {}

    def forward(self, choices):
        out = self.layer(choices.observation.sum(1, keepdim=True))
        return out[:, :-1], out[:, -1]


class LargeInputs(Notes):
    notes_size = 0

    def prepare(self, choices):
        return {"wide": torch.ones(len(choices.observation), 20_000)}


@pytest.mark.parametrize("network", [Notes, LargeInputs])
def test_a_run_that_would_outgrow_its_file_is_refused_at_once(network, tmp_path, monkeypatch):
    options = TINY | {"network": network, "num_envs": 16}
    size = (training.train(**options, out=tmp_path / "a") / "resume.safetensors").stat().st_size
    monkeypatch.setattr(checkpoints, "MAX_TENSOR_BYTES", size - 1)
    with pytest.raises(ValueError, match="could not be loaded"):
        training.train(**options, out=tmp_path / "b")
    assert not (tmp_path / "b").exists()
    monkeypatch.setattr(checkpoints, "MAX_TENSOR_BYTES", int(1.2 * size))
    assert training.load(training.train(**options, out=tmp_path / "c")).origin.finished


def test_games_that_outgrow_the_file_all_the_same_do_not_cost_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "MAX_TENSOR_BYTES", 300_000)
    monkeypatch.setattr(saving, "size_to_come", lambda ppo: 0)
    with pytest.warns(UserWarning, match="too large to save"):
        training.train(**TINY, network=Notes, out=tmp_path)
        training.train(resume=tmp_path, steps=128, progress=False)
    assert read_config(tmp_path).steps == 128


@pytest.mark.parametrize("failing", ["evaluation", "checkpoint"])
@pytest.mark.parametrize("mark", [32, 96])
def test_a_held_out_row_that_failed_is_made_on_resuming(failing, mark, tmp_path, monkeypatch):
    def evaluate_each(agents, *args, real=keeping.evaluate_each, **options):
        if agents[0].spec.folder.name == f"steps-{mark}":
            raise OSError("gone")
        return real(agents, *args, **options)

    def write_file(path, file, real=checkpoints.write_file):
        if path.parent.name == f"steps-{mark}":
            raise OSError("gone")
        return real(path, file)

    options = TINY_MLP | {"steps": 96, "keep_steps": 32, "rules": "max_rounds=1"}
    options |= {"held_out": "eager", "held_out_matches": 8}
    whole = training.train(**options, out=tmp_path / "whole")
    with monkeypatch.context() as patch, pytest.raises(OSError, match="gone"):
        if failing == "evaluation":
            patch.setattr(keeping, "evaluate_each", evaluate_each)
        else:
            patch.setattr(checkpoints, "write_file", write_file)
        training.train(**options, out=tmp_path / "cut")
    cut = training.train(resume=tmp_path / "cut", progress=False)

    def rows(run):
        table = csv.DictReader((run / "held-out.csv").read_text().splitlines())
        return [(row["kept_at"], row["points_per_round"]) for row in table]

    assert rows(cut) == rows(whole) and [kept_at for kept_at, _ in rows(cut)] == ["32", "64", "96"]


def test_weights_that_are_held_open_for_a_while_stop_no_run(tmp_path, monkeypatch):
    def write_file(path, file, real=checkpoints.write_file):
        if rows and len(rows) < 2 and path.name == checkpoints.WEIGHTS:
            raise PermissionError(13, "Access is denied")
        return real(path, file)

    rows = []
    monkeypatch.setattr(checkpoints, "write_file", write_file)
    with pytest.warns(UserWarning, match="The run goes on"):
        training.train(**TINY_MLP, save_seconds=0, callback=rows.append, out=tmp_path)
    assert training.load(Path(tmp_path)).origin.finished
