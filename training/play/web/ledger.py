"""The file beside the records that says whose each match is, so that a restart goes on with it."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import BaseModel, Field, ValidationError

from spoons_env import records
from training._common.files import holding, write_whole


class Entry(BaseModel, frozen=True):
    record: Annotated[str, Field(pattern=r"^[^/\\]+$")]
    """The file's name."""
    visitor: str
    """A hash of their cookie."""
    agents: tuple[str | None, ...]
    """The names as they were chosen, with None for the visitor. The record has a pool's members."""


class _Contents(BaseModel):
    version: Literal[1]
    secret: Annotated[str, Field(min_length=16)]
    matches: list[Entry]


class Ledger:
    """`first` is the first match's record. Later ones get a number, as in game-2.json."""

    def __init__(self, first: Path) -> None:
        self._first, self._path = first, first.with_suffix(".visitors")
        if not self._path.exists():
            self._write(_Contents(version=1, secret=secrets.token_urlsafe(16), matches=[]))
            self._path.chmod(0o600)
        try:
            self._contents = _Contents.model_validate(records.load(self._path))
        except ValidationError:
            raise ValueError(
                f"{self._path} is damaged, or is from a later release. Restore it, or remove it "
                "to let every visitor start afresh."
            ) from None

    def _write(self, contents: _Contents) -> None:
        write_whole(self._path, contents.model_dump_json(indent=1).encode() + b"\n")

    def __len__(self) -> int:
        return len(self._contents.matches)

    @property
    def secret(self) -> str:
        return self._contents.secret

    def path(self, entry: Entry) -> Path:
        return self._first.with_name(entry.record)

    def latest(self, visitor: str) -> tuple[int, Entry] | None:
        """The visitor's last match and its number, unless its record has been taken away."""
        own = [pair for pair in enumerate(self._contents.matches) if pair[1].visitor == visitor]
        return own[-1] if own and self.path(own[-1][1]).exists() else None

    def last_saves(self) -> dict[str, float]:
        """For each visitor, the time at which their last match was last saved."""
        paths = {entry.visitor: self.path(entry) for entry in self._contents.matches}
        return {visitor: path.stat().st_mtime for visitor, path in paths.items() if path.exists()}

    def unused_name(self) -> str:
        """A name that no file has, and no match has had."""
        taken = {*os.listdir(self._first.parent), *(each.record for each in self._contents.matches)}
        name, number = self._first.name, 1
        while name in taken:
            number += 1
            name = f"{self._first.stem}-{number}{self._first.suffix}"
        return name

    def add(self, entry: Entry) -> None:
        contents = self._contents.model_copy(update={"matches": [*self._contents.matches, entry]})
        self._write(contents)
        self._contents = contents


@contextmanager
def open_ledger(record: Path) -> Iterator[Ledger]:
    """`record` is a folder, or the first match's .json file. Other servers are kept out of it."""
    first = record if record.suffix.lower() == ".json" else record / "match.json"
    is_anothers = record.is_file() and not first.with_suffix(".visitors").exists()
    if is_anothers:
        raise ValueError(f"{record} exists already, and is left as it is. Choose another --record.")
    first.parent.mkdir(parents=True, exist_ok=True)
    taken = f"Another server is using {record}. Choose another --record."
    with holding(first.with_name(f".{first.stem}.lock"), taken):
        yield Ledger(first)
