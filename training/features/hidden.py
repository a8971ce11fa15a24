"""What the actor must not see: a summary of each hand, and the targets of the side task."""

import numpy as np

from spoons_env._compile import inlined, kernel
from spoons_env.engine.bits import (
    ANSWERS,
    EIGHTS,
    copies,
    has,
    lowest,
    of_rank,
    size,
)
from spoons_env.engine.state import GAME, SEATS, Array, Public, players, seat_after
from training.features.hands import POWERS, points, same_rank, same_suit, turns_needed, ways_out
from training.features.standings import exit_gains

SECRET = 24
"""Numbers for each hand."""
BELIEFS = 4 * 26
"""For each suit, the ranks that the next and the previous player hold."""


@inlined
def _summarise(public: Public, once: int, twice: int, out: Array) -> None:
    for index, rank in enumerate(POWERS):
        out[17 + index] = min(copies(once, twice, of_rank(rank)), 3)
    turns, tame = turns_needed(once, twice), once & ~EIGHTS
    top = public["top"] & ~3 | public["suit"]
    out[5], out[6] = min(points(once, twice), 300) / 50 - 1, once & ANSWERS != 0
    out[7], out[8], out[9] = min(turns, 24) / 4 - 1, 3 / (turns + 1) - 0.7, turns == 1
    out[10] = has(same_suit(tame) | same_rank(tame), top)
    out[11], out[12] = size(same_suit(tame)) / 26 - 1, size(ways_out(once, twice)) / 26
    out[13], out[14] = has(ways_out(once, twice), top), turns - copies(once, twice, EIGHTS) <= 1


@kernel
def _fill(raw_games: Array, rows: Array, seats: Array, work: Array, hidden: Array) -> None:
    games, scores, worth, gains = raw_games.view(GAME), work[2], work[3], work[4]
    for index, row in enumerate(rows):
        public, out = games[row]["public"], hidden[index]
        count = players(public)
        for place in range(count):
            seat = seat_after(public, seats[row], place)
            once, twice = games[row]["hands"][seat, 0], games[row]["hands"][seat, 1]
            scores[place], worth[place] = public["scores"][seat], points(once, twice)
            _summarise(public, once, twice, out[place * SECRET :])
            while len(out) > SEATS * SECRET and once and (place == 1 or place == count - 1):
                card = lowest(once)
                out[SEATS * SECRET + (card & 3) * 26 + (place > 1) * 13 + (card >> 2)] = 1
                once &= once - 1
        exit_gains(scores, worth, count, work, gains)
        for place in range(count):
            at = place * SECRET
            out[at + 15], out[at + 16] = gains[place], gains[place] * (out[at + 8] + 0.7)
            out[at], out[at + 1], out[at + 2] = 1, place == 0, place == 1
            out[at + 3], out[at + 4] = place == count - 1, place / count


def hidden_size(beliefs: bool) -> int:
    return SEATS * SECRET + beliefs * BELIEFS


def hidden_features(
    games: np.ndarray, rows: np.ndarray, seats: np.ndarray, beliefs: bool
) -> np.ndarray:
    """For these rows of `games`, each from the side of its entry in `seats`."""
    hidden = np.zeros((len(rows), hidden_size(beliefs)), np.float32)
    _fill(games, rows, seats, np.zeros((5, SEATS)), hidden)
    return hidden
