"""Tournaments and their ratings."""

import json

import numpy as np
import pytest

from training.evaluation import ratings


def test_ratings_recover_known_odds():
    assert np.ptp(ratings.fit_ratings(np.array([[0, 99.5], [9.5, 0]]))) == pytest.approx(400)


def test_a_tournament_orders_the_bots(command, tmp_path):
    args = "eager expert random --players 3 5 --matches 300 --json --plot map.png --csv r.csv"
    report = json.loads(command("tournament", *args.split())[1])
    rows, cross = report["results"], report["cross_table"]
    assert [row["agent"] for row in rows] == ["expert", "eager", "random"]
    assert rows[0]["rating"] == 0 > rows[1]["rating_ci"][1] > rows[1]["rating"]
    assert (
        cross[0][0] is None and cross[0][1] == pytest.approx(1 - cross[1][0]) and cross[0][1] > 0.6
    )
    assert sum(row["seats_played"] for row in rows) == 300 * 3 + 300 * 5
    assert (tmp_path / "map.png").exists()


def test_ratings_keep_their_anchor_and_need_evidence(command):
    def rated(*agents):
        report = json.loads(command("tournament", *agents, "--matches", 1600, "--json")[1])
        assert report["anchor"] == "expert" and report["matches"] == 1600
        return {row["agent"]: row["rating_ci"] for row in report["results"]}

    assert rated("expert", "random") == {"expert": [0, 0], "random": None}
    beside, apart = rated("greedy", "expert")["greedy"], rated("greedy", "eager")["greedy"]
    assert max(beside[0], apart[0]) < min(beside[1], apart[1]) < -100
