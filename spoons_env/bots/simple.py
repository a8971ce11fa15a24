"""`eager` and `greedy`."""

from spoons_env import actions
from spoons_env._compile import compiled, inlined
from spoons_env.cards import ONCE, TWICE
from spoons_env.engine import state
from spoons_env.engine.bits import copies, lowest, of_suit
from spoons_env.engine.legal import Legal, first_legal, random_legal
from spoons_env.engine.scoring import CARD_POINTS
from spoons_env.engine.state import Array, Hand, Public, players, seat_after
from spoons_env.engine.streams import any_of


@inlined
def eager(legal: Legal, stream: Array) -> int:
    return (
        any_of(stream, legal[actions.PLAYS])
        if legal[actions.PLAYS]
        else random_legal(legal, stream)
    )


@compiled
def greedy(public: Public, hand: Hand, seat: int, legal: Legal) -> int:
    """Ties go to the lowest action. So it takes the lowest spoon, and names itself to start."""
    action, best = first_legal(legal), -state.DECK
    playable = legal[actions.PLAYS]
    while playable:
        card = lowest(playable)
        playable &= playable - 1
        if CARD_POINTS[card] > best:
            action, best = card, CARD_POINTS[card]
    if public["phase"] == state.SUIT:
        for suit in range(4):
            length = copies(hand[ONCE], hand[TWICE], of_suit(suit))
            if length > best:
                action, best = actions.FIRST_SUIT + suit, length
    elif public["phase"] == state.TARGET:
        for places in range(1, players(public)):
            shortness = state.DECK - public["hand_sizes"][seat_after(public, seat, places)]
            if shortness > best:
                action, best = actions.FIRST_SEAT + places, shortness
    return action
