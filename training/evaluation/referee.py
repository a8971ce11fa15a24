"""Choosing where sets of matches are played: on this machine's cores, on a GPU, or on Ray."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Literal

from spoons_env.bots import PolicyError
from training import cluster
from training._common.checks import MAX_MATCHES, MAX_SEED, MAX_THREADS, checked
from training._common.machine import cores, require
from training._common.progress import Progress
from training.evaluation.matches import Outcome, Sets, play


def _play_beside_the_networks(sets: Sets, progress: Progress, device: str, threads: int) -> Outcome:
    from training.evaluation import on_device
    from training.networks.devices import pick_device, steps_games

    gpu = pick_device(device)
    # In this order, because asking the GPU compiles its step.
    if on_device.can_play(sets) and steps_games(gpu):
        return on_device.play(sets, progress, gpu)
    return play(sets, progress, threads)


@contextmanager
def referee(
    matches: int, seed: int, mode: str, threads: int | None, ray: str | None, device: str = "cpu"
) -> Iterator[Callable[[Sets, Progress], Outcome]]:
    """Check the options that all evaluations share, and give the function that plays sets."""
    checked("matches", matches, int, (1, MAX_MATCHES))
    checked("seed", seed, int, (0, MAX_SEED))
    checked("mode", mode, Literal["sampled", "greedy"])
    threads = checked("threads", threads, int | None, (1, MAX_THREADS)) or min(cores(), MAX_THREADS)
    try:
        if ray is not None:
            require("ray")
            from training.evaluation import on_ray

            with cluster.connected(ray):
                yield on_ray.play
        elif device == "cpu":
            yield partial(play, threads=threads)
        else:
            yield partial(_play_beside_the_networks, device=device, threads=threads)
    except PolicyError as error:
        raise PolicyError(f"{error}\nEvaluation seed: {seed}.") from error.__cause__
