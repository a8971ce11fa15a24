"""A match's past. It is replayed from the moves when first read, so unread it costs nothing."""

import bisect
import functools
from collections.abc import Iterable
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from spoons_env._locks import Lock, locked
from spoons_env._pickling import OwnsArrays
from spoons_env.engine import entry
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.state import blank, new_games
from spoons_env.events import PRIVATE, Event, Kind
from spoons_env.rules import Rules
from spoons_env.setups import SetUp
from spoons_env.view import View

Origin = tuple[int, SetUp] | np.ndarray
"""The seed and the set-up that a game was dealt from, or else the state in which it began."""
_ROW = np.dtype((np.int16, len(Event._fields)))
_ACTOR, _KIND = Event._fields.index("actor"), Event._fields.index("kind")
_IS_PUBLIC = np.array([kind not in PRIVATE for kind in Kind])


class Chronicle(OwnsArrays):
    """Its moves only grow, so games and views may share it, each with its own count of them.

    It is not whole if its origin was copied from a match that had a past, which is now unknown.
    """

    _lock = Lock()

    def __init__(
        self,
        rules: Rules,
        origin: Origin,
        moves: Iterable[tuple[int, int]] = (),
        is_whole: bool = True,
    ) -> None:
        self.rules, self.origin, self.moves, self.is_whole = rules, origin, list(moves), is_whole
        self._rows, self._ends = bytearray(), list[int]()  # the events, and their bytes by move
        self._narrated: np.ndarray | None = None
        self._chosen: np.ndarray | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(Chronicle(self.rules, self.origin, self.moves, self.is_whole))

    @functools.cached_property
    def memories(self) -> WeakKeyDictionary[Any, dict[int, Any]]:
        """By policy and seat, what a policy has made of it so far."""
        return WeakKeyDictionary()

    def first_state(self, journal: np.ndarray = entry.NO_JOURNAL) -> np.ndarray:
        if isinstance(self.origin, np.ndarray):
            return self.origin.copy()
        (seed, set_up), state = self.origin, new_games(self.rules)
        set_up.start(state, journal, seed)
        return state

    @locked
    def branch(self, moves: int, state: np.ndarray) -> "Chronicle":
        """Its first so many moves, which led to that state, for a game that goes its own way."""
        twin = Chronicle(self.rules, self.origin, self.moves[:moves], self.is_whole)
        if self._narrated is not None:
            twin._ends = self._ends[: moves + 1]
            twin._rows = self._rows[: twin._ends[-1]]
            twin._narrated = (state if len(twin._ends) > moves else self._narrated).copy()
        return twin

    def _replay(self, state: np.ndarray, journal: np.ndarray, number: int) -> None:
        if entry.apply(state, journal, *self.moves[number]) == entry.ILLEGAL:
            raise ValueError("This game's saved moves could not have been played. Save it again.")

    @locked
    def events(self, moves: int, since: int = 0) -> np.ndarray:
        """A row for each event of the first so many moves, leaving out the first `since` events."""
        if len(self._ends) <= moves:
            journal = (raw := blank(JOURNAL)).view(JOURNAL)[0]
            journal["wanted"] = 1
            while len(self._ends) <= moves:
                journal["count"] = 0
                if self._narrated is None:
                    self._narrated = self.first_state(raw)
                else:
                    self._replay(self._narrated, raw, len(self._ends) - 1)
                self._rows += journal["rows"][: journal["count"]].tobytes()
                self._ends.append(len(self._rows))
        return np.frombuffer(self._rows[since * _ROW.itemsize : self._ends[moves]], _ROW)

    def history(self, seat: int, moves: int) -> np.ndarray:
        rows = self.events(moves)
        return rows[_IS_PUBLIC[rows[:, _KIND]] | (rows[:, _ACTOR] == seat)]

    @locked
    def choices(self, seat: int, moves: int) -> list[tuple[int, View]]:
        """The seat's real choices among the first so many moves: each one's number, and view."""
        if self._chosen is None:
            self._chosen, self._read = self.first_state(), 0
            self._choices: list[list[tuple[int, View]]] = [
                [] for _ in range(self.rules.num_players)
            ]
        while (number := self._read) < moves:
            mover = self.moves[number][0]
            if sum(map(int.bit_count, entry.legal(self._chosen, mover))) > 1:
                self._choices[mover].append((number, View._of(self._chosen, mover, self, number)))
            self._replay(self._chosen, entry.NO_JOURNAL, number)
            self._read += 1
        own = self._choices[seat]
        return own[: bisect.bisect_left(own, moves, key=lambda choice: choice[0])]
