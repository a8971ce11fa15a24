"""The race as a game by itself, and the tasks as environments."""

import json
from dataclasses import asdict

import gymnasium
import numpy as np
import pettingzoo
import pytest
from helpers import DATA, do, due, random_actions
from pettingzoo.test import parallel_api_test

from spoons_env import Batch, Game, Rules, features, play, records, render
from spoons_env.tasks import TASKS


def test_a_round_is_one_race_and_its_loser_scores_100():
    game = Game(Rules(3, race_only=True, target_score=200), 0, dealer=2)
    assert game.reveal().hands == ((), (), ()) and due(game) == ("spoons", (0, 1, 2))
    do(game, "spoon 1", "spoon 0", "spoon 1")  # the dealer has the head start on seat 0
    view = game.view(0)
    assert (view.scores, view.round, view.dealer, view.player) == ((100, 0, 0), 1, 0, 0)
    do(game, "spoon 0", "spoon 0", "spoon 1")
    assert game.view(0).scores == (100, 100, 0) and view.hand_sizes == (0, 0, 0)
    do(game, "spoon 0", "spoon 1", "spoon 1")
    do(game, "spoon 0", "spoon 1", "spoon 0")
    assert game.view(0).scores == (200, 100, 100) and game.winners == (1, 2)
    with pytest.raises(ValueError, match="no cards are dealt"):
        Game(game.rules, discard=["7H"])


def test_the_race_alone_works_with_the_rest():
    batch, rng = Batch(32, 0, race_only=True, num_players=[3, 8]), np.random.default_rng(0)
    step = batch.reset()
    for _ in range(30):
        step = batch.step(random_actions(step.action_mask, rng))
        assert np.isfinite(features.describe(step.observation, step.action_mask).positions).all()
        assert np.array_equal(step.round_points, 100 * step.races_lost)
    assert np.array_equal(batch.restore(batch.save()).observation, step.observation)
    game = play(Game.from_view(batch.game(0).view(0), 0), "champion", 0)
    assert game.is_over and "Won by" in render.table_text(game.view(0))


def test_a_stored_record_of_version_2_opens():
    record = records.load(DATA / "record-version-2.json")
    game = Game.replay(record)
    assert game.names == ("greedy", "expert", "regulars.dumper.up") and game.rules.race_only
    assert game.record()["actions"] == record["actions"] and game.is_over


def test_the_tasks_are_as_they_were_published():
    now = json.loads(json.dumps({name: asdict(task) for name, task in TASKS.items()}))
    assert now == json.loads((DATA / "tasks.json").read_text())


@pytest.mark.parametrize("name", TASKS)
def test_a_task_is_a_gymnasium_id_with_the_usual_spaces(name):
    task, usual = TASKS[name], gymnasium.make("Spoons-v0")
    env, envs = gymnasium.make(task.env_id), gymnasium.make_vec(task.env_id, 64)
    assert (env.observation_space, env.action_space) == (
        usual.observation_space,
        usual.action_space,
    )
    assert np.array_equal(env.reset(seed=0)[0], envs.reset(seed=0)[0][0])
    games = [envs.unwrapped.batch.game(i) for i in range(64)]
    assert {game.rules for game in games} == {Rules(n, **task.rules) for n in task.players}
    assert {n.split(".")[0] for game in games for n in game.names[1:]} == {task.opponents}


def test_the_race_is_a_parallel_environment_in_which_everybody_picks_at_once():
    env = pettingzoo.make("parallel", "spoons-race-v0")
    parallel_api_test(env, 20)
    env.reset(seed=0, options={"dealer": 0})
    picks = dict(zip(env.agents, (117, 117, 118, 119), strict=True))
    assert list(env.step(picks)[1].values()) == pytest.approx([1 / 3, -1, 1 / 3, 1 / 3])


def test_a_batch_keeps_records_that_replay_to_its_games():
    batch = Batch(8, 3, [None, "expert", "regulars"], num_players=3, records=True, max_rounds=1)
    step = batch.reset()
    for _ in range(40):  # through several episodes
        step = batch.step(step.action_mask.argmax(axis=1))
        game = batch.game(5)
        again = Game.replay(game.record())
        assert again.reveal() == game.reveal() and again.names[:2] == ("caller", "expert")
    batch.restore(batch.save())
    assert batch.game(5).record() == game.record()


@pytest.mark.parametrize("names", ["abc", ["a", "b"], ["a", "b", None], 3])
def test_bad_names_are_refused(names):
    with pytest.raises(ValueError, match="names"):
        Game.replay(Game(Rules(3), 0).record() | {"names": names})
