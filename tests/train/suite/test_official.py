"""Which scores are official."""

import json
import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from learners import edit_config

import training
from spoons_env import bots
from spoons_env.tasks import TASKS
from training.evaluation import evaluate

FLAGS = "--network mlp@width=4,suit_width=4 --steps 64 --num-envs 8 --rollout 32 --threads 1"


@pytest.mark.parametrize("out", ["baseline", "-it's @ here"])
def test_the_printed_command_scores_the_run_that_was_trained(out, command):
    err = command("ppo", "--task", "round", *FLAGS.split(), f"--out=./{out}")[2]
    python, _, name, *args = shlex.split(err.partition("Score it with: ")[2])
    assert Path(shutil.which(python)).parent == Path(sys.executable).parent
    status, printed, _ = command(name.removeprefix("training."), *args, "--sets", 1, "--json")
    assert status == 0 and json.loads(printed)["results"][0]["steps"] == 64


@pytest.mark.parametrize(
    ("changes", "official"),
    [
        ({"steps_done": 1_000_900, "training": {"steps": 1_000_000}}, True),
        ({"steps_done": 1_000_900, "training": {"steps": 1_000_500}}, False),
        ({"training": {"init": "champion"}}, False),
    ],
)
def test_a_run_over_its_budget_is_not_official(changes, official, run, monkeypatch):
    monkeypatch.setattr("training.agents.tasks.TASKS", {"round": replace(TASKS["round"], sets=1)})
    edit_config(run, **changes)
    assert training.score(run, "round").official is official
    assert not training.score(bots.make("champion"), "round").official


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


@pytest.mark.filterwarnings("ignore:text agent")
def test_a_score_carries_the_version_of_its_prompt(command, tmp_path, monkeypatch):
    (tmp_path / "terse.py").write_text(
        "from spoons_env import bots\nagent = bots.TextAgent(str, short=True, retries=0)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    suite = ["suite", "terse:agent", "expert", "--tasks", "round", "--sets", 1]
    rows = json.loads(command(*suite, "--json")[1])["results"]
    assert [row["prompt_version"] for row in rows] == ["v1 short", None]
    for args in suite, ["evaluate", "terse:agent", "--matches", 4, "--rules", "max_rounds=1"]:
        assert "terse:agent was given the prompt v1 short." in command(*args)[1]
