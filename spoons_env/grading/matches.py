"""What a seat's play gained in a whole match."""

from collections.abc import Collection

import numpy as np

from spoons_env._checks import MAX_SEED, whole
from spoons_env.engine.entry import seed_of_episode
from spoons_env.engine.state import GAME, Array
from spoons_env.game import Game, View
from spoons_env.grading.drift import after_the_round, drift
from spoons_env.grading.limits import check_applies
from spoons_env.grading.moves import MAX_SAMPLES, experts_move, gain
from spoons_env.grading.true_hands import gain_on_true_hands, needs_true_hands
from spoons_env.messages import brief
from spoons_env.rules import Phase


def _departures(game: Game, seat: int) -> dict[int, tuple[View, int]]:
    """By its number, the view and the action of each move that `expert` would not have made."""
    past, departures = game._move_log, {}
    for number, view in past.choices(seat, game._moves_made):
        _, move = past.moves[number]
        if view.phase != Phase.SPOONS and move != experts_move(view):
            departures[number] = view, move
    return departures


def _replay(game: Game, numbers: Collection[int]) -> tuple[dict[int, Array], dict[int, Array]]:
    """The states before the moves with those numbers, and the state at each round's deal."""
    states, deals = {}, {}
    for number, position in enumerate(game._positions()):
        if number == 0:  # the position is one object, which changes in place
            public = position._state.view(GAME)[0]["public"]
        if number in numbers:
            states[number] = position._state.copy()
        if public["round"] not in deals:
            deals[public["round"]] = position._state.copy()
    return states, deals


def match_gain(game: Game, seat: int, seed: int = 0, *, samples: int = 256) -> float:
    """What the seat's moves so far gained: on average, its chance to win less `expert`'s there.

    It is the sum of each move's `gain`, and is 0 if every move was `expert`'s. Unlike `gain`, it
    corrects `features.prospects`, which is far off when rounds are worth fewer points than usual.
    A right estimate would not change, on average, while experts play. So it adds the mean change
    in each later round, from fresh deals, and takes away that along the match that `expert` would
    have played.

    Players can work out the hands if the deal leaves fewer than 16 cards in the stock, or once the
    pile is turned over unshuffled. The moves of finished rounds are then rolled out on the true
    hands, which saves few matches. It reads no hidden card of a round that is still being played.

    It can be too high for a player that chooses by roll-outs on sampled hands, such as `search`.
    """
    if not isinstance(game, Game):
        raise ValueError(f"game must be a Game, not {brief(game)}.")
    check_applies(game.rules)
    game, seat = game.clone(), game._seat(seat)  # another thread may play on
    seed, samples = whole("seed", seed, 0, MAX_SEED), whole("samples", samples, 2, MAX_SAMPLES)
    departures = _departures(game, seat)
    if not departures:
        return 0.0
    states, deals = _replay(game, departures)
    open_round = None if game.is_over else max(deals)

    total = 0.0
    for number, (view, move) in departures.items():
        own_seed = seed_of_episode(np.uint64(seed), number)
        if view.round != open_round and needs_true_hands(view):
            total += gain_on_true_hands(states[number], view, move, own_seed, samples)
        else:
            total += gain(view, move, own_seed, samples=samples)

    first = min(departures)  # until then, the seat's path was `expert`'s
    view, _ = departures[first]
    if view.round != open_round:
        usual_end = after_the_round(states[first], seat, experts_move(view))
        total -= drift(usual_end, seat, seed, samples, to_the_end=True)
    for number, deal in deals.items():
        if number > view.round:
            total += drift(deal, seat, seed, samples, to_the_end=number == open_round)
    return total
