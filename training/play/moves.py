"""Moves as people type them, and why a move is not allowed."""

import re
from collections.abc import Callable, Sequence

from spoons_env import Phase, View, actions, cards
from spoons_env.render import card_text

_WORDS = {
    **dict.fromkeys(["d", "draw", "hunt"], actions.DRAW),
    **dict.fromkeys(["p", "pass", "no", "wait"], actions.PASS),
    **dict.fromkeys(["razz", "bzz", "yes"], actions.RAZZ),
    **dict.fromkeys(["jump", "jump in"], actions.JUMP_IN),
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


def _seat_named(view: View, action: int) -> int:
    return (view.seat + (action - actions.seat(0)) * view.direction) % view.rules.num_players


def as_typed(view: View, action: int) -> str:
    """The shortest clear way to type an action. People name seats by number, not by places on."""
    if action < actions.DRAW:
        return "show " * (action >= actions.show(0)) + card_text(cards.NAMES[action % 52])
    if actions.seat(0) <= action < actions.spoon(0):
        return f"seat {_seat_named(view, action)}"
    return actions.describe(action).removeprefix("name ").removeprefix("call ")


def question(view: View) -> str:
    return f"{_ASKS[view.phase]}: {', '.join(as_typed(view, a) for a in view.legal_actions)}"


def _parse(view: View, text: str) -> int:
    words = " ".join(text.lower().strip(' !."').split())
    number = re.fullmatch(r"(?:seat|spoon)? ?([0-9])", words)
    if view.phase in _NAMING_A_SEAT and (number or words in ("me", "you")):
        seat = int(number[1]) if number else view.seat
        if seat >= view.rules.num_players:
            raise ValueError(f"There is no seat {seat}.")
        return actions.seat((seat - view.seat) * view.direction % view.rules.num_players)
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


def _objection(view: View, action: int) -> str:
    """In words only: the engine has already said that the action is illegal."""
    name, top = cards.NAMES[action % 52], card_text(view.discard[-1])
    if action < actions.DRAW and name not in view.hand:
        return f"You do not hold {card_text(name)}."
    if view.phase != Phase.TURN or not (action <= actions.DRAW or action == actions.PASS):
        return "That is not possible now."
    if action == actions.PASS:
        return "You may pass only when you can neither play nor draw."
    if action >= actions.show(0) and view.stock_size + len(view.discard) == 1:
        return "There is nothing left to draw."
    if action == actions.DRAW:
        return "You hold a match, so to draw you must show it."
    suit = actions.describe(actions.suit(view.suit)).removeprefix("name ")
    return f"{card_text(name)} has neither the rank of {top} nor the suit in force, {suit}."


def read_move(view: View, text: str) -> int:
    """The legal action that was typed, or a `ValueError` that says what is wrong."""
    action = _parse(view, text)
    if action not in view.legal_actions:
        raise ValueError(_objection(view, action))
    return action


def hint(view: View, chances: Sequence[float]) -> str:
    ranked = sorted(view.legal_actions, key=lambda action: -chances[action])
    return ", ".join(f"{as_typed(view, action)} {chances[action]:.0%}" for action in ranked[:6])
