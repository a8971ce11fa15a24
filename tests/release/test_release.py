"""What was released goes on working. Its answers, in `tests/data/`, are never written again."""

import inspect
import json
import pkgutil
import shutil

import fixed
import numpy as np
import pytest
from helpers import DATA

from training.evaluation import evaluate

RELEASE = DATA / "release"
NAMES, FLAGS, RESULTS = (
    json.loads((RELEASE / f"{name}.json").read_text()) for name in ("names", "flags", "results")
)
STORED_RUNS = ["run-format-1", "run-format-1-beliefs"]


def parameters(function):
    """As `names.json` has them, with a star before one that is keyword-only."""
    return [
        "*" * (p.kind == p.KEYWORD_ONLY) + str(p.replace(annotation=p.empty))
        for p in inspect.signature(function).parameters.values()
    ]


def test_every_name_is_there_and_takes_its_arguments():
    for name, released in NAMES.items():
        found = pkgutil.resolve_name(name)
        if released is not None:
            now, released = (
                ["**" if p.startswith("**") else p for p in each]
                for each in (parameters(found), released)
            )
            positional = [p for p in released if not p.startswith("*")]
            assert now[: len(positional)] == positional and set(released) <= set(now), name
            assert all("=" in p or p.startswith("**") for p in set(now) - set(released)), name


@pytest.mark.parametrize("name", FLAGS)
def test_every_flag_is_taken_and_has_its_default(name, parsed):
    agents = ["expert"] * (name in ("evaluate", "tournament", "exploit"))
    defaults = json.loads(json.dumps(parsed(name, *agents), default=str))
    assert {flag: defaults[flag] for flag in FLAGS[name]} == FLAGS[name]
    for flag, default in FLAGS[name].items():
        values = [] if default is False else default if isinstance(default, list) else [default]
        assert flag in parsed(name, *agents, "--" + flag.replace("_", "-"), *values)


@pytest.mark.parametrize("bot", fixed.BOTS)
def test_a_bot_moves_as_it_did(bot):
    assert np.array_equal(fixed.moves(bot), np.load(RELEASE / "moves.npz")[bot])


@pytest.mark.parametrize("agent", ["baseline", "champion", *STORED_RUNS])
def test_a_network_gives_the_probabilities_that_it_did(agent):
    now = fixed.probabilities(DATA / agent if agent in STORED_RUNS else agent)
    assert np.abs(now - np.load(RELEASE / "probabilities.npz")[agent]).max() < 1e-4


@pytest.mark.parametrize("table", RESULTS)
def test_an_evaluation_gives_the_figures_that_it_did(table):
    agent, against, players = table.split()
    now = evaluate(agent, against, int(players), 200, seed=5).as_dict()
    for name, value in RESULTS[table].items():
        assert now[name] == pytest.approx(value), name


@pytest.mark.parametrize("run", STORED_RUNS)
def test_a_stored_run_resumes(run, command, tmp_path):
    folder = shutil.copytree(DATA / run, tmp_path / "run")
    before = np.genfromtxt(folder / "progress.csv", delimiter=",", names=True)
    assert command("ppo", "--resume", folder, "--steps", 4000)[0] == 0
    after = np.genfromtxt(folder / "progress.csv", delimiter=",", names=True)
    for column in before.dtype.names:
        assert np.array_equal(after[column][: len(before)], before[column])
    assert after["steps"][-1] >= 4000
    assert after["learning_rate"][len(before)] == pytest.approx(
        0.02 * (1 - before["steps"][-1] / 4000)
    )
    assert evaluate(folder, matches=4, max_rounds=1).matches == 4


def test_champion_beats_expert():
    assert evaluate("champion", "expert", matches=800, seed=11).win_rate_ci[0] > 0.28
