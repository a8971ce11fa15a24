"""The table of matches, and the figures that are made from it."""

import csv
import json
from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import training
from spoons_env import Game, bots, records
from spoons_env.events import Kind
from training.evaluation import by, difference, estimate, evaluate, stats
from training.networks.mlp import MLP


def test_the_rows_are_what_the_records_of_their_matches_show(command):
    flags = "--against regulars --players 3 --matches 9 --rules target_score=150 --save-games games"
    files = "--matches-csv m.csv --rounds-csv r.csv"
    assert command("evaluate", "greedy", *flags.split(), *files.split())[0] == 0
    matches, rounds = pd.read_csv("m.csv"), pd.read_csv("r.csv")
    races = evaluate("greedy", "regulars", 3, 9, target_score=150).to_frame("race")
    assert len(matches) == 9
    for row in matches.itertuples():
        game = Game.replay(records.load(f"games/row1-deals{row.set + 1}-seat{row.seat}.json"))
        events = game.events()
        points = np.reshape([e.value for e in events if e.kind == Kind.SCORE], (-1, 3))
        losers = [e.actor for e in events if e.kind == Kind.RACE_LOST]
        assert row.win == (row.seat in game.winners) / len(game.winners)
        assert (row.points, row.rounds) == (game.view(0).scores[row.seat], len(points))
        assert (row.races_lost, row.races) == (losers.count(row.seat), len(losers))
        assert row.opponents == " + ".join(game.names[(row.seat + n) % 3] for n in (1, 2))
        own = rounds[rounds["match"] == row.match]
        assert [*own["points"]] == [*points[:, row.seat]] and own[
            "races_lost"
        ].sum() == row.races_lost
        assert list(own["win"] > 0) == list(points[:, row.seat] == points.min(axis=1))
        lost = races[races["match"] == row.match].set_index("race")["lost"]
        assert dict(lost) == {n: loser == row.seat for n, loser in enumerate(losers, 1)}


def test_the_figures_of_a_hand_made_table():
    keys = {"players": 3, "set": 0, "match": [0, 1, 2]}
    matches = pd.DataFrame(
        keys | {"win": [1, 0, 0.5], "opponents": [*map(tuple, ["aa", "ab", "cb"])]}
    )
    found = {name: (part.score, part.matches) for name, part in by(matches, "opponents").items()}
    assert found == {"a": (0.5, 2), "b": (0.25, 2), "c": (0.5, 1)}
    rounds = matches.iloc[[0, 0, 0, 0, 1]].assign(round=[1, 2, 3, 4, 1], win=[1, 0, 1, 0.5, 0])
    assert [part.score for part in by(rounds, "round").values()] == [0.5, 0, 1, 0.5]
    numbers = rounds["round"].to_numpy()
    assert stats.late_less_early(stats.Sample.of(rounds), numbers, 4).score == 0.75 - 0.5
    two_sizes = pd.concat([matches, matches.iloc[[0] * 6].assign(players=6)])
    assert estimate(two_sizes).score == pytest.approx((0.5 + 1) / 2)
    with pytest.raises(ValueError, match="no column 'wins'"):
        estimate(matches, "wins")


def test_only_the_first_sets_are_saved_as_games(command, tmp_path):
    flags = "greedy --matches 40 --rules max_rounds=1 --save-games games"
    assert command("evaluate", *flags.split())[0] == 0
    assert len([*(tmp_path / "games").iterdir()]) == 12


def test_a_policy_need_not_be_hashable():
    @dataclass
    class Lowest:
        def act(self, view, rng):
            return view.legal_actions[0]

    assert evaluate(Lowest(), matches=4, max_rounds=1, max_turns=8).matches == 4


def test_the_functions_take_frames_as_users_make_them(tmp_path):
    first, second = (
        evaluate(name, "regulars", 4, 80, max_rounds=2).to_frame() for name in ("random", "expert")
    )
    points = difference(first, second, "points")
    assert 1 < points.score_ci[0] < points.score < points.score_ci[1]
    both = pd.concat([first.assign(condition="x"), second.assign(condition="y")])
    assert by(both, "condition") == {"x": estimate(first), "y": estimate(second)}
    assert by(both, "agent")["expert"] == estimate(second)
    as_in_a_csv = first.assign(opponents=first["opponents"].map(" + ".join))
    assert by(as_in_a_csv, "opponents") == by(first, "opponents")
    with pytest.raises(ValueError, match=r"no column 'seats'\. Did you mean"):
        by(first, "seats")
    with pytest.raises(ValueError, match="made, not a Part"):
        estimate(points)


def test_objects_of_one_class_are_seeds_whose_scatter_counts():
    class Like:
        def __init__(self, bot):
            self.act = bots.make(bot).act

    results = [evaluate(Like(bot), matches=400, max_rounds=1) for bot in ("random", "expert")]
    both = estimate(pd.concat(each.to_frame() for each in results))
    assert both.matches == 400
    assert both.score_ci[0] <= results[0].win_rate < results[1].win_rate <= both.score_ci[1]


def test_each_live_network_is_a_run():
    networks = [MLP(width=4, suit_width=4) for _ in range(2)]
    frames = [evaluate(each, matches=4, max_rounds=1, max_turns=8).to_frame() for each in networks]
    assert pd.concat(frames)["run"].nunique() == 2 and {*frames[0]["method"]} == {"MLP"}


def test_ties_share_the_win():
    rows = evaluate("random", "random", 3, 300, max_rounds=1, hand_size=1, max_turns=1).to_frame()
    assert {*rows["win"]} == {0, 1 / 3, 1 / 2, 1} and rows["win"].sum() == pytest.approx(100)


def test_the_parts_of_the_race_show_that_master_adapts_and_expert_does_not():
    score = training.score("master", "race", sets=40)
    rounds = np.array([part.score for part in score.by_round])
    assert len(rounds) == 100 and rounds.mean() == pytest.approx(score.score)
    assert score.to_frame("round")["win"].mean() == pytest.approx(score.to_frame()["score"].mean())
    assert score.late_less_early.score == pytest.approx(rounds[50:].mean() - rounds[:25].mean())
    assert score.late_less_early.score > 0.02 and rounds[:5].mean() < 0.82
    assert set(score.by_opponent) == set(bots.POOLS["strangers"])
    low, high = training.score("expert", "race", sets=40).late_less_early.score_ci
    assert low < 0 < high


def test_one_round_against_one_opponent_is_the_score_itself():
    score = training.score("greedy", "round", sets=50)
    for part in (*score.by_round, score.by_opponent["expert"]):
        assert (part.score, part.matches) == (pytest.approx(score.score), 200)
        assert part.score_ci == pytest.approx(score.score_ci)
    assert score.late_less_early is None


def test_the_scorecard_holds_and_draws_the_parts(command, tmp_path):
    flags = "--tasks race strangers --sets 8 --out card"
    status, out, err = command("suite", "greedy", *flags.split())
    assert status == 0 and "Does it adapt?" in out, err
    card = tmp_path / "card"
    rows = json.loads((card / "scorecard.json").read_text())["results"]
    for kind in ("round", "race", "opponent"):
        lines = csv.DictReader((card / f"by_{kind}.csv").read_text("utf-8-sig").splitlines())
        parts = [
            row[f"by_{kind}"].values() if kind == "opponent" else row[f"by_{kind}"] for row in rows
        ]
        assert [float(line["score"]) for line in lines] == [
            p["score"] for own in parts for p in own
        ]
        assert (card / f"by_{kind}.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.filterwarnings("ignore:text agent")
def test_a_tournament_marks_a_model_that_cannot_be_read(command, tmp_path, monkeypatch):
    source = "from spoons_env import bots\nagent = bots.TextAgent(lambda _: '?', retries=0)"
    (tmp_path / "mumbler.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    flags = ["mumbler:agent", "expert", "--matches", "4", "--rules", "max_rounds=1", "max_turns=20"]
    rows = json.loads(command("tournament", *flags, "--json", "--matches-csv", "m.csv")[1])[
        "results"
    ]
    found = {row["agent"]: (row["unanswered"] > 0, row["prompt_version"]) for row in rows}
    assert found == {"mumbler:agent": (True, "v1"), "expert": (False, None)}
    assert Counter(pd.read_csv("m.csv")["agent"]) == {"mumbler:agent": 8, "expert": 8}
    assert "unanswered" in command("tournament", *flags)[1]
