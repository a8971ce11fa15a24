"""Who plays each seat of each game, as the numbers that the batched step reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spoons_env._checks import listed, whole
from spoons_env._pickling import OwnsArrays
from spoons_env.batch.askers import Asker, asker_for
from spoons_env.batch.lanes import CALLER, FIRST_POOL
from spoons_env.bots import POOLS, Pool, make

MAX_POLICIES = 2**15 - 3


class Seating(OwnsArrays):
    """`players` is one line-up, or one for each game. `sizes` has the most seats in each game."""

    def __init__(self, players: object, sizes: np.ndarray) -> None:
        self.askers: list[Asker] = []
        self._codes: dict[str | int, int] = {}
        self._pools: list[tuple[list[int], np.ndarray]] = []
        given, width = listed("players", players), int(sizes.max())
        if not any(isinstance(each, list | tuple | np.ndarray) for each in given):
            self.codes = np.array([self._lineup(given, width, width)])
        elif len(given) == len(sizes):
            rows = zip(given, sizes.tolist(), strict=True)
            self.codes = np.array([self._lineup(row, size, width) for row, size in rows])
        else:
            raise ValueError(f"players has {len(given)} line-ups for {len(sizes)} games.")
        self.bots = np.concatenate([asker.settings() for asker in self.askers or [Asker(None)]])
        self.pools = np.zeros((len(self._pools), len(self.askers)))
        """For each pool, the askers' cumulative chances."""
        for row, (members, chances) in zip(self.pools, self._pools, strict=True):
            row[members] = chances
            row[:] = row.cumsum()
            row[max(members) :] = 2  # beyond any draw, whatever the rounding
        del self._codes, self._pools  # the identities in them would not survive a copy

    def _lineup(self, given: object, size: int, width: int) -> list[int]:
        players: Sequence[Any] = listed("A line-up in players", given)
        if len(players) not in (size, width):
            raise ValueError(
                f"players has {len(players)} entries for a table of {size}. "
                "Give a policy or None for each seat, or change num_players."
            )
        return [*map(self._code, players), *[CALLER] * (width - len(players))]

    def _code(self, player: Any) -> int:
        if player is None:
            return CALLER
        key = player if isinstance(player, str) else id(player)
        if key not in self._codes:
            whole("The number of different policies", len(self._codes) + 1, 1, MAX_POLICIES)
            player = make(player) if key in POOLS else player
            if isinstance(player, Pool):
                members = [self._code(member) for member in player.members]
                self._codes[key] = FIRST_POOL - len(self._pools)
                self._pools.append((members, np.array(list(player.members.values()))))
            else:
                self._codes[key] = len(self.askers)
                self.askers.append(asker_for(player))
        return self._codes[key]
