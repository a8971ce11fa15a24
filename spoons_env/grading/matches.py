"""What a seat's play gained in a whole match.

A move's gain trusts the estimate between rounds, which was fitted to the usual game. A right
estimate would not change, on average, while experts play. Its *drift* is how much it does change,
and so measures its error. Adding the drift on the seat's path, and taking away the drift on the
path that `expert` would have taken, cancels that error under any rules.
"""

import numpy as np

from spoons_env._checks import MAX_SEED, whole
from spoons_env._compile import kernel
from spoons_env.bots.decide import SETTINGS
from spoons_env.bots.rollouts import ROLLOUTS, play_a_round, roll_out, take_as_sample
from spoons_env.engine.entry import seed_of_episode
from spoons_env.engine.state import GAME, OVER, Array, blank, players
from spoons_env.engine.streams import derive
from spoons_env.game import Game
from spoons_env.grading.chances import STANDINGS, chance_to_win
from spoons_env.grading.limits import EXPERT, check_applies
from spoons_env.grading.moves import MAX_SAMPLES, experts_move, gain
from spoons_env.messages import brief
from spoons_env.rules import Phase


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
    """The mean change in the estimate when experts play a fresh round, or the rest of the match."""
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


def _correction(game: Game, seat: int, departure: int, seed: np.uint64, samples: int) -> float:
    """What the seat's gains miss, if move number `departure` was its first that `expert` avoids."""
    positions = game._positions()
    for _ in range(departure + 1):
        position = next(positions)
    fork, usual = position._state.copy(), experts_move(position.view(seat))
    public = position._state.view(GAME)[0]["public"]
    first_round, deals = public["round"], list[Array]()
    for _ in positions:
        if public["round"] > first_round + len(deals):
            deals.append(position._state.copy())
    if not deals and not game.is_over:  # the round is still on, so its hands must stay hidden
        return 0.0

    scratch = rollouts, _ = blank(ROLLOUTS), blank(STANDINGS)
    _finish_round(EXPERT, fork, seat, usual, rollouts)
    total = -_drift(EXPERT, fork, seat, True, scratch, seed, samples)
    for state in deals:
        is_unfinished = state is deals[-1] and not game.is_over
        total += _drift(EXPERT, state, seat, is_unfinished, scratch, seed, samples)
    return total


def match_gain(game: Game, seat: int, seed: int = 0, *, samples: int = 256) -> float:
    """What the seat's moves so far gained: on average, its chance to win less `expert`'s there.

    It is the sum of each move's `gain`, from the seat's view at the time, with a correction for
    the error of the estimate between rounds. It is 0 if every move was `expert`'s. It is too high
    for a player that chooses by these same roll-outs, such as `search`.
    """
    if not isinstance(game, Game):
        raise ValueError(f"game must be a Game, not {brief(game)}.")
    check_applies(game.rules)
    game, root = game.clone(), np.uint64(whole("seed", seed, 0, MAX_SEED))
    seat, samples = game._seat(seat), whole("samples", samples, 2, MAX_SAMPLES)
    past, departures, total = game._move_log, [], 0.0
    for number, view in past.choices(seat, game._moves_made):
        _, move = past.moves[number]
        if view.phase != Phase.SPOONS and move != experts_move(view):
            departures.append(number)
            total += gain(view, move, seed_of_episode(root, number), samples=samples)
    if departures:
        total += _correction(game, seat, departures[0], root, samples)
    return total
