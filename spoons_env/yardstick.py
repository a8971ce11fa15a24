"""The engine with nothing around it, for `python -m training.benchmark` to time."""

import numpy as np

from spoons_env._checks import MAX_SEED, whole
from spoons_env._compile import kernel
from spoons_env.batch.step.buffers import LANE
from spoons_env.engine.bits import lowest
from spoons_env.engine.dealing import begin_match, deal
from spoons_env.engine.entry import NO_JOURNAL
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.legal import legal_now, random_legal
from spoons_env.engine.moves import move
from spoons_env.engine.state import GAME, OVER, new_games
from spoons_env.rules import Rules

__all__ = ["STATE_BYTES", "random_match"]

STATE_BYTES = GAME.itemsize + LANE.itemsize
"""The size of one game in a batch."""
_UNDEALT = new_games(Rules())


@kernel
def _random_match(raw: np.ndarray, raw_journal: np.ndarray, seed: np.uint64) -> int:
    game, journal = raw.view(GAME)[0], raw_journal.view(JOURNAL)[0]
    begin_match(game, seed)
    deal(game, journal)
    decisions = 0
    while game["public"]["phase"] != OVER:
        seat = lowest(game["secret"]["to_act"])
        action = random_legal(legal_now(game, seat), game["secret"]["streams"][seat])
        move(game, journal, seat, action)
        decisions += 1
    return decisions


def random_match(seed: int) -> int:
    """Play a four-player match at random, with no observations, and count its decisions."""
    return _random_match(_UNDEALT.copy(), NO_JOURNAL, np.uint64(whole("seed", seed, 0, MAX_SEED)))
