"""Who plays each seat of each game, as the numbers that the step reads."""

import copy
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np

from spoons_env._checks import listed, whole
from spoons_env._pickling import OwnsArrays
from spoons_env.batch.policies.adapters import PolicyAdapter, RuleBotAdapter, adapter_for
from spoons_env.batch.policies.memory_tracker import unknown_past_error
from spoons_env.batch.step.buffers import CALLER, FIRST_POOL
from spoons_env.bots import POOLS, Pool, make
from spoons_env.bots.decide import side_by_side
from spoons_env.bots.pools import check_policy
from spoons_env.bots.trained import check_can_play
from spoons_env.messages import brief
from spoons_env.rules import Rules

MAX_POLICIES = 2**15 - 3


def for_each_seat(name: str, policies: object, seats: int) -> list[Any]:
    """Return a policy for each seat, given one for them all or a list."""
    many = isinstance(policies, list | tuple | np.ndarray)
    lineup = listed(name, policies) if many else [policies] * seats
    if len(lineup) != seats or any(p is None or isinstance(p, list | tuple) for p in lineup):
        raise ValueError(
            f"{name} must be one policy, or a list of {seats} with a policy for every seat that "
            f"it fills. It has {len(lineup)} entries, and None is no policy."
        )
    return lineup


class Seating(OwnsArrays):
    """`players` is one line-up, or one for each game. `sizes` has the most seats in each game."""

    def __init__(self, players: object, sizes: np.ndarray) -> None:
        self.adapters: list[PolicyAdapter] = []
        self._codes: dict[str | int, int] = {}
        self._pools: list[tuple[list[int], np.ndarray]] = []
        given = listed("players", players)
        width = int(sizes.max())
        if not any(isinstance(each, list | tuple | np.ndarray) for each in given):
            self.codes = np.array([self._lineup(given, width, width)])
        elif len(given) == len(sizes):
            # Many games often share one list.
            keys = np.fromiter(map(id, given), np.int64) * (width + 1) + sizes
            _, firsts, which = np.unique(keys, return_index=True, return_inverse=True)
            codes = {row: self._lineup(given[row], sizes[row], width) for row in sorted(firsts)}
            self.codes = np.array([codes[row] for row in firsts])[which]
        else:
            raise ValueError(f"players has {len(given)} line-ups for {len(sizes)} games.")
        adapters = self.adapters or [PolicyAdapter(None)]  # the step needs at least one record
        self.bots = side_by_side([adapter.settings() for adapter in adapters])
        self.pools = np.zeros((len(self._pools), len(self.adapters)))
        for row, (members, chances) in zip(self.pools, self._pools, strict=True):
            row[members] = chances
            row[:] = row.cumsum()
            row[max(members) :] = 2  # beyond any draw, whatever the rounding
        self.history = max((adapter.history for adapter in self.adapters), default=0)
        self.asked = self._needing_python()
        """The policies that need Python."""
        self.reads_the_past = any(adapter.reads_the_past for adapter in self.adapters)
        del self._codes, self._pools  # the identities in them would not survive a copy

    def _needing_python(self) -> list[PolicyAdapter]:
        return [adapter for adapter in self.adapters if not isinstance(adapter, RuleBotAdapter)]

    def taken(self, rows: np.ndarray, width: int) -> Self:
        """The same players for copies of these rows, each with a copy of its memory there."""
        if not self.asked:
            return self
        twin, slots = copy.copy(self), (rows[:, None] * width + np.arange(width)).ravel()
        twin.adapters = [adapter.taken(slots) for adapter in self.adapters]
        twin.asked = twin._needing_python()
        return twin

    def check_rules(self, possible: Iterable[Rules]) -> None:
        for adapter, rules in itertools.product(self.asked, possible):
            check_can_play(adapter.policy, rules)

    def check_none_remembers(self) -> None:
        for adapter in self.adapters:
            if adapter.remembers:
                raise unknown_past_error(brief(adapter.name))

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
            check_policy(player)
            whole("The number of different policies", len(self._codes) + 1, 1, MAX_POLICIES)
            player = make(player) if key in POOLS else player
            if isinstance(player, Pool):
                members = [self._code(member) for member in player.members]
                self._codes[key] = FIRST_POOL - len(self._pools)
                self._pools.append((members, np.array(list(player.members.values()))))
            else:
                self._codes[key] = len(self.adapters)
                self.adapters.append(adapter_for(player))
        return self._codes[key]
