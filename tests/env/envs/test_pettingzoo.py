import copy
import pickle
from functools import partial

import numpy as np
import pettingzoo
import pytest
from helpers import assert_same, random_actions
from pettingzoo import test as checks

from spoons_env import IllegalAction, actions, spoons_v0

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
JACK = {"dealer": 2, "hands": [["JH", "3C"], ["4C"], ["6D"]], "discard": ["7H"]}


def aec_trace(env, steps=2**63):
    seen = []
    for agent in env.agent_iter(steps):
        observation, _, over, cut_off, _ = last = env.last()
        seen.append((agent, *last))
        env.step(None if over or cut_off else observation["action_mask"].argmax())
    return seen


@pytest.mark.parametrize("players", [3, 8])
@pytest.mark.parametrize("etiquette", [False, True])
def test_the_librarys_own_checks(players, etiquette):
    options = {"num_players": players, "etiquette": etiquette, "target_score": 200}
    aec, parallel = (
        partial(pettingzoo.make, k, "spoons-v0", **options) for k in ("aec", "parallel")
    )
    checks.api_test(aec(), num_cycles=1500)
    checks.parallel_api_test(parallel(), num_cycles=600)
    checks.seed_test(aec, num_cycles=200)
    checks.parallel_seed_test(parallel, num_cycles=200)
    checks.state_test(aec(), parallel(), num_cycles=50)


@pytest.mark.parametrize("reward", ["win", "points"])
def test_rewards_and_points_from_last_add_up_for_each_agent(reward):
    env = spoons_v0.env(reward=reward, num_players=5)
    env.reset(seed=4)
    returns, points = np.zeros(5), np.zeros((5, 5))
    for agent, _, earned, _, _, info in aec_trace(env):
        returns[int(agent[-1])] += earned
        points[int(agent[-1])] += info["round_points"]
    scores = np.array(env.game.view(0).scores)
    by_win = np.where(scores == scores.min(), 1, -1 / 4)
    by_points = ((scores.sum() - scores) / 4 - scores) / 100
    assert returns == pytest.approx(by_win if reward == "win" else by_points)
    assert (points == scores).all()


def test_a_tie_shares_the_reward():
    env = spoons_v0.parallel_env(num_players=3)
    env.reset(options=JACK | {"hands": [["5H"], ["4C"], ["6D"]], "scores": [85, 499, 80]})
    _, rewards, over, cut_off, infos = env.step({"player_0": actions.play("5H")})
    assert list(rewards.values()) == [(3 / 2 - 1) / 2, -1 / 2, (3 / 2 - 1) / 2]
    assert all(over.values()) and not any(cut_off.values()) and env.agents == []
    assert infos["player_1"]["scores"].tolist() == [85, 504, 85]


def test_a_wave_is_one_parallel_step_and_waiting_seats_only_pass():
    env = spoons_v0.parallel_env(num_players=3, on_illegal="raise")
    observations, _ = env.reset(seed=0, options=JACK)
    assert observations["player_1"]["action_mask"].nonzero()[0].tolist() == [actions.PASS]
    env.step({"player_0": actions.play("JH"), "player_1": actions.PASS})
    picks = dict(zip(env.agents, map(actions.spoon, (0, 0, 1)), strict=True))
    before = env.state()
    for wrong in (
        picks | {"player_2": actions.DRAW},
        {"player_0": 117},
        picks | {"x": 0},
        [117] * 3,
    ):
        with pytest.raises(ValueError, match=r"may not|owes a choice|not an agent|must map"):
            env.step(wrong)
        assert_same(env.state(), before)
    env.step(picks)
    assert env.game.view(0).hand_sizes == (1, 2, 1)


def test_a_later_picker_sees_no_earlier_pick_but_the_state_does():
    seen = []
    for spoon in (0, 1):
        env = spoons_v0.env(num_players=3, history=8)
        env.reset(seed=0, options=JACK)
        env.step(actions.play("JH"))
        env.step(actions.spoon(spoon))
        seen.append(([env.observe(agent) for agent in env.agents], env.infos, env.state()))
    assert_same(seen[0][:2], seen[1][:2])
    assert (seen[0][2] != seen[1][2]).sum() == 1


def test_an_illegal_action_warns_and_is_replaced_or_raises_and_changes_nothing():
    lenient, strict = spoons_v0.env(on_illegal="warn"), spoons_v0.env(on_illegal="raise")
    for env in (lenient, strict):
        env.reset(seed=0)
        for outside in (131, -1, None, 1.0, "3", np.array([1, 2])):
            with pytest.raises(ValueError, match="whole number"):
                env.step(outside)
    with pytest.raises(IllegalAction):
        strict.step(actions.RAZZ)
    assert_same(strict.state(), lenient.state())
    agent = lenient.agent_selection
    with pytest.warns(UserWarning, match="illegal action"):
        lenient.step(actions.RAZZ)
    assert lenient.infos[agent]["illegal_action"] and len(lenient.game.record()["actions"]) == 1


def test_seed_and_options_both_count_and_options_do_not_linger():
    env, plain = spoons_v0.env(num_players=3), spoons_v0.env(num_players=3)
    stocks = []
    for seed in (1, 2, 1):
        env.reset(seed=seed, options=JACK)
        assert env.game.view(0).hand == ("3C", "JH")
        stocks.append(env.game.reveal().stock)
    assert stocks[0] == stocks[2] != stocks[1]
    plain.reset(seed=1)
    plain.reset()
    with pytest.warns(UserWarning, match="Did you mean 'hands'"):
        env.reset(options={"hand": []})
    assert env.game.reveal() == plain.game.reveal()


def test_two_environments_stepped_in_turn_play_as_they_do_alone():
    envs = [spoons_v0.env() for _ in range(3)]
    for env in envs:
        env.reset(seed=7)
    alone = aec_trace(envs[2], 200)
    together = [(aec_trace(envs[0], 1)[0], aec_trace(envs[1], 1)[0]) for _ in range(200)]
    assert_same([pair[1] for pair in together], alone)


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda e: pickle.loads(pickle.dumps(e))])
def test_a_copy_plays_on_alike(duplicate):
    env = spoons_v0.env(etiquette=True, history=4, max_rounds=2)
    env.reset(seed=0)
    aec_trace(env, 77)
    assert_same(aec_trace(duplicate(env)), aec_trace(env))


def test_max_cycles_truncates():
    env, parallel = spoons_v0.env(max_cycles=3), spoons_v0.parallel_env(max_cycles=1)
    env.reset(seed=0)
    assert [step[3:5] for step in aec_trace(env)] == [(False, False)] * 12 + [(False, True)] * 4
    rng, observations = np.random.default_rng(0), parallel.reset(seed=0)[0]
    chosen = {agent: random_actions(o["action_mask"], rng) for agent, o in observations.items()}
    assert all(parallel.step(chosen)[3].values()) and parallel.agents == []


def test_the_history_in_an_info_is_the_seats_own():
    env = spoons_v0.env(history=6)
    env.reset(seed=0)
    aec_trace(env, 30)
    for seat, info in enumerate(env.infos.values()):
        assert_same(info["history"], np.array(env.game.history(seat)[-6:]))
        assert info["history_total"] == len(env.game.history(seat))


def test_use_out_of_order_is_explained():
    env = spoons_v0.env(max_rounds=1)
    for use in (env.last, env.state, lambda: env.step(0), lambda: env.observe("player_0")):
        with pytest.raises(ValueError, match="reset"):
            use()
    env.reset(seed=0)
    with pytest.raises(ValueError, match="step"):
        list(env.agent_iter())


def test_an_edited_info_reaches_neither_the_next_call_nor_a_copy():
    for options in ({}, {"flat": True, "history": 4}):
        env = spoons_v0.env(**options)
        env.reset(seed=0)
        clean = copy.deepcopy(env.last())
        for each in (env, copy.deepcopy(env), pickle.loads(pickle.dumps(env, 0))):
            for array in each.last()[4].values():
                if isinstance(array, np.ndarray):
                    array += 1
                    assert_same(each.last(), clean)


def test_a_copy_of_a_parallel_environment_that_is_forfeited_at_once_shows_the_table():
    env = spoons_v0.parallel_env()
    seen, _ = env.reset(seed=0)
    twin = copy.deepcopy(env)
    shown, _, over, *_ = twin.step(dict.fromkeys(env.agents, actions.RAZZ))
    assert all(over.values())
    assert_same(shown, seen)
