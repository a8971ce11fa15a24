"""A match's past, kept as its moves. Events and earlier views are replayed only when read."""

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
from spoons_env.game.setups import SetUp
from spoons_env.game.view import View
from spoons_env.rules import Rules

Opening = tuple[int, SetUp] | np.ndarray
"""The seed and the set-up that a game was dealt from, or else the state in which it began."""
_ROW = np.dtype((np.int16, len(Event._fields)))
_ACTOR, _KIND = Event._fields.index("actor"), Event._fields.index("kind")
_IS_PUBLIC = np.array([kind not in PRIVATE for kind in Kind])


def new_journal() -> np.ndarray:
    """Make a journal in which the engine will report the events of a move."""
    journal = blank(JOURNAL)
    journal.view(JOURNAL)["wanted"] = 1
    return journal


class MoveLog(OwnsArrays):
    """A match's opening and its moves, as (seat, action).

    The moves only grow, so games and views may share a log, each with its own count of them. A log
    is not whole if its opening was copied from the middle of a match whose moves are not known.
    """

    _lock = Lock()

    def __init__(
        self,
        rules: Rules,
        opening: Opening,
        moves: Iterable[tuple[int, int]] = (),
        is_whole: bool = True,
    ) -> None:
        self.rules = rules
        self.opening = opening
        self.moves = list(moves)
        self.is_whole = is_whole
        # `events` and `choices` each replay the moves in a state of their own, as far as needed.
        self._events_state: np.ndarray | None = None
        self._rows = bytearray()  # the events so far
        self._ends: list[int] = []  # the length of `_rows` after the deal, and after each move
        self._choices_state: np.ndarray | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(MoveLog(self.rules, self.opening, self.moves, self.is_whole))

    @functools.cached_property
    def memories(self) -> WeakKeyDictionary[Any, dict[int, Any]]:
        """A cache of networks' memories of this match, by network and seat."""
        return WeakKeyDictionary()

    def first_state(self, journal: np.ndarray = entry.NO_JOURNAL) -> np.ndarray:
        if isinstance(self.opening, np.ndarray):
            return self.opening.copy()
        seed, set_up = self.opening
        state = new_games(self.rules)
        set_up.start(state, journal, seed)
        return state

    @locked
    def branch(self, moves: int, state: np.ndarray) -> "MoveLog":
        """Copy the first `moves` moves, which led to `state`, for a game that goes its own way."""
        twin = MoveLog(self.rules, self.opening, self.moves[:moves], self.is_whole)
        if self._events_state is not None:
            twin._ends = self._ends[: moves + 1]
            twin._rows = self._rows[: twin._ends[-1]]
            twin._events_state = (state if len(twin._ends) > moves else self._events_state).copy()
        return twin

    def _replay(self, state: np.ndarray, journal: np.ndarray, number: int) -> None:
        if entry.apply(state, journal, *self.moves[number]) == entry.ILLEGAL:
            raise ValueError("This game's saved moves could not have been played. Save it again.")

    @locked
    def events(self, moves: int, since: int = 0) -> np.ndarray:
        """Return a row for each event of the first `moves` moves, after the first `since`."""
        if len(self._ends) <= moves:
            raw = new_journal()
            journal = raw.view(JOURNAL)[0]
            while len(self._ends) <= moves:
                journal["count"] = 0
                if self._events_state is None:
                    self._events_state = self.first_state(raw)
                else:
                    self._replay(self._events_state, raw, len(self._ends) - 1)
                self._rows += journal["rows"][: journal["count"]].tobytes()
                self._ends.append(len(self._rows))
        return np.frombuffer(self._rows[since * _ROW.itemsize : self._ends[moves]], _ROW)

    def history(self, seat: int, moves: int) -> np.ndarray:
        rows = self.events(moves)
        return rows[_IS_PUBLIC[rows[:, _KIND]] | (rows[:, _ACTOR] == seat)]

    @locked
    def choices(self, seat: int, moves: int) -> list[tuple[int, View]]:
        """List the number and the view of the seat's real choices in the first `moves` moves."""
        if self._choices_state is None:
            self._choices_state = self.first_state()
            self._read = 0
            self._choices: list[list[tuple[int, View]]] = [
                [] for _ in range(self.rules.num_players)
            ]
        while (number := self._read) < moves:
            mover, _ = self.moves[number]
            if sum(map(int.bit_count, entry.legal(self._choices_state, mover))) > 1:
                self._choices[mover].append(
                    (number, View._of(self._choices_state, mover, self, number))
                )
            self._replay(self._choices_state, entry.NO_JOURNAL, number)
            self._read += 1
        own = self._choices[seat]
        return own[: bisect.bisect_left(own, moves, key=lambda choice: choice[0])]
