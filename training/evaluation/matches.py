"""Playing sets of matches: one set of deals, with a line-up rotated through every seat."""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple

import numpy as np

from spoons_env import Rules
from spoons_env.actions import PASS
from spoons_env.batch.runner import Runner
from spoons_env.bots import Policy
from spoons_env.bots.builtin import Bot

MAX_MATCHES = 10_000_000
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
    runner = Runner(
        count * size, asdict(sets.rules), mode=sets.mode, num_threads=threads, restart=False
    )
    runner.seat(sets.players, sets.lineups[:, (seat - turn) % size].reshape(-1, size))
    runner.seed(np.repeat(sets.roots, size))
    runner.reset()
    end = runner.step(np.full(runner.count, PASS))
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


def is_ours(policy: Policy) -> bool:
    return type(policy) is Bot or type(policy).__module__ == "training.policies"


def play(sets: Sets, threads: int) -> Outcome:
    shards = sets.shards()
    with one_torch_thread():
        # A user's policy may keep state, so it is asked from this thread only. So is `search`,
        # whose rows split better than its shards do, and which would keep Ctrl-C waiting.
        alone = any(not is_ours(p) or getattr(p, "_searches", False) for p in sets.players)
        if alone or len(shards) == 1:
            return joined([play_shard(shard, threads) for shard in shards])
        pool = ThreadPoolExecutor(threads)
        try:
            return joined(list(pool.map(play_shard, shards)))
        finally:
            pool.shutdown(cancel_futures=True)
