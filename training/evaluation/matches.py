"""Playing sets of matches: one set of deals, with a line-up rotated through every seat."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import repeat
from typing import NamedTuple

import numpy as np

from spoons_env import Batch, Rules, grading
from spoons_env.actions import PASS
from spoons_env.bots import Policy, TextAgent
from training._common.machine import torch_threads
from training._common.progress import Progress, part_of, unseen
from training.agents.fit import members

_EVALUATION = 2  # keeps these seeds apart from training's
# A network's rounding can depend on how many rows it is given. Shards are therefore cut the same
# way whatever the number of threads or machines.
SHARD_MATCHES = 1024
_SLOW_SHARD_MATCHES = 128  # with a policy that is asked one choice at a time, so progress shows


class Outcome(NamedTuple):
    """By set and rotation, and then by position in the line-up where that applies."""

    shares: np.ndarray
    points: np.ndarray
    races_lost: np.ndarray
    rounds: np.ndarray
    blocked: np.ndarray
    records: np.ndarray
    """By match, for the sets that were recorded."""
    unanswered: np.ndarray
    """By shard, the random moves that were made for text agents."""
    gains: np.ndarray = np.zeros(0)
    """If the sets are graded, what the moves of the line-up's first player gained in each match."""
    names: np.ndarray = np.zeros(0)
    """If they are detailed, who played, with a pool's member in its place."""
    points_by_round: np.ndarray = np.zeros(0)
    """If they are detailed, a row by position for each round, one match's after another's."""


@dataclass(frozen=True)
class Sets:
    players: Sequence[Policy]
    lineups: np.ndarray
    """A row of indices into `players` for each set."""
    roots: np.ndarray
    rules: Rules
    mode: str
    recorded: int = 0
    """The first so many sets keep their records."""
    graded: bool = False
    detailed: bool = False

    def shards(self, matches: int | None = None) -> list["Sets"]:
        if matches is None:
            quick = (_thread_safe(p) or hasattr(p, "probabilities") for p in members(self.players))
            matches = SHARD_MATCHES if all(quick) else _SLOW_SHARD_MATCHES
        step = matches // self.rules.num_players
        return [
            replace(
                self,
                lineups=self.lineups[at : at + step],
                roots=self.roots[at : at + step],
                recorded=min(max(self.recorded - at, 0), step),
            )
            for at in range(0, len(self.roots), step)
        ]


def deal_roots(seed: int, rules: Rules, matches: int) -> np.ndarray:
    """Enough sets for that many matches. More matches extend the same list."""
    rng = np.random.default_rng([_EVALUATION, seed, rules.num_players])
    return rng.integers(2**64, size=-(-matches // rules.num_players), dtype=np.uint64)


def shares_of_the_win(rewards: np.ndarray, seated: np.ndarray | bool = True) -> np.ndarray:
    """Each seat's share of its match's win. The `win` rewards are negative only for losers."""
    won = (rewards >= 0) & seated
    return won / won.sum(axis=1, keepdims=True)


def seated_lineups(sets: Sets) -> np.ndarray:
    """By match and seat: each set's line-up, rotated through every seat."""
    size = sets.rules.num_players
    turn, seat = np.ogrid[:size, :size]
    return sets.lineups[:, (seat - turn) % size].reshape(-1, size)


def by_position(by_seat: np.ndarray) -> np.ndarray:
    """Rearrange [match, seat, ...] as [set, rotation, position in the line-up, ...]."""
    size = by_seat.shape[1]
    turn, seat = np.ogrid[:size, :size]
    return by_seat.reshape(-1, size, *by_seat.shape[1:])[:, turn, (seat + turn) % size]


@contextmanager
def _thread_pool(threads: int) -> Iterator[ThreadPoolExecutor]:
    """After Ctrl-C or an error, it drops the work that has not begun."""
    pool = ThreadPoolExecutor(threads)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)


def _unanswered(sets: Sets) -> int:
    agents = {each for each in members(sets.players) if isinstance(each, TextAgent)}
    return sum(each.unanswered for each in agents)


def _gains(batch: Batch, sets: Sets, threads: int, progress: Progress) -> np.ndarray:
    """Grade the matches that have just been played, so that no agent is asked again."""
    size, gains = sets.rules.num_players, []

    def gain(row: int) -> float:
        deals, seat = divmod(row, size)
        return grading.match_gain(batch.game(row), seat, int(sets.roots[deals]) ^ seat)

    with _thread_pool(threads) as pool:
        for each in pool.map(gain, range(len(batch))):
            gains.append(each)
            progress(1 / len(batch))
    return np.reshape(gains, (-1, size))


def _details(batch: Batch) -> dict[str, np.ndarray]:
    names = np.array(batch.policy_names)[batch.lineups()]
    points = by_position(batch.points_by_round().swapaxes(1, 2))
    rounds = points.swapaxes(2, 3).reshape(-1, names.shape[1])
    return {"names": by_position(names), "points_by_round": rounds[rounds[:, 0] >= 0]}


def play_shard(sets: Sets, threads: int = 1, progress: Progress = unseen) -> Outcome:
    """Every match that is started is played to its end. Only grading reports `progress`."""
    count, size = len(sets.roots), sets.rules.num_players
    batch = Batch(
        count * size,
        np.repeat(sets.roots, size),
        [[sets.players[player] for player in lineup] for lineup in seated_lineups(sets).tolist()],
        mode=sets.mode,
        num_threads=threads,
        restart=False,
        rules=sets.rules,
        records=sets.recorded > 0 or sets.graded or sets.detailed,
    )
    before = _unanswered(sets)
    batch.reset()
    end = batch.step(np.full(len(batch), PASS))
    by_seat = shares_of_the_win(end.rewards), end.round_points, end.races_lost
    shares, points, races = map(by_position, by_seat)
    records = np.array(
        [batch.game(row).record() for row in range(min(sets.recorded, count) * size)]
    )
    rounds, blocked = end.rounds.reshape(-1, size), end.blocked.reshape(-1, size)
    extras = _details(batch) if sets.detailed else {}
    if sets.graded:
        extras["gains"] = _gains(batch, sets, threads, progress)
    unanswered = np.array([_unanswered(sets) - before])
    return Outcome(shares, points, races, rounds, blocked, records, unanswered, **extras)


def joined(outcomes: Iterable[Outcome], sets: Sets, progress: Progress) -> Outcome:
    """Join the shards' outcomes, and report progress as each arrives."""
    arrived = []
    for outcome in outcomes:
        arrived.append(outcome)
        progress(len(outcome.shares) / len(sets.roots))
    return Outcome(*(np.concatenate(parts) for parts in zip(*arrived, strict=True)))


def _thread_safe(policy: Policy) -> bool:
    return getattr(policy, "thread_safe", False) is True


def play(sets: Sets, progress: Progress = unseen, threads: int = 1) -> Outcome:
    shards = sets.shards()
    with torch_threads(1):
        if sets.graded:  # which is slow enough to need the threads within each shard
            parts = (part_of(progress, len(shard.roots) / len(sets.roots)) for shard in shards)
            return joined(map(play_shard, shards, repeat(threads), parts), sets, unseen)
        if len(shards) == 1 or not all(map(_thread_safe, members(sets.players))):
            return joined((play_shard(shard, threads) for shard in shards), sets, progress)
        with _thread_pool(threads) as pool:
            return joined(pool.map(play_shard, shards), sets, progress)
