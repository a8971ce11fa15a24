"""Cancelling the error of the estimate between rounds, which was fitted to the usual game.

A right estimate would not change, on average, while experts play. Its *drift* is how much it does
change. A seat's gains miss the drift on the path that the seat took, less the drift on the path
that `expert` would have taken.
"""

import numpy as np

from spoons_env._compile import kernel
from spoons_env.bots.decide import SETTINGS
from spoons_env.bots.rollouts import ROLLOUTS, play_a_round, roll_out, take_as_sample
from spoons_env.engine.state import GAME, OVER, Array, blank, players
from spoons_env.engine.streams import derive
from spoons_env.grading.chances import STANDINGS, chance_to_win
from spoons_env.grading.limits import EXPERT


@kernel
def _drift(
    settings: Array,
    raw: Array,
    seat: int,
    to_the_end: bool,
    scratch: tuple[Array, Array],
    seed: np.uint64,
    samples: int,
) -> float:
    raw_rollouts, raw_standings = scratch
    start, rollouts = raw.view(GAME)[0], raw_rollouts.view(ROLLOUTS)[0]
    w, total = settings.view(SETTINGS)[0]["weights"][players(start["public"])], 0.0
    for sample in range(samples):
        rollouts["game"] = start
        public = rollouts["game"]["public"]
        while public["phase"] != OVER:
            # Every drift of a match meets the same deals, so that much of their noise cancels.
            play_a_round(w, rollouts, derive(derive(seed, sample), public["round"]))
            if not to_the_end:
                break
        total += chance_to_win(public, seat, raw_standings)
    return total / samples - chance_to_win(start["public"], seat, raw_standings)


@kernel
def _finish_round(settings: Array, raw: Array, seat: int, move: int, raw_rollouts: Array) -> None:
    games, rollouts = raw.view(GAME), raw_rollouts.view(ROLLOUTS)[0]
    w = settings.view(SETTINGS)[0]["weights"][players(games[0]["public"])]
    take_as_sample(games[0], rollouts)
    roll_out(w, rollouts, seat, move)
    games[0] = rollouts["game"]


def drift(state: Array, seat: int, seed: int, samples: int, *, to_the_end: bool) -> float:
    """The drift from this state's scores and dealer, in one round or in the rest of the match."""
    scratch = blank(ROLLOUTS), blank(STANDINGS)
    return _drift(EXPERT, state, seat, to_the_end, scratch, np.uint64(seed), samples)


def after_the_round(state: Array, seat: int, move: int) -> Array:
    """The state that the round would end in, had the seat made that move and experts the rest."""
    end = state.copy()
    _finish_round(EXPERT, end, seat, move, blank(ROLLOUTS))
    return end
