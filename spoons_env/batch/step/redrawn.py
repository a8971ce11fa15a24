"""The past of a branch whose luck was drawn anew, which its opening and moves alone do not give."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from spoons_env.engine import entry
from spoons_env.game import Game
from spoons_env.game.move_log import MoveLog, Opening
from spoons_env.rules import Rules


class Redraw(NamedTuple):
    moves: int
    """How many had been made."""
    seed: int
    keeps_stock: bool

    def apply(self, state: np.ndarray) -> None:
        entry.redraw(state, np.uint64(self.seed), self.keeps_stock)


Redraws = tuple[Redraw, ...]


class RedrawnLog(MoveLog):
    """A log that draws the luck anew at the same points whenever it replays its moves."""

    def __init__(
        self, rules: Rules, opening: Opening, redraws: Redraws, moves: Iterable[Any] = ()
    ) -> None:
        super().__init__(rules, opening, moves)
        self.redraws = redraws

    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__() | {"redraws": self.redraws}

    def branch(self, moves: int, state: np.ndarray) -> MoveLog:
        return RedrawnLog(self.rules, self.opening, self.redraws_by(moves), self.moves[:moves])

    def redraws_by(self, moves: int) -> Redraws:
        return tuple(redraw for redraw in self.redraws if redraw.moves <= moves)

    def _replay(self, state: np.ndarray, journal: np.ndarray, number: int) -> None:
        for redraw in self.redraws:
            if redraw.moves == number:
                redraw.apply(state)
        super()._replay(state, journal, number)

    def seeds_of_choices(self, seat: int) -> list[np.uint64]:
        """What a policy drew from the seat's stream at each of its choices so far."""
        state, due, seeds = self.first_state(), list(self.redraws), []
        for number, _ in self.choices(seat, len(self.moves)):
            while due and due[0].moves <= number:
                due.pop(0).apply(state)
            seeds.append(entry.next_seed(state, 0, seat))
        return seeds


class RedrawnGame(Game):
    """A game with such a log."""

    def _positions(self) -> Iterator[Game]:
        past = self._move_log
        game = RedrawnGame._holding(past, past.first_state(), 0)
        yield game
        for number in range(self._moves_made):
            past._replay(game._state, entry.NO_JOURNAL, number)
            game._borrowed = number + 1
            yield game

    def record(self) -> dict[str, Any]:
        raise ValueError(
            "This game's luck was drawn anew by Batch.branch, so no seed deals it and it has no "
            "record. Branch without seeds, or keep the branch's save()."
        )
