"""A position in words, with cards and seats written as the actions write them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from spoons_env.rules import Phase
from spoons_env.text.names import (
    capitalised,
    direction_text,
    relative_seat_names,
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


def _facts(view: "View", seat: int) -> list[str]:
    size, suit, spoon = view.hand_sizes[seat], view.last_suit[seat], view.last_spoon[seat]
    ranks, _, _ = view.rules.deck.split("/")
    gaps = {suit_text(letter): n for letter, n in view.suit_gaps[seat].items()}
    gaps |= {f"rank {rank}": n for rank, n in view.rank_gaps[seat].items() if rank in ranks}
    held = "" if view.rules.race_only else f"{size} {'card' if size == 1 else 'cards'}, "
    has_turn = seat == view.player and view.phase != Phase.OVER and not view.rules.race_only
    facts = {
        f"{held}{view.scores[seat]} points": True,
        "dealer": seat == view.dealer,
        "has the turn": has_turn,
        "has no spoon yet": view._flags("racing")[seat],
        "may be razzed": seat == view.offender,
        f"has shown {_listed(view.shown[seat])}": view.shown[seat],
        "holds a Q": view.holds_queen[seat],
        "holds an A or a 2": view.holds_answer[seat],
        f"last played or named {suit_text(suit or view.suit)}": suit,
        f"last picked spoon {spoon}": spoon is not None,
    }
    found = [fact for fact, holds in facts.items() if holds]
    for kind, drawn in gaps.items():
        found.append(f"lacks {kind} but for {drawn} drawn since" if drawn else f"lacks {kind}")
    return found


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
    names = relative_seat_names(view)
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
    lines += [f"{names[seat]}: {'; '.join(_facts(view, seat))}" for seat in seats_in_order(view)]
    return "\n".join(lines)


def short_position_text(view: "View") -> str:
    """The facts that matter most, in few tokens."""
    seats = seats_in_order(view)
    lines = [f"Phase: {view.phase.value}"]
    if any(view.scores):
        lines.append(f"Points from seat +0 on: {_listed(view.scores[seat] for seat in seats)}")
    if view.rules.race_only:
        lines.append(f"Dealer: {relative_seat_names(view)[view.dealer]}")
    else:
        lines.append(f"Cards from seat +0 on: {_listed(view.hand_sizes[seat] for seat in seats)}")
        lines += _cards_in_play(view)
    return "\n".join(lines)
