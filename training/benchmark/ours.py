"""Our work, in the same form as the peers'."""

import itertools

import gymnasium
import numpy as np

from spoons_env import Batch, spoons_v0
from spoons_env.yardstick import random_match
from training.benchmark.peers import Work


def first_legal(masks: np.ndarray) -> np.ndarray:
    """NumPy searches `bool` several times faster than `int8`."""
    return masks.view(np.bool_).argmax(axis=1)


def playouts() -> Work:
    seeds = itertools.count()
    return lambda: random_match(next(seeds))


def batch(games: int, players: int = 4) -> Work:
    many = Batch(games, seed=0, num_players=players)
    step = many.reset()

    def work() -> int:
        nonlocal step
        step = many.step(first_legal(step.action_mask))
        return games

    for _ in range(60):  # out of the opening, where all the games are alike
        work()
    return work


def steps_only(games: int, threads: int) -> Work:
    """Without the caller's search of the mask, which threads cannot speed up.

    The first legal actions are found beforehand, and then played again from the same start.
    """
    many = Batch(games, seed=0, num_threads=threads)
    step, script = many.reset(), []
    for _ in range(200):
        script.append(first_legal(step.action_mask))
        step = many.step(script[-1])

    def work() -> int:
        many.reset(seed=0)
        for actions in script:
            many.step(actions)
        return games * len(script)

    return work


def output_only(games: int) -> Work:
    """The limit for a batched step: filling its arrays, and the caller's search of the mask."""
    many = Batch(games, seed=0)
    steps = itertools.cycle([many.reset(), many.reset()])  # a batch, too, has two sets in use
    row = np.ones_like(next(steps).observation[0])

    def work() -> int:
        step = next(steps)
        np.copyto(step.observation, row)
        step.action_mask.fill(1)
        first_legal(step.action_mask)
        return games

    return work


def vector_env(games: int) -> Work:
    envs = gymnasium.make_vec("spoons_env:Spoons-v0", games)
    info = envs.reset(seed=0)[1]

    def work() -> int:
        nonlocal info
        _, _, ended, _, info = envs.step(first_legal(info["action_mask"]))
        return games - int(np.count_nonzero(ended))  # their next step is a reset, not a decision

    return work


def aec_loop() -> Work:
    env = spoons_v0.env()
    env.reset(seed=0)

    def work() -> int:
        env.reset()
        decisions = 0
        for _ in env.agent_iter():
            observation, _, over, _, _ = env.last()
            env.step(None if over else observation["action_mask"].argmax())  # type: ignore[index]
            decisions += not over
        return decisions

    return work
