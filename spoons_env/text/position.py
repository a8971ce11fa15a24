"""A position in words, with cards and seats written as the actions write them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from spoons_env.rules import Phase
from spoons_env.text.names import (
    capitalised,
    direction_text,
    relative_names,
    seats_in_order,
    suit_text,
)
from spoons_env.text.rulebook import powers_in_force

if TYPE_CHECKING:
    from spoons_env.game import View

_DUE = {
    Phase.SHOW_KING: "{who} to show a King",
    Phase.NAME_STARTER: "{who} to name who starts",
    Phase.TURN: "{who} to play",
    Phase.ANSWER: "{who} to answer the Two",
    Phase.TARGET: "{who} to aim the King",
    Phase.SUIT: "{who} to name a suit",
    Phase.SPOONS: "Spoons!",
    Phase.CALL: "{who} to call the card",
    Phase.REVERSAL: "Play has reversed",
    Phase.RAZZ: "{who} slipped. Razz?",
    Phase.OVER: "Won by {who}",
}


def status_text(view: "View", names: Sequence[str]) -> str:
    """Say what the game is waiting for, or who has won."""
    who = names[view.player if view.offender is None else view.offender]
    if view.phase == Phase.OVER:
        best = min(view.scores)
        who = " and ".join(name for name, n in zip(names, view.scores, strict=True) if n == best)
    return capitalised(_DUE[view.phase].format(who=who))


def _listed(items: Iterable[object]) -> str:
    return " ".join(map(str, items)) or "none"


def _standings(view: "View") -> list[list[str]]:
    """For each absolute seat, its cards, its points and its part in the play."""
    if view.rules.race_only:
        facts = [[f"{score} points"] for score in view.scores]
    else:
        facts = [
            [f"{size} {'card' if size == 1 else 'cards'}, {score} points"]
            for size, score in zip(view.hand_sizes, view.scores, strict=True)
        ]
    facts[view.dealer].append("dealer")
    if view.phase != Phase.OVER and not view.rules.race_only:
        facts[view.player].append("has the turn")
    for seat, is_racing in enumerate(view._flags("racing")):
        if is_racing:
            facts[seat].append("has no spoon yet")
    if view.offender is not None:
        facts[view.offender].append("may be razzed")
    return facts


def _lack(kind: str, drawn: int) -> str:
    return f"lacks {kind} but for {drawn} drawn since" if drawn else f"lacks {kind}"


def _seat_facts(view: "View") -> list[list[str]]:
    """For each absolute seat, its standing and what is known of its hand."""
    ranks, _, _ = view.rules.deck.split("/")
    shown, holds_queen, holds_answer = view.shown, view.holds_queen, view.holds_answer
    last_suit, last_spoon = view.last_suit, view.last_spoon
    suit_gaps, rank_gaps = view.suit_gaps, view.rank_gaps
    by_seat = _standings(view)
    for seat, facts in enumerate(by_seat):
        if shown[seat]:
            facts.append(f"has shown {_listed(shown[seat])}")
        if holds_queen[seat]:
            facts.append("holds a Q")
        if holds_answer[seat]:
            facts.append("holds an A or a 2")
        if suit := last_suit[seat]:
            facts.append(f"last played or named {suit_text(suit)}")
        if last_spoon[seat] is not None:
            facts.append(f"last picked spoon {last_spoon[seat]}")
        for suit, drawn in suit_gaps[seat].items():
            facts.append(_lack(suit_text(suit), drawn))
        for rank, drawn in rank_gaps[seat].items():
            if rank in ranks:
                facts.append(_lack(f"rank {rank}", drawn))
    return by_seat


def _cards_in_play(view: "View") -> list[str]:
    return [
        f"Your hand: {_listed(view.hand)}",
        f"Top card: {view.discard[-1]}",
        f"Suit in force: {suit_text(view.suit)}",
    ]


def _piles(view: "View") -> list[str]:
    rules = view.rules
    lines = [
        f"Pile, top last: {_listed(view.discard)}",
        f"Cards in the stock: {view.stock_size}. When it runs out, the pile is "
        f"{'shuffled' if rules.reshuffle else 'turned over'}.",
        f"Turns in this round: {view.turns} of at most {rules.max_turns}.",
    ]
    if "K" in powers_in_force(rules):
        lines.insert(0, f"Kings together on top: {view.kings}")
    return lines


def position_text(view: "View") -> str:
    rules = view.rules
    order = seats_in_order(view)
    names = relative_names(order)
    last_round = f" of at most {rules.max_rounds}" if rules.max_rounds else ""
    lines = [
        f"You are seat +0. The other seats count on from you in the direction of play, which is "
        f"now {direction_text(view.direction)}.",
        f"Round {view.round + 1}{last_round}. The match ends when a total reaches "
        f"{rules.target_score}.",
        f"Phase: {view.phase.value}. {status_text(view, names).rstrip('.')}",
    ]
    if not rules.race_only:
        lines += _cards_in_play(view) + _piles(view)
        if rules.etiquette:
            lines.append("Etiquette is on.")
    if view.spoons_left:
        lines.append(f"Spoons on the table: {_listed(view.spoons_left)}")
    facts = _seat_facts(view)
    lines += [f"{names[seat]}: {'; '.join(facts[seat])}" for seat in order]
    return "\n".join(lines)


def short_position_text(view: "View") -> str:
    """The facts that matter most, in few tokens."""
    seats = seats_in_order(view)
    lines = [f"Phase: {view.phase.value}"]
    if any(view.scores):
        lines.append(f"Points from seat +0 on: {_listed(view.scores[seat] for seat in seats)}")
    if view.rules.race_only:
        lines.append(f"Dealer: {relative_names(seats)[view.dealer]}")
    else:
        lines.append(f"Cards from seat +0 on: {_listed(view.hand_sizes[seat] for seat in seats)}")
        lines += _cards_in_play(view)
    return "\n".join(lines)
