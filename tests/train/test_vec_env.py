"""Our environments in the hands of Stable-Baselines3."""

import gymnasium
import numpy as np
import pytest
from helpers import assert_same, random_actions
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv

import training

ID = "spoons_env:Spoons-v0"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("players", [3, 8])
@pytest.mark.parametrize("etiquette", [False, True])
def test_the_librarys_own_check(players, etiquette):
    check_env(gymnasium.make(ID, num_players=players, etiquette=etiquette).unwrapped)


def test_spoons_vec_env_equals_dummy_vec_env():
    options = {"max_rounds": 1, "reward": "points"}
    ours = training.SpoonsVecEnv(3, seed=5, **options)
    theirs = DummyVecEnv([lambda: gymnasium.make(ID, **options)] * 3)
    theirs.seed(5)
    assert_same(ours.reset(), theirs.reset())
    rng, episodes = np.random.default_rng(0), 0
    for _ in range(150):
        assert_same(masks := ours.env_method("action_masks"), theirs.env_method("action_masks"))
        *mine, infos = ours.step(chosen := random_actions(masks, rng))
        *expected, expected_infos = theirs.step(chosen)
        assert_same(mine, expected)
        for info, other, reward in zip(infos, expected_infos, mine[1], strict=True):
            if episode := info.pop("episode", None):
                episodes += episode["r"] == pytest.approx(reward)
            assert_same(info, other)
    assert episodes > 3
