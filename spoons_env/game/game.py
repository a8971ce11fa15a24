"""One game, for Python code."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from spoons_env import actions
from spoons_env._checks import seed_or_random, whole
from spoons_env._locks import Lock, locked
from spoons_env._pickling import OwnsArrays
from spoons_env.cards import NAMES
from spoons_env.engine import entry
from spoons_env.engine.bits import members
from spoons_env.engine.legal import legal_ids
from spoons_env.engine.sampling import WORK, set_beliefs
from spoons_env.engine.state import GAME, blank
from spoons_env.events import Event, as_events
from spoons_env.game import record_format
from spoons_env.game.move_log import MoveLog
from spoons_env.game.setups import SetUp
from spoons_env.game.view import Table, View, hand_names, stored_rules
from spoons_env.messages import brief
from spoons_env.rules import Rules


class IllegalAction(ValueError):
    """An action that the rules do not allow now."""


def illegal_action_error(view: View, action: int) -> IllegalAction:
    legal = ", ".join(f"{actions.describe(choice)} ({choice})" for choice in view.legal_actions)
    if view.phase == "over":
        why = "The match is over."
    else:
        why = f"Legal now: {legal}." if legal else "That seat owes no choice."
    return IllegalAction(
        f"Seat {view.seat} may not take action {action} ({actions.describe(action)}) "
        f"in the phase '{view.phase}'. {why}"
    )


def checked_action(view: View, action: object) -> int:
    """Return the action as an int if the seat may take it, and otherwise raise a `ValueError`."""
    number = actions.checked(action)
    if number not in view.legal_actions:
        raise illegal_action_error(view, number)
    return number


class Game(OwnsArrays):
    """A match of Spoons.

    The keywords after `seed` set up the first round: `hands`, one for each seat; `discard`, top
    last; `stock`, top first. Parts left out are dealt from the cards not named, and the rest go
    under the stock.
    """

    _lock = Lock()  # one for all games, which hold it only briefly
    _labels = record_format.Labels()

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
        self._begin(MoveLog(rules, (seed_or_random(seed), SetUp.checked(rules, given))))

    def _begin(self, move_log: MoveLog) -> None:
        self._hold(move_log, move_log.first_state())

    def _hold(self, move_log: MoveLog, state: np.ndarray, borrowed: int | None = None) -> None:
        self._rules = move_log.rules
        self._move_log = move_log
        self._state = state
        # A clone shares this many moves of another game's log, until it makes a move of its own.
        self._borrowed = borrowed

    @classmethod
    def _holding(cls, move_log: MoveLog, state: np.ndarray, moves: int | None) -> "Game":
        game = cls.__new__(cls)
        game._hold(move_log, state, moves)
        return game

    @classmethod
    def _dealt(cls, rules: Rules, seed: int, set_up: SetUp) -> "Game":
        game = cls.__new__(cls)
        game._begin(MoveLog(rules, (seed, set_up)))
        return game

    @classmethod
    def _at(cls, state: np.ndarray, is_whole: bool = True) -> "Game":
        rules = stored_rules(state.view(GAME)[0]["public"])
        return cls._holding(MoveLog(rules, state.copy(), (), is_whole), state.copy(), None)

    @property
    def _moves_made(self) -> int:
        return len(self._move_log.moves) if self._borrowed is None else self._borrowed

    @property
    def _moves(self) -> list[tuple[int, int]]:
        return self._move_log.moves[: self._moves_made]

    def _own_move_log(self) -> MoveLog:
        if self._borrowed is not None:
            self._hold(self._move_log.branch(self._borrowed, self._state), self._state)
        return self._move_log

    @locked
    def __getstate__(self) -> dict[str, Any]:
        twin = self.clone()
        twin._own_move_log()
        return vars(twin)

    @classmethod
    def from_view(cls, view: View, seed: int | None = None) -> "Game":
        """A game with the hidden cards dealt at random, consistent with the public memory.

        It infers nothing from how players chose, or from which cards went into a refilled stock.
        Other seats' secret choices are cleared. Its history starts here, and it has no record.
        """
        if not isinstance(view, View):
            raise ValueError(f"view must be a View from Game.view(seat), not {brief(view)}.")
        state, work = blank(GAME), blank(WORK)
        set_beliefs(work, view._beliefs)
        stream = np.array([entry.seed_of_episode(np.uint64(seed_or_random(seed)), 0)], np.uint64)
        entry.sample(view._raw, state, work, stream)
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
        return (game.clone() for game in cls._replaying(record))

    @classmethod
    def _replaying(cls, record: Mapping[str, Any]) -> Iterator["Game"]:
        """Yield the same `Game` object as it was dealt, and again after each move."""
        rules, seed, set_up, labels, moves = record_format.decode(record)
        game = cls._dealt(rules, seed, set_up)
        game._labels = labels
        yield game
        for number, (seat, action) in enumerate(moves, 1):
            try:
                game._apply(seat, action)
            except IllegalAction as error:
                raise IllegalAction(f"Move {number} of the record: {error}") from None
            yield game

    def _positions(self) -> Iterator["Game"]:
        """Replay this game like `_replaying`. One without a record starts where it was copied."""
        past = self._move_log
        game = Game._holding(past, past.first_state(), 0)
        yield game
        for move in self._moves:
            game._apply(*move)
            yield game

    @property
    def rules(self) -> Rules:
        """The options that this match is played under."""
        return self._rules

    @property
    def names(self) -> tuple[str, ...]:
        """Who plays each seat, for the record and the replay page. It is empty until it is set."""
        return self._labels.names

    @names.setter
    def names(self, names: Sequence[str]) -> None:
        self._labels = self._labels._replace(names=record_format.checked_names(names, self._rules))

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
        """Make a move, and deal the next round if one is due.

        Raises:
            IllegalAction: The seat may not take that action now. Nothing has changed.
        """
        try:
            seat, action = self._seat(seat), actions.checked(action)
        except ValueError as error:
            raise IllegalAction(str(error)) from None
        self._apply(seat, action)

    @locked
    def _apply(self, seat: int, action: int) -> int:
        moves = self._own_move_log().moves
        outcome = entry.apply(self._state, entry.NO_JOURNAL, seat, action)
        if outcome == entry.ILLEGAL:
            raise illegal_action_error(self.view(seat), action)
        moves.append((seat, action))
        return outcome

    @locked
    def view(self, seat: int) -> View:
        """All that the seat knows now."""
        return View._of(self._state, self._seat(seat), self._move_log, self._moves_made)

    @locked
    def round_view(self, seat: int) -> View:
        """The seat's view as if the totals were all 0, and this round were the last.

        `grading` then values a move by the chance to win the round.
        """
        state = self._state.copy()
        public = state.view(GAME)[0]["public"]
        public["scores"] = 0
        public["rules"]["max_rounds"] = public["round"] + 1
        return View._of(state, self._seat(seat), self._move_log, self._moves_made)

    def _events(self, since: int = 0) -> tuple[Event, ...]:
        return as_events(self._move_log.events(self._moves_made, since))

    def events(self) -> tuple[Event, ...]:
        """Every event, with those that only one seat saw. Like `reveal`, it is not for players."""
        return self._events()

    def history(self, seat: int) -> tuple[Event, ...]:
        """The events that the seat has seen, oldest first."""
        return as_events(self._move_log.history(self._seat(seat), self._moves_made))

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
        twin = self._holding(self._move_log, self._state.copy(), self._moves_made)
        twin._labels = self._labels
        return twin

    __copy__ = clone

    @locked
    def record(self) -> dict[str, Any]:
        """The match so far as JSON-ready data, for `Game.replay`."""
        if isinstance(opening := self._move_log.opening, np.ndarray):
            raise ValueError(
                "This game was sampled from a view or copied out of a batch, so its earlier moves "
                "are not known. Record a Game, a single environment, or Batch(records=True)."
            )
        return record_format.encode(self._rules, *opening, self._labels, self._moves)
