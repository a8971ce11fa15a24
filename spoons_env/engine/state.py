"""The record of one game. Python holds it as bytes, and kernels view those as `GAME`.

A set of cards is an integer with a bit for each card id. There are two decks, so a hand is two
sets: the cards held at least once, and those held twice. A set of seats is an integer too.
"""

from typing import Any, TypeAlias

import numpy as np

from spoons_env._compile import inlined
from spoons_env.cards import RANKS
from spoons_env.house import cards_of
from spoons_env.rules import MAX_PLAYERS as SEATS
from spoons_env.rules import PHASES, Rules

Array: TypeAlias = np.ndarray
State: TypeAlias = Any
Public: TypeAlias = Any
Hand: TypeAlias = Any
Journal: TypeAlias = Any

(SHOW_KING, NAME_STARTER, TURN, ANSWER, TARGET, SUIT, SPOONS, CALL, REVERSAL, RAZZ, OVER) = range(
    len(PHASES)
)
WENT_OUT = OVER + 1  # lasts only until the end of the move
NOBODY = -1
DECK = 104  # at most
PLAIN = RANKS.index("3")  # a rank that never has a power
KINDS = 13 + 4  # what a player can be known to lack: ranks, then suits
KIND_BYTES = 24  # padded to whole words


def record(*fields: tuple[Any, ...]) -> np.dtype[np.void]:
    return np.dtype(list(fields), align=True)


RULES = record(
    ("num_players", "i8"),
    ("target_score", "i8"),
    ("max_rounds", "i8"),  # 0 for no limit
    ("max_turns", "i8"),
    ("log_target_score", "f4"),  # kept so that the observation takes no logarithm
    ("log_max_turns", "f4"),
    ("etiquette", "?"),
    ("reshuffle", "?"),
    ("race_only", "?"),
    ("hand_size", "u1"),  # 0 for the usual one
    ("copies", "u1"),
    ("powers", "i8"),  # the cards that have one
    ("deck", "i8"),
)

PUBLIC = record(
    ("rules", RULES),
    ("phase", "i8"),
    ("player", "i8"),  # has the turn, or played the card that is being dealt with
    ("direction", "i8"),
    ("dealer", "i8"),
    ("round", "i8"),
    ("turns", "i8"),
    ("top", "i8"),
    ("suit", "i8"),
    ("kings", "i8"),
    ("stock_size", "i8"),
    ("pile_size", "i8"),
    ("spoons_left", "i8"),
    ("racing", "i8"),
    ("offender", "i8"),
    ("offence", "i8"),  # the phase in which the violation was made
    ("holds_queen", "i8"),
    ("holds_answer", "i8"),
    ("in_pile", "i8", 2),
    ("shown", "i8", SEATS),
    ("scores", "i4", SEATS),
    ("hand_sizes", "u1", SEATS),
    ("last_suit", "i1", SEATS),
    ("last_spoon", "i1", SEATS),
    ("spoon_held", "i1", SEATS),
    ("last_attacker", "i1", SEATS),  # who last aimed a King at each seat in this match
    ("last_loser", "i8"),  # of this match's latest race
    ("may_hold", "u1", (SEATS, KIND_BYTES)),  # see memory.py
    ("pile", "u1", DECK),
)

SECRET = record(
    ("seed", "u8"),
    ("chance", "u8", 1),  # the stream for reshuffles and grips
    ("streams", "u8", (SEATS, 1)),  # one for each seat's bot or sampled action
    ("deal", "u8", 1),
    ("to_act", "i8"),  # the seats that owe a choice
    ("picks", "u1", SEATS),  # secret choices made so far; 0 for none
    ("stock", "u1", DECK),  # top last
    ("turned_over", "?"),  # the stock is an unshuffled pile, so everybody knows its order
)

# What has happened since an interface last reported it.
TALLY = record(
    ("rounds", "i4"),
    ("blocked", "i4"),
    ("races", "i4"),
    ("points", "i4", SEATS),
    ("races_lost", "i4", SEATS),
)

GAME = record(("public", PUBLIC), ("hands", "i8", (SEATS, 2)), ("secret", SECRET), ("tally", TALLY))

# All that one seat knows.
SIGHT = record(
    ("public", PUBLIC), ("hand", "i8", 2), ("seat", "i8"), ("owes", "i8"), ("pick", "i8")
)


def blank(dtype: np.dtype[np.void], count: int = 1) -> Array:
    return np.zeros(count * dtype.itemsize, np.uint8)


def new_games(rules: Rules, count: int = 1) -> Array:
    """Records that hold their rules, and are yet to be dealt."""
    games = blank(GAME, count)
    stored = games.view(GAME)["public"]["rules"]
    deck, powers = cards_of(rules.deck), sum(15 << 4 * RANKS.index(rank) for rank in rules.powers)
    as_sets = {
        "deck": sum(1 << card for card in deck.cards),
        "copies": deck.copies,
        "powers": powers,
    }
    for name, value in (vars(rules) | as_sets).items():
        stored[name] = value or 0
    stored["log_target_score"] = np.log10(rules.target_score)
    stored["log_max_turns"] = np.log10(rules.max_turns)
    return games


def deck_counts(rules: Array) -> Array:
    """For each of these stored rules, how many of each card its deck has."""
    return (rules["deck"][:, None] >> np.arange(52) & 1) * rules["copies"][:, None]


@inlined
def players(public: Public) -> int:
    return public["rules"]["num_players"]


@inlined
def with_power(public: Public, cards: int) -> int:
    """Those of these cards that the rules do not make plain."""
    return cards & public["rules"]["powers"]


@inlined
def power_of(public: Public, card: int) -> int:
    """The card's rank if it has a power, and otherwise `PLAIN`."""
    return card >> 2 if public["rules"]["powers"] >> card & 1 else PLAIN


@inlined
def as_seat(seat: int) -> int:
    """Shows the compiler that an index is not negative, so that it need not wrap it round."""
    return seat & (SEATS - 1)


@inlined
def seat_after(public: Public, seat: int, places: int) -> int:
    """The seat that many places on in the direction of play, for at most one lap either way."""
    count = players(public)
    seat += places * public["direction"]
    seat += count if seat < 0 else 0
    return as_seat(seat - count if seat >= count else seat)


@inlined
def ask(game: State, phase: int, seat: int) -> None:
    """Give the turn to one seat."""
    game["public"]["phase"] = phase
    game["public"]["player"] = seat
    game["secret"]["to_act"] = 1 << seat


@inlined
def pass_turn(game: State) -> None:
    public = game["public"]
    ask(game, TURN, seat_after(public, public["player"], 1))


@inlined
def choose_in_secret(game: State, seat: int, action: int) -> bool:
    """Put a choice aside, and say whether it was the last one owed."""
    secret = game["secret"]
    secret["picks"][seat] = action
    secret["to_act"] &= ~(1 << seat)
    return secret["to_act"] == 0
