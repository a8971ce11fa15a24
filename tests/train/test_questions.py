"""Is it better, can it be exploited, and does search help?"""

import csv
import json
import shutil
import sys

import numpy as np
import pytest
from helpers import DATA, position, wander

import training
from spoons_env import Game, Rules, View, actions, bots, play
from training.agents import names
from training.evaluation import evaluate, intervals
from training.evaluation.methods import methods_of

TINY = {"network": "mlp@width=4,suit_width=4", "task": "round", "steps": 640, "num_envs": 16}
TINY |= {"rollout": 128, "threads": 1, "progress": False}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """Two seeds of each of two settings, a third setting with one, and a seed that is repeated."""
    folder = tmp_path_factory.mktemp("runs")
    for seed in (0, 1):
        training.train(**TINY, seed=seed, out=folder / f"a{seed}")
    for name, source, changes in (
        ("b0", "a0", {"entropy": 0.2}),
        ("b1", "a1", {"entropy": 0.2}),
        ("c0", "a0", {"epochs": 2}),
        ("d0", "a0", {"threads": 2}),
    ):
        path = shutil.copytree(folder / source, folder / name) / "config.json"
        config = json.loads(path.read_text())
        path.write_text(json.dumps(config | {"training": config["training"] | changes}))
    return sorted(map(str, folder.iterdir()))


NAMES = ["mlp, epochs=1, entropy=0.05", "mlp, epochs=1, entropy=0.2", "mlp, epochs=2, entropy=0.05"]


def test_the_suite_groups_runs_by_their_settings_and_compares_them(runs, command):
    flags = [*runs, "expert", "--across-seeds", "--tasks", "round", "--sets", 30]
    status, out, err = command("suite", *flags, "--json")
    report = json.loads(out)
    assert status == 0 and "d0 has the settings and the seed of" in err
    assert [row["agent"] for row in report["across_seeds"]] == NAMES[:2]
    rows = {(row["method"], row["minus"]): row for row in report["differences"]}
    same, single, bot = (rows[NAMES[0], other] for other in (*NAMES[1:], "expert"))
    assert same["difference"] == 0 and same["difference_ci"][1] > 0 and same["better"] is None
    assert single["seeds"] == [2, 1] and single["difference_ci"] is None
    assert bot["difference"] < 0 and bot["difference_ci"] is not None
    assert "too few seeds to tell" in command("suite", *flags)[1]


def test_curves_group_in_the_same_way_and_overwrite_nothing_unasked(runs, command, tmp_path):
    (tmp_path / "curves.png").write_text("mine")
    assert command("curves", *runs, "--csv", "points.csv")[0] == 0
    assert (tmp_path / "curves.png").read_text() == "mine" and (tmp_path / "curves-2.png").exists()
    with (tmp_path / "points.csv").open() as file:
        rows = {
            (r["method"], r["seeds"], bool(r["fair_shares_ci_low"])) for r in csv.DictReader(file)
        }
    assert rows == {(NAMES[0], "2", True), (NAMES[1], "2", True), (NAMES[2], "1", False)}
    assert "two or more different runs" in command("curves", runs[0], runs[-1])[2]


def test_a_users_own_agents_are_seeds_where_only_their_files_differ(runs):
    agents = [
        f"mine:Mine@path={runs[0]}",
        f"mine:Mine@path={runs[1]}",
        f"mine:Mine@path={runs[0]},k=2",
    ]
    assert [(m.name, len(m.runs)) for m in methods_of(agents)] == [
        ("mine:Mine", 2),
        ("mine:Mine, k=2", 1),
    ]


@pytest.mark.parametrize("seeds", [(2, 2), (2, 6), (3, 3), (3, 10), (5, 1)], ids=str)
@pytest.mark.parametrize("scatter", [(0, 0), (0.03, 0.03), (0.08, 0.01)], ids=str)
def test_the_interval_of_a_difference_covers_the_truth(seeds, scatter):
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        luck = rng.uniform(-0.15, 0.15, 300)
        first, second = (
            rng.binomial(4, (rate + luck + rng.normal(0, spread * (n > 1), (n, 1))).clip(0, 1)) / 4
            for rate, spread, n in zip((0.45, 0.4), scatter, seeds, strict=True)
        )
        low, high = intervals.methods_interval(first, second)
        covered += low <= 0.05 <= high
    assert covered / 400 >= 0.92


def test_a_bot_that_beats_the_learned_response_gives_the_lower_bound(command):
    flags = "eager --network mlp@width=4 --steps 64 --threads 1 --matches 240 --json --rules"
    status, out, _ = command("exploit", *flags.split(), "powers=KQ", "max_rounds=3")
    (best,), tried = json.loads(out).values()
    assert status == 0 and [each["agent"] for each in tried[1:]] == ["eager", "greedy", "expert"]
    assert (
        best["agent"] == max(tried, key=lambda each: each["win_rate"])["agent"] != tried[0]["agent"]
    )
    assert best["gain_ci"][0] > 0 and best["seed"] != tried[0]["seed"] and best["matches"] == 240


AGENTS = ["champion", "master", str(DATA / "run-format-3")]


@pytest.mark.parametrize("agent", AGENTS, ids=["champion", "master", "gru"])
def test_search_decides_alike_in_games_that_differ_only_in_hidden_cards(agent):
    search = training.load(f"search@policy={agent},samples=4,depth=2,beta=1000")
    own, chosen = "7C 3H KH 8S 2H", set()
    games = (
        position(own, "4C 5C", "6C 9C 9D", stock="2S"),
        position(own, "AS 8D", "TH TD 3S", stock="4D"),
    )
    for seed in range(12):
        first, second = (search.act(game.view(0), np.random.default_rng(seed)) for game in games)
        assert first == second
        chosen.add(first)
    assert len(chosen) > 1 or agent in bots.SHIPPED  # so the samples do count
    assert play(Game(Rules(3, etiquette=True, max_rounds=1, max_turns=40), 0), search, 0).is_over


def test_without_its_estimates_search_is_its_policy_and_with_them_it_finds_a_win():
    sharp, blind = (
        training.load("master@temperature=0.001"),
        training.load("search@policy=master,beta=0,samples=1"),
    )
    for game in wander(0, 60):
        if not (view := game.view(game.to_act[0])).spoons_left:
            assert blind.act(view, np.random.default_rng(0)) == sharp.act(
                view, np.random.default_rng(0)
            )
    # An untrained network does not see that the Ten lets it go out, and the other card does not.
    view = position("TH 3H", "4H", "5H", max_rounds=1).view(0)
    search = training.load(f"search@policy={AGENTS[2]},depth=4,beta=100,samples=64")
    assert {search.act(view, np.random.default_rng(s)) for s in range(5)} == {actions.play("TH")}


def test_search_samples_by_masters_beliefs(monkeypatch):
    given, real = [], View.believing
    monkeypatch.setattr(View, "believing", lambda view, w: given.append(w) or real(view, w))
    play(
        Game(Rules(max_rounds=1), 0),
        [training.load("search@policy=master,samples=2"), *["expert"] * 3],
        0,
    )
    assert given[-1].shape == (4, 3, 52) and given[-1][1].std() > 0.1 * given[-1][1].mean()


def test_the_agent_inside_a_search_is_checked_and_found_from_any_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(DATA)
    assert (
        names.absolute("search@policy=run-format-3,depth=2") == f"search@policy={AGENTS[2]},depth=2"
    )
    with pytest.raises(ValueError, match="unpickled"):
        names.vet("search@policy=sb3:model.zip", tmp_path, "")
    for spec, cause in (
        ("expert", "needs a network"),
        ("master,samples=0", "samples"),
        ("master,deep=1", "depth"),
    ):
        with pytest.raises(ValueError, match=cause):
            training.load(f"search@policy={spec}")


@pytest.mark.parametrize("agent", AGENTS, ids=["champion", "master", "gru"])
def test_a_view_has_a_value(agent):
    *_, game = wander(0, 40)
    values = [training.load(agent).values(game.view(seat)) for seat in range(4)]
    assert all(type(value) is float for value in values) and len(set(values)) == 4


@pytest.mark.filterwarnings("ignore:text agent")
def test_unreadable_replies_are_reported_and_earn_no_official_score(command, tmp_path, monkeypatch):
    (tmp_path / "mute.py").write_text(
        "from spoons_env import bots\nagent = bots.TextAgent(lambda _: '?')"
    )
    monkeypatch.delitem(sys.modules, "mute", raising=False)
    monkeypatch.syspath_prepend(tmp_path)
    status, out, _ = command("suite", "mute:agent", "--tasks", "round", "--sets", 1)
    assert status == 0 and "some replies could not be read" in out
    agent = bots.TextAgent(lambda prompt: "?", retries=0)
    assert evaluate(agent, matches=4, max_rounds=1).unanswered == agent.calls > 20


def test_evaluate_pools_only_the_seeds_of_one_method(runs, command):
    report = json.loads(command("evaluate", *runs, "--across-seeds", "--matches", 8, "--json")[1])
    assert [(row["method"], row["runs"]) for row in report["across_seeds"]] == [
        (name, 2) for name in NAMES[:2]
    ]
