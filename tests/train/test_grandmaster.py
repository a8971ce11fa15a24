"""The recipe in `tools/grandmaster`."""

from unittest.mock import Mock

import numpy as np
import pytest
import torch

import training
from spoons_env import NUM_ACTIONS, actions, bots
from tools.grandmaster import __main__ as recipe
from tools.grandmaster import branches


def lessons_of_master():
    worker = branches.Branches(32, np.random.default_rng(0))
    return worker.collect(bots.make("master"), 1500)


def test_a_close_move_is_tried_most_and_only_the_best_way_to_hold_back():
    best, close, far = actions.play("2C"), actions.play("3C"), actions.show("2C")
    logits = np.full((4000, NUM_ACTIONS), -np.inf)
    logits[:, [best, close, far, actions.show("3C")]] = 0, -4, -8, -9
    rows, others = branches.other_moves(logits, np.random.default_rng(0))
    assert set(others) == {close, far}
    assert (others == close).mean() == pytest.approx(1 / (1 + np.exp(-1)), abs=0.03)
    assert len(rows) == 4000  # as 2 × (1/e + 1/e²) is over 1


def test_a_branch_that_makes_the_same_move_has_the_same_return(monkeypatch):
    def same_moves(logits, rng):
        return np.arange(len(logits)), logits.argmax(axis=1)

    monkeypatch.setattr(branches, "other_moves", same_moves)
    lessons = lessons_of_master()
    best, other = lessons.returns[~lessons.imitated].unbind(1)
    assert best.std() > 0.1 and torch.equal(best, other)


def test_a_return_mixes_the_next_three_values_by_lambda(monkeypatch):
    drawn = Mock(wraps=branches.other_moves)  # once a step
    monkeypatch.setattr(branches, "other_moves", drawn)

    class Counting:
        """Its value is the number of the step."""

        def outputs(self, found):
            return bots.make("master").outputs(found)[0], 1 + drawn.call_count

    lessons = branches.Branches(8, np.random.default_rng(0)).collect(Counting(), 1)
    assert len(lessons.pairs) > 1
    expected = 0.3 * 2 + 0.3 * 0.7 * 3 + 0.7**2 * 4
    assert lessons.returns[~lessons.imitated].numpy() == pytest.approx(expected)


def test_a_lesson_holds_the_features_of_its_two_moves_with_the_best_first():
    lessons = lessons_of_master()
    gaps, _ = recipe.gaps_and_values(training.load("master").network, lessons)
    assert gaps.min() > -1e-6 and gaps.median() > 0.002


@pytest.mark.parametrize("start", ["expert", "champion"])
def test_a_start_without_notes_is_refused(start, tmp_path):
    with pytest.raises(ValueError, match="moves@memory=true"):
        recipe.main(recipe.Recipe(out=tmp_path / "run", init=start))


def test_a_short_run_is_a_checkpoint_that_knows_its_origin(tmp_path):
    recipe.main(recipe.Recipe(out=tmp_path / "run", lessons=100, games=4))
    policy, master = training.load(tmp_path / "run"), training.load("master")
    assert policy.origin.rewards == ("shaped",) and policy.origin.finished
    assert policy.origin.total_steps == master.origin.total_steps + policy.origin.steps
    assert not torch.equal(policy.network.move_in.weight, master.network.move_in.weight)
    with pytest.raises(ValueError, match="exists already"):
        recipe.main(recipe.Recipe(out=tmp_path / "run"))

    recipe.main(recipe.Recipe(tmp_path / "next", 100, init=str(tmp_path / "run"), games=4, seed=1))
    later = training.load(tmp_path / "next").origin
    assert later.is_known and later.total_steps == policy.origin.total_steps + later.steps
