"""How each game of a batch began. With the trails of moves, that makes its chronicle."""

import numpy as np

from spoons_env.batch.lanes import Memory
from spoons_env.chronicle import Chronicle, Origin
from spoons_env.engine.state import GAME, SEATS
from spoons_env.setups import NO_SET_UP
from spoons_env.view import View, stored_rules


def packed(moves: list[tuple[int, int]]) -> list[int]:
    return [action * SEATS + seat for seat, action in moves]


class Pasts:
    """All that it holds is marked with an episode, and so lapses when the game restarts."""

    def __init__(self, count: int) -> None:
        self._joined = np.zeros(count, np.int64)  # the last episode that began with a past
        self._lost = np.zeros(count, np.int64)  # the last whose past is not known
        self._origins: dict[int, tuple[int, Origin]] = {}
        self._chronicles: dict[int, tuple[int, Chronicle]] = {}

    def begin(self, memory: Memory, row: int, origin: Origin) -> None:
        """For an episode that was not dealt from its seed alone."""
        if memory.trails.size:
            self._origins[row] = int(memory.lane("started")[row]), origin

    def mark(self, memory: Memory, joined: np.ndarray, lost: np.ndarray) -> None:
        """Which of the episodes that have just begun had a past, and which of those is unknown."""
        self._joined, self._lost = (memory.lane("started") * each for each in (joined, lost))

    def joined(self, memory: Memory) -> np.ndarray:
        return self._joined == memory.lane("started")

    def lost(self, memory: Memory) -> np.ndarray:
        return (self._lost == memory.lane("started")) | (not memory.trails.size)

    def origins(self, memory: Memory) -> dict[int, Origin]:
        started = memory.lane("started")
        return {row: at for row, (episode, at) in self._origins.items() if episode == started[row]}

    def chronicle(self, memory: Memory, row: int) -> Chronicle | None:
        episode = int(memory.lane("started")[row])
        if not memory.trails.size or self._lost[row] == episode:
            return None
        last, chronicle = self._chronicles.get(row, (0, None))
        if chronicle is None or last != episode:
            last, origin = self._origins.get(row, (0, None))
            if origin is None or last != episode:
                origin = memory.seed_of(row), NO_SET_UP
            chronicle = Chronicle(stored_rules(memory.games.view(GAME)[row]["public"]), origin)
            self._chronicles[row] = episode, chronicle
        news = memory.trails[row, len(chronicle.moves) : memory.lane("trail_size")[row]]
        chronicle.moves += [(move % SEATS, move // SEATS) for move in news.tolist()]
        return chronicle

    def view(self, memory: Memory, row: int) -> View:
        """What the seat that must choose knows."""
        seat, chronicle = int(memory.lane("seat")[row]), self.chronicle(memory, row)
        return View._of(
            memory.state(row), seat, chronicle, len(chronicle.moves) if chronicle else 0
        )
