"""An ordinary turn, and the answer to a Two."""

from spoons_env import actions
from spoons_env._compile import compiled, inlined
from spoons_env.cards import EIGHT
from spoons_env.engine.bits import ANSWERS, EIGHTS, has
from spoons_env.engine.journal import note
from spoons_env.engine.memory import (
    remember_answers,
    remember_draws,
    remember_no_match,
    remember_play,
)
from spoons_env.engine.piles import add_card, discard, draw, refill, remove_card, take_from_stock
from spoons_env.engine.state import (
    ANSWER,
    NOBODY,
    Journal,
    State,
    ask,
    pass_turn,
    players,
    seat_after,
    with_power,
)
from spoons_env.events import Kind


@inlined
def play_card(game: State, journal: Journal, seat: int, card: int) -> None:
    public = game["public"]
    remove_card(game["hands"][seat], card)
    discard(public, card)
    remember_play(public, seat, card)
    note(journal, seat, Kind.PLAY, card, 1)


@inlined
def decline(game: State, journal: Journal, seat: int, action: int) -> None:
    """Show a match and draw, draw for want of one, or pass when nothing can be drawn."""
    public = game["public"]
    if action < actions.DRAW:
        public["shown"][seat] |= 1 << (action - actions.FIRST_SHOW)
        note(journal, seat, Kind.SHOW, action - actions.FIRST_SHOW, 1)
    else:
        remember_no_match(public, seat)
    if action == actions.PASS:
        if with_power(public, EIGHTS):
            public["may_hold"][seat, EIGHT] = 0
        note(journal, seat, Kind.PASS, 0, 0)
    else:
        draw(game, journal, seat, 1, Kind.DRAW, 0)
    pass_turn(game)


@compiled
def hunt(game: State, journal: Journal, hunter: int) -> None:
    """Draw until an Ace or a Two comes. If none does, the demand travels on, or lapses."""
    public = game["public"]
    if public["stock_size"] == 0:
        refill(game, journal)
    count = found = 0
    while public["stock_size"] and not found:
        card = take_from_stock(game)
        add_card(game["hands"][hunter], card)
        note(journal, hunter, Kind.DREW, card, 1)
        count += 1
        found = 1 if has(ANSWERS, card) else 0
    note(journal, hunter, Kind.HUNT, found, count)
    remember_draws(public, hunter, count)
    remember_answers(public, hunter, found)
    # The hunter sits just after the Two's player, so one lap ends with that player.
    for places in range(players(public)):
        seat = seat_after(public, hunter, places)
        if game["hands"][seat, 0] & ANSWERS:
            public["holds_answer"] = 1 << seat
            if places:
                note(journal, seat, Kind.DEMAND, 0, 0)
            ask(game, ANSWER, seat)
            return
        remember_answers(public, seat, 0)
    note(journal, NOBODY, Kind.LAPSE, 0, 0)
    pass_turn(game)
