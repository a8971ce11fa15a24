"""Times one build's work on request. Run as a script, it uses only the names of release 1.0.0."""

import csv
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

Work = Callable[[], float]
_TRAINING_STEPS = 2**19
# In full, because two builds may have different defaults.
_MOVES = "--num-envs=4096", "--rollout=32768", "--minibatch=8192", "--gae-lambda=0.6"
_MLP = "--network=mlp", "--num-envs=1024", "--rollout=8192", "--minibatch=1024"


def first_legal(masks: np.ndarray) -> np.ndarray:
    """NumPy searches `bool` several times faster than `int8`."""
    return masks.view(np.bool_).argmax(axis=1)


def _policy(name: str) -> Any:
    import training

    return training.load(name)


def batch(games: int, players: int = 4, in_place: bool = False) -> Work:
    from spoons_env import Batch

    many = Batch(games, seed=0, num_players=players)
    step = many.reset()
    out: Any = {"out": step} if in_place else {}

    def work() -> int:
        nonlocal step
        step = many.step(first_legal(step.action_mask), **out)
        return games

    for _ in range(60):  # out of the opening, where all the games are alike
        work()
    return work


def single_env(opponents: str) -> Work:
    import gymnasium

    env = gymnasium.make("spoons_env:Spoons-v0", opponents=_policy(opponents))
    info = env.reset(seed=0)[1]

    def work() -> int:
        nonlocal info
        _, _, ended, _, info = env.step(info["action_mask"].argmax())
        info = env.reset()[1] if ended else info
        return 1

    return work


def vector_env(games: int, opponents: str = "expert") -> Work:
    import gymnasium

    envs = gymnasium.make_vec("spoons_env:Spoons-v0", games, opponents=_policy(opponents))
    info = envs.reset(seed=0)[1]

    def work() -> int:
        nonlocal info
        _, _, ended, _, info = envs.step(first_legal(info["action_mask"]))
        return games - int(np.count_nonzero(ended))  # their next step is a reset, not a decision

    return work


def aec_loop() -> Work:
    from spoons_env import spoons_v0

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


def parallel_loop() -> Work:
    from spoons_env import spoons_v0

    env = spoons_v0.parallel_env()
    seen = env.reset(seed=0)[0]

    def work() -> int:
        nonlocal seen
        seen = env.step({agent: own["action_mask"].argmax() for agent, own in seen.items()})[0]
        seen = seen if env.agents else env.reset()[0]
        return 1

    return work


def sb3_vec_env(games: int) -> Work:
    import training

    envs = training.SpoonsVecEnv(games, seed=0)
    envs.reset()

    def work() -> int:
        envs.step(first_legal(envs.action_masks()))
        return games

    return work


def rate(work: Work, seconds: float) -> float:
    start = time.perf_counter()
    decisions = work()
    while time.perf_counter() - start < seconds:
        decisions += work()
    return decisions / (time.perf_counter() - start)


def _ppo(scratch: str, *flags: str) -> list[str]:
    return [sys.executable, "-m", "training.ppo", "--matches=0", f"--out={scratch}/run", *flags]


def first_starts() -> float:
    with tempfile.TemporaryDirectory() as scratch:
        variables, start = os.environ | {"NUMBA_CACHE_DIR": scratch}, time.perf_counter()
        subprocess.run(_ppo(scratch, "--steps=2"), env=variables, check=True, capture_output=True)
        return 1 / (time.perf_counter() - start)


def training_rate(*flags: str) -> float:
    """Steps a second in a short run with no teacher."""
    with tempfile.TemporaryDirectory() as scratch:
        command = _ppo(scratch, "--imitation=0", f"--steps={_TRAINING_STEPS}", *flags)
        subprocess.run(command, check=True, capture_output=True)
        log = [*csv.DictReader(Path(scratch, "run", "progress.csv").read_text().splitlines())]
    first, last = log[len(log) // 10], log[-1]  # the first updates also load the compiled code
    steps, seconds = (float(last[name]) - float(first[name]) for name in ("steps", "seconds"))
    return steps / seconds


STEPPING: dict[str, Callable[[], Work]] = {
    "Single environment against champions": lambda: single_env("champion"),
    "Single environment against experts": lambda: single_env("expert"),
    "Vector of 1024 against champions": lambda: vector_env(1024, "champion"),
    "Vector of 1024 against experts": lambda: vector_env(1024),
    "Batch of 1024, every seat": lambda: batch(1024),
    "Batch of 1024, every seat, with out": lambda: batch(1024, in_place=True),
    "AEC loop, every seat": aec_loop,
    "Parallel loop, steps of the whole table": parallel_loop,
    "SpoonsVecEnv of 512 against experts": lambda: sb3_vec_env(512),
}
COMMANDS: dict[str, Callable[[], float]] = {
    "Training moves on every core": lambda: training_rate(*_MOVES),
    "Training moves on one core": lambda: training_rate(*_MOVES, "--threads=1"),
    "Training mlp on one core": lambda: training_rate(*_MLP, "--threads=1"),
    "First starts of training.ppo": first_starts,
}


def serve() -> None:
    """Each line is some seconds and the name of some work. Each answer is its rate."""
    sys.path[0] = os.getcwd()
    _policy("champion")
    sys.modules["torch"].set_num_threads(1)
    works: dict[str, Work] = {}
    for line in sys.stdin:
        seconds, name = line.strip().split(" ", 1)
        if name in STEPPING and name not in works:
            works[name] = STEPPING[name]()
            works[name]()
        print(rate(works[name], float(seconds)) if name in works else COMMANDS[name](), flush=True)


if __name__ == "__main__":
    serve()
