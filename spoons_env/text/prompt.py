"""The prompt that asks a language model for a move."""

import hashlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from spoons_env import actions
from spoons_env._checks import flag, whole
from spoons_env.events import Event, Kind
from spoons_env.rules import Phase
from spoons_env.text.events import narrate
from spoons_env.text.names import relative_seat_names, seats_in_order
from spoons_env.text.position import position_text, short_position_text
from spoons_env.text.rulebook import rules_text

if TYPE_CHECKING:
    from spoons_env.game import View

# Scores depend on the prompt, so any change to its words takes a new version.
_VERSION = "v1"
_USUAL_EVENTS = 24
_QUESTION = (
    'Choose one of them. End your reply with a line that has only "Move: " and that move, as it '
    "is written there."
)
_SHORT_QUESTION = "Reply with one."


def _races(history: Sequence[Event], view: "View") -> list[str]:
    """A line for each race: every seat's picks, and who lost."""
    names, seats = relative_seat_names(view), seats_in_order(view)
    picks: dict[int, list[str]] = {seat: [] for seat in seats}

    def picked() -> str:
        return " ".join(">".join(picks[seat]) for seat in seats)

    lines = []
    for event in history:
        if event.kind == Kind.PICK:
            picks[event.actor].append(str(event.value))
        elif event.kind == Kind.RACE_LOST:
            lines.append(f"{picked()}, {names[event.actor]} lost")
            picks = {seat: [] for seat in seats}
    if any(picks.values()):
        lines.append(f"{picked()}, so far in this race")
    return lines


def _past(view: "View", count: int) -> list[str]:
    """Up to two paragraphs: the latest events, and in a race the latest races."""
    try:
        history = view.history() if count else ()
    except ValueError:  # a view that has been pickled has no past
        return []
    paragraphs = []
    if history and not view.rules.race_only:
        told = narrate(history[-count:], relative_seat_names(view), str)
        paragraphs.append(["Latest events, with the seats as they count now:", *told])
    if view.phase == Phase.SPOONS and (races := _races(history, view)):
        heading = (
            "Latest races, oldest first. Each has the spoon that each seat picked, from seat +0 "
            "on, with > before a seat's next try:"
        )
        paragraphs.append([heading, *races[-count:]])
    return ["\n".join(lines) for lines in paragraphs]


def _shuffled_moves(view: "View") -> list[str]:
    """The order favours no move, and is the same for the same view on any machine."""
    position = position_text(view)
    moves = map(actions.describe, view.legal_actions)
    return sorted(moves, key=lambda move: hashlib.sha256((position + move).encode()).digest())


class Prompt:
    """Writes what a language model is told at a choice: call it with a `View`.

    Args:
        short: Leave out the rules, the pile and what is known of the others' cards.
        events: How many of the latest events it tells of, and in a race how many races.
    """

    def __init__(self, *, short: bool = False, events: int = _USUAL_EVENTS) -> None:
        self._short = flag("short", short)
        self._events = whole("events", events, 0, 4096)

    @property
    def version(self) -> str:
        """Names its wording and any options, such as "v1" or "v1 short events=0"."""
        words = [_VERSION]
        if self._short:
            words.append("short")
        if self._events != _USUAL_EVENTS:
            words.append(f"events={self._events}")
        return " ".join(words)

    def __call__(self, view: "View") -> str:
        parts = _past(view, self._events)
        if self._short:
            parts = [*parts, short_position_text(view)]
        else:
            parts = [rules_text(view.rules), *parts, position_text(view)]
        if view.legal_actions:
            parts.append("\n".join(["Legal moves:", *_shuffled_moves(view)]))
            parts.append(_SHORT_QUESTION if self._short else _QUESTION)
        return "\n\n".join(parts)
