"""Our work, in the same form as the peers'."""

import itertools
from concurrent.futures import ThreadPoolExecutor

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
    """In place, and without the caller's search of the mask, which threads cannot speed up.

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
            many.step(actions, out=step)
        return games * len(script)

    return work


def side_by_side(games: int) -> Work:
    """Two batches that share nothing, which shows the most that two threads can gain here."""
    first, second = steps_only(games, 1), steps_only(games, 1)

    def work() -> float:
        with ThreadPoolExecutor(1) as pool:
            other = pool.submit(second)
            return first() + other.result()

    return work


def on_a_gpu(games: int, opponents: str | None, captured: bool) -> Work:
    """With the caller's search of the mask. `captured` replays a CUDA graph of one step."""
    import torch

    many = Batch(games, seed=0, players=[None, *[opponents] * 3], device="cuda")
    step = many.reset()

    def one_step() -> None:
        many.step(step.action_mask.view(torch.uint8).argmax(1), out=step, wait=not captured)

    for _ in range(60):  # out of the opening, where all the games are alike
        one_step()
    if captured:
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            one_step()

    def work() -> int:
        for _ in range(50):
            graph.replay() if captured else one_step()
        many.wait()
        return 50 * games

    return work
