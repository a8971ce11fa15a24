"""Threads, copies and edited arrays."""

import copy
import pickle
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import gymnasium
import numpy as np
import pytest
from helpers import assert_same

from spoons_env import Batch, Game, Trajectories, bots, spoons_v0

SHORT = {"max_rounds": 2, "max_turns": 10}


def unless_refused(work):
    """The work may be refused, because another thread moves the game on."""

    def attempt():
        with suppress(ValueError):
            work()
            return True
        return False

    return attempt


def side_by_side(*works, strict=(), times=60):
    """Repeat each on a thread of its own. Those in `strict` may raise nothing at all."""

    def loop(work):
        return sum(work() is True for _ in range(times))

    works = [*map(unless_refused, works), *strict]
    before = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(len(works)) as pool:
            assert sum(pool.map(loop, works)) >= times
    finally:
        sys.setswitchinterval(before)


def test_a_batch_serves_several_threads():
    batch, trajectories = Batch(512, 0, history=2), Trajectories(512)
    step = batch.reset()
    twin = copy.deepcopy(step)
    side_by_side(
        *[lambda: batch.step(batch.suggest("random"))] * 2,
        lambda: batch.reset(),
        *[lambda: (trajectories.add(step, step.seat, twin), trajectories.take().observation)] * 2,
        # `restore` refuses a copy that is half of one step and half of the next.
        strict=[lambda: Batch(512, 0, history=2).restore(copy.deepcopy(batch).save())],
        times=25,
    )
    batch.restore(batch.save())  # which checks that every game is sound


def test_a_copy_waits_for_the_step_that_is_under_way():
    mid_step = threading.Event()

    class Slow:
        def act(self, view, rng):
            if not mid_step.is_set():
                mid_step.set()
                time.sleep(0.3)
            return view.legal_actions[0]

    batch = Batch(8, 0, [None, Slow(), Slow(), Slow()])
    with ThreadPoolExecutor(1) as pool:
        stepping = pool.submit(batch.reset)
        assert mid_step.wait(200)
        twin = copy.deepcopy(batch)
        stepping.result()
    assert twin.save() == batch.save()


def test_the_environments_and_a_game_serve_several_threads():
    env, envs = gymnasium.make("Spoons-v0").unwrapped, gymnasium.make_vec("Spoons-v0", 256)
    game = Game(seed=0)
    env.reset(), envs.reset()
    side_by_side(*[lambda: env.step(env.action_masks().argmax()), env.reset] * 2)
    side_by_side(*[lambda: envs.step(envs.batch.suggest("eager")), envs.reset] * 2, times=15)
    side_by_side(
        lambda: game.apply(game.to_act[0], game.legal_actions(game.to_act[0])[0]),
        *[lambda: game.history(0)] * 2,
        times=300,
    )
    envs.batch.restore(envs.batch.save())
    for each in (game, env.game):
        again = Game.replay(each.record())
        assert (again.reveal(), again.events()) == (each.reveal(), each.events())


@pytest.mark.parametrize("deed", [lambda batch: batch.reset(), lambda batch: sys.exit(0)])
def test_a_policy_can_neither_reset_its_batch_nor_end_the_program(deed):
    class Meddler:
        def act(self, view, rng):
            deed(batch)

    batch = Batch(4, 0, [Meddler()] * 4)
    with pytest.raises(bots.PolicyError, match=r"cannot reset|SystemExit"):
        batch.reset()


def spoil(value):
    if isinstance(value, dict | tuple | list):
        for each in value.values() if isinstance(value, dict) else value:
            spoil(each)
    elif isinstance(value, np.ndarray) and value.dtype == object:
        spoil(list(value))
    elif isinstance(value, np.ndarray):
        value[...] = 3


class Echo:
    """Its choice depends on all that it is given."""

    history = 3

    def probabilities(self, choices):
        parts = (np.reshape(v, (len(v), -1)).sum(axis=1) for v in vars(choices).values())
        return (np.arange(1, 132) * sum(parts).astype(int)[:, None]) % 7 + 0.01


def batch_outputs():
    batch, echo = Batch(8, 0, history=3, **SHORT), Echo()
    yield vars(batch.reset())
    for _ in range(40):
        yield vars(batch.step(batch.suggest(echo))), batch.hands()


def vector_outputs():
    envs = gymnasium.make_vec("Spoons-v0", 4, history=3, autoreset_mode="SameStep", **SHORT)
    yield envs.reset(seed=0)
    for number in range(30):
        yield envs.step(envs.action_masks().argmax(axis=1)), envs.call("action_masks")
        yield envs.reset(options={"reset_mask": np.arange(4) == number % 16})


def aec_outputs(history=3):
    env = spoons_v0.env(history=history, max_rounds=6, max_turns=9)
    env.reset(seed=0)
    for agent in env.agent_iter():
        yield env.last(), env.infos, env.state()
        env.step(None if env.terminations[agent] else env.observe(agent)["action_mask"].argmax())


def parallel_outputs():
    env = spoons_v0.parallel_env(history=3, **SHORT)
    yield env.reset(seed=0)
    while env.agents:
        seats = env.game.to_act
        yield env.step({f"player_{seat}": env.game.legal_actions(seat)[0] for seat in seats})


@pytest.mark.parametrize(
    "outputs",
    [batch_outputs, vector_outputs, aec_outputs, lambda: aec_outputs(0), parallel_outputs],
)
def test_editing_what_was_returned_changes_nothing_later(outputs):
    for edited, clean in zip(outputs(), outputs(), strict=True):
        assert_same(edited, clean)
        spoil(edited)


def test_an_unpickled_copy_never_writes_to_the_memory_that_it_was_given():
    aec, batch, trajectories = spoons_v0.env(history=2), Batch(4, 0, history=2), Trajectories(4)
    envs = gymnasium.make_vec("spoons_env:Spoons-v0", 2, opponents="eager")
    aec.reset(seed=0), aec.last(), envs.reset(seed=0)

    def play_on(aec, batch, trajectories, envs, step):
        for _ in range(30):
            aec.step(aec.last()[0]["action_mask"].argmax())
            envs.step(envs.action_masks().argmax(axis=1))
            after = batch.step(chosen := step.action_mask.argmax(axis=1))
            trajectories.add(step, chosen, step := after)
        envs.reset()
        return aec, batch, trajectories, envs, step

    buffers, first = [], play_on(aec, batch, trajectories, envs, batch.reset())
    data = pickle.dumps(first, 5, buffer_callback=buffers.append)
    lent = [bytes(buffer) for buffer in buffers]
    second = play_on(*pickle.loads(data, buffers=lent))
    assert lent == [bytes(buffer) for buffer in buffers]
    assert_same(vars(second[-1]), vars(play_on(*first)[-1]))
