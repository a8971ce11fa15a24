"""What the table says to people: a label for each move, and a reason for each surprise."""

from collections.abc import Sequence

from spoons_env import actions
from spoons_env.cards import NAMES, RANKS
from spoons_env.events import Event, Kind
from spoons_env.game import View
from spoons_env.rules import MAX_PLAYERS, Phase
from spoons_env.text import card_text, move_text
from spoons_env.text.names import capitalised

# The page puts the names in, so that nothing here can change them or take them for markup.
SEATS = tuple(f"@{seat}" for seat in range(MAX_PLAYERS))
CALLS = {
    actions.CALL_ROLLER_COASTER: "Roller coaster!",
    actions.CALL_SPOONS: "Spoons!",
    actions.CALL_REPEAT: "Repeat!",
}
_RANK_WORDS = "Two Three Four Five Six Seven Eight Nine Ten Jack Queen King Ace"
_LABELS = {**CALLS, actions.RAZZ: "Razz!", actions.JUMP_IN: "Play on anyway"}
_PASSES = {
    Phase.SUIT: "Say nothing",
    Phase.CALL: "Say nothing",
    Phase.REVERSAL: "Wait",
    Phase.RAZZ: "Let it go",
}


def _rank_word(card: str) -> str:
    return _RANK_WORDS.split()[RANKS.index(card[0])]


def move_label(view: View, action: int) -> str:
    """A move as the table's buttons, hints and reviews name it. A seat is written as @2."""
    if action in _LABELS:
        return _LABELS[action]
    if action == actions.PASS:
        return _PASSES.get(view.phase, "Pass")
    if action == actions.DRAW:
        return "Hunt" if view.phase == Phase.ANSWER else "Draw a card"
    if action == actions.CALL_RANK:
        return f"{_rank_word(view.discard[-1])}!"
    words = capitalised(move_text(view, action, SEATS))
    if view.phase == Phase.TURN and action >= actions.FIRST_SHOW:
        return f"{words} and draw"
    return words


def race_reasons(events: Sequence[Event], before: View) -> list[str]:
    """Tell the seat that had this view why it did not get the spoon that it picked."""
    picks = {event.actor: event.value for event in events if event.kind == Kind.PICK}
    holders = {event.value: event.actor for event in events if event.kind == Kind.GRAB}
    if before.seat not in picks or (holder := holders[picks[before.seat]]) == before.seat:
        return []
    favoured = "the dealer" if before.rules.race_only else "the Jack's player"
    how = f"to {favoured}" if holder == before.player else "by lot"
    reasons = [f"Picks are secret. Yours tied, and the spoon went {how}."]
    if holders.keys() - picks.values():
        reasons.append("The last spoon always goes by lot.")
    return reasons


def card_reasons(events: Sequence[Event], view: View) -> list[str]:
    """Explain those of the events that seem to go against what the cards' powers say."""
    kinds = {event.kind for event in events}
    reasons = []
    for event in events:
        if event.kind == Kind.UPCARD and NAMES[event.value][0] in view.rules.powers:
            reasons.append(f"As the first card, {card_text(NAMES[event.value])} has no power.")
        elif event.kind == Kind.REVERSE and Kind.ROUND_START in kinds:
            reasons.append("The dealer holds a Queen, so play starts reversed.")
        elif event.kind == Kind.SHOW and view.phase == Phase.NAME_STARTER:
            reasons.append("A dealer with a King shows it, and names who starts.")
        elif event.kind == Kind.OUT and view.discard[-1][0] in view.rules.powers:
            reasons.append(f"As a last card, {card_text(view.discard[-1])} has no power.")
    return reasons
