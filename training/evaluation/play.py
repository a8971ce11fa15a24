"""Playing sets of matches: one set of deals, with a line-up rotated through every seat."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import pandas as pd

from spoons_env import Batch, Rules, grading
from spoons_env.actions import PASS
from spoons_env.bots import Policy, PolicyError, TextAgent
from training import cluster
from training._common.checks import MAX_MATCHES, MAX_SEED, MAX_THREADS, checked
from training._common.machine import cores, require, torch_threads
from training._common.progress import Progress, part_of, unseen
from training.agents.fit import are_rule_bots, members
from training.evaluation.table import Table, joined, rows_of

_EVALUATION = 2  # keeps these seeds apart from training's
# A network's rounding can depend on how many rows it is given. Shards are therefore cut the same
# way whatever the number of threads or machines.
SHARD_MATCHES = 1024
_SLOW_SHARD_MATCHES = 128  # with a policy that is asked one choice at a time, so progress shows
_GPU_SHARD_MATCHES = 32_768


@dataclass(frozen=True)
class Sets:
    players: Sequence[Policy]
    labels: Sequence[dict[str, str]]
    """Each player's `agent`, `run` and `method`."""
    lineups: np.ndarray
    """A row of indices into `players` for each set."""
    roots: np.ndarray
    rules: Rules
    mode: str
    watched: int = 1
    """The table has rows for the first so many of each line-up."""
    recorded: int = 0
    """The first so many sets keep their records."""
    graded: bool = False
    first: int = 0
    """The number of its first set."""

    def shards(self, on_a_gpu: bool = False) -> Iterator["Sets"]:
        quick = all(_thread_safe(p) or hasattr(p, "probabilities") for p in members(self.players))
        matches = SHARD_MATCHES if quick else _SLOW_SHARD_MATCHES
        if self.rules.max_rounds == 1 and are_rule_bots(self.players):
            matches *= 2  # these end so soon that setting up each shard would show
        step = (_GPU_SHARD_MATCHES if on_a_gpu else matches) // self.rules.num_players
        for at in range(0, len(self.roots), step):
            lineups, roots = self.lineups[at : at + step], self.roots[at : at + step]
            yield replace(self, lineups=lineups, roots=roots, first=self.first + at)


def _thread_safe(policy: Policy) -> bool:
    return getattr(policy, "thread_safe", False) is True


def deal_roots(seed: int, size: int, sets: int) -> np.ndarray:
    """More sets extend the same list."""
    rng = np.random.default_rng([_EVALUATION, seed, size])
    return rng.integers(2**64, size=sets, dtype=np.uint64)


@contextmanager
def _thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """After Ctrl-C or an error, it drops the work that has not begun."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _replies(sets: Sets) -> Counter[tuple[str, str]]:
    counts: Counter[tuple[str, str]] = Counter()
    distinct = {id(each[0]): each for each in zip(sets.players, sets.labels, strict=True)}
    for player, label in distinct.values():
        for talker in (each for each in members([player]) if isinstance(each, TextAgent)):
            counts[label["agent"], "unanswered"] += talker.unanswered
            counts[label["agent"], "replayed"] += talker.replayed
    return counts


def _grades(batch: Batch, sets: Sets, threads: int, progress: Progress) -> Iterator[float]:
    """Grade the matches that have just been played, so that no agent is asked again."""

    def grade(row: int) -> float:
        deals, seat = divmod(row, size := sets.rules.num_players)
        gain = grading.match_gain(batch.game(row), seat, int(sets.roots[deals]) ^ seat)
        return 1 / size + gain  # at a table of experts, an expert wins exactly its fair share

    with _thread_pool(threads) as pool:
        for each in pool.map(grade, range(len(batch))):
            progress(1 / len(batch))
            yield each


def play_shard(sets: Sets, threads: int = 1, progress: Progress = unseen) -> Table:
    """Every match that is started is played to its end. Only grading reports `progress`."""
    size, before = sets.rules.num_players, _replies(sets)
    places = np.tile((np.arange(size) - np.arange(size)[:, None]) % size, (len(sets.roots), 1))
    lineups = np.take_along_axis(sets.lineups.repeat(size, axis=0), places, axis=1)
    distinct, which = np.unique(sets.lineups, axis=0, return_inverse=True)
    # Games with the same line-up share one list, which a batch then reads only once.
    rotations = [
        [[sets.players[player] for player in lineup] for lineup in own]
        for own in distinct[:, places[:size]].tolist()
    ]
    batch = Batch(
        len(lineups),
        sets.roots.repeat(size),
        [lineup for each in which.ravel().tolist() for lineup in rotations[each]],
        mode=sets.mode,
        num_threads=threads,
        restart=False,
        records=True,
        rules=sets.rules,
    )
    batch.reset()
    blocked = batch.step(np.full(len(batch), PASS)).blocked.repeat(sets.watched)
    watched = places < sets.watched
    matches, rounds, races = rows_of(batch, sets.first * size, watched, sets.rules.race_only)
    matches |= {"player": lineups[watched], "blocked": blocked}
    if sets.graded:
        matches["graded"] = np.fromiter(_grades(batch, sets, threads, progress), float)
    if sets.recorded:
        matches["record"] = np.full(len(batch), None)
        for row in range(min((sets.recorded - sets.first) * size, len(batch))):
            matches["record"][row] = batch.game(row).record()
    return Table(matches, rounds, races, _replies(sets) - before)


def _on_threads(sets: Sets, progress: Progress, threads: int, device: str) -> Iterator[Table]:
    with torch_threads(1), _thread_pool(threads) as pool, ExitStack() as stack:
        on_a_gpu = False
        if device != "cpu":
            from training.networks.devices import moved_to  # which needs torch

            networks = [each.network for each in members(sets.players) if hasattr(each, "states")]
            on_a_gpu = stack.enter_context(moved_to(device, networks))
        shards = list(sets.shards(on_a_gpu))
        if len(shards) > 1 and all(map(_thread_safe, members(sets.players))) and not sets.graded:
            yield from pool.map(play_shard, shards)
            return
        for shard in shards:
            yield play_shard(shard, threads, part_of(progress, len(shard.roots) / len(sets.roots)))


@contextmanager
def referee(
    matches: int,
    seed: int,
    mode: str,
    threads: int | None = None,
    ray: str | None = None,
    device: str = "cpu",
) -> Iterator[Callable[[Sets, Progress], Table]]:
    """Check the options that all evaluations share, and give the function that plays sets."""
    checked("matches", matches, int, (1, MAX_MATCHES))
    checked("seed", seed, int, (0, MAX_SEED))
    checked("mode", mode, Literal["sampled", "greedy"])
    threads = checked("threads", threads, int | None, (1, MAX_THREADS)) or min(cores(), MAX_THREADS)

    def play(sets: Sets, progress: Progress) -> Table:
        tables = []
        for table in (
            on_ray.play(sets, play_shard) if ray else _on_threads(sets, progress, threads, device)
        ):
            tables.append(table)
            if ray or not sets.graded:
                progress((np.ptp(table.matches["set"]) + 1) / len(sets.roots))
        table = joined(tables)
        player = table.matches.pop("player").to_numpy()
        for place, (name, own) in enumerate(pd.DataFrame(sets.labels).items()):
            table.matches.insert(place, name, own.array.take(player))
        return table

    with ExitStack() as stack:
        if ray is not None:
            require("ray")
            from training.evaluation import on_ray

            stack.enter_context(cluster.connected(ray))
        try:
            yield play
        except PolicyError as error:
            raise PolicyError(f"{error}\nEvaluation seed: {seed}.") from error.__cause__
