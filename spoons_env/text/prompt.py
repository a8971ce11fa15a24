"""The prompt that asks a language model for a move."""

import functools
import hashlib
import itertools
from typing import TYPE_CHECKING

import numpy as np

from spoons_env import actions
from spoons_env._checks import flag, whole
from spoons_env.events import Event, Kind, as_events
from spoons_env.rules import Phase
from spoons_env.text.events import narrate
from spoons_env.text.names import relative_names, seats_in_order
from spoons_env.text.position import position_text, short_position_text
from spoons_env.text.rulebook import rules_text

if TYPE_CHECKING:
    from spoons_env.game import View

# Scores depend on the prompt, so any change to its words takes a new version.
_VERSION = "v1"
_USUAL_EVENTS = 24
_KIND = Event._fields.index("kind")
_QUESTION = (
    'Choose one of them. End your reply with a line that has only "Move: " and that move, as it '
    "is written there."
)
_SHORT_QUESTION = "Reply with one."
REMINDER = "\n\nYour last reply did not name exactly one legal move. Reply with the move alone."


def _history(view: "View") -> np.ndarray:
    """A row for each event that the seat has seen. Few are told, so they are left as numbers."""
    log = view._move_log
    if log is None or not log.is_whole or isinstance(log.opening, np.ndarray):
        raise ValueError(
            "The prompt tells of the latest events, but this view's past is not known: it has been "
            "pickled or sampled, or comes from a batch that keeps no moves. Pickle the Game "
            "instead, make the batch with records=True, or leave the events out with events=0."
        )
    return log.history(view.seat, view._moves)


@functools.lru_cache(4096)
def _race(events: tuple[Event, ...], order: tuple[int, ...]) -> str:
    """Every seat's picks, and who lost."""
    picks: dict[int, list[str]] = {seat: [] for seat in order}
    outcome = "so far in this race"
    for event in events:
        if event.kind == Kind.PICK:
            picks[event.actor].append(str(event.value))
        else:
            outcome = f"{relative_names(order)[event.actor]} lost"
    return f"{' '.join(map('>'.join, picks.values()))}, {outcome}"


def _races(history: np.ndarray, order: tuple[int, ...], count: int) -> list[str]:
    """A line for each of the latest races."""
    kinds = history[:, _KIND]
    rows = history[(kinds == Kind.PICK.value) | (kinds == Kind.RACE_LOST.value)]
    ends = np.flatnonzero(rows[:-1, _KIND] == Kind.RACE_LOST.value) + 1
    bounds = [0, *ends.tolist(), len(rows)][-count - 1 :]
    races = (as_events(rows[start:end]) for start, end in itertools.pairwise(bounds))
    return [_race(events, order) for events in races if events]


def _past(view: "View", count: int) -> list[str]:
    """Up to two paragraphs: the latest events, and in a race the latest races."""
    history, order = _history(view), seats_in_order(view)
    paragraphs = []
    if not view.rules.race_only:
        told = narrate(as_events(history[-count:]), relative_names(order), str)
        paragraphs.append(["Latest events, with the seats as they count now:", *told])
    if view.phase == Phase.SPOONS and (races := _races(history, order, count)):
        heading = (
            "Latest races, oldest first. Each has the spoon that each seat picked, from seat +0 "
            "on, with > before a seat's next try:"
        )
        paragraphs.append([heading, *races])
    return ["\n".join(lines) for lines in paragraphs]


def _shuffled_moves(view: "View", position: str) -> list[str]:
    """The order favours no move, and is the same for the same view on any machine."""
    moves = map(actions.describe, view.legal_actions)
    return sorted(moves, key=lambda move: hashlib.sha256((position + move).encode()).digest())


class Prompt:
    """Writes what a language model is told at a choice: call it with a `View`.

    Args:
        short: Leave out the rules, the pile and what is known of the others' cards.
        events: How many of the latest events it tells of, and in a race how many races. Unless it
            is 0, a view whose past is not known is refused with a `ValueError`.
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
        parts = _past(view, self._events) if self._events else []
        position = position_text(view)
        if self._short:
            parts = [*parts, short_position_text(view)]
        else:
            parts = [rules_text(view.rules), *parts, position]
        if view.legal_actions:
            parts.append("\n".join(["Legal moves:", *_shuffled_moves(view, position)]))
            parts.append(_SHORT_QUESTION if self._short else _QUESTION)
        return "\n\n".join(parts)
