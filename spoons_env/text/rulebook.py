"""The rules that are in force, in a few sentences, for a language model's prompt."""

import functools

from spoons_env.cards import POINTS, card_id
from spoons_env.rules import Rules
from spoons_env.text.names import suit_text

_GOAL = "When the match ends, the lowest total of points wins."
_RACE = (
    "Everybody secretly picks a spoon, and there is one too few. A spoon goes to the {first} if "
    "they picked it, and otherwise by lot. Those without pick again. The one left without {loss}."
)
_POWERS = {
    "K": "name a seat, which draws 2, and 1 more for each K beneath this one. A dealer who is "
    "dealt a K shows it, and names who starts.",
    "Q": "the direction of play reverses, as it does when the dealer is dealt a Q.",
    "J": "a race. " + _RACE.format(first="J's player", loss="draws 1"),
    "T": "you take another turn.",
    "8": "it may be played on any card, and you name the suit in force.",
    "2": "the next seat must play {answer} of any suit, or draw until one comes.",
}
_CALLS = {"Q": "roller coaster", "J": "spoons", "T": "repeat"}


def powers_in_force(rules: Rules) -> list[str]:
    """The ranks that have a power and are in the deck."""
    ranks, _, _ = rules.deck.split("/")
    return [rank for rank in rules.powers if rank in ranks]


def _etiquette(powers: list[str]) -> str:
    special = [f"{call} for a {rank}" for rank, call in _CALLS.items() if rank in powers]
    calls = ", ".join([*special, "and rank for any other"]) if special else "rank"
    sentences = [f"After playing a card, call it: {calls}."]
    if "8" in powers:
        sentences.append("After an 8, do not fail to name a suit.")
    if "Q" in powers:
        sentences.append("After a Q, pass and do not jump in.")
    return " ".join([*sentences, "Whoever slips draws 1 if another seat razzes."])


@functools.lru_cache(256)
def rules_text(rules: Rules) -> str:
    if rules.race_only:
        race = _RACE.format(first="dealer", loss="scores 100 points")
        return f"This is Spoons without cards. Each round is a race. {race} {_GOAL}"
    ranks, suits, copies = rules.deck.split("/")
    powers = powers_in_force(rules)
    answer = "an A or a 2" if "A" in ranks else "a 2"
    named_suits = ", ".join(f"{suit} ({suit_text(suit)})" for suit in suits)
    ten = " T is the ten." if "T" in ranks else ""
    points = ", ".join(f"{rank} {POINTS[card_id(rank + suits[0])]}" for rank in ranks)
    lines = [
        "This is Spoons, a game of shedding cards. A card is written as its rank and its suit.",
        f"The deck has {copies} of each card, in the ranks {ranks} and the suits {named_suits}."
        f"{ten} Each seat is dealt {rules.cards_dealt}.",
        "On your turn, play a card that has the top card's rank or the suit in force. Or show such "
        "a card, keep it, and draw one. With no match, draw one.",
        *(f"{rank}: {_POWERS[rank].format(answer=answer)}" for rank in powers),
        f"A round ends when a hand is empty. Each card left then scores by its rank: {points}.",
        _GOAL,
    ]
    if rules.etiquette:
        lines.append(_etiquette(powers))
    return "\n".join(lines)
