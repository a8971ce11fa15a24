"""`python -m training.benchmark`: our speed beside the peers', measured in one run."""

import os
import platform
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, Literal

from training._cli import command
from training._common.checks import within
from training._common.machine import cores, is_installed, require
from training._common.messages import say, warn
from training.benchmark import builds, worker
from training.benchmark.worker import Work

Part = Literal["peers", "threads", "growth", "training", "startup", "gpu", "builds", "commands"]
PEER = "OpenSpiel from Python"
_FIRST_STEP = (
    "import time; start = time.perf_counter(); import gymnasium; "
    "env = gymnasium.make('spoons_env:Spoons-v0'); info = env.reset()[1]; "
    "env.step(info['action_mask'].argmax()); print(time.perf_counter() - start)"
)


@dataclass(frozen=True)
class Benchmark:
    """Time us and the peers in turn, again and again, and report medians, spread and ratios."""

    parts: tuple[Part, ...] = ("peers", "threads", "growth", "training", "startup")
    """What to measure. peers includes Pgx and EnvPool if they are installed. builds and commands
    compare with --beside; commands takes minutes a turn."""
    beside: Path | None = None
    """Another checkout of this project, such as the last release."""
    repeats: int = within(7, 1, 1000)
    """Turns that each piece of work gets."""
    seconds: float = within(0.3, 0, 600)
    """The least length of a turn."""
    json: bool = False
    """Print one JSON object in place of the table."""


def _spread(name: str, values: list[float]) -> dict[str, Any]:
    return {name: statistics.median(values), f"{name}_range": [min(values), max(values)]}


def interleave(works: dict[str, tuple[Work, str]], options: Benchmark) -> list[dict[str, Any]]:
    """Each entry is some work, and the name of the entry that it is compared with, if any."""
    for work, _ in works.values():
        work()
    timed = {
        k: (partial(worker.rate, w, options.seconds), other) for k, (w, other) in works.items()
    }
    return _in_turns(timed, options.repeats)


def _in_turns(works: Mapping[str, tuple[Callable[[], float], str]], repeats: int) -> list[Any]:
    """Here each function returns a rate."""
    turns = [{name: rate() for name, (rate, _) in works.items()} for _ in range(repeats)]
    return [
        {"work": name, "beside": beside or None}
        | _spread("per_second", [turn[name] for turn in turns])
        | (_spread("ratio", [turn[name] / turn[beside] for turn in turns]) if beside else {})
        for name, (_, beside) in works.items()
    ]


def _works(part: Part) -> dict[str, tuple[Work, str]]:
    from training.benchmark import ours, peers

    if part == "peers":
        native = "OpenSpiel's C++ playouts"
        optional = {"Pgx": peers.pgx_leduc, "EnvPool": peers.envpool_leduc}
        installed = {
            f"{name}'s Leduc hold'em, 1024 games": (work(1024), "Batch of 1024")
            for name, work in optional.items()
            if is_installed(name.lower())
        }
        return {
            native: (peers.openspiel_playouts(), ""),
            "Random playouts in the engine": (ours.playouts(), native),
            PEER: (peers.openspiel_from_python(), ""),
            "Batch of 1024": (worker.batch(1024), PEER),
            "Batch of 1024, with out": (worker.batch(1024, in_place=True), PEER),
            "Batch of 1024, keeping transitions": (ours.with_transitions(1024), "Batch of 1024"),
            "Vector environment of 1024": (worker.vector_env(1024), PEER),
            "Vector of 1024, against champions": (worker.vector_env(1024, "champion"), PEER),
            "Single environment": (worker.single_env("expert"), PEER),
            "Single environment, against champions": (worker.single_env("champion"), PEER),
            "AEC loop": (worker.aec_loop(), PEER),
            "Parallel loop": (worker.parallel_loop(), PEER),
            "RLCard's UNO": (peers.rlcard_uno(), PEER),
        } | installed
    if part == "threads":
        one = "Batch of 4096, 1 thread"
        return {
            one: (ours.steps_only(4096, 1), ""),
            "Batch of 4096, 2 threads": (ours.steps_only(4096, 2), one),
            "Two such batches, a thread each": (ours.side_by_side(4096), one),
        }
    if part == "gpu":
        cpu = "1,024 games on one core"
        seats = {"all seats": None, "against experts": "expert"}
        return {cpu: (worker.batch(1024, in_place=True), "")} | {
            f"{games:,} games, {who}{how}": (ours.on_a_gpu(games, seats[who], bool(how)), cpu)
            for games, who, how in product((4096, 65_536, 2**20), seats, ("", ", in a graph"))
        }
    usual = "1,024 games, 4 players"
    return {usual: (worker.batch(1024), "")} | {
        f"{games:,} games, {players} players": (worker.batch(games, players), usual)
        for games, players in ((1024, 3), (1024, 8), (65_536, 3), (65_536, 4), (65_536, 8))
    }


def _training(options: Benchmark, report: dict[str, Any]) -> None:
    from training.benchmark import learners

    stock, model = "Stock MaskablePPO on DummyVecEnv", learners.our_model()
    works = {stock: (learners.stock(), ""), "training.ppo": (learners.rollouts(model), stock)}
    report["results"] += interleave(works, options)
    seconds = model.seconds
    report["training_time_split"] = {k: s / sum(seconds.values()) for k, s in seconds.items()}


def _beside(other: Path, names: list[str], options: Benchmark) -> list[dict[str, Any]]:
    with ExitStack() as stack:
        theirs, ours = (stack.enter_context(builds.timer(each)) for each in (other, builds.OURS))
        works: dict[str, Any] = {}
        for name in names:
            works[f"{name}, other build"] = partial(theirs, name, options.seconds), ""
            works[f"{name}, this build"] = (
                partial(ours, name, options.seconds),
                f"{name}, other build",
            )
        return _in_turns(works, options.repeats)


def _startup() -> dict[str, float]:
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"NUMBA_CACHE_DIR": cache}
        run = [sys.executable, "-c", _FIRST_STEP]
        cold, *warm = (float(subprocess.check_output(run, env=environment)) for _ in range(4))
    return {"cold": cold, "warm": statistics.median(warm)}


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.processor()}, {cores()} cores"


def _print(report: dict[str, Any]) -> None:
    from training.evaluation.report import print_table

    def cell(row: dict[str, Any], name: str, form: str) -> str:
        if name not in row:
            return ""
        return "{:{form}} ({:{form}} to {:{form}})".format(
            row[name], *row[f"{name}_range"], form=form
        )

    print_table(
        f"Medians and ranges on {report['hardware']}",
        ["work", "a second", "ratio", "beside"],
        (
            [
                row["work"],
                cell(row, "per_second", ",.0f" if row["per_second"] > 1 else ".4f"),
                cell(row, "ratio", ".2f"),
                row["beside"] or "",
            ]
            for row in report["results"]
        ),
    )
    print(f"State of one game in a batch: {report['state_bytes']:,} bytes")
    if split := report.get("training_time_split"):
        print("Training time:", ", ".join(f"{part} {share:.0%}" for part, share in split.items()))
    if startup := report.get("startup_seconds"):
        print("Import to first step: {warm:.1f} s warm, {cold:.1f} s cold".format(**startup))


def main(options: Benchmark) -> None:
    from spoons_env.yardstick import STATE_BYTES
    from training.evaluation.report import print_json

    if "peers" in options.parts:
        require("bench")
    compared = {"builds": [*worker.STEPPING], "commands": [*worker.COMMANDS]}
    if not compared.keys() & options.parts:
        if options.beside:
            warn("--beside is ignored: it needs --parts builds or commands.")
    elif not (options.beside and (options.beside / "spoons_env").is_dir()):
        raise ValueError(
            "--parts builds and commands need --beside, with another checkout's folder."
        )
    report: dict[str, Any] = {"hardware": _processor(), "state_bytes": STATE_BYTES, "results": []}
    # Training comes last, because it changes the allocator for good.
    for part in sorted(dict.fromkeys(options.parts), key=lambda part: part == "training"):
        say(f"Measuring: {part}")
        if part == "startup":
            report["startup_seconds"] = _startup()
        elif part in compared and options.beside:
            report["results"] += _beside(options.beside, compared[part], options)
        elif part == "training":
            _training(options, report)
        else:
            report["results"] += interleave(_works(part), options)
    (print_json if options.json else _print)(report)


if __name__ == "__main__":
    # The environments are timed with the allocator that a user's own program has.
    command(Benchmark, main, "benchmark", keeps_memory=False)
