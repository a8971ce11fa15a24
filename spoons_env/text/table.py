"""The table as lines of text, for a terminal."""

import textwrap
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from spoons_env.rules import Phase
from spoons_env.text.names import YOU, by_suit, card_text, direction_text, seat_names, suit_text
from spoons_env.text.position import status_text

if TYPE_CHECKING:
    from spoons_env.game import Table, View

_WIDTH = 78


def _cards(prefix: str, cards: Iterable[str]) -> str:
    text = " ".join(map(card_text, by_suit(cards))) or "none"
    return textwrap.fill(text, _WIDTH, initial_indent=prefix, subsequent_indent=" " * len(prefix))


def spoons_on_show(view: "View") -> bool:
    """The spoons are shown during a race, and after it for as long as its Jack is on top."""
    held = any(spoon is not None for spoon in view.spoon_held)
    return view.phase == Phase.SPOONS or (
        view.phase == Phase.TURN and view.discard[-1].startswith("J") and held
    )


def reached_for(view: "View", seat: int) -> int | None:
    """The seat's latest visible pick in the race that is on show."""
    a_wave_is_done = any(spoon is not None for spoon in view.spoon_held)
    return view.last_spoon[seat] if spoons_on_show(view) and a_wave_is_done else None


def _notes(view: "View", seat: int) -> list[str]:
    notes = ["dealer"] if seat == view.dealer else []
    if (pick := reached_for(view, seat)) is not None:
        held = view.spoon_held[seat]
        got = {None: "none", pick: "it"}.get(held, str(held))
        notes.append(f"reached for spoon {pick}, got {got}")
    if view.shown[seat]:
        notes.append("showed " + " ".join(map(card_text, view.shown[seat])))
    return notes


def table_text(view: "View", table: "Table | None" = None, names: Sequence[str] = ()) -> str:
    """What a seat sees, or with `table` every hand, as lines of text."""
    names = names or seat_names(view.rules.num_players)
    lines = [
        f"Round {view.round + 1}, {direction_text(view.direction)}. {status_text(view, names)}"
    ]
    if not view.rules.race_only:
        top = card_text(view.discard[-1])
        lines.append(f"Pile: {top}   In force: {suit_text(view.suit)}   Stock: {view.stock_size}")
    if view.spoons_left:
        lines.append("Spoons on the table: " + " ".join(map(str, view.spoons_left)))
    width = max(map(len, names))
    for seat, name in enumerate(names):
        mark = ">" if seat == view.player and view.phase != Phase.OVER else " "
        size = view.hand_sizes[seat]
        counts = f"{size:3} card{' ' if size == 1 else 's'} {view.scores[seat]:4} points"
        lines.append(f"{mark} {name:{width}} {counts}  {'; '.join(_notes(view, seat))}".rstrip())
        if table is not None and not view.rules.race_only:
            lines.append(_cards(" " * 6, table.hands[seat]))
    if table is None and not view.rules.race_only:
        whose = "Your hand" if names[view.seat] == YOU else f"Hand of {names[view.seat]}"
        lines.append(_cards(f"{whose}: ", view.hand))
    return "\n".join(lines)
