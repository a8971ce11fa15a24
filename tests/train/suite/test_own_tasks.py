"""A user's task gets all that ours get, and is never taken for one of them."""

import json
import shutil
import sys
import warnings
from dataclasses import replace

import pytest
import torch
from learners import TINY, TINY_MLP, edit_config, weights

import training
from spoons_env import bots
from spoons_env.tasks import TASKS, Task
from training.agents.spec import parse_agent
from training.networks.mlp import MLP

STUDY = """
from spoons_env import bots
from spoons_env.tasks import Task

class Lowest:
    def act(self, view, rng):
        return view.legal_actions[0]

seen = bots.Pool({bots.Member("hoarder", "up"): 1, bots.Member({"hold:8": 3}, "last"): 2})
unseen = bots.Switching([bots.Member("dumper", "down"), "expert"], every=1)
rules = {"max_rounds": 2, "max_turns": 30}
task = Task("Study-v0", 6400, 2, 7, seen, unseen, (3, 5), rules)
of_objects = Task("Objects-v0", 6400, 2, 7, Lowest(), "greedy", 3, rules)
"""
FLAGS = "--network mlp@width=4,suit_width=4 --steps 64 --num-envs 8 --rollout 32 --threads 1"


@pytest.fixture
def study(tmp_path, monkeypatch):
    (tmp_path / "study.py").write_text(STUDY)
    monkeypatch.syspath_prepend(tmp_path)
    yield __import__("study")
    del sys.modules["study"]


def test_the_commands_train_score_and_compare_on_it(study, command, tmp_path):
    for seed in (0, 1):
        flags = ["--task", "study:task", "--seed", seed, "--out", f"r{seed}", "--keep-steps", 32]
        status, _, err = command("ppo", *flags, *FLAGS.split())
        assert status == 0 and "--tasks study:task" in err and "learns to pick spoons" in err
    flags = "--task study:task --across-seeds --reference --json --out card"
    status, out, err = command("suite", "r0", "r1", "expert", *flags.split())
    report = json.loads(out)
    first = report["results"][0]
    assert (first["task"], first["env_id"], first["matches"]) == ("study:task", "Study-v0", 16)
    assert first["official"] and [*first["by_players"]] == ["3", "5"] and not report["reference"]
    assert len(report["across_seeds"]) == len(report["differences"]) == 1
    assert command("suite", "r0", "r1", "--tasks", "study:task", "--curves", "c.png")[0] == 0
    assert (tmp_path / "c.png").stat().st_size > 5000


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("opponents", "is_marked"),
    [
        (lambda study: study.seen, False),
        (lambda study: bots.Pool({study.unseen: 1, "greedy": 9}), True),
        (lambda study: bots.Member(habit="down"), True),
        (lambda study: "regulars.dumper.up", True),
        (lambda study: bots.Switching(["greedy", bots.Member(name="renamed")]), True),
        (lambda study: "greedy", False),
    ],
)
def test_an_agent_that_met_what_it_holds_out_is_marked(opponents, is_marked, study, tmp_path):
    run = training.train(**TINY_MLP, opponents=opponents(study), out=tmp_path / "run")
    heir = training.train(**TINY_MLP, task=study.task, init=run, out=tmp_path / "heir")
    score = training.score(heir, study.task)
    assert (score.met_strangers, score.official) == (is_marked, not is_marked)


@pytest.mark.parametrize(
    "bot",
    [
        bots.Member("bully"),
        bots.Member(dict(bots.STYLES["miser"])),
        bots.Switching(["expert", bots.Member(habit="busiest")]),
    ],
    ids=str,
)
def test_a_kind_that_only_the_strangers_have_marks_a_run(bot, tmp_path):
    with pytest.warns(UserWarning, match="trains with strangers"):
        run = training.train(**TINY_MLP, opponents=bot, out=tmp_path)
    with pytest.warns(UserWarning, match="holds out"):
        assert training.score(run, "race", sets=1).met_strangers


def test_two_policies_of_one_name_cannot_be_held_apart(study):
    met, new = study.Lowest(), study.Lowest()
    task = replace(study.of_objects, opponents=met, scored_against=new)
    with pytest.raises(ValueError, match="two policies named Lowest"):
        training.score("greedy", task)
    new.name = "new"
    assert training.score("greedy", task).official


def test_a_default_teacher_that_it_holds_out_is_dropped(study, tmp_path):
    task = replace(study.task, opponents="self", scored_against="expert")
    given = TINY | {"task": task, "network": "moves@width=8"}
    assert training.score(training.train(**given, out=tmp_path / "default"), task).official
    with pytest.warns(UserWarning, match="holds out what --teacher shows"):
        training.train(**given, teacher="expert", out=tmp_path / "typed")
    with pytest.raises(ValueError, match="opponents is one player"):
        replace(task, opponents=["greedy", "expert"])


def test_a_shipped_network_inside_a_network_counts(tmp_path):
    class Helped(MLP):
        def __init__(self):
            super().__init__(width=4, suit_width=4)
            self.helper = bots.make("baseline")

    run = training.train(**TINY, network=Helped, out=tmp_path)
    assert parse_agent(run).origin().is_within(TASKS["round"].steps) is False


def test_a_tiny_budget_is_kept_to(study, tmp_path):
    task = replace(study.task, steps=500)
    run = training.train(task=task, network=TINY_MLP["network"], out=tmp_path / "run")
    assert 400 < training.score(run, task).steps <= 505 and training.score(run, task).official


def test_it_is_never_taken_for_one_of_ours():
    assert training.score("eager", replace(TASKS["round"]), sets=1).task == "round"
    for task in replace(TASKS["round"], sets=1), Task("round", 1, 1, 0, rules={"max_rounds": 1}):
        score = training.score("eager", task)
        assert score.task == score.env_id == f"custom {task.env_id}"


def test_a_run_of_rule_bots_resumes_from_the_command_line_with_no_code(study, command, tmp_path):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        whole = training.train(**TINY_MLP, task=study.task, out=tmp_path / "whole")
    training.train(**TINY_MLP, task=study.task, out=tmp_path / "run", callback=lambda row: False)
    (tmp_path / "study.py").unlink()
    assert command("ppo", "--resume", "run", "--drop-callback")[0] == 0
    assert torch.equal(*(weights(training.load(each).network) for each in (whole, "run")))


def test_a_run_with_another_object_says_at_once_how_it_can_be_resumed(study, command, tmp_path):
    with pytest.warns(UserWarning, match="cannot be resumed from the command line"):
        run = training.train(**TINY_MLP, task=study.of_objects, out=tmp_path / "run")
    assert "give that object again" in command("ppo", "--resume", run)[2]
    training.train(resume=shutil.copytree(run, tmp_path / "copy"), opponents=study.Lowest())
    training.train(resume=run, task=study.of_objects, steps=128)
    assert training.load(run).origin.steps == 128
    assert command("ppo", "--task", "study:of_objects", "--out", "named", *FLAGS.split())[0] == 0
    assert command("ppo", "--resume", "named", "--steps", 128)[0] == 0


@pytest.mark.parametrize(
    "stored", [{"task": "sneaky:task"}, {"opponents": ["bots.make(__import__('sneaky').name)"]}]
)
def test_a_stored_run_makes_us_run_no_code(stored, run, command, tmp_path):
    (tmp_path / "sneaky.py").write_text("raise SystemExit('it ran')")
    edit_config(run, training=stored)
    status, _, err = command("ppo", "--resume", run)
    assert status == 2 and "it ran" not in err


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"sets": 0}, "sets must be"),
        ({"players": (4, 9)}, "from 3 to 8"),
        ({"rules": {"max_round": 1}}, "max_rounds"),
        ({"rules": {"num_players": 5}}, "size as players"),
        ({"scored_against": 5}, "5 is not a policy"),
    ],
)
def test_a_faulty_task_is_refused(changes, cause):
    with pytest.raises(ValueError, match=cause):
        training.score("expert", replace(TASKS["round"], **changes))
