"""The rules in a few sentences, for a language model's prompt."""

from spoons_env.cards import POINTS, RANKS, SUITS, card_id
from spoons_env.rules import Rules

_RACE = (
    "Everybody secretly picks a spoon, and there is one too few. A spoon goes to the {first} if "
    "they picked it, and otherwise by lot. Those without pick again. The one left without {loss}."
)
_POWERS = {
    "K": "name a seat, which draws 2, and 1 more for each K beneath this one.",
    "Q": "the direction of play reverses.",
    "J": "a race. " + _RACE.format(first="J's player", loss="draws 1"),
    "T": "you take another turn.",
    "8": "it may be played on any card, and you name the suit in force.",
    "2": "the next seat must play an A or a 2 of any suit, or draw until one comes.",
}
_ETIQUETTE = (
    "After playing a card, call it: roller coaster for a Q, spoons for a J, repeat for a T, and "
    "rank for any card without one of those powers. After a Q, pass and do not jump in. Whoever "
    "slips draws 1 if another seat razzes."
)


def rules_text(rules: Rules) -> str:
    goal = "When the match ends, the lowest total of points wins."
    if rules.race_only:
        race = _RACE.format(first="dealer", loss="scores 100 points")
        return f"This is Spoons without cards. Each round is a race. {race} {goal}"
    points = ", ".join(f"{rank} {POINTS[card_id(rank + SUITS[0])]}" for rank in RANKS)
    lines = [
        "This is Spoons, a shedding game like Crazy Eights. A card is its rank and then its suit: "
        "TS is the ten of spades.",
        "On your turn, play a card that has the top card's rank or the suit in force. Or show such "
        "a card, keep it, and draw one. With no match, draw one.",
        *(f"{rank}: {power}" for rank, power in _POWERS.items() if rank in rules.powers),
        f"A round ends when a hand is empty. Each card left then scores by its rank: {points}.",
        goal,
    ]
    if rules.etiquette:
        lines.append(_ETIQUETTE)
    return "\n".join(lines)
