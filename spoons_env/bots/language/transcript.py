"""A file that keeps every call to a language model, so that none is paid for twice."""

import json
import os
import threading
from pathlib import Path
from typing import NamedTuple

from spoons_env.messages import brief

_FORMAT_VERSION = 1
_LINE_START = b'{"format_version": '
_WRITING = threading.Lock()  # one for all, so that an agent can be copied and pickled


class Question(NamedTuple):
    prompt: str
    attempt: int
    """How many unreadable replies came before it at this choice."""


class Transcript:
    """One model's replies, in a file with a line of JSON for each."""

    def __init__(self, path: str | os.PathLike[str], model: str) -> None:
        if not isinstance(path, str | os.PathLike):
            raise ValueError(f"transcript must be a file's path, not {brief(path)}.")
        self.replies: dict[Question, str] = {}
        self._path = Path(path).expanduser().absolute()
        self._model = model
        if self._path.exists() and not self._path.is_file():
            raise ValueError(f"The transcript {self._path} is not a file. Give a file's path.")
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._load()

    def _load(self) -> None:
        # It is opened for writing too, so that a file that cannot be kept is found before any call.
        with _WRITING, self._path.open("a+b") as file:
            file.seek(0)
            line = b"\n"
            for number, line in enumerate(file, 1):
                if _was_cut_off(line):
                    file.truncate(file.tell() - len(line))
                    return
                if line.strip():
                    self._read(line, number)
            if not line.endswith(b"\n"):
                file.write(b"\n")

    def _read(self, line: bytes, number: int) -> None:
        try:
            call = json.loads(line)
            version = call["format_version"]
            if version == _FORMAT_VERSION:
                model, reply = call["model"], call["reply"]
                if not isinstance(reply, str):
                    raise TypeError
                self.replies.setdefault(Question(call["prompt"], call["attempt"]), reply)
        except (ValueError, KeyError, TypeError, RecursionError):
            raise ValueError(
                f"Line {number} of {self._path} is not a transcript's line of JSON in UTF-8. If "
                "the file is a transcript, delete that line; otherwise give another path."
            ) from None
        if version != _FORMAT_VERSION:
            raise ValueError(
                f"{self._path} has the format {brief(version)}, and this version of Spoons reads "
                f"only {_FORMAT_VERSION}. Upgrade Spoons, or give another path."
            )
        if model != self._model:
            raise ValueError(
                f"{self._path} is the transcript of {brief(model)}, not of {brief(self._model)}. "
                f"Give each model a file of its own; if it is that model, pass name={model!r}."
            )

    def add(self, question: Question, reply: str) -> None:
        """The call is on the disk when this returns."""
        call = {"format_version": _FORMAT_VERSION, "model": self._model}
        line = json.dumps(call | question._asdict() | {"reply": reply}) + "\n"
        with _WRITING, self._path.open("ab") as file:
            file.write(line.encode())
            file.flush()
            os.fsync(file.fileno())
            self.replies.setdefault(question, reply)


def _was_cut_off(line: bytes) -> bool:
    """Whether this is the start of a last line, whose writer was killed."""
    if line.endswith(b"\n") or not _LINE_START.startswith(line[: len(_LINE_START)]):
        return False
    try:
        json.loads(line)
    except ValueError:
        return True
    return False
