"""A move's gain on the hands that were really held. It is noisier than `gain`, but has no bias.

It is for positions in which a player can work out much more than the sampled hands allow for.
"""

import numpy as np

from spoons_env._compile import kernel
from spoons_env.bots.decide import SETTINGS
from spoons_env.bots.rollouts import ROLLOUTS, roll_out, take_as_sample
from spoons_env.engine.dealing import seed_streams
from spoons_env.engine.state import GAME, Array, blank, players
from spoons_env.engine.streams import next_bits, shuffle
from spoons_env.events import Event, Kind
from spoons_env.game import View
from spoons_env.grading.chances import STANDINGS, chance_to_win
from spoons_env.grading.limits import EXPERT, has_short_stock
from spoons_env.grading.moves import experts_move

_KIND = Event._fields.index("kind")


def _is_stock_known(view: View) -> bool:
    """Whether the stock is a pile that everybody saw, turned over in this round."""
    if view.rules.reshuffle:
        return False
    kinds = view._past.history(view.seat, view._moves)[:, _KIND]
    new_stocks = kinds[(kinds == Kind.ROUND_START) | (kinds == Kind.REFILL)]
    return len(new_stocks) > 0 and new_stocks[-1] == Kind.REFILL


def needs_true_hands(view: View) -> bool:
    return has_short_stock(view.rules) or _is_stock_known(view)


@kernel
def _mean_difference(
    settings: Array,
    raw: Array,
    choice: tuple[int, int, int],
    is_stock_known: bool,
    scratch: tuple[Array, Array],
    stream: Array,
    samples: int,
) -> float:
    seat, move, usual = choice
    raw_rollouts, raw_standings = scratch
    game, rollouts = raw.view(GAME)[0], raw_rollouts.view(ROLLOUTS)[0]
    w, total = settings.view(SETTINGS)[0]["weights"][players(game["public"])], 0.0
    for _ in range(samples):
        take_as_sample(game, rollouts)
        seed_streams(rollouts["sample"], next_bits(stream))
        if not is_stock_known:
            shuffle(stream, rollouts["sample"]["secret"]["stock"], game["public"]["stock_size"])
        total += chance_to_win(roll_out(w, rollouts, seat, move), seat, raw_standings)
        total -= chance_to_win(roll_out(w, rollouts, seat, usual), seat, raw_standings)
    return total / samples


def gain_on_true_hands(state: Array, view: View, move: int, seed: int, samples: int) -> float:
    choice = view.seat, move, experts_move(view)
    scratch, stream = (blank(ROLLOUTS), blank(STANDINGS)), np.array([seed], np.uint64)
    return _mean_difference(EXPERT, state, choice, _is_stock_known(view), scratch, stream, samples)
