"""Our environments beside the libraries' own, over all the public names that those have."""

import inspect

import gymnasium
import numpy as np
import pettingzoo
import pytest
from gymnasium.vector import AutoresetMode
from helpers import assert_same
from pettingzoo.test import api_test, parallel_api_test
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor

import training
from spoons_env import spoons_v0

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SHORT = {"max_rounds": 1, "max_turns": 16}


def plain(value):
    """With its types, and without what differs between any two runs."""
    if isinstance(value, dict):
        return {key: type(each) if key == "t" else plain(each) for key, each in value.items()}
    if isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.dtype == object):
        return type(value), [plain(each) for each in value]
    if isinstance(value, np.random.Generator):
        return value.bit_generator.state
    if isinstance(value, np.ndarray):
        return value.dtype, value.tolist()
    return type(value), value


def walk(ours, theirs, calls, unlike):
    """Each public name of theirs is read, or called as `calls` says, or is listed in `unlike`."""
    for name in sorted({name for name in dir(theirs) if name[0] != "_"} - set(unlike)):
        if not inspect.ismethod(getattr(theirs, name)):
            assert plain(getattr(ours, name)) == plain(getattr(theirs, name)), name
        for args in calls.get(name, [()]) if inspect.ismethod(getattr(theirs, name)) else ():
            assert plain(getattr(ours, name)(*args)) == plain(getattr(theirs, name)(*args)), (
                name,
                args,
            )


MEMBERS = [
    (name,) for name in ("render_mode", "metadata", "action_space", "np_random", "np_random_seed")
]


def vector_pair(mode=AutoresetMode.NEXT_STEP, **options):
    ours = gymnasium.make_vec("Spoons-v0", 3, autoreset_mode=mode, **SHORT, **options)
    theirs = gymnasium.make_vec(
        "Spoons-v0", 3, "sync", {"autoreset_mode": mode}, **SHORT, **options
    )
    assert plain(ours.reset(seed=5)) == plain(theirs.reset(seed=5))
    return ours, theirs


@pytest.mark.parametrize("render_mode", [None, "ansi"])
def test_the_vector_environment_has_what_the_stock_one_has(render_mode):
    ours, theirs = vector_pair(render_mode=render_mode)
    for envs in (ours, theirs):
        envs.set_attr("label", [4, 5, 6])
    calls = dict.fromkeys(
        ["call", "get_attr"], (*MEMBERS, ("action_masks",), ("render",), ("label",))
    )
    calls |= {"set_attr": [("label", 1)], "step": [], "close": [], "close_extras": [()]}
    # How it was built; and the batch's one generator, as in every other VectorEnv.
    unlike = "copy env_fns envs observation_mode spec unwrapped np_random np_random_seed"
    walk(ours, theirs, calls, unlike.split())
    ours.reset(seed=np.int64(5))
    assert ours.np_random_seed == 5 and ours.get_attr("np_random_seed") == (5, 6, 7)


@pytest.mark.parametrize("mode", AutoresetMode)
def test_a_time_limit_truncates_as_the_stock_one_does(mode):
    pair, cut = vector_pair(mode, max_episode_steps=4), 0
    for _ in range(40):
        chosen = pair[0].action_masks().argmax(axis=1)
        ours, theirs = (envs.step(chosen) for envs in pair)
        assert plain(ours) == plain(theirs)
        cut += (ours[3] & ~ours[2]).sum()
        if mode == AutoresetMode.DISABLED and (ended := ours[2] | ours[3]).any():
            assert_same(*(envs.reset(options={"reset_mask": ended}) for envs in pair))
    assert cut > 5


@pytest.mark.parametrize("render_mode", [None, "ansi", "rgb_array", "human"])
def test_the_vec_env_has_what_make_vec_env_gives(render_mode):
    options = SHORT | {"render_mode": render_mode, "max_episode_steps": 5, "reward": "points"}
    ours = training.SpoonsVecEnv(2, seed=5, **options)
    theirs = make_vec_env(lambda: gymnasium.make("Spoons-v0", **options), 2, seed=5)
    for envs in (ours, theirs):
        envs.set_options([{"dealer": 0}, {"dealer": 1}])
    assert plain(ours.reset()) == plain(theirs.reset())
    for _ in range(0 if render_mode == "human" else 20):
        chosen = ours.env_method("action_masks").argmax(axis=1)
        assert plain(ours.step(chosen)) == plain(theirs.step(chosen))
    monitored = [("get_episode_rewards",), ("get_episode_lengths",), ("get_total_steps",)]
    calls = {
        "get_attr": [*MEMBERS, ("render_mode", 1)],
        "has_attr": [("action_masks",), ("nothing",)],
        "set_attr": [("label", 1, [0])],
        "env_method": [("render",), *monitored],
        "env_is_wrapped": [(Monitor,), (gymnasium.wrappers.ClipAction,)],
        "seed": [(3,)],
    } | dict.fromkeys(["step", "step_async", "step_wait", "getattr_depth_check", "close"], ())
    unlike = (
        "actions buf_dones buf_infos buf_obs buf_rews envs keys unwrapped metadata"  # its insides
    )
    walk(ours, theirs, calls, unlike.split())
    ours.close(), theirs.close()


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make("Spoons-v0"),
        lambda: gymnasium.make_vec("Spoons-v0", 2),
        spoons_v0.parallel_env,
    ],
)
def test_assigning_a_generator_fixes_the_next_deals(make):
    envs = make(), make()
    for seed, env in enumerate(envs):
        env.reset(seed=seed)
        env.np_random = np.random.default_rng(9)
    assert_same(*(env.reset() for env in envs))


def test_a_subclass_of_the_aec_environment_is_treated_as_pettingzoo_treats_it():
    class Generous(spoons_v0.env):
        def observe(self, agent):
            return super().observe(agent)["action_mask"]

        def step(self, action):
            agent = self.agent_selection
            super().step(action)
            self.rewards[agent] += 1
            self._cumulative_rewards[agent] += 1

    env = Generous()
    env.reset(seed=0)
    for _ in env.agent_iter(12):
        mask, reward, *_ = ours = env.last()
        assert plain(ours) == plain(pettingzoo.AECEnv.last(env)) and reward in (0, 1)
        env.step(mask.argmax())
        assert sum(env.rewards.values()) == 1


@pytest.mark.parametrize("wrap", ["frame_stack_v1", "agent_indicator_v0"])
def test_supersuit_takes_flat_observations(wrap):
    wrap = getattr(pytest.importorskip("supersuit"), wrap)
    api_test(spoons_v0.env(flat=True, **SHORT), 20)
    parallel_api_test(spoons_v0.parallel_env(flat=True, **SHORT), 20)
    env = wrap(spoons_v0.env(flat=True, on_illegal="raise", **SHORT))
    env.reset(seed=0)
    for _ in env.agent_iter():
        observation, _, over, _, info = env.last()
        env.step(None if over else info["action_mask"].argmax())
    env = wrap(spoons_v0.parallel_env(flat=True, on_illegal="raise", **SHORT))
    infos = env.reset(seed=0)[1]
    while env.agents:
        seen, *_, infos = env.step({a: info["action_mask"].argmax() for a, info in infos.items()})
    assert seen["player_0"].shape == observation.shape > (532,)
