"""Dealing the hidden cards at random, consistent with what one seat knows.

Each unknown card in another hand is a *place* with the set of cards that it may be. Places are
filled at random. When one finds no card left, others give theirs up along an augmenting path, so
a consistent deal is always found, in bounded time.
"""

from typing import Any, TypeAlias

import numpy as np

from spoons_env._compile import compiled, inlined
from spoons_env.engine import state
from spoons_env.engine.bits import (
    ALL_CARDS,
    ANSWERS,
    KINGS,
    QUEENS,
    has,
    lowest,
    of_rank,
    of_suit,
    size,
)
from spoons_env.engine.dealing import clear_tally, seed_streams
from spoons_env.engine.memory import FIRST_SUIT_KIND, close_place, oldest_place, unseen_by
from spoons_env.engine.piles import add_card, remove_card, shuffle_into_stock
from spoons_env.engine.state import (
    DECK,
    KIND_BYTES,
    KINDS,
    SEATS,
    Array,
    Public,
    State,
    players,
    record,
)
from spoons_env.engine.streams import any_of, below, next_bits, uniform

Sight: TypeAlias = Any
Work: TypeAlias = Any

AGES = 3  # beliefs are of a hand's newest card, the one before, and all the older ones
BELIEFS = SEATS, AGES, 52
WORK = record(
    ("believes", "?"),
    ("beliefs", "f4", BELIEFS),
    ("age", "i8", DECK),
    ("unseen", "i8", 2),
    ("places", "i8"),
    ("allowed", "i8", DECK),
    ("owner", "i8", DECK),
    ("card", "i8", DECK),
    ("queue", "i8", DECK),
    ("wanted_by", "i8", DECK),
    ("may_hold", "u1", KIND_BYTES),
)


def checked_beliefs(weights: Any, seats: int) -> Array:
    given = np.asarray(weights)
    shapes = (seats, 52), (seats, AGES, 52)
    if given.dtype.kind not in "biuf" or given.shape not in shapes:
        raise ValueError(
            f"weights must be numbers of shape {shapes[0]} or {shapes[1]}, "
            f"not {given.dtype} of shape {given.shape}."
        )
    if not (np.isfinite(given) & (given >= 0)).all():
        raise ValueError("weights must be finite, and 0 or more.")
    beliefs, given = np.ones(BELIEFS, np.float32), given.reshape(seats, -1, 52).astype(float)
    beliefs[:seats] = given / given.max(axis=2, keepdims=True).clip(min=1e-300)
    return beliefs


def set_beliefs(work: Array, beliefs: Array | None) -> None:
    fields = work.view(WORK)[0]
    fields["believes"] = beliefs is not None
    if beliefs is not None:
        fields["beliefs"] = beliefs


@compiled
def look(game: State, seat: int, sight: Sight) -> None:
    """Copy out what one seat knows, and nothing else."""
    sight["public"] = game["public"]
    for stale in range(game["public"]["pile_size"], DECK):  # so that equal views have equal bytes
        sight["public"]["pile"][stale] = 0
    sight["hand"][0], sight["hand"][1] = game["hands"][seat, 0], game["hands"][seat, 1]
    sight["seat"] = seat
    sight["owes"] = has(game["secret"]["to_act"], seat)
    sight["pick"] = game["secret"]["picks"][seat]


@inlined
def _random_unseen(unseen: Array, allowed: int, stream: Array) -> int:
    """Each remaining copy is as likely as any other."""
    once, twice = unseen[0] & allowed, unseen[1] & allowed
    if once == 0:
        return -1
    return any_of(stream, once if below(stream, size(once) + size(twice)) < size(once) else twice)


@compiled
def _believed_unseen(work: Work, place: int, stream: Array) -> int:
    """Each remaining copy by its weight, or -1 if none has any."""
    weights, unseen = work["beliefs"][work["owner"][place], work["age"][place]], work["unseen"]
    allowed, total = unseen[0] & work["allowed"][place], 0.0
    for card in range(len(weights)):
        total += weights[card] * has(allowed, card) * (1 + has(unseen[1], card))
    chosen, left = -1, uniform(stream) * total
    for card in range(len(weights)):
        if left >= 0 and weights[card] > 0 and has(allowed, card):
            chosen, left = card, left - weights[card] * (1 + has(unseen[1], card))
    return chosen


@compiled
def _fill(work: Work, place: int, stream: Array) -> bool:
    """Give a place a card, moving those of earlier places if it must."""
    queue, wanted_by, cards = work["queue"], work["wanted_by"], work["card"]
    queue[0], head, tail, reached = place, 0, 1, 0
    while head < tail:
        asking = queue[head]
        head += 1
        card = _believed_unseen(work, asking, stream) if work["believes"] else -1
        if card < 0:
            card = _random_unseen(work["unseen"], work["allowed"][asking], stream)
        if card >= 0:
            remove_card(work["unseen"], card)
            while asking != place:
                cards[asking], card = card, cards[asking]
                asking = wanted_by[asking]
            cards[place] = card
            return True
        new = work["allowed"][asking] & ~reached
        reached |= new
        for other in range(place):
            if has(new, cards[other]):
                wanted_by[other] = asking
                queue[tail] = other
                tail += 1
    return False


@compiled
def _list_places(public: Public, seat: int, known: int, game: State, work: Work) -> bool:
    """Hand a seat its known cards, and list the places that are left."""
    may_hold = work["may_hold"]
    for kind in range(KIND_BYTES):
        may_hold[kind] = public["may_hold"][seat, kind]
    unknown = public["hand_sizes"][seat] - size(known)
    while known:
        card = lowest(known)
        known &= known - 1
        if oldest_place(may_hold, card) == 0 or not has(work["unseen"][0], card):
            return False
        close_place(may_hold, card)
        remove_card(work["unseen"], card)
        add_card(game["hands"][seat], card)
    first = work["places"]
    work["places"] += unknown
    for place in range(first, work["places"]):
        work["allowed"][place], work["owner"][place] = ALL_CARDS, seat
        work["age"][place] = min(place - first, AGES - 1)
    for kind in range(KINDS):
        lacking = of_rank(kind) if kind < FIRST_SUIT_KIND else of_suit(kind - FIRST_SUIT_KIND)
        for place in range(first + may_hold[kind], work["places"]):
            work["allowed"][place] &= ~lacking
    return True


@inlined
def _must_produce(public: Public) -> tuple[int, int]:
    """Who is about to show a King or play an answer that they are known to hold, and which."""
    if public["phase"] == state.SHOW_KING:
        return 1 << public["dealer"], KINGS
    return public["holds_answer"], ANSWERS


@compiled
def _try_deal(sight: Sight, queen: int, due: int, game: State, work: Work, stream: Array) -> bool:
    """Fill the hands, given the dealer's Queen and the card that somebody must produce."""
    public = sight["public"]
    work["unseen"][0], work["unseen"][1] = unseen_by(public, sight["hand"])
    work["places"] = 0
    for seat in range(SEATS):
        game["hands"][seat, 0] = game["hands"][seat, 1] = 0
        if seat < players(public) and seat != sight["seat"]:
            known = public["shown"][seat]
            known |= queen if has(public["holds_queen"], seat) else 0
            known |= due if has(_must_produce(public)[0], seat) else 0
            if size(known) > public["hand_sizes"][seat]:
                return False
            if not _list_places(public, seat, known, game, work):
                return False
    for place in range(work["places"]):
        if not _fill(work, place, stream):
            return False
    for place in range(work["places"]):
        add_card(game["hands"][work["owner"][place]], work["card"][place])
    return True


@compiled
def _candidates(sight: Sight, holders: int, kind: int) -> int:
    """The cards that could be the one of a kind that another seat is known to hold."""
    holders &= ~(1 << sight["seat"])
    if holders == 0 or sight["public"]["shown"][lowest(holders)] & kind:
        return 0
    return kind


@compiled
def _deal_hands(sight: Sight, game: State, work: Work, stream: Array) -> None:
    public = sight["public"]
    holders, kind = _must_produce(public)
    queens = _candidates(sight, public["holds_queen"], QUEENS)
    while True:
        queen = 1 << any_of(stream, queens) if queens else 0
        options = _candidates(sight, holders, kind)
        while True:
            due = 1 << any_of(stream, options) if options else 0
            if _try_deal(sight, queen, due, game, work, stream):
                return
            options &= ~due
            if not options:
                break
        queens &= ~queen
        if not queens:
            raise ValueError("No deal fits this view. Use a view that a game gave you.")


@compiled
def _to_act(public: Public) -> int:
    """Who owes a choice if no secret one has been made."""
    phase = public["phase"]
    if phase == state.SPOONS:
        return public["racing"]
    if phase == state.RAZZ:
        return ((1 << players(public)) - 1) & ~(1 << public["offender"])
    if phase == state.REVERSAL:
        return 1 << state.seat_after(public, public["player"], -1)
    return 0 if phase == state.OVER else 1 << public["player"]


@compiled
def sample_game(sight: Sight, game: State, work: Work, stream: Array) -> None:
    seat, secret = sight["seat"], game["secret"]
    game["public"] = sight["public"]
    _deal_hands(sight, game, work, stream)
    game["hands"][seat, 0], game["hands"][seat, 1] = sight["hand"][0], sight["hand"][1]
    shuffle_into_stock(game, work["unseen"][0], work["unseen"][1], stream)
    seed_streams(game, next_bits(stream) >> np.uint64(11))
    clear_tally(game)
    for other in range(SEATS):
        secret["picks"][other] = 0
    secret["picks"][seat] = sight["pick"]
    secret["to_act"] = _to_act(sight["public"]) & ~(0 if sight["owes"] else 1 << seat)
