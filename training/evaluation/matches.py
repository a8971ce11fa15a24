"""Playing sets of matches: one set of deals, with a line-up rotated through every seat."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from spoons_env import Batch, Rules
from spoons_env.actions import PASS
from spoons_env.bots import Policy, Pool, make

_EVALUATION = 2  # keeps these seeds apart from training's
# A network's rounding can depend on how many rows it is given. Shards are therefore cut the same
# way whatever the number of threads or machines.
SHARD_MATCHES = 1024


class Outcome(NamedTuple):
    """By set and rotation, and then by position in the line-up where that applies."""

    shares: np.ndarray
    points: np.ndarray
    races_lost: np.ndarray
    rounds: np.ndarray
    blocked: np.ndarray


@dataclass(frozen=True)
class Sets:
    players: Sequence[Policy]
    lineups: np.ndarray
    """A row of indices into `players` for each set."""
    roots: np.ndarray
    rules: Rules
    mode: str

    def shards(self) -> list["Sets"]:
        step = max(SHARD_MATCHES // self.rules.num_players, 1)
        return [
            replace(self, lineups=self.lineups[at : at + step], roots=self.roots[at : at + step])
            for at in range(0, len(self.roots), step)
        ]


def deal_roots(seed: int, rules: Rules, matches: int) -> np.ndarray:
    """Enough sets for that many matches. More matches extend the same list."""
    rng = np.random.default_rng([_EVALUATION, seed, rules.num_players])
    return rng.integers(2**64, size=-(-matches // rules.num_players), dtype=np.uint64)


def shares_of_the_win(rewards: np.ndarray, seated: np.ndarray | bool = True) -> np.ndarray:
    """By match and seat, from the engine's `win` rewards, which are negative only for losers."""
    won = (rewards >= 0) & seated
    return won / won.sum(axis=1, keepdims=True)


def play_shard(sets: Sets, threads: int = 1) -> Outcome:
    """Every match that is started is played to its end."""
    count, size = len(sets.roots), sets.rules.num_players
    turn, seat = np.ogrid[:size, :size]
    seated = sets.lineups[:, (seat - turn) % size].reshape(-1, size).tolist()
    batch = Batch(
        count * size,
        np.repeat(sets.roots, size),
        [[sets.players[player] for player in lineup] for lineup in seated],
        mode=sets.mode,
        num_threads=threads,
        restart=False,
        rules=sets.rules,
    )
    batch.reset()
    end = batch.step(np.full(len(batch), PASS))
    by_seat = shares_of_the_win(end.rewards), end.round_points, end.races_lost
    shares, points, races = (
        x.reshape(count, size, size)[:, turn, (seat + turn) % size] for x in by_seat
    )
    return Outcome(
        shares, points, races, end.rounds.reshape(-1, size), end.blocked.reshape(-1, size)
    )


def joined(outcomes: Sequence[Outcome]) -> Outcome:
    return Outcome(*(np.concatenate(parts) for parts in zip(*outcomes, strict=True)))


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Shards are the unit of parallel work, and torch's own threads could change its rounding."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def members(players: Sequence[Policy]) -> list[Policy | str]:
    """The policies, with each pool's in its place."""
    return [m for each in players for m in (each.members if isinstance(each, Pool) else [each])]


def _thread_safe(policy: Policy | str) -> bool:
    return (
        getattr(make(policy) if isinstance(policy, str) else policy, "thread_safe", False) is True
    )


def play(sets: Sets, threads: int) -> Outcome:
    shards = sets.shards()
    with one_torch_thread():
        if len(shards) == 1 or not all(map(_thread_safe, members(sets.players))):
            return joined([play_shard(shard, threads) for shard in shards])
        pool = ThreadPoolExecutor(threads)
        try:
            return joined(list(pool.map(play_shard, shards)))
        finally:
            pool.shutdown(cancel_futures=True)
