"""The tasks in training, their scores, and the reference results."""

import json
from dataclasses import replace

import numpy as np
import pytest
from helpers import ROOT
from learners import settings_of

import training
from spoons_env import bots, tasks
from spoons_env.tasks import TASKS
from tools import race_rates
from tools import reference as making
from training.agents.fit import origin_of
from training.evaluation import evaluate
from training.runs.cast import checked_cast
from training.suite import learning, reference

SMALL = {"steps": 640, "num_envs": 16, "rollout": 64, "threads": 1, "progress": False}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("race")
    options = SMALL | {"task": "race", "network": "gru@memory=8,width=8", "keep_steps": 320}
    return [training.train(seed=seed, out=folder / f"s{seed}", **options) for seed in (0, 1)]


@pytest.mark.parametrize("name", TASKS)
def test_a_task_fixes_the_game_and_the_budget(name, parsed):
    task, settings = TASKS[name], settings_of({"task": parsed("ppo", "--task", name)["task"]})
    assert (settings.steps, settings.players) == (task.steps, task.players)
    assert settings.stored()["opponents"] == (task.opponents,) and settings.slip is None
    assert settings.etiquette == (name == "tables")
    assert settings.learn_race == (task.opponents == "regulars")
    assert name in parsed("suite", "expert")["tasks"]
    for other in ({"players": [5]}, {"opponents": "greedy"}, {"rules": {"max_turns": 9}}):
        with pytest.raises(ValueError, match=f"--task {name} fixes --{next(iter(other))}"):
            settings_of({"task": name} | other)
    with pytest.warns(UserWarning, match="cannot be compared"):
        checked_cast(settings_of({"task": name, "steps": 2 * task.steps}))


def test_resuming_past_the_budget_warns(runs):
    with pytest.warns(UserWarning, match="budget of race is 8,000,000"):
        checked_cast(settings_of({"resume": runs[0], "steps": 9e6}))


def test_a_score_is_the_evaluation_that_the_task_names():
    score = training.score("greedy", "strangers", sets=20)
    result = evaluate("greedy", "strangers", matches=80, seed=TASKS["strangers"].seed)
    assert (score.score, score.score_ci) == (result.win_rate, result.win_rate_ci)
    assert not score.official and score.within_budget is None
    race = training.score("greedy", "race", sets=5)
    result = evaluate("greedy", "strangers", 4, 20, TASKS["race"].seed, **TASKS["race"].rules)
    assert race.score == pytest.approx(1 - result.races_lost) and result.rounds == 2000


def test_table_sizes_count_equally():
    score = training.score("expert", TASKS["tables"], sets=4)
    assert score.by_players == pytest.approx({str(n): 1 / n for n in range(3, 9)})
    assert score.score == pytest.approx(np.mean([1 / n for n in range(3, 9)]))
    assert score.matches == 4 * 33


def test_the_scorecard_of_several_seeds_and_its_files(runs, command, tmp_path):
    flags = "--tasks race round --sets 3 --across-seeds --name A_&_B --json --out card --reference"
    status, out, err = command("suite", *runs, *flags.split(), "--curves", "curves.png")
    report = json.loads(out)
    assert status == 0 and report == json.loads((tmp_path / "card/scorecard.json").read_text()), err
    assert [(row["agent"], row["task"]) for row in report["results"]] == [
        (str(run), task) for run in runs for task in ("race", "round")
    ]
    assert all(row["within_budget"] and row["finished"] for row in report["results"])
    pooled, scores = report["across_seeds"][0], [row["score"] for row in report["results"][::2]]
    assert pooled["score"] == pytest.approx(np.mean(scores)) and pooled["runs"] == scores
    assert pooled["score_ci"][0] < min(scores) and max(scores) < pooled["score_ci"][1]
    assert r"{A\_\&\_B} & " in (tmp_path / "card/scorecard.tex").read_text()
    assert "informed picker (reference)" in (tmp_path / "card/scorecard.md").read_text("utf-8")
    for picture in ("curves.png", "card/scorecard.png", "card/scorecard.pdf"):
        assert (tmp_path / picture).stat().st_size > 5000


def test_a_run_that_is_named_twice_gives_one_curve(runs, command, monkeypatch):
    drawn = []
    monkeypatch.setattr(learning, "plot_learning", lambda _, curves, __: drawn.extend(curves))
    flags = "--tasks race --sets 1 --across-seeds --name ours --curves curves.png"
    status, _, err = command("suite", *runs, f"{runs[0]}/.", *flags.split())
    assert status == 0, err
    assert [row["agent"] for row in drawn].count("ours") == len(runs)


def test_strangers_are_known_in_any_pool_and_with_any_options():
    def knows_strangers(policy):
        return origin_of(policy).met_strangers

    stranger = bots.POOLS["strangers"][0]
    pools = bots.Pool({"expert": 9, "strangers": 1}), bots.Pool({bots.make(stranger): 1})
    assert all(
        map(knows_strangers, [*pools, *map(training.load, ["strangers", f"{stranger}@slip=0"])])
    )
    assert not any(
        knows_strangers(training.load(each)) for each in ("regulars", "expert", "master")
    )


def test_the_scorecard_marks_what_cannot_be_compared(command, tmp_path):
    with pytest.warns(UserWarning, match="trains with strangers"):
        training.train(opponents="strangers.bully.first", out=tmp_path / "peek", **SMALL)
    with pytest.warns(UserWarning, match="trains with strangers"):
        heir = training.train(init=tmp_path / "peek", out=tmp_path / "heir", **SMALL)
    assert training.load(heir).origin.met_strangers
    flags = "--tasks race --sets 2 --reference"
    status, out, err = command("suite", "peek", "champion", *flags.split())
    assert "Spoons-Race-v0, 8 or 4,000." in out
    assert status == 0 and "peek met opponents that race holds out, and is not official" in err
    lines = {line.split()[0]: line.strip() for line in out.splitlines()[::-1] if line.strip()}
    assert ")!+ " in lines["peek"] and ")*! " in lines["champion"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("expert exprt", "Did you mean 'expert'"),
        ("expert --curves c.png", "--curves needs runs that kept checkpoints"),
        ("expert --across-seeds", "two or more different runs"),
        (f"expert --out {ROOT / 'docs'}", "has files in it"),
        (f"expert --out {ROOT / 'LICENSE/x'}", "cannot make the folder"),
    ],
)
def test_a_mistake_is_refused_before_any_match(flags, message, command):
    status, out, err = command("suite", *flags.split())
    assert (status, out) == (2, "") and message in err


def test_the_reference_command_goes_on_where_it_stopped(monkeypatch, tmp_path):
    class Here:
        def __init__(self, *_):
            pass

        def submit(self, job, *args):
            done.append(args[:1])
            future = making.Future()
            future.set_result(job(*args))
            return future

        def shutdown(self, **_):
            pass

    small = replace(TASKS["round"], steps=600, sets=5)
    for module in (tasks, making, training.agents.tasks):
        monkeypatch.setattr(module, "TASKS", {"round": small})
    monkeypatch.setattr("training.runs.merge.TASKS", {"round": small})
    fewer = {"SEEDS": (0, 1), "ONE_SEED": {("mlp", "round")}}
    for name, value in {"ProcessPoolExecutor": Here, **fewer}.items():
        monkeypatch.setattr(making, name, value)
    options, done = making.Reference(("round",), ("dmc",), tmp_path, tmp_path / "r.json"), []
    making.main(options)
    making.main(replace(options, methods=("dmc", "mlp")))
    assert done == [(name,) for name in ("dmc", "dmc", *making.BOTS, "mlp")]
    made = reference.read(options.file)
    assert [row["agent"] for row in made["results"]] == [*making.BOTS, "mlp", "dmc"]
    *_, of_one_seed, of_two = made["results"]
    assert len(made["curves"]) == 3 and len(of_two["runs"]) == 2 and "runs" not in of_one_seed
    again = training.score(tmp_path / "round-mlp-0", "round")
    assert of_one_seed["score_ci"] == pytest.approx(again.score_ci, abs=1e-6)


def test_the_stored_reference_is_of_these_tasks_and_is_what_the_manual_shows():
    rows = reference.read()["results"]
    assert making.as_page(rows) in making.PAGE.read_text("utf-8")
    assert all(row["env_id"] == TASKS[row["task"]].env_id for row in rows)
    assert {row["agent"] for row in rows if not row["official"]} == set(bots.SHIPPED)
    (stored,) = (row for row in rows if (row["agent"], row["task"]) == ("greedy", "round"))
    assert training.score("greedy", "round").score == pytest.approx(stored["score"], abs=1e-6)


def test_the_exact_rate_of_a_random_picker_is_what_the_engine_gives():
    (exact,) = (row for row in reference.read()["results"] if row["agent"] == "random picker")
    measured = training.score("random", "race")
    assert measured.score == pytest.approx(exact["score"], abs=0.004)


@pytest.mark.slow
def test_exact_race_rates():
    blind = race_rates.loss_rates([["regulars.noisy.random"]] * 3, 1)
    assert blind == pytest.approx({"random": 1 / 4, "informed": 1 / 4})
    # A habit acts from the second wave on, which moves even the first race's rate off a quarter.
    rival, one_race = "regulars.dumper.up", {"race_only": True, "max_rounds": 1}
    played = evaluate("random", against=rival, matches=1_000_000, **one_race).races_lost
    assert race_rates.loss_rates([[rival]] * 3, 1)["random"] == pytest.approx(played, abs=0.0015)
    stored = {row["agent"]: 1 - row["score"] for row in reference.read()["results"]}
    for picker, rate in race_rates.loss_rates([bots.POOLS["strangers"]] * 3, 100).items():
        assert rate == pytest.approx(stored[f"{picker} picker"], abs=1e-6)
