"""A score by round and by opponent."""

import csv
import json

import numpy as np
import pytest

import training
from spoons_env import bots
from training.evaluation.matches import Outcome
from training.suite import breakdown


def outcome(**fields):
    return Outcome(**dict.fromkeys(Outcome._fields) | {k: np.array(v) for k, v in fields.items()})


def test_the_parts_of_a_hand_made_outcome():
    """One set of three matches. The agent is first in each row."""
    made = outcome(
        shares=[[[1, 0, 0], [0, 1, 0], [0.5, 0.5, 0]]],
        rounds=[[2, 1, 1]],
        points_by_round=[[0, 5, 9], [7, 0, 3], [4, 0, 8], [2, 2, 6]],
        names=[[["me", "a", "a"], ["me", "a", "b"], ["me", "c", "b"]]],
    )
    rounds = [(part.score, part.matches) for part in breakdown.by_round([made], False)]
    assert rounds == [(pytest.approx((1 + 0 + 0.5) / 3), 3), (0, 1)]
    found = breakdown.by_opponent([made], False)
    assert {name: (part.score, part.matches) for name, part in found.items()} == {
        "a": (0.5, 2),
        "b": (0.25, 2),
        "c": (0.5, 1),
    }


def test_the_parts_of_the_race_show_that_master_adapts():
    score = training.score("master", "race", sets=40)
    rounds = np.array([part.score for part in score.by_round])
    assert len(rounds) == 100 and rounds.mean() == pytest.approx(score.score)
    assert rounds[:5].mean() < 0.82 and rounds[50:].mean() > 0.85
    assert set(score.by_opponent) == set(bots.POOLS["strangers"])
    for part in [*score.by_round, *score.by_opponent.values()]:
        assert part.score_ci[0] < part.score <= part.score_ci[1]


def test_one_round_against_one_opponent_is_the_score_itself():
    score = training.score("greedy", "round", sets=50)
    for part in (*score.by_round, score.by_opponent["expert"]):
        assert (part.score, part.matches) == (pytest.approx(score.score), 200)
        assert part.score_ci == pytest.approx(score.score_ci)


def test_the_scorecard_holds_and_draws_the_parts(command, tmp_path):
    status, _, err = command("suite", "greedy", "--tasks", "race", "--sets", 8, "--out", "card")
    assert status == 0, err
    card = tmp_path / "card"
    (row,) = json.loads((card / "scorecard.json").read_text())["results"]
    rounds = list(csv.DictReader((card / "by_round.csv").read_text("utf-8-sig").splitlines()))
    assert [float(each["score"]) for each in rounds] == [part["score"] for part in row["by_round"]]
    lines = (card / "by_opponent.csv").read_text("utf-8-sig").splitlines()
    assert [each["opponent"] for each in csv.DictReader(lines)] == list(row["by_opponent"])
    for name in ("by_round", "by_opponent"):
        assert (card / f"{name}.png").read_bytes().startswith(b"\x89PNG")
