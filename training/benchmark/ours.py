"""Our work, in the same form as the peers'."""

import itertools

import numpy as np

from spoons_env import Batch, Trajectories
from spoons_env.yardstick import random_match
from training.benchmark.worker import Work, first_legal


def playouts() -> Work:
    seeds = itertools.count()
    return lambda: random_match(next(seeds))


def with_transitions(games: int) -> Work:
    """As `worker.batch`, keeping every decision. The transitions are taken every 16 steps."""
    many, trajectories = Batch(games, seed=0), Trajectories(games)
    step = many.reset()

    def work() -> int:
        nonlocal step
        for _ in range(16):
            after = many.step(actions := first_legal(step.action_mask))
            trajectories.add(step, actions, after)
            step = after
        return len(trajectories.take())

    for _ in range(6):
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
