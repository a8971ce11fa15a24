"""The rules and a position in words, with cards and seats written as the actions write them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from spoons_env.cards import POINTS, RANKS, SUIT_WORDS, SUITS, card_id
from spoons_env.rules import Phase, Rules
from spoons_env.words import way, whats_due

if TYPE_CHECKING:
    from spoons_env.view import View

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
    return "\n".join(lines + [_ETIQUETTE] * rules.etiquette)


def seat_names(view: "View") -> list[str]:
    """By absolute seat: how many places on it is, in the direction of play."""
    count = len(view.scores)
    return [f"seat +{(seat - view.seat) * view.direction % count}" for seat in range(count)]


def _listed(items: Iterable[object]) -> str:
    return " ".join(map(str, items)) or "none"


def _suit(letter: str) -> str:
    return SUIT_WORDS[SUITS.index(letter)]


def _facts(view: "View", seat: int) -> list[str]:
    size, suit, spoon = view.hand_sizes[seat], view.last_suit[seat], view.last_spoon[seat]
    gaps = {_suit(letter): n for letter, n in view.suit_gaps[seat].items()}
    gaps |= {f"rank {rank}": n for rank, n in view.rank_gaps[seat].items()}
    facts = {
        f"{size} card{'s' * (size != 1)}, {view.scores[seat]} points": True,
        "dealer": seat == view.dealer,
        "has the turn": seat == view.player and view.phase != Phase.OVER,
        "has no spoon yet": view._flags("racing")[seat],
        "may be razzed": seat == view.offender,
        f"has shown {_listed(view.shown[seat])}": view.shown[seat],
        "holds a Q": view.holds_queen[seat],
        "holds an A or a 2": view.holds_answer[seat],
        f"last played or named {_suit(suit or view.suit)}": suit,
        f"last picked spoon {spoon}": spoon is not None,
    }
    lacks = [f"lacks {kind}" + f" but for {n} drawn since" * (n > 0) for kind, n in gaps.items()]
    return [fact for fact, holds in facts.items() if holds] + lacks


def position_text(view: "View") -> str:
    rules, names = view.rules, seat_names(view)
    last_round = f" of at most {rules.max_rounds}" * bool(rules.max_rounds)
    lines = [
        f"You are seat +0. The other seats count on from you in the direction of play, which is "
        f"now {way(view.direction)}.",
        f"Round {view.round + 1}{last_round}. The match ends when a total reaches "
        f"{rules.target_score}. Turns in this round: {view.turns} of at most {rules.max_turns}.",
        f"Etiquette is {'on' if rules.etiquette else 'off'}. When the stock runs out, the pile is "
        f"{'shuffled' if rules.reshuffle else 'turned over'}.",
        f"Phase: {view.phase.value}. {whats_due(view, names).rstrip('.')}",
        f"Your hand: {_listed(view.hand)}",
        f"Top card: {view.discard[-1]}",
        f"Suit in force: {_suit(view.suit)}",
        f"Kings together on top: {view.kings}",
        f"Pile, top last: {_listed(view.discard)}",
        f"Cards in the stock: {view.stock_size}",
        f"Spoons on the table: {_listed(view.spoons_left)}",
    ]
    seats = sorted(range(len(names)), key=names.__getitem__)
    return "\n".join(lines + [f"{names[seat]}: {'; '.join(_facts(view, seat))}" for seat in seats])
