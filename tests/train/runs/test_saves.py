"""What a save may meet."""

from pathlib import Path

import pytest
from learners import TINY_MLP

import training


def test_weights_that_are_not_finite_never_replace_sound_ones(tmp_path):
    def spoil(row):
        row["network"].suit_in.weight.data[0] = float("nan")

    with pytest.raises(ValueError, match="NaN"):
        training.train(**TINY_MLP, out=tmp_path, callback=spoil, save_seconds=0)
    assert training.load(tmp_path).origin.steps == 0


def test_a_log_that_is_held_open_and_a_file_managers_traces_stop_no_run(tmp_path, monkeypatch):
    def held_open(draft, target, real=Path.replace):
        if target.suffix in (".csv", ".png"):
            raise PermissionError(13, "Access is denied")
        return real(draft, target)

    (tmp_path / ".DS_Store").touch()
    monkeypatch.setattr(Path, "replace", held_open)
    with pytest.warns(UserWarning, match="If another program has it open"):
        assert training.load(training.train(**TINY_MLP, out=tmp_path)).origin.finished
