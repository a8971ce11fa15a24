"""How each game of a batch began. With the moves in the buffers, that makes its `MoveLog`."""

import numpy as np

from spoons_env.batch.step.buffers import Buffers
from spoons_env.batch.step.redrawn import Redraw, RedrawnLog, Redraws
from spoons_env.engine.state import GAME, SEATS
from spoons_env.game.move_log import MoveLog, Opening
from spoons_env.game.setups import NO_SET_UP
from spoons_env.game.view import View, stored_rules


def pack_moves(moves: list[tuple[int, int]]) -> list[int]:
    return [action * SEATS + seat for seat, action in moves]


class MoveLogs:
    """Each entry is marked with its episode's number, so it lapses when the game restarts."""

    def __init__(self, count: int) -> None:
        self._joined = np.zeros(count, np.int64)  # the last episode that began in mid-match
        self._lost = np.zeros(count, np.int64)  # the last whose earlier moves are not known
        self._openings: dict[int, tuple[int, Opening, Redraws]] = {}
        self._logs: dict[int, tuple[int, MoveLog]] = {}

    def taken(self, rows: np.ndarray) -> "MoveLogs":
        twin = MoveLogs(0)
        twin._joined, twin._lost = self._joined[rows], self._lost[rows]
        if known := self._openings:
            twin._openings = {
                new: known[old] for new, old in enumerate(rows.tolist()) if old in known
            }
        return twin

    def note_redraws(self, buffers: Buffers, first_seeds: np.ndarray) -> None:
        """Note that every game's luck has just been drawn anew, in place of these seeds'."""
        if not buffers.keeps_moves:
            return
        secret, episodes = buffers.games.view(GAME)["secret"], buffers.lane("started").tolist()
        columns = buffers.lane("move_count"), secret["seed"], secret["turned_over"]
        redraws = map(Redraw._make, zip(*(column.tolist() for column in columns), strict=True))
        for row, (seed, redraw) in enumerate(zip(first_seeds.tolist(), redraws, strict=True)):
            opening, earlier = self._opening(row, episodes[row], seed)
            self._openings[row] = episodes[row], opening, (*earlier, redraw)

    def _opening(self, row: int, episode: int, seed: int) -> tuple[Opening, Redraws]:
        kept = self._openings.get(row)
        return kept[1:] if kept and kept[0] == episode else ((seed, NO_SET_UP), ())

    def begin(self, buffers: Buffers, row: int, opening: Opening, redraws: Redraws = ()) -> None:
        """Keep the opening of an episode that was not dealt from its seed alone."""
        if buffers.keeps_moves:
            self._openings[row] = int(buffers.lane("started")[row]), opening, redraws

    def mark(self, buffers: Buffers, joined: np.ndarray, lost: np.ndarray) -> None:
        """Note which new episodes begin in mid-match, and which of those have an unknown past."""
        self._joined = np.where(joined, buffers.lane("started"), 0)
        self._lost = np.where(lost, buffers.lane("started"), 0)

    def joined(self, buffers: Buffers) -> np.ndarray:
        return self._joined == buffers.lane("started")

    def lost(self, buffers: Buffers) -> np.ndarray:
        return (self._lost == buffers.lane("started")) | (not buffers.keeps_moves)

    def openings(self, buffers: Buffers) -> dict[int, Opening]:
        started = buffers.lane("started")
        return {row: at for row, (when, at, _) in self._openings.items() if when == started[row]}

    def redraws(self, buffers: Buffers) -> dict[int, Redraws]:
        return {row: made for row in self.openings(buffers) if (made := self._openings[row][-1])}

    def move_log(self, buffers: Buffers, row: int) -> MoveLog | None:
        """Bring a row's log up to date and return it, or return None if its past is not known."""
        episode = int(buffers.lane("started")[row])
        if not buffers.keeps_moves or self._lost[row] == episode:
            return None
        last, log = self._logs.get(row, (0, None))
        if log is None or last != episode:
            opening, redraws = self._opening(row, episode, buffers.seed_of(row))
            rules = stored_rules(buffers.games.view(GAME)[row]["public"])
            log = RedrawnLog(rules, opening, redraws) if redraws else MoveLog(rules, opening)
            self._logs[row] = episode, log
        new_moves = buffers.moves[row, len(log.moves) : buffers.lane("move_count")[row]]
        log.moves += [(move % SEATS, move // SEATS) for move in new_moves.tolist()]
        return log

    def view(self, buffers: Buffers, row: int) -> View:
        """The view of the seat that must choose, with its past if that is known."""
        seat = int(buffers.lane("seat")[row])
        log = self.move_log(buffers, row)
        return View._of(buffers.state(row), seat, log, len(log.moves) if log else 0)
