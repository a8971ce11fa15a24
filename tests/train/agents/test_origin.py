"""A pool, a search or a pupil is no more official than its parts."""

import json
import shutil
from dataclasses import replace

import pytest
import safetensors.torch
import torch
from helpers import DATA
from learners import TINY_MLP, edit_config

import training
from spoons_env import bots
from spoons_env.tasks import TASKS
from training.agents.fit import origin_of
from training.evaluation import evaluate

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


class Lowest:
    def act(self, view, rng):
        return view.legal_actions[0]


@pytest.fixture(autouse=True)
def one_set_is_all(monkeypatch):
    tasks = {name: replace(task, sets=1) for name, task in TASKS.items()}
    monkeypatch.setattr("training.agents.tasks.TASKS", tasks)


def standing(agent, task="round", **stated):
    score = training.score(agent, task, **stated)
    return score.official, score.within_budget, score.budget_known


OFFICIAL, OVER, UNKNOWN = (True, True, True), (False, False, True), (False, None, False)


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
    assert lines[str(run)].endswith("  shaping") and lines["expert"].endswith(")")
    assert lines["master"].endswith("teacher, features, shaping, self-play")
    assert ")^" in lines[flags[1]] and lines[flags[1]].endswith("unknown")
    assert "^ Not official: its steps are not known" in out
    rows = json.loads(command("suite", *flags, "--json")[1])["results"]
    assert [row["uses"] for row in rows[:2]] == [["shaping"], ["unknown"]]


def test_a_users_network_that_reads_the_features_is_said_to(tmp_path, monkeypatch):
    source = "from training.networks.moves import Moves\nclass Mine(Moves): pass"
    (tmp_path / "featured.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    options = {"network": "featured:Mine@width=4", "reward": "win", "teacher": None}
    folder = training.train(**TINY_MLP | options, league=True, out=tmp_path / "run")
    assert training.score(folder, "round").uses == ["features", "shaping", "self-play"]


def test_what_is_unknown_is_official_only_once_its_steps_are_stated(command):
    assert standing(Lowest()) == UNKNOWN
    assert standing(Lowest(), steps=0) == standing(Lowest(), steps=1e6) == OFFICIAL
    assert standing(Lowest(), steps=1_000_001) == OVER
    assert standing("champion", steps=5) == OVER
    assert standing(bots.Pool({"champion": 1, Lowest(): 1}), steps=5) == OVER
    flags = [f"{__name__}:Lowest", "expert", "--tasks", "round", "--json", "--steps", "1e3"]
    mine, expert = json.loads(command("suite", *flags)[1])["results"]
    assert (mine["official"], mine["steps"], mine["uses"]) == (True, 1000, ["unknown"])
    assert (expert["steps"], expert["uses"]) == (None, None)


@pytest.mark.parametrize("network", ["mlp@width=4,suit_width=4", "moves@width=4"])
def test_an_origin_belongs_to_the_weights_that_it_was_written_for(network, tmp_path):
    folder = training.train(**TINY_MLP | {"network": network}, out=tmp_path / "run")
    policy = training.load(folder)
    assert standing(policy) == standing(policy.network) == OFFICIAL
    assert standing(training.save(policy.network, tmp_path / "copy")) == OFFICIAL
    with torch.no_grad():
        next(policy.network.parameters()).add_(1e-6)
    for agent in policy, policy.fork(), policy.network, bots.Pool({policy: 1}):
        assert standing(agent) == UNKNOWN
    assert training.score(policy, "round").steps is None
    assert standing(training.save(policy.network, tmp_path / "tuned")) == UNKNOWN


def test_weights_that_were_put_into_a_runs_folder_have_an_unknown_origin(run, tmp_path):
    other = training.train(**TINY_MLP, seed=1, out=tmp_path / "other")
    shutil.copy(other / "policy.safetensors", run)
    assert standing(run) == UNKNOWN
    weights = training.load(other).network.state_dict()
    safetensors.torch.save_file(weights, other / "policy.safetensors")
    assert standing(other) == UNKNOWN
    shutil.copy(other / "resume.safetensors", run)
    with pytest.raises(ValueError, match="was not written by this run"):
        training.train(resume=run, steps=128)


def test_a_wrapper_does_not_take_the_origin_of_what_it_wraps(run):
    class Wrapper(Lowest):
        origin = training.load(run).origin

    assert standing(Wrapper()) == UNKNOWN


def test_a_network_that_met_the_strangers_stays_marked_however_it_is_saved(tmp_path):
    def keep(row):
        training.save(row["network"], tmp_path / "live", steps=64)

    folder = training.train(**TINY_MLP, opponents="strangers", callback=keep, out=tmp_path / "run")
    network = training.load(folder).network
    same = training.save(network, tmp_path / "same", steps=64)
    next(network.parameters()).data += 1
    for agent in same, tmp_path / "live", training.save(network, tmp_path / "tuned", steps=99):
        score = training.score(agent, "race")
        assert score.met_strangers and not score.official


def test_a_run_that_is_reached_twice_counts_once(run, tmp_path):
    pupil = training.train(**TINY_MLP, teacher=run, out=tmp_path / "pupil")
    heir = training.train(
        **TINY_MLP, init=run, teacher=pupil, imitation_share=1, out=tmp_path / "heir"
    )
    assert origin_of(training.load(heir)).total_steps == 3 * 64
    copy = shutil.copytree(run, tmp_path / "copy")
    pool = bots.Pool({training.load(each): 1 for each in (run, copy, heir)})
    assert origin_of(pool).total_steps == 3 * 64


class Imports(training.Network):
    def __init__(self, reads: bool = False, start: str = ""):
        super().__init__()
        self.layer, self.reads = torch.nn.Linear(532, 132), reads
        if start:
            self.layer.bias.data[0] = training.load(start).network.critic_out.bias[0].item()

    def prepare(self, choices):
        import spoons_env.features

        if self.reads:
            spoons_env.features.describe(choices.observation, choices.action_mask)
        return {}

    def forward(self, choices):
        out = self.layer(choices.observation)
        return out[:, :-1], out[:, -1]


@pytest.mark.parametrize(
    ("options", "settings", "expected"),
    [
        ("reads=true", {"stall_cost": 0}, ["features"]),
        ("reads=false", {"stall_cost": 0}, []),
        ("reads=false", {}, ["shaping"]),
        ("start=baseline", {"stall_cost": 0}, ["teacher", "features", "shaping"]),
    ],
    ids=str,
)
def test_uses_says_what_was_seen(options, settings, expected, tmp_path):
    settings |= {"network": f"{__name__}:Imports@{options}", "reward": "win"}
    assert (
        training.score(training.train(**TINY_MLP | settings, out=tmp_path), "round").uses
        == expected
    )


def test_a_score_says_that_an_agent_does_not_know_the_calls(command):
    out = command("suite", "baseline", "expert", "--tasks", "tables", "round", "--sets", 1)[1]
    assert out.count("#") == 2 and "# It does not know the calls" in out
