"""A pool, a search or a pupil is no more official than its parts."""

import json
import shutil
from dataclasses import replace

import pytest
from helpers import DATA
from learners import TINY_MLP, edit_config

import training
from spoons_env import bots
from training.agents.fit import origin_of
from training.evaluation import evaluate
from training.suite import scoring

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Lowest:
    def act(self, view, rng):
        return view.legal_actions[0]


@pytest.fixture(autouse=True)
def one_set_is_all(monkeypatch):
    tasks = {name: replace(task, sets=1) for name, task in scoring.TASKS.items()}
    monkeypatch.setattr(scoring, "TASKS", tasks)


def standing(agent, task="round"):
    score = training.score(agent, task)
    return score.official, score.within_budget, score.budget_known


OFFICIAL, OVER, UNKNOWN = (True, True, True), (False, False, True), (True, None, False)


def test_a_pool_and_a_search_have_the_budget_of_their_parts(run):
    own = training.load(run)
    assert standing(bots.Pool({"expert": 1, "regulars": 1})) == (True, None, True)
    assert standing(bots.Pool({own: 1, "expert": 1})) == OFFICIAL
    assert standing(bots.Pool({"champion": 1})) == OVER
    assert standing(bots.Pool({own: 99, bots.Pool({bots.make("master"): 1}): 1})) == OVER
    assert standing(bots.Pool({own: 1, Lowest(): 1})) == UNKNOWN
    assert standing(bots.Pool({"champion": 1, Lowest(): 1})) == OVER
    search = f"search@policy={run},samples=1,depth=1"
    assert standing(search) == standing(f"{search},rivals=self") == OFFICIAL
    assert standing(f"{search},rivals=champion") == OVER
    assert training.score(f"{search},rivals=strangers", "race").met_strangers
    assert (
        origin_of(bots.Pool({own: 1, training.load(f"{run}@temperature=1"): 1})).total_steps == 64
    )


def test_a_pool_plays_the_rules_of_its_checkpoints(run):
    assert evaluate(bots.Pool({training.load(run): 1}), matches=1).rules["max_rounds"] == 1


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"teacher": "master"}, OVER),
        ({"teacher": "search@policy=champion,samples=1"}, OVER),
        ({"teacher": "master", "imitation": 0}, OFFICIAL),
        ({"teacher": "greedy"}, OFFICIAL),
        ({"teacher": f"{__name__}:Lowest"}, UNKNOWN),
        ({"opponents": "champion", "task": None}, OFFICIAL),
    ],
    ids=str,
)
def test_a_trained_teachers_steps_count(settings, expected, tmp_path):
    pupil = training.train(**TINY_MLP | {"task": "round"} | settings, out=tmp_path)
    assert standing(pupil) == expected


def test_steps_are_inherited_through_generations_and_outlast_their_folders(run, tmp_path):
    edit_config(run, steps_done=999_900, training={"steps": 999_900})
    child = training.train(**TINY_MLP, task="round", init=run, teacher=run, out=tmp_path / "child")
    grandchild = training.train(**TINY_MLP, task="round", teacher=child, out=tmp_path / "last")
    assert origin_of(training.load(child)).total_steps == 999_964 and standing(child) == OFFICIAL
    shutil.rmtree(child)
    assert origin_of(training.load(grandchild)).total_steps == 1_000_028
    assert standing(grandchild) == OVER


def test_a_resumed_run_remembers_a_start_that_has_gone(run, tmp_path):
    child = training.train(**TINY_MLP, init=run, out=tmp_path / "child")
    shutil.rmtree(run)
    training.train(resume=child, steps=128, progress=False)
    assert origin_of(training.load(child)).total_steps == 128 + 64


@pytest.mark.parametrize(
    ("stored", "expected"),
    [
        ({}, OFFICIAL),
        ({"teacher": "master"}, OVER),
        ({"teacher": "/runs/gone"}, UNKNOWN),
        ({"init": "/runs/gone"}, OVER),
    ],
    ids=str,
)
def test_a_run_of_format_3_has_what_can_be_known_of_its_past(stored, expected, tmp_path):
    folder = shutil.copytree(DATA / "release-ff70cf5/mlp", tmp_path / "old")
    edit_config(folder, training=stored)
    assert standing(folder) == expected


def test_the_table_says_what_each_agent_used_and_whose_budget_is_not_known(run, command):
    flags = [run, f"{__name__}:Lowest", "master", "expert", "--tasks", "round", "--reference"]
    out = command("suite", *flags)[1]
    lines = {line.split()[0]: line.strip() for line in out.splitlines()[::-1] if line.strip()}
    assert lines[str(run)].endswith("  shaping") and lines["expert"].endswith(")!")
    assert lines["master"].endswith("teacher, features, shaping, self-play")
    assert ")^" in lines[flags[1]] and lines[flags[1]].endswith("unknown")
    assert "^ Budget not known" in out
    rows = json.loads(command("suite", *flags, "--json")[1])["results"]
    assert [row["uses"] for row in rows[:2]] == [["shaping"], ["unknown"]]


def test_a_users_network_that_reads_the_features_is_said_to(tmp_path, monkeypatch):
    source = "from training.networks.moves import Moves\nclass Mine(Moves): pass"
    (tmp_path / "featured.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    options = {"network": "featured:Mine@width=4", "reward": "win", "teacher": None}
    folder = training.train(**TINY_MLP | options, league=True, out=tmp_path / "run")
    assert training.score(folder, "round").uses == ["features", "self-play"]
