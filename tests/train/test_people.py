"""Scoring a folder of people's records."""

import csv
import json

import numpy as np
import pytest
from helpers import DATA, do, position

from spoons_env import Game, Rules, play, records
from training.evaluation import evaluate, people

ONE_ROUND = Rules(max_rounds=1)


def played(seed, person="expert", against="expert", rules=ONE_ROUND, **labels):
    """The record of a match in which a bot stands in for the person."""
    game = play(Game(rules, seed), [person, *[against] * (rules.num_players - 1)], seed)
    names = ["human", *game.names[1:]]
    return game.record() | {"names": names, "visitor": "a1", "hints": []} | labels


def keep(folder, *kept):
    folder.mkdir(exist_ok=True)
    for number, record in enumerate(kept):
        records.save(record, folder / f"match-{number:04}.json")
    return folder


def won(record):
    winners = Game.replay(record).winners
    return (0 in winners) / len(winners)


def test_each_visitor_and_all_have_their_matches_and_both_rates(tmp_path):
    first = [played(seed) for seed in range(6)]
    second = [played(seed, visitor="b2") for seed in range(6, 10)]
    left = [
        each | {"actions": each["actions"][:5]} for each in (second[0], played(0, visitor="c3"))
    ]
    rows = people.scores(people.read_matches(keep(tmp_path, *first, *second, *left)))
    counts = [(row["visitor"], row["matches"], row["unfinished"]) for row in rows]
    assert counts == [("a1", 6, 0), ("b2", 4, 1), ("c3", 0, 1), ("all", 10, 2)]
    assert rows.pop(2)["win_rate"] is None
    for row, own in zip(rows, (first, second, first + second), strict=True):
        assert row["win_rate"] == pytest.approx(np.mean([*map(won, own)]))
        assert row["graded"] == pytest.approx(0.25)  # as every move was expert's
        for rate in ("win_rate", "graded"):
            assert row[f"{rate}_ci"][0] <= row[rate] < row[f"{rate}_ci"][1]


def test_unlike_matches_are_kept_apart_and_only_those_among_experts_are_graded(tmp_path):
    old = played(5)
    del old["visitor"], old["hints"]
    set_up = do(position("3H", "4C", "5C", "6C", max_rounds=1), "play 3H").record()
    keep(
        tmp_path,
        played(0),
        played(1, hints=[3]),
        played(2, rules=Rules(max_rounds=2)),
        played(3, against="greedy"),
        played(4, rules=Rules(max_rounds=1, race_only=True)),
        old | {"version": 2},
        set_up | {"names": old["names"], "hints": []},
        *(played(seed, against="regulars") for seed in (6, 7)),
        records.load(DATA / "record-version-3.json"),  # which no person played
    )
    rows = [row for row in people.scores(people.read_matches(tmp_path)) if row["visitor"] == "all"]
    assert [(r["opponents"][0], r["hinted"], r["matches"], bool(r["graded"])) for r in rows] == [
        ("expert", "no", 1, True),
        ("expert", "yes", 1, True),
        ("expert", "no", 1, True),
        ("greedy", "no", 1, False),
        ("expert", "no", 1, False),
        ("expert", "unknown", 1, True),
        ("expert", "no", 1, False),
        ("regulars", "no", 2, False),
    ]


def test_the_command_prints_and_writes_the_scores(command, tmp_path):
    unfinished = played(1, visitor="=[red]x", actions=[])
    keep(tmp_path / "games", played(0), unfinished, played(2, against="eager", hints=[0]))
    status, out, _ = command("people", "games", "--csv", "a.csv", "--matches-csv", "b.csv")
    assert status == 0 and "=[red]x" in out and "Unfinished matches are left out" in out
    assert "Against 3 × expert, without hints, max_rounds=1" in out
    assert "Against 3 × eager, with hints, max_rounds=1" in out
    results = json.loads(command("people", "games", "--json")[1])["results"]
    scores, matches = (
        list(csv.DictReader((tmp_path / name).read_text().splitlines()))
        for name in ("a.csv", "b.csv")
    )
    assert [int(row["matches"]) for row in scores] == [row["matches"] for row in results]
    assert [(row["visitor"], row["graded"]) for row in matches] == [
        ("a1", "0.25"),
        ("'=[red]x", ""),
        ("a1", ""),
    ]


def test_a_folder_that_cannot_be_scored_is_refused_with_its_cause(command, tmp_path):
    assert "is not a folder" in command("people", "games")[2]
    assert "no record with a player named human" in command("people", keep(tmp_path / "games"))[2]
    keep(tmp_path / "games", played(0), played(1, actions=[[0, "fly"]]))
    status, _, err = command("people", "games")
    assert status == 2 and "match-0001.json: Move 1 of the record" in err


@pytest.mark.slow
def test_a_graded_rate_agrees_with_a_counted_one_and_is_sharper(tmp_path):
    keep(tmp_path, *(played(seed, "greedy") for seed in range(300)))
    *_, row = people.scores(people.read_matches(tmp_path))
    counted = evaluate("greedy", matches=20_000, seed=1, max_rounds=1, threads=1).win_rate
    assert row["graded_ci"][0] < counted < row["graded_ci"][1]
    assert np.ptp(row["graded_ci"]) < 0.6 * np.ptp(row["win_rate_ci"])
