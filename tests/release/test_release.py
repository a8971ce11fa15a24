"""What was released goes on working. Its answers, in `tests/data/`, are never written again."""

import inspect
import json
import pkgutil
import shutil

import fixed
import numpy as np
import pytest
from helpers import DATA, assert_same, run_python

from spoons_env import Game, Trajectories, features, records
from training.evaluation import evaluate

RELEASE, SECOND = DATA / "release-d501b70", DATA / "release-080b994"
THIRD, FOURTH = DATA / "release-ff70cf5", DATA / "release-1.0.0"
RESULTS = json.loads((RELEASE / "results.json").read_text())
FLAGS = [
    pytest.param(name, flags, id=f"{release.name}-{name}")
    for release in (SECOND, THIRD, FOURTH)
    for name, flags in json.loads((release / "flags.json").read_text()).items()
]
EACH_RELEASE = {"argnames": "release", "argvalues": [SECOND, THIRD], "ids": lambda path: path.name}
REMOVED = [  # CHANGELOG.md has the upgrade steps
    "training:Network.long_run_defaults",
    "spoons_env.records:write_whole",
    "spoons_env.render:card_text",
]
REMOVED_FLAGS = {  # and so for these
    "ppo": {
        *["width", "depth", "head_width", "player_weights", "critic", "belief_weight", "win_chance"]
    }
}
CHANGED_DEFAULTS = {"*on_illegal='warn'": "*on_illegal='forfeit'"}  # and so for this
STORED_RUNS = ["run-format-1", "run-format-1-beliefs"]
RUNS = [release / network for release in (SECOND, THIRD) for network in ("moves", "mlp", "gru")]
RUNS += [FOURTH / "moves"]


def find(name):
    """A dataclass has no attribute for a field that has no default."""
    owner, _, member = name.rpartition(".")
    if ":" in owner and member in getattr(pkgutil.resolve_name(owner), "__dataclass_fields__", {}):
        return member
    return pkgutil.resolve_name(name)


def parameters(function):
    """As `names.json` has them, with a star before one that is keyword-only."""
    return [
        "*" * (p.kind == p.KEYWORD_ONLY) + str(p.replace(annotation=p.empty))
        for p in inspect.signature(function).parameters.values()
    ]


@pytest.mark.parametrize("release", [RELEASE, SECOND, THIRD, FOURTH], ids=lambda path: path.name)
def test_every_name_is_there_and_takes_its_arguments(release):
    for name, released in json.loads((release / "names.json").read_text()).items():
        if name in REMOVED:
            continue
        found = find(name)
        if released is not None:
            released = [CHANGED_DEFAULTS.get(p, p) for p in released if not p.startswith("_")]
            now, released = (
                ["**" if p.startswith("**") else p for p in each]
                for each in (parameters(found), released)
            )
            positional = [p for p in released if not p.startswith("*")]
            assert now[: len(positional)] == positional and set(released) <= set(now), name
            assert all("=" in p or p.startswith("**") for p in set(now) - set(released)), name


@pytest.mark.parametrize(("name", "flags"), FLAGS)
def test_every_flag_is_taken(name, flags, parsed):
    agents = ["expert"] * (name in ("evaluate", "tournament", "exploit", "curves", "suite"))
    assert set(flags) - parsed(name, *agents).keys() <= REMOVED_FLAGS.get(name, set())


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


@pytest.mark.parametrize("agent", ["master", "moves", "mlp", "gru"])
def test_each_kind_of_network_plays_as_it_did(agent):
    now = fixed.remembering(agent if agent == "master" else SECOND / agent)
    assert np.abs(now - np.load(SECOND / "probabilities.npz")[agent]).max() < 1e-4


@pytest.mark.parametrize("network", ["moves", "mlp", "gru"])
def test_each_network_of_format_3_plays_as_it_did(network):
    now = fixed.remembering(THIRD / network)
    assert np.abs(now - np.load(THIRD / "probabilities.npz")[network]).max() < 1e-4


@pytest.mark.parametrize("agent", ["grandmaster", "moves"])
def test_a_network_of_format_4_plays_as_it_did(agent):
    now = fixed.remembering(agent if agent == "grandmaster" else FOURTH / agent)
    assert np.abs(now - np.load(FOURTH / "probabilities.npz")[agent]).max() < 1e-4


def test_a_run_with_a_limit_on_rounds_plays_as_it_was_trained():
    now = fixed.remembering(THIRD / "moves", num_players=4, max_rounds=2)
    assert np.abs(now - np.load(THIRD / "probabilities.npz")["moves in two rounds"]).max() < 1e-4


@pytest.mark.parametrize("run", RUNS, ids=lambda path: f"{path.name}-{path.parent.name}")
def test_a_run_of_each_network_resumes(run, command, tmp_path):
    folder = shutil.copytree(run, tmp_path / "run")
    before = np.genfromtxt(folder / "progress.csv", delimiter=",", names=True)
    status, _, err = command("ppo", "--resume", folder, "--steps", 800)
    assert status == 0 and "new ones are dealt" not in err
    after = np.genfromtxt(folder / "progress.csv", delimiter=",", names=True)
    for column in before.dtype.names:
        assert np.array_equal(after[column][: len(before)], before[column], equal_nan=True)
    assert after["steps"][-1] >= 800
    assert evaluate(folder, matches=4, max_rounds=1).matches == 4


def test_a_saved_batch_and_its_trajectories_go_on_as_they_did():
    batch, trajectories = fixed.stored_batch(99), Trajectories(6)
    step = batch.restore((SECOND / "batch.npz").read_bytes())
    trajectories.restore((SECOND / "trajectories.npz").read_bytes())
    with features.without_round_limit():  # as `champion` played then; CHANGELOG.md has the change
        outcome = fixed.outcome(batch, step, trajectories)
    assert_same(outcome, dict(np.load(SECOND / "outcome.npz")))


def test_a_saved_batch_with_a_remembering_player_goes_on_as_it_did():
    batch, trajectories = fixed.stored_batch_with_master(99), Trajectories(6)
    step = batch.restore((THIRD / "batch.npz").read_bytes())
    trajectories.restore((THIRD / "trajectories.npz").read_bytes())
    assert_same(fixed.outcome(batch, step, trajectories), dict(np.load(THIRD / "outcome.npz")))


def test_a_sweep_that_varied_an_option_of_moves_goes_on(command, tmp_path):
    trial = shutil.copytree(THIRD / "sweep", tmp_path / "study") / "trial-00000/trial.json"
    whole = json.loads(trial.read_text())
    trial.write_text(json.dumps(whole | {"win_rates": whole["win_rates"][:1]}))  # as if cut off
    done = run_python("-m", "training.sweep", "--resume", "study", cwd=tmp_path)
    assert done.returncode == 0, done.stderr
    assert json.loads(trial.read_text()) == whole


def test_a_record_with_house_rules_replays():
    game = Game.replay(records.load(THIRD / "record.json"))
    assert (game.rules.powers, game.rules.hand_size) == ("KJ", 4)
    assert (game.view(0).scores, game.winners) == ((50, 0, 30), (1,))


def test_a_record_replays():
    game = Game.replay(records.load(SECOND / "record.json"))
    assert game.names == ("master", "regulars.challenger.second", "eager")
    assert (game.view(0).scores, game.winners) == ((110, 110, 190), (0, 1))


@pytest.mark.parametrize(**EACH_RELEASE)
def test_a_scorecard_has_what_it_had(release, command):
    stored = json.loads((release / "scorecard.json").read_text())
    now = json.loads(command("suite", "expert", "--tasks", "round", "--sets", 2, "--json")[1])
    assert now["format_version"] == stored["format_version"]
    then, now = stored["results"][0], now["results"][0]
    assert then.pop("score_ci") == pytest.approx(now["score_ci"])  # SciPy's last bits vary
    assert then.items() <= now.items()


def assert_has(now, then, where=""):
    """Every released figure is there, and there may be more."""
    if isinstance(then, dict):
        for name, value in then.items():
            assert_has(now[name], value, f"{where}/{name}")
    elif isinstance(then, list):
        for each, value in zip(now, then, strict=True):
            assert_has(each, value, where)
    else:
        assert now == (pytest.approx(then, rel=1e-5) if isinstance(then, float) else then), where


@pytest.mark.parametrize(
    ("stored", "words"),
    [
        (
            "evaluate",
            "greedy eager --against expert regulars --players 3 5 --matches 60",
        ),
        ("tournament", "eager greedy regulars --players 3 4 --matches 120"),
    ],
)
def test_a_command_gives_the_figures_that_it_did(stored, words, command):
    now = json.loads(command(stored, *words.split(), "--json")[1])
    assert_has(now, json.loads((FOURTH / f"{stored}.json").read_text()))
