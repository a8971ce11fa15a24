"""An illegal action forfeits the episode, and never earns a score."""

import gymnasium
import numpy as np
import pettingzoo
import pytest
from helpers import assert_same, random_actions

from spoons_env import actions

pytestmark = pytest.mark.filterwarnings("ignore:An illegal action")
ILLEGAL = actions.RAZZ  # without etiquette


@pytest.mark.parametrize(
    ("task", "options", "reward", "points"),
    [
        ("Spoons-v0", {}, -1 / 3, 499 + 1360),
        ("Spoons-v0", {"reward": "points"}, -18.59, 499 + 1360),
        ("Spoons-Round-v0", {"reward": "points"}, -13.6, 1360),
        ("Spoons-Race-v0", {}, -100, 10_000),  # all of its 100 races
    ],
)
def test_the_learner_takes_the_worst_that_the_match_could_give(task, options, reward, points):
    env = gymnasium.make(task, **options)
    before, _ = env.reset(seed=0)
    with pytest.warns(UserWarning, match="forfeited"):
        after, paid, terminated, truncated, info = env.step(ILLEGAL)
    assert paid == pytest.approx(reward) and terminated and not truncated
    assert info["illegal_action"] and info["scores"].tolist() == [points, 0, 0, 0]
    assert np.array_equal(before, after)


@pytest.mark.parametrize("mode", ["NextStep", "SameStep"])
def test_the_vector_environment_forfeits_as_single_ones_do(mode):
    ours = gymnasium.make_vec("Spoons-v0", 4, autoreset_mode=mode, reward="shaped")
    stock = gymnasium.make_vec("Spoons-v0", 4, "sync", {"autoreset_mode": mode}, reward="shaped")
    rng, (_, infos), forfeits = np.random.default_rng(0), ours.reset(seed=1), 0
    stock.reset(seed=1)
    for _ in range(120):
        chosen = np.where(rng.random(4) < 0.05, ILLEGAL, random_actions(infos["action_mask"], rng))
        *found, infos = ours.step(chosen)
        *expected, stock_infos = stock.step(chosen)
        assert_same([*found, infos], [*expected, stock_infos])
        forfeits += (found[2] & (found[1] < 0)).sum()
    assert forfeits > 10


@pytest.mark.parametrize("reward", ["win", "points"])
def test_in_aec_the_offender_loses_and_the_rewards_add_up_to_zero(reward):
    env, returns = pettingzoo.make("aec", "spoons-v0", reward=reward), {}
    env.reset(seed=0)
    offender = env.agent_selection
    env.step(ILLEGAL)
    for agent in env.agent_iter():
        _, returns[agent], terminated, _, info = env.last()
        assert terminated and info["illegal_action"] == (agent == offender)
        env.step(None)
    assert len(returns) == 4 and sum(returns.values()) == pytest.approx(0)
    assert [agent for agent in returns if returns[agent] < 0] == [offender]


def test_in_parallel_no_offender_gains_by_anothers_offence():
    env = pettingzoo.make("parallel", "spoons-race-v0")
    env.reset(seed=0)
    _, rewards, terminated, _, infos = env.step(dict.fromkeys(env.agents, 0))
    assert set(rewards.values()) == {-100} and all(terminated.values()) and not env.agents
    assert all(info["illegal_action"] for info in infos.values())


@pytest.mark.parametrize("reward", ["shaped", "points", "win"])
@pytest.mark.parametrize(
    "rules",
    [{"max_rounds": 1, "hand_size": 1}, {"target_score": 1, "hand_size": 1}, {"hand_size": 1}, {}],
    ids=str,
)
def test_a_forfeit_never_pays_more_than_playing_on_at_random(reward, rules):
    games = 300 if rules else 40
    envs = gymnasium.make_vec("Spoons-v0", games, reward=reward, **rules)
    envs.reset(seed=0)
    forfeited = envs.step(np.full(games, ILLEGAL))[1]
    rng, (_, infos) = np.random.default_rng(0), envs.reset(seed=0)
    returns, playing = np.zeros(games), np.ones(games, bool)
    while playing.any():
        _, rewards, ended, _, infos = envs.step(random_actions(infos["action_mask"], rng))
        returns += rewards * playing
        playing &= ~ended
    assert (forfeited <= returns + 1e-6).all()
