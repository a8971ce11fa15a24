"""Roll-outs: deal the hidden cards to fit a view, make a move, and let experts finish the round."""

from typing import Any, TypeAlias

import numpy as np

from spoons_env._compile import compiled, inlined
from spoons_env.bots.expert import Weights, expert
from spoons_env.cards import ONCE
from spoons_env.engine.bits import lowest
from spoons_env.engine.dealing import deal, seed_streams
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.legal import count_legal, first_legal, legal_for
from spoons_env.engine.moves import move_in_round
from spoons_env.engine.sampling import WORK, Sight, sample_game
from spoons_env.engine.state import GAME, Array, Public, State, record

Rollouts: TypeAlias = Any

ROLLOUTS = record(("sample", GAME), ("game", GAME), ("work", WORK), ("journal", JOURNAL))


@inlined
def deal_sample(sight: Sight, rollouts: Rollouts, stream: Array) -> None:
    """Draw the hidden cards, and the luck to come, that the next roll-outs share."""
    sample_game(sight, rollouts["sample"], rollouts["work"], stream)
    rollouts["sample"]["public"]["rules"]["etiquette"] = False  # experts never slip


@inlined
def take_as_sample(game: State, rollouts: Rollouts) -> None:
    """Let the next roll-outs start from this very game, with its own cards and luck."""
    rollouts["sample"] = game
    rollouts["sample"]["public"]["rules"]["etiquette"] = False


@inlined
def _next_move(w: Weights, game: State) -> tuple[int, int]:
    public, seat = game["public"], lowest(game["secret"]["to_act"])
    hand = game["hands"][seat]
    legal = legal_for(public, hand[ONCE])
    if count_legal(legal) == 1:
        return seat, first_legal(legal)
    # If the last move was a slip, `expert` razzes, as that is the first legal action.
    return seat, expert(w, public, hand, seat, legal, game["secret"]["streams"][seat])


@compiled
def roll_out(w: Weights, rollouts: Rollouts, seat: int, action: int) -> Public:
    """Make the move in a copy of the sample, and return the table as the round ends."""
    rollouts["game"] = rollouts["sample"]
    game = rollouts["game"]
    while not move_in_round(game, rollouts["journal"], seat, action):
        seat, action = _next_move(w, game)
    return game["public"]


@compiled
def play_a_round(w: Weights, rollouts: Rollouts, seed: np.uint64) -> None:
    """Deal afresh in `rollouts["game"]`, with its scores and dealer, and play the round out."""
    take_as_sample(rollouts["game"], rollouts)
    seed_streams(rollouts["sample"], seed)
    deal(rollouts["sample"], rollouts["journal"])
    seat, action = _next_move(w, rollouts["sample"])
    roll_out(w, rollouts, seat, action)
