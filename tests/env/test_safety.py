"""Threads, edited arrays, damaged caches and unusual files."""

import copy
import os
import pickle
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import gymnasium
import numpy as np
import pytest
from helpers import ROOT, assert_same, run_python

from spoons_env import Batch, Game, Rules, Trajectories, bots, records, spoons_v0

SHORT = {"max_rounds": 2, "max_turns": 10}


def side_by_side(*works, times=60):
    """Each may be refused, for the other thread moves the game on."""

    def loop(work):
        done = 0
        for _ in range(times):
            with suppress(ValueError):
                work()
                done += 1
        return done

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
        lambda: Batch(512, 0, history=2).restore(copy.deepcopy(batch).save()),
        *[lambda: (trajectories.add(step, step.seat, twin), trajectories.take().observation)] * 2,
        times=25,
    )
    batch.restore(batch.save())  # which checks that every game is sound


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


def test_a_damaged_or_full_compile_cache_stops_nothing(tmp_path):
    package = shutil.copytree(
        ROOT / "spoons_env", tmp_path / "spoons_env", ignore=shutil.ignore_patterns("__pycache__")
    )
    code = """
import pathlib, numpy, numba.core.caching
from spoons_env._compile import kernel
from spoons_env.engine.entry import seed_of_episode

def again():
    fresh = kernel(seed_of_episode.py_func)
    print(fresh(numpy.uint64(1), 0), sum(fresh.stats.cache_hits.values()))

def full(*_):
    raise OSError(28, "No space left on device")

again()
for suffix in ("nbi", "nbc", "none"):
    for path in pathlib.Path().rglob("*." + suffix):
        path.write_bytes(b"")
    again()
numba.core.caching.IndexDataCacheFile._save_index = full
next(pathlib.Path().rglob("*.nbi")).unlink()
again()
"""
    done = run_python("-c", code, cwd=tmp_path, env=os.environ | {"NUMBA_CACHE_DIR": ""})
    answers, hits = np.array(done.stdout.split(), int).reshape(-1, 2).T
    assert len(set(answers)) == 1 and hits.tolist() == [0, 0, 0, 1, 0]
    assert str(package) in done.stderr and "NUMBA_CACHE_DIR" in done.stderr


def test_output_goes_where_its_path_leads(tmp_path):
    record, link, real, pipe = Game(seed=0).record(), *(tmp_path / n for n in "abc")
    link.symlink_to(real)
    real.touch(0o600)
    records.save(record, link)
    assert link.is_symlink() and records.load(real) == record and real.stat().st_mode & 0o77 == 0
    os.mkfifo(pipe)
    writer = threading.Thread(target=records.save, args=(record, pipe))
    writer.start()
    assert pipe.read_bytes() == real.read_bytes() and pipe.is_fifo()
    writer.join()


def test_a_record_is_refused_at_its_first_fault():
    record = Game(Rules(), 0).record() | {"actions": [[0, "razz"], "not even a move"]}
    with pytest.raises(ValueError, match="Move 1 of"):
        Game.replay(record)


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
