"""Roll-outs: deal the hidden cards to fit a view, make a move, and let experts finish the round."""

from typing import Any, TypeAlias

from spoons_env._compile import compiled, inlined
from spoons_env.bots.expert import Weights, expert
from spoons_env.cards import ONCE
from spoons_env.engine.bits import lowest
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.legal import count_legal, first_legal, legal_for
from spoons_env.engine.moves import move_in_round
from spoons_env.engine.sampling import WORK, Sight, sample_game
from spoons_env.engine.state import GAME, Array, Public, record

Rollouts: TypeAlias = Any

ROLLOUTS = record(("sample", GAME), ("game", GAME), ("work", WORK), ("journal", JOURNAL))


@inlined
def deal_sample(sight: Sight, rollouts: Rollouts, stream: Array) -> None:
    """Draw the hidden cards, and the luck to come, that the next roll-outs share."""
    sample_game(sight, rollouts["sample"], rollouts["work"], stream)
    rollouts["sample"]["public"]["rules"]["etiquette"] = False  # experts never slip


@compiled
def roll_out(w: Weights, rollouts: Rollouts, seat: int, action: int) -> Public:
    """Make the move in a copy of the sample, and return the table as the round ends."""
    rollouts["game"] = rollouts["sample"]
    game = rollouts["game"]
    public = game["public"]
    while not move_in_round(game, rollouts["journal"], seat, action):
        seat = lowest(game["secret"]["to_act"])
        hand = game["hands"][seat]
        legal = legal_for(public, hand[ONCE])
        if count_legal(legal) == 1:
            action = first_legal(legal)
        else:  # if the move was a slip, `expert` razzes, as that is the first legal action
            action = expert(w, public, hand, seat, legal, game["secret"]["streams"][seat])
    return public
