"""A file that keeps every call to a language model, so that none is paid for twice.

A reply answers only the choice that it was given for, and only once. Were equal prompts to share
one, a model that samples would play as if it did not.
"""

import codecs
import json
import os
import re
import threading
import warnings
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from spoons_env import actions
from spoons_env.game import View
from spoons_env.messages import brief
from spoons_env.text.prompt import REMINDER

_FORMAT_VERSION = 2
_CALL_START = b'{"format_version": '  # never inside a string, where the quotes would be escaped
_BEFORE_A_CALL = re.compile(b"(?=" + re.escape(_CALL_START) + b")")
_WRITING = threading.Lock()  # one for all, so that an agent can be copied and pickled


class Choice(NamedTuple):
    """Where a question was put. Format 1 does not say."""

    match: str | None = None
    """The game's seed. As a number, many readers of JSON would round it."""
    seat: int | None = None
    moves_before: int | None = None
    repeat: int = 0
    """How often the agent had met this very choice before, as when deals are played again."""


ANYWHERE = Choice()


class Question(NamedTuple):
    choice: Choice
    attempt: int
    """How many unreadable replies came before it at this choice."""
    prompt: str


def _match_of(view: View) -> str | None:
    opening = getattr(view._move_log, "opening", None)
    return str(opening[0]) if isinstance(opening, tuple) else None


def _is_cut_off(piece: bytes) -> bool:
    """Whether this is the start of a call, whose writer was killed or ran out of room."""
    if piece.endswith((b"\n", b"\r")) or not _CALL_START.startswith(piece[: len(_CALL_START)]):
        return False
    try:
        json.loads(piece)
    except ValueError:
        return True
    return False


def _worth_replaying(replies: dict[Question, str]) -> dict[Question, str]:
    """Leave out the empty replies that ended a choice. A low limit on tokens gives those."""

    def where(question: Question) -> tuple[Choice, str]:
        return question.choice, question.prompt.removesuffix(REMINDER)

    last_said = {where(each): each.attempt for each, reply in replies.items() if reply.strip()}
    return {
        question: reply
        for question, reply in replies.items()
        if reply.strip() or question.attempt < last_said.get(where(question), 0)
    }


class Transcript:
    """One model's replies, in a file with a line of JSON for each."""

    def __init__(
        self, path: str | os.PathLike[str], model: str, settings: Mapping[str, Any] | None
    ) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ValueError(f"transcript must be a file's path, not {brief(path)}.")
        try:
            self._settings = None if settings is None else json.loads(json.dumps(dict(settings)))
        except (TypeError, ValueError):
            raise ValueError(
                "settings must be a dict that JSON can hold, such as {'temperature': 0.7}, not "
                f"{brief(settings)}."
            ) from None
        self._path = Path(path).expanduser().absolute()
        self._model = model
        if self._path.exists() and not self._path.is_file():
            raise ValueError(f"The transcript {self._path} is not a file. Give a file's path.")
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self.rewind()

    def rewind(self) -> None:
        """Read the file, and let each of its replies answer again."""
        calls = self._read_calls()
        usable = [call for call in calls if call.get("settings", self._settings) == self._settings]
        self._visits: Counter[tuple[Choice, int]] = Counter()
        self._replies = _worth_replaying({call["question"]: call["reply"] for call in usable})
        if len(usable) < len(calls):
            warnings.warn(
                f"{len(calls) - len(usable):,} replies in {self._path} were given under other "
                "settings. They are kept, but not replayed.",
                stacklevel=1,
            )
        if self._replies and not all(call.get("settings") for call in usable):
            warnings.warn(
                f"Replies are replayed from {self._path}, which does not say under which settings "
                "they were given. If you have changed any since, give another path.",
                stacklevel=1,
            )

    def _read_calls(self) -> list[dict[str, Any]]:
        calls, piece = [], b""
        # It is opened for writing too, so that a file that cannot be kept is found before any call.
        with _WRITING, self._path.open("a+b") as file:
            file.seek(0)
            lines = file.read().removeprefix(codecs.BOM_UTF8).splitlines(keepends=True)
            for number, line in enumerate(lines, 1):
                for piece in _BEFORE_A_CALL.split(line):
                    if piece.strip() and not _is_cut_off(piece):
                        calls.append(self._parse(piece, number))
            if piece and _is_cut_off(piece):
                file.truncate(file.tell() - len(piece))
            elif piece and not piece.endswith((b"\n", b"\r")):
                file.write(b"\n")
        return calls

    def _parse(self, text: bytes, number: int) -> dict[str, Any]:
        try:
            call = json.loads(text)
            version = call["format_version"]
            if is_known := version in (1, _FORMAT_VERSION):
                choice = ANYWHERE if version == 1 else Choice(*(call[f] for f in Choice._fields))
                call["question"] = Question(choice, int(call["attempt"]), call["prompt"])
                hash(choice)  # it is to be a key
                model = call["model"]
                if not (isinstance(call["prompt"], str) and isinstance(call["reply"], str)):
                    raise TypeError
        except (ValueError, KeyError, TypeError, OverflowError, RecursionError):
            raise ValueError(
                f"Line {number} of {self._path} is not a transcript's line of JSON in UTF-8. If "
                "the file is a transcript, delete that line; otherwise give another path."
            ) from None
        if not is_known:
            raise ValueError(
                f"{self._path} has the format {brief(version)}, and this version of Spoons reads "
                f"up to {_FORMAT_VERSION}. Upgrade Spoons, or give another path."
            )
        if model != self._model:
            raise ValueError(
                f"{self._path} is the transcript of {brief(model)}, not of {brief(self._model)}. "
                f"Give each model a file of its own; if it is that model, pass name={model!r}."
            )
        return call

    def visit(self, view: View, prompt: str) -> Choice:
        """Name the choice at this view, and count that it has come up."""
        first = Choice(_match_of(view), view.seat, view._moves)
        repeat = self._visits[first, hash(prompt)]
        self._visits[first, hash(prompt)] += 1
        return first._replace(repeat=repeat)

    def take(self, question: Question) -> str | None:
        """The stored reply, if there is one that has not answered yet."""
        for stored in question, question._replace(choice=ANYWHERE):
            if stored in self._replies:
                return self._replies.pop(stored)
        return None

    def add(self, question: Question, reply: str, move: int | None, is_random: bool) -> None:
        """The call is on the disk when this returns, and no part of it is if this raises."""
        call = {
            "format_version": _FORMAT_VERSION,
            "model": self._model,
            "settings": self._settings,
            **question.choice._asdict(),
            "attempt": question.attempt,
            "prompt": question.prompt,
            "reply": reply,
            "move": None if move is None else actions.describe(move),
            "random": is_random,
        }
        line = (json.dumps(call) + "\n").encode()
        with _WRITING, self._path.open("ab", buffering=0) as file:
            written = 0
            try:
                while written < len(line):
                    written += file.write(line[written:])
                os.fsync(file.fileno())
            except OSError as error:
                if written:
                    file.truncate(file.tell() - written)
                raise OSError(
                    error.errno, f"Could not write {self._path}: {error.strerror}"
                ) from None
