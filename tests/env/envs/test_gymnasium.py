import copy
import pickle

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv
from helpers import assert_same, random_actions

from spoons_env import Game, IllegalAction, actions

ID = "spoons_env:Spoons-v0"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("players", [3, 8])
@pytest.mark.parametrize("etiquette", [False, True])
def test_the_librarys_own_check(players, etiquette):
    check_env(gymnasium.make(ID, num_players=players, etiquette=etiquette).unwrapped)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize(
    "options",
    [
        {"target_score": 60, "reward": "points", "history": 3},
        {"max_rounds": 1, "max_turns": 3, "num_players": [3, 6], "etiquette": True},
    ],
)
def test_the_vector_environment_equals_sync_vector_env(mode, options):
    ours = gymnasium.make_vec(ID, 5, autoreset_mode=mode, **options)
    theirs = SyncVectorEnv([lambda: gymnasium.make(ID, **options)] * 5, autoreset_mode=mode)
    results, rng, ended = ours.reset(seed=11), np.random.default_rng(0), 0
    assert_same(results, theirs.reset(seed=11))
    for _ in range(250):
        chosen = random_actions(ours.action_masks(), rng)
        chosen[rng.random(5) < 0.1] = actions.JUMP_IN  # so that replacements are compared too
        results = ours.step(chosen)
        assert_same(results, theirs.step(chosen))
        ended += results[2].sum()
        if mode == AutoresetMode.DISABLED and results[2].any():
            results[0][:] = 0  # as a caller that normalises in place would
            assert_same(
                *(envs.reset(options={"reset_mask": results[2]}) for envs in (ours, theirs))
            )
    assert ended > 5


def test_a_finished_games_action_is_ignored_or_else_a_reset_is_asked_for():
    set_up = {"dealer": 2, "hands": [["5H"], ["4C"], ["6D"]], "discard": ["7H"]}
    for mode in ("NextStep", "Disabled"):
        envs = gymnasium.make_vec(ID, 2, autoreset_mode=mode, num_players=3, max_rounds=1)
        envs.reset(seed=0, options=set_up)
        assert_same(envs.step([actions.play("5H")] * 2)[1:3], ([1, 1], [True, True]))
        if mode == "NextStep":
            assert_same(envs.step([999, -1])[1:3], ([0, 0], [False, False]))
    with pytest.raises(ValueError, match="reset_mask"):
        envs.step([0, 0])


def test_the_game_of_a_single_environment_has_its_history_and_record():
    env = gymnasium.make(ID, opponents=["random", "greedy", "expert"], history=9)
    (_, info), over = env.reset(seed=0, options={"dealer": 1}), False
    while not over:
        observation, reward, over, _, info = env.step(info["action_mask"].argmax())
        game = env.unwrapped.game
        assert_same(observation, game.view(0).observation)
    assert_same(info["history"], np.array(game.history(0)[-9:]))
    assert info["history_total"] == len(game.history(0))
    assert Game.replay(game.record()).view(0) == game.view(0)
    assert (reward > 0) == (0 in game.winners)
    with pytest.raises(ValueError, match="reset"):
        env.step(actions.PASS)


def test_no_move_is_lost_from_the_record_of_a_long_wait():
    env = gymnasium.make(ID, opponents="random", etiquette=True).unwrapped
    runner = env._runner  # with a move log that fills within a step
    runner.buffers = runner.buffers._replace(moves=np.zeros((1, 2), np.int16))
    env.reset(seed=0)
    for _ in range(50):
        env.step(env.action_masks().argmax())
    assert Game.replay(env.game.record()).view(0) == env.game.view(0)


def test_a_refusal_changes_nothing():
    env = gymnasium.make(ID, on_illegal="raise").unwrapped
    env.reset(seed=0, options={"dealer": 0})
    before = env.game.record()
    with pytest.raises(IllegalAction):
        env.step(actions.RAZZ)
    with pytest.raises(ValueError, match="dealer"):
        env.reset(seed=1, options={"dealer": 7})
    assert env.game.record() == before


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda e: pickle.loads(pickle.dumps(e))])
@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_a_copy_plays_on_alike(duplicate, make):
    env = make(ID, etiquette=True, opponents="random")
    info = env.reset(seed=0)[1]
    for _ in range(40):
        chosen = info["action_mask"].argmax(axis=-1)
        assert_same(duplicate(env).step(chosen), results := env.step(chosen))
        info = results[4]


def test_masks_survive_async_vector_env():
    envs = AsyncVectorEnv([lambda: gymnasium.make(ID, on_illegal="raise", max_rounds=1)] * 2)
    info, rng, ended = envs.reset(seed=0)[1], np.random.default_rng(0), 0
    for _ in range(150):
        assert_same(np.array(envs.call("action_masks")), info["action_mask"])
        _, _, over, _, info = envs.step(random_actions(info["action_mask"], rng))
        ended += over.sum()
    envs.close()
    assert ended


def test_an_agent_that_is_not_a_bot_is_pointed_to_the_loader():
    with pytest.raises(ValueError, match=r"training\.load"):
        gymnasium.make(ID, opponents="checkpoints/mine")


ROUNDS = {"episode": "round", "reward": "shaped", "target_score": 150}


def test_with_an_episode_for_each_round_the_match_goes_on_as_it_would_have():
    by_round = gymnasium.make("Spoons-v0", **ROUNDS)
    by_match = gymnasium.make("Spoons-v0", **ROUNDS | {"episode": "match"})
    rng, (_, info), ends = np.random.default_rng(0), by_match.reset(seed=0), []
    by_round.reset(seed=0)
    while ends.count(True) < 2:
        action = random_actions(info["action_mask"], rng)
        observation, reward, match_over, _, info = by_match.step(action)
        assert_same(by_round.step(action), (observation, reward, info["round_over"], False, info))
        if info["round_over"]:
            ends.append(match_over)
            observation, info = by_match.reset() if match_over else (observation, info)
            again, fresh = by_round.reset()
            assert_same((again, fresh["scores"]), (observation, info["scores"]))
            assert not fresh["round_over"] and not fresh["round_points"].any()
    assert False in ends


@pytest.mark.parametrize("arguments", [{"seed": 5}, {"options": {"dealer": 0}}])
def test_a_seed_or_a_set_up_begins_a_new_match_after_a_round(arguments):
    env, over = gymnasium.make("Spoons-v0", episode="round", reward="points"), False
    info = env.reset(seed=0)[1]
    while not over:
        *_, over, _, info = env.step(info["action_mask"].argmax())
    assert info["scores"].any() and not env.reset(**arguments)[1]["scores"].any()


@pytest.mark.filterwarnings("ignore:An illegal action")
@pytest.mark.parametrize(
    "options", [{}, {"max_episode_steps": 12}, {"on_illegal": "warn"}], ids=str
)
@pytest.mark.parametrize("mode", ["NextStep", "SameStep", "Disabled"])
def test_the_vector_environment_ends_rounds_as_single_ones_do(mode, options):
    ours = gymnasium.make_vec("Spoons-v0", 4, autoreset_mode=mode, **ROUNDS, **options)
    stock = gymnasium.make_vec(
        "Spoons-v0", 4, "sync", {"autoreset_mode": mode}, **ROUNDS, **options
    )
    rng, went_on = np.random.default_rng(0), 0
    assert_same(ours.reset(seed=1), stock.reset(seed=1))
    for _ in range(200):
        chosen = np.where(rng.random(4) < 0.01, actions.RAZZ, ours.action_masks().argmax(axis=1))
        assert_same(found := ours.step(chosen), stock.step(chosen))
        _, _, terminated, truncated, infos = found
        went_on += (terminated & (infos["scores"].max(axis=1) < 150) & infos["scores"].any(1)).sum()
        if mode == "Disabled" and (ended := terminated | truncated).any():
            assert_same(*(each.reset(options={"reset_mask": ended}) for each in (ours, stock)))
    assert went_on > 3


def test_an_episode_for_each_round_needs_a_reward_for_each():
    with pytest.raises(ValueError, match='Add reward="shaped"'):
        gymnasium.make("Spoons-Match-v0", episode="round")
