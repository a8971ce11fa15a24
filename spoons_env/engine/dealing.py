"""Starting a match and a round, and deciding who plays first."""

import numpy as np

from spoons_env._compile import compiled, inlined
from spoons_env.cards import JACK, KING, QUEEN
from spoons_env.engine.bits import KINGS, QUEENS, copies, lowest
from spoons_env.engine.journal import note
from spoons_env.engine.memory import forget_round, remember_draws
from spoons_env.engine.piles import (
    add_card,
    discard,
    empty_pile,
    shuffle_into_stock,
    take_from_stock,
)
from spoons_env.engine.race import start_race
from spoons_env.engine.state import (
    DECK,
    NAME_STARTER,
    NOBODY,
    SEATS,
    SHOW_KING,
    TURN,
    Array,
    Journal,
    State,
    ask,
    pass_turn,
    players,
    seat_after,
    with_power,
)
from spoons_env.engine.streams import below, derive, shuffle
from spoons_env.events import Kind
from spoons_env.rules import usual_hand_size

# Indices from which a match's seed derives its streams.
_CHANCE, _DEALER, _FIRST_SEAT, _FIRST_ROUND = 0, 1, 2, 2 + SEATS
# Where a set-up can put a card, besides in a seat's hand.
TO_PILE, TO_STOCK = SEATS, SEATS + 1
_A_JACK = 4 * JACK
inlined(usual_hand_size)


@compiled
def seed_seats(game: State, seed: np.uint64) -> None:
    for seat in range(SEATS):
        game["secret"]["streams"][seat, 0] = derive(seed, _FIRST_SEAT + seat)


@compiled
def seed_streams(game: State, seed: np.uint64) -> None:
    game["secret"]["seed"] = seed
    game["secret"]["chance"][0] = derive(seed, _CHANCE)
    seed_seats(game, seed)


@compiled
def redraw_luck(game: State, seed: np.uint64, keeps_stock: bool) -> None:
    """Draw anew what no player knows: the stock's order, and all the random numbers to come."""
    public, secret = game["public"], game["secret"]
    seed_streams(game, seed)
    secret["deal"][0] = derive(seed, _FIRST_ROUND + public["round"])
    if not keeps_stock:
        once = twice = 0
        for place in range(public["stock_size"]):
            card = 1 << int(np.int64(secret["stock"][place]))
            once, twice = once | card, twice | (once & card)
        shuffle_into_stock(game, once, twice, secret["deal"])


@compiled
def clear_tally(game: State) -> None:
    tally = game["tally"]
    tally["rounds"] = tally["blocked"] = tally["races"] = 0
    for seat in range(SEATS):
        tally["points"][seat] = tally["races_lost"][seat] = 0


@compiled
def begin_match(game: State, seed: np.uint64) -> None:
    """Everything but the first deal."""
    public, secret = game["public"], game["secret"]
    seed_streams(game, seed)
    secret["deal"][0] = derive(seed, _DEALER)
    public["dealer"] = below(secret["deal"], players(public))
    public["round"] = public["spoons_left"] = public["racing"] = public["offence"] = 0
    public["offender"] = public["last_loser"] = NOBODY
    for seat in range(SEATS):
        public["scores"][seat] = secret["picks"][seat] = 0
        public["last_spoon"][seat] = public["last_attacker"][seat] = -1
    clear_tally(game)


@compiled
def _clear_table(game: State) -> None:
    public = game["public"]
    empty_pile(public)
    forget_round(public)
    public["turns"] = 0
    public["direction"] = 1
    game["secret"]["turned_over"] = False
    for seat in range(SEATS):
        game["hands"][seat, 0] = game["hands"][seat, 1] = public["hand_sizes"][seat] = 0


@compiled
def _deal_the_rest(game: State) -> None:
    """Shuffle the stock, then fill the hands and the pile where they are empty."""
    public, secret = game["public"], game["secret"]
    secret["deal"][0] = derive(secret["seed"], _FIRST_ROUND + public["round"])
    shuffle(secret["deal"], secret["stock"], public["stock_size"])
    for seat in range(players(public)):
        hand = game["hands"][seat]
        if hand[0] == 0:
            for _ in range(public["rules"]["hand_size"] or usual_hand_size(players(public))):
                add_card(hand, take_from_stock(game))
        remember_draws(public, seat, copies(hand[0], hand[1], -1))
    if public["pile_size"] == 0:
        discard(public, take_from_stock(game))


@compiled
def _note_deal(game: State, journal: Journal) -> None:
    public = game["public"]
    note(journal, public["dealer"], Kind.ROUND_START, 0, 0)
    for seat in range(players(public)):
        for copy in range(2):
            held = game["hands"][seat, copy]
            while held:
                note(journal, seat, Kind.DEALT, lowest(held), 1)
                held &= held - 1
    note(journal, public["dealer"], Kind.UPCARD, public["top"], 1)


@compiled
def _open_round(game: State, journal: Journal) -> None:
    """A dealer's Queen reverses the direction; with a King the dealer names who starts."""
    public = game["public"]
    dealer = public["dealer"]
    held = game["hands"][dealer, 0]
    if journal["wanted"]:
        _note_deal(game, journal)
    if held & with_power(public, QUEENS):
        public["direction"] = -1
        public["holds_queen"] = 1 << dealer
        note(journal, dealer, Kind.REVERSE, -1, 0)
    elif with_power(public, QUEENS):
        public["may_hold"][dealer, QUEEN] = 0
    ask(game, SHOW_KING, dealer)
    if not held & with_power(public, KINGS):
        if with_power(public, KINGS):
            public["may_hold"][dealer, KING] = 0
        pass_turn(game)


@inlined
def _open_race(game: State, journal: Journal) -> None:
    """A round without hands: the dealer plays a Jack from the unshuffled stock."""
    public, stock = game["public"], game["secret"]["stock"]
    stock[2 * _A_JACK], stock[DECK - 1] = stock[DECK - 1], stock[2 * _A_JACK]
    discard(public, take_from_stock(game))
    public["player"] = public["dealer"]
    note(journal, public["dealer"], Kind.ROUND_START, 0, 0)
    start_race(game)


@compiled
def deal(game: State, journal: Journal) -> None:
    _clear_table(game)
    rules, stock = game["public"]["rules"], game["secret"]["stock"]
    left, count = rules["deck"], 0
    while left:
        stock[count] = stock[count + rules["copies"] - 1] = lowest(left)
        count += rules["copies"]
        left &= left - 1
    game["public"]["stock_size"] = count
    if rules["race_only"]:
        _open_race(game, journal)
    else:
        _deal_the_rest(game)
        _open_round(game, journal)


@compiled
def deal_set_up(game: State, journal: Journal, placed: Array, unnamed: Array) -> None:
    """Deal around a user's cards. `placed` has rows of (where, card), bottom cards first."""
    public, stock = game["public"], game["secret"]["stock"]
    if len(placed) == 0:
        deal(game, journal)
        return
    _clear_table(game)
    for row in range(len(placed)):
        where, card = placed[row, 0], placed[row, 1]
        if where == TO_PILE:
            discard(public, card)
        elif where != TO_STOCK:
            add_card(game["hands"][where], card)
    for place in range(len(unnamed)):
        stock[place] = unnamed[place]
    public["stock_size"] = len(unnamed)
    _deal_the_rest(game)
    for row in range(len(placed)):
        if placed[row, 0] == TO_STOCK:
            stock[public["stock_size"]] = placed[row, 1]
            public["stock_size"] += 1
    _open_round(game, journal)


@inlined
def show_king(game: State, journal: Journal, seat: int, card: int) -> None:
    game["public"]["shown"][seat] |= 1 << card
    note(journal, seat, Kind.SHOW, card, 1)
    ask(game, NAME_STARTER, seat)


@inlined
def name_starter(game: State, journal: Journal, seat: int, places: int) -> None:
    starter = seat_after(game["public"], seat, places)
    note(journal, seat, Kind.STARTER, starter, 0)
    ask(game, TURN, starter)
