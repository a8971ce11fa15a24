"""Graded win rates."""

import json

import numpy as np
import pandas as pd
import pytest

import training
from spoons_env import bots
from training.evaluation import evaluate, stats

ROUNDS = {"matches": 24, "max_rounds": 1, "seed": 3}


def test_expert_is_graded_at_exactly_its_fair_share():
    result = evaluate("expert", players=5, graded=True, **ROUNDS)
    assert result.graded == pytest.approx(1 / 5)


def test_a_grade_stands_beside_the_count_and_needs_only_the_seed():
    counted = evaluate("greedy", **ROUNDS)
    one, two = (evaluate("greedy", graded=True, threads=n, **ROUNDS) for n in (1, 2))
    assert counted.graded is counted.graded_ci is None
    assert (one.win_rate, one.win_rate_ci) == (counted.win_rate, counted.win_rate_ci)
    assert (one.graded, one.graded_ci) == (two.graded, two.graded_ci)
    assert one.graded != evaluate("greedy", graded=True, **ROUNDS | {"seed": 4}).graded


def test_a_few_graded_rounds_tell_greedy_from_expert():
    """In the long run it wins 15.3% of them."""
    score = training.score("greedy", "round", sets=25, graded=True)
    assert score.graded_ci[0] < 0.153 < score.graded_ci[1] < 0.25
    assert np.diff(score.graded_ci) < np.diff(score.score_ci) / 2
    assert score.score == training.score("greedy", "round", sets=25).score


def test_the_interval_covers_the_counted_rate_with_another_deck():
    """The estimate between rounds alone would put it far too high."""
    rules = {"deck": "345679/CDHS/2", "hand_size": 3, "target_score": 40}
    low, high = evaluate("random", matches=100, graded=True, **rules).graded_ci
    assert low <= evaluate("random", matches=10_000, **rules).win_rate <= high < 0.1


def test_grading_asks_the_agent_nothing_more():
    class Counting:
        calls = 0

        def act(self, view, rng):
            self.calls += 1
            return view.legal_actions[0]

    agents = Counting(), Counting()
    for agent, is_graded in zip(agents, (False, True), strict=True):
        evaluate(agent, graded=is_graded, matches=4, max_rounds=1, max_turns=24)
    assert agents[0].calls == agents[1].calls > 0


@pytest.mark.parametrize(("rate", "sets"), [(0.3, 10), (0.3, 100), (0.01, 30)])
def test_the_sampling_error_covers_the_true_rate(rate, sets):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        counted = rng.binomial(4, rate, sets) / 4
        grades = rate + 0.07 * (rng.exponential(size=sets) - 1)  # skewed, as real gains are
        rows = {"players": 4, "set": range(sets), "run": 0, "win": counted, "graded": grades}
        low, high = stats.graded(pd.DataFrame(rows), allowance=0).score_ci
        covered += low <= rate <= high
    assert covered >= 0.93 * 400


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"against": "greedy"}, "against greedy cannot be graded"),
        ({"against": ["expert", "expert", "master"]}, "against master cannot be graded"),
        ({"against": bots.make("expert", slip=0.5), "etiquette": True}, "usual manners"),
        ({"race_only": True}, "race cannot be graded"),
    ],
)
def test_what_cannot_be_graded_is_refused_before_any_play(keywords, cause):
    with pytest.raises(ValueError, match=cause):
        evaluate("greedy", matches=10**6, graded=True, **keywords)


@pytest.mark.parametrize(
    "agent", ["search", "search@policy=baseline", bots.Pool({"greedy": 9, "search": 1})]
)
def test_a_search_is_refused_before_any_play(agent):
    with pytest.raises(ValueError, match="flatters it"):
        evaluate(agent, matches=10**6, graded=True)
    with pytest.raises(ValueError, match="flatters it"):
        training.score(agent, "round", graded=True)


def test_the_commands_print_the_estimate_and_refuse_the_race(command):
    args = "greedy", "--graded", "--against", "expert", "--matches", 8, "--rules", "max_rounds=1"
    assert "graded estimate" in " ".join(command("evaluate", *args)[1].split())
    (row,) = json.loads(command("evaluate", *args, "--json")[1])["results"]
    assert row["graded_ci"][0] <= row["graded"] <= row["graded_ci"][1]
    assert row["races_lost_ci"][0] <= row["races_lost"] <= row["races_lost_ci"][1]

    status, _, err = command("suite", "greedy", "--graded", "--tasks", "race")
    assert status and "The task race cannot be graded" in err
    args = "greedy", "--graded", "--tasks", "round", "race", "--sets", 2, "--json"
    status, out, err = command("suite", *args)
    assert status == 0 and "The task race cannot be graded" in err
    assert [row["graded"] is None for row in json.loads(out)["results"]] == [False, True]
