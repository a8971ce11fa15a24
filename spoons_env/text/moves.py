"""Moves as people read and type them, and why a move is not allowed.

`actions.describe` and `actions.parse` give each action the one name that records store. The words
here depend on the position too: people name a seat by its number, and "d" may be draw or diamonds.
"""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from spoons_env import actions, cards
from spoons_env.rules import Phase
from spoons_env.text.names import card_text, places_to, seat_names, suit_text

if TYPE_CHECKING:
    from spoons_env.game import View

SHORTCUTS = {
    "d": actions.DRAW,
    **dict.fromkeys(["p", "no", "wait"], actions.PASS),
    **dict.fromkeys(["bzz", "yes"], actions.RAZZ),
}
"""These are moves only when a person types them."""
_WORDS = {
    **SHORTCUTS,
    "hunt": actions.DRAW,
    "jump": actions.JUMP_IN,
    "rank": actions.CALL_RANK,
    "roller coaster": actions.CALL_ROLLER_COASTER,
    "spoons": actions.CALL_SPOONS,
    "repeat": actions.CALL_REPEAT,
}
_NAMING_A_SEAT = (Phase.TARGET, Phase.NAME_STARTER)
_ASKS = {
    Phase.SHOW_KING: "As the dealer you must show a King",
    Phase.NAME_STARTER: "Name the seat that starts",
    Phase.TURN: "It is your turn",
    Phase.ANSWER: "A Two must be answered with an Ace or a Two, or by a hunt if you have neither",
    Phase.TARGET: "Name another seat, which draws for your King",
    Phase.SUIT: "Name a suit for your Eight",
    Phase.SPOONS: "Reach for a spoon that is still on the table",
    Phase.CALL: "Call your card",
    Phase.REVERSAL: "Play has reversed, so it is not your turn",
    Phase.RAZZ: "Somebody slipped, and draws a card if anyone razzes",
}


def move_text(view: "View", action: int, names: Sequence[str] = ()) -> str:
    """A move as people read it, such as "play 10♥" or "name seat 2". `names` names the seats."""
    words = actions.describe(action)
    if action < actions.DRAW:
        verb, card = words.split()
        return f"{verb} {card_text(card)}"
    if actions.FIRST_SEAT <= action < actions.FIRST_SPOON:
        count = view.rules.num_players
        seat = (view.seat + (action - actions.FIRST_SEAT) * view.direction) % count
        return f"name {(names or seat_names(count))[seat]}"
    return words


def short_move_text(view: "View", action: int) -> str:
    """The shortest clear way to type a move, such as "10♥" or "seat 2"."""
    return re.sub("^(play|name|call) ", "", move_text(view, action))


def move_prompt(view: "View") -> str:
    """A line that asks the seat for its move, and lists the legal ones."""
    legal = ", ".join(short_move_text(view, action) for action in view.legal_actions)
    return f"{_ASKS[view.phase]}: {legal}"


def named_action(view: "View", text: str, *, seats_are_places: bool = False) -> int:
    """Return the action that the text names, legal or not, or raise a `ValueError`.

    A prompt counts the seats from the viewer, so with `seats_are_places` "seat 2" is "seat +2".
    """
    words = " ".join(text.lower().strip(' !."').split())
    if seats_are_places and view.phase in _NAMING_A_SEAT:
        return actions.parse(re.sub(r"^(?:name )?(?:seat)? ?\+? ?(?=[0-9]$)", "seat +", words))
    number = re.fullmatch(r"(?:seat|spoon)? ?([0-9])", words)
    if view.phase in _NAMING_A_SEAT and (number or words in ("me", "you")):
        seat = int(number[1]) if number else view.seat
        if seat >= view.rules.num_players:
            raise ValueError(f"There is no seat {seat}.")
        return actions.seat(places_to(view, seat))
    if view.phase == Phase.SPOONS and number:
        return actions.spoon(int(number[1]))
    readers: list[Callable[[str], int]] = [_WORDS.__getitem__, actions.parse]
    readers += [actions.show if view.phase == Phase.SHOW_KING else actions.play]
    if view.phase == Phase.SUIT:  # where "d" is diamonds
        readers.insert(0, actions.suit)
    for read in readers:
        try:
            return read(words)
        except (KeyError, ValueError):
            continue
    raise ValueError(f"I cannot read {text.strip()[:40]!r}. Type help for the forms.")


def _objection(view: "View", action: int) -> str:
    """Say why an action is illegal. The engine has already decided that it is."""
    name = cards.NAMES[action % len(cards.NAMES)]
    if action < actions.DRAW and name not in view.hand:
        return f"You do not hold {card_text(name)}."
    if view.phase != Phase.TURN or not (action <= actions.DRAW or action == actions.PASS):
        return "That is not possible now."
    if action == actions.PASS:
        return "You may pass only when you can neither play nor draw."
    if action >= actions.FIRST_SHOW and view.stock_size + len(view.discard) == 1:
        return "There is nothing left to draw."
    if action == actions.DRAW:
        return "You hold a match, so to draw you must show it."
    top, suit = card_text(view.discard[-1]), suit_text(view.suit)
    return f"{card_text(name)} has neither the rank of {top} nor the suit in force, {suit}."


def parse_move(view: "View", text: str) -> int:
    """Return the legal action that was typed, or raise a `ValueError` that says what is wrong."""
    action = named_action(view, text)
    if action not in view.legal_actions:
        raise ValueError(_objection(view, action))
    return action
