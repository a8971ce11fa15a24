"""Moving cards between the stock, the hands and the pile."""

import numpy as np

from spoons_env._compile import compiled, inlined
from spoons_env.cards import KING
from spoons_env.engine.bits import lowest
from spoons_env.engine.journal import note
from spoons_env.engine.memory import remember_draws
from spoons_env.engine.state import NOBODY, Array, Hand, Journal, Public, State, power_of
from spoons_env.engine.streams import shuffle
from spoons_env.events import Kind


@inlined
def add_card(hand: Hand, card: int) -> None:
    hand[1] |= hand[0] & (1 << card)
    hand[0] |= 1 << card


@inlined
def remove_card(hand: Hand, card: int) -> None:
    hand[0] &= ~(1 << card) | hand[1]
    hand[1] &= ~(1 << card)


@inlined
def discard(public: Public, card: int) -> None:
    public["pile"][public["pile_size"]] = card
    public["pile_size"] += 1
    add_card(public["in_pile"], card)
    public["top"] = card
    public["suit"] = card & 3
    public["kings"] = public["kings"] + 1 if power_of(public, card) == KING else 0


@inlined
def empty_pile(public: Public) -> None:
    public["pile_size"] = public["kings"] = public["in_pile"][0] = public["in_pile"][1] = 0


@inlined
def can_draw(public: Public) -> bool:
    return public["stock_size"] + public["pile_size"] > 1


@inlined
def take_from_stock(game: State) -> int:
    game["public"]["stock_size"] -= 1
    return int(np.int64(game["secret"]["stock"][game["public"]["stock_size"]]))


@inlined
def shuffle_into_stock(game: State, once: int, twice: int, stream: Array) -> None:
    """Make these cards the stock, in an order that depends on the stream alone."""
    stock, count = game["secret"]["stock"], 0
    for left in (once, twice):
        while left:
            stock[count] = lowest(left)
            count += 1
            left &= left - 1
    shuffle(stream, stock, count)
    game["secret"]["turned_over"] = False


@compiled
def refill(game: State, journal: Journal) -> None:
    """The pile, less its top card, becomes the stock."""
    public, secret = game["public"], game["secret"]
    count = public["pile_size"] - 1
    if count == 0:
        return
    for depth in range(count):
        secret["stock"][count - 1 - depth] = public["pile"][depth]
    if public["rules"]["reshuffle"]:
        shuffle(secret["chance"], secret["stock"], count)
    else:
        secret["turned_over"] = True
    public["stock_size"] = count
    named = public["suit"]
    empty_pile(public)
    discard(public, public["top"])
    public["suit"] = named
    note(journal, NOBODY, Kind.REFILL, 0, count)


@compiled
def draw(game: State, journal: Journal, seat: int, count: int, kind: Kind, value: int) -> None:
    """Draw as far as the cards go, and report it as an event of that kind."""
    public = game["public"]
    count = min(count, public["stock_size"] + public["pile_size"] - 1)
    note(journal, seat, kind, value, count)
    for _ in range(count):
        if public["stock_size"] == 0:
            refill(game, journal)
        card = take_from_stock(game)
        add_card(game["hands"][seat], card)
        note(journal, seat, Kind.DREW, card, 1)
    remember_draws(public, seat, count)
