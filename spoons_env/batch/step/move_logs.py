"""How each game of a batch began. With the moves in the buffers, that makes its `MoveLog`."""

import numpy as np

from spoons_env._compile import short_kernel
from spoons_env.actions import NUM_ACTIONS
from spoons_env.batch.step.buffers import LANE, Buffers, legal_in
from spoons_env.batch.step.redrawn import Redraw, RedrawnLog, Redraws
from spoons_env.engine.legal import legal_ids
from spoons_env.engine.sampling import look
from spoons_env.engine.state import GAME, SEATS, SIGHT, Array, as_seat, blank
from spoons_env.game.move_log import MoveLog, Opening
from spoons_env.game.setups import NO_SET_UP
from spoons_env.game.view import View, stored_rules

_UNPACKED = [(seat, action) for action in range(NUM_ACTIONS) for seat in range(SEATS)]
_SIGHT_BYTES = np.dtype((np.void, SIGHT.itemsize))
_FACTS = 6


@short_kernel
def _look_rows(
    raw_games: Array, raw_lanes: Array, rows: Array, raw_sights: Array, facts: Array
) -> None:
    """Write all that Python needs for these rows' views, which it would be slow to read itself."""
    games, lanes, sights = raw_games.view(GAME), raw_lanes.view(LANE), raw_sights.view(SIGHT)
    for index, row in enumerate(rows):
        lane = lanes[row]
        look(games[row], as_seat(lane["seat"]), sights[index])
        of_the_log = row, lane["started"], np.int64(lane["move_count"])
        for column, fact in enumerate(of_the_log + legal_in(lane)):
            facts[index, column] = fact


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
        lane = buffers.lanes.view(LANE)[row]
        return self._caught_up(buffers, row, int(lane["started"]), int(lane["move_count"]))

    def _caught_up(self, buffers: Buffers, row: int, episode: int, moves: int) -> MoveLog | None:
        last, log = self._logs.get(row, (0, None))
        if log is None or last != episode:
            if not buffers.keeps_moves or self._lost[row] == episode:
                return None
            opening, redraws = self._opening(row, episode, buffers.seed_of(row))
            rules = stored_rules(buffers.games.view(GAME)[row]["public"])
            log = RedrawnLog(rules, opening, redraws) if redraws else MoveLog(rules, opening)
            self._logs[row] = episode, log
        log.moves += map(_UNPACKED.__getitem__, buffers.moves[row, len(log.moves) : moves].tolist())
        return log

    def views(self, buffers: Buffers, rows: np.ndarray) -> list[View]:
        """The view of each row's seat that must choose, with its past if that is known."""
        sights, facts = blank(SIGHT, len(rows)), np.empty((len(rows), _FACTS), np.int64)
        _look_rows(buffers.games, buffers.lanes, rows, sights, facts)
        return [
            View._made(
                sight,
                self._caught_up(buffers, row, episode, moves),
                moves,
                legal_ids((plays, shows, others)),
            )
            for sight, (row, episode, moves, plays, shows, others) in zip(
                sights.view(_SIGHT_BYTES).tolist(), facts.tolist(), strict=True
            )
        ]
