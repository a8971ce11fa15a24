"""One game, for Python code."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from spoons_env import actions, records
from spoons_env._checks import brief, seed_or_random, whole
from spoons_env._locks import Lock, locked
from spoons_env._pickling import OwnsArrays
from spoons_env.cards import NAMES
from spoons_env.engine import entry
from spoons_env.engine.bits import members
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.legal import legal_ids
from spoons_env.engine.sampling import WORK
from spoons_env.engine.state import GAME, blank, new_games
from spoons_env.events import PRIVATE, Event, Kind
from spoons_env.rules import Rules
from spoons_env.setups import SetUp
from spoons_env.view import Table, View, hand_names, stored_rules


class IllegalAction(ValueError):
    """An action that the rules do not allow now."""


def refusal(view: View, action: int) -> IllegalAction:
    legal = ", ".join(f"{actions.describe(choice)} ({choice})" for choice in view.legal_actions)
    if view.phase == "over":
        why = "The match is over."
    else:
        why = f"Legal now: {legal}." if legal else "That seat owes no choice."
    return IllegalAction(
        f"Seat {view.seat} may not take action {action} ({actions.describe(action)}) "
        f"in the phase '{view.phase}'. {why}"
    )


class _Chronicle(OwnsArrays):
    """A game's events. They are made by replaying its moves, so they cost nothing until read."""

    def __init__(self, game: "Game") -> None:
        self.events: list[Event] = []
        self._moves_read = 0
        self._journal = blank(JOURNAL)
        self._journal.view(JOURNAL)["wanted"] = 1
        if isinstance(game._origin, np.ndarray):
            self._state = game._origin.copy()
        else:
            seed, set_up = game._origin
            self._state = new_games(game.rules)
            set_up.start(self._state, self._journal, seed)
            self._read_journal()

    def copy(self) -> "_Chronicle":
        twin = copy.copy(self)
        twin.events, twin._journal = self.events.copy(), self._journal.copy()
        twin._state = self._state.copy()
        return twin

    def _read_journal(self) -> None:
        journal = self._journal.view(JOURNAL)[0]
        for actor, kind, value, count in journal["rows"][: journal["count"]].tolist():
            self.events.append(Event(actor, Kind(kind), value, count))
        journal["count"] = 0

    def catch_up(self, moves: list[tuple[int, int]]) -> list[Event]:
        for seat, action in moves[self._moves_read :]:
            entry.apply(self._state, self._journal, seat, action)
            self._read_journal()
        self._moves_read = len(moves)
        return self.events


class Game(OwnsArrays):
    """A match of Spoons.

    The keywords after `seed` set up the first round: `hands`, one for each seat; `discard`, top
    last; `stock`, top first. Parts left out are dealt from the cards not named, and the rest go
    under the stock.
    """

    _lock = Lock()  # one for all games, which hold it only briefly
    _names: tuple[str, ...] = ()

    def __init__(
        self,
        rules: Rules | None = None,
        seed: int | None = None,
        *,
        dealer: int | None = None,
        hands: Sequence[Sequence[str]] | None = None,
        discard: Sequence[str] | None = None,
        stock: Sequence[str] | None = None,
        scores: Sequence[int] | None = None,
    ) -> None:
        rules = Rules() if rules is None else rules
        if not isinstance(rules, Rules):
            raise ValueError(f"rules must be like Rules(num_players=4), not {brief(rules)}.")
        given = dict(dealer=dealer, hands=hands, discard=discard, stock=stock, scores=scores)
        self._begin(rules, seed_or_random(seed), SetUp.checked(rules, given))

    def _begin(self, rules: Rules, seed: int, set_up: SetUp) -> None:
        self._hold(rules, new_games(rules), (seed, set_up))
        set_up.start(self._state, entry.NO_JOURNAL, seed)

    def _hold(
        self, rules: Rules, state: np.ndarray, origin: tuple[int, SetUp] | np.ndarray
    ) -> None:
        self._rules = rules
        self._state = state
        self._origin = origin  # how it was dealt, or else the position that it was copied from
        self._moves: list[tuple[int, int]] = []
        self._chronicle: _Chronicle | None = None

    @classmethod
    def _dealt(cls, rules: Rules, seed: int, set_up: SetUp) -> "Game":
        game = cls.__new__(cls)
        game._begin(rules, seed, set_up)
        return game

    @classmethod
    def _at(cls, state: np.ndarray) -> "Game":
        game = cls.__new__(cls)
        game._hold(stored_rules(state.view(GAME)[0]["public"]), state.copy(), state.copy())
        return game

    @classmethod
    def from_view(cls, view: View, seed: int | None = None) -> "Game":
        """A game with the hidden cards dealt at random, consistent with the public memory."""
        if not isinstance(view, View):
            raise ValueError(f"view must be a View from Game.view(seat), not {brief(view)}.")
        state = blank(GAME)
        stream = np.array([entry.seed_of_episode(np.uint64(seed_or_random(seed)), 0)], np.uint64)
        entry.sample(view._raw, state, blank(WORK), stream)
        return cls._at(state)

    @classmethod
    def replay(cls, record: Mapping[str, Any]) -> "Game":
        """The game that a record describes. A faulty record raises `ValueError`."""
        *_, game = cls._replaying(record)
        return game

    @classmethod
    def positions(cls, record: Mapping[str, Any]) -> Iterator["Game"]:
        """An independent game for each position of a record: as dealt, and after each move."""
        cls.replay(record)  # so that a faulty record is refused now, and not half-way

        def each() -> Iterator["Game"]:
            for game in cls._replaying(record):
                game._events()  # or each copy would work its history out from the start
                yield game.clone()

        return each()

    @classmethod
    def _replaying(cls, record: Mapping[str, Any]) -> Iterator["Game"]:
        """Yields one game again and again: as it was dealt, and after each move."""
        rules, seed, set_up, names, moves = records.decode(record)
        game = cls._dealt(rules, seed, set_up)
        game._names = names
        yield game
        for number, (seat, action) in enumerate(moves, 1):
            try:
                game._apply(seat, action)
            except IllegalAction as error:
                raise IllegalAction(f"Move {number} of the record: {error}") from None
            yield game

    def _positions(self) -> Iterator["Game"]:
        """As `_replaying`, for any game: one without a record begins where it was copied."""
        origin = self._origin
        game = (
            Game._at(origin)
            if isinstance(origin, np.ndarray)
            else Game._dealt(self._rules, *origin)
        )
        yield game
        for move in self._moves:
            game._apply(*move)
            yield game

    def _repr_html_(self) -> str:
        from spoons_env.render.page import in_a_notebook

        return in_a_notebook(self)

    @property
    def rules(self) -> Rules:
        """The options that this match is played under."""
        return self._rules

    @property
    def names(self) -> tuple[str, ...]:
        """Who plays each seat, for the record and the replay page. It is empty until it is set."""
        return self._names

    @names.setter
    def names(self, names: Sequence[str]) -> None:
        self._names = records.checked_names(names, self._rules)

    @property
    def to_act(self) -> tuple[int, ...]:
        """The seats that owe a choice. They may answer in any order."""
        return members(entry.to_act(self._state))

    @property
    def is_over(self) -> bool:
        """Whether the match has ended."""
        return not entry.to_act(self._state)

    @property
    def winners(self) -> tuple[int, ...]:
        """The seats that share the lowest total; empty until the match is over."""
        return members(entry.winning(self._state))

    def _seat(self, seat: object) -> int:
        return whole("seat", seat, 0, self._rules.num_players - 1)

    def legal_actions(self, seat: int) -> tuple[int, ...]:
        """The seat's legal action ids in ascending order, or none if it owes no choice."""
        return legal_ids(entry.legal(self._state, self._seat(seat)))

    def apply(self, seat: int, action: int) -> None:
        """Make a move, or raise `IllegalAction` and change nothing."""
        try:
            seat, action = self._seat(seat), actions.checked(action)
        except ValueError as error:
            raise IllegalAction(str(error)) from None
        self._apply(seat, action)

    @locked
    def _apply(self, seat: int, action: int) -> int:
        outcome = entry.apply(self._state, entry.NO_JOURNAL, seat, action)
        if outcome == entry.ILLEGAL:
            raise refusal(self.view(seat), action)
        self._moves.append((seat, action))
        return outcome

    def view(self, seat: int) -> View:
        """All that the seat knows now."""
        return View._of(self._state, self._seat(seat))

    @locked
    def _events(self) -> list[Event]:
        self._chronicle = self._chronicle or _Chronicle(self)
        return self._chronicle.catch_up(self._moves)

    def events(self) -> tuple[Event, ...]:
        """Every event, with those that only one seat saw. Like `reveal`, it is not for players."""
        return tuple(self._events())

    def history(self, seat: int) -> tuple[Event, ...]:
        """The events that the seat has seen, oldest first."""
        seat = self._seat(seat)
        return tuple(e for e in self._events() if e.actor == seat or e.kind not in PRIVATE)

    @locked
    def reveal(self) -> Table:
        """Where every card is. It is for analysis, and no player may see it."""
        game = self._state.view(GAME)[0]
        stock = game["secret"]["stock"][: game["public"]["stock_size"]]
        return Table(
            hands=tuple(hand_names(hand) for hand in game["hands"][: self._rules.num_players]),
            stock=tuple(NAMES[card] for card in stock[::-1]),
            discard=self.view(0).discard,
        )

    @locked
    def clone(self) -> "Game":
        """An independent copy, with the same luck to come."""
        twin = type(self).__new__(type(self))
        twin._hold(self._rules, self._state.copy(), self._origin)
        twin._moves, twin._names = copy.copy(self._moves), self._names
        twin._chronicle = self._chronicle and self._chronicle.copy()
        return twin

    __copy__ = clone

    @locked
    def record(self) -> dict[str, Any]:
        """The match so far as JSON-ready data, for `Game.replay`."""
        if isinstance(self._origin, np.ndarray):
            raise ValueError(
                "This game was sampled from a view or copied out of a batch, so its earlier moves "
                "are not known. Record a Game, a single environment, or Batch(records=True)."
            )
        return records.encode(self._rules, *self._origin, self._names, self._moves)
