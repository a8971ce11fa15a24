"""Reading files, and writing them so that a crash or a full disk leaves the old ones whole."""

import csv
import errno
import io
import json
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any

from training._common.messages import warn

MAX_SETTINGS_BYTES = 2**20
LOCK = ".lock"
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP, errno.EINVAL)
_LEFT_BY_A_FILE_MANAGER = {".DS_Store", "Thumbs.db", "desktop.ini", ".directory"}


def check_input(path: Path, max_bytes: int = MAX_SETTINGS_BYTES) -> Path:
    if not path.is_file():
        raise ValueError(f"{path} is missing, or is not a file. Check the path.")
    if path.stat().st_size > max_bytes:
        raise ValueError(f"{path} is over the limit of {max_bytes:,} bytes. Is it the right file?")
    return path


def read_json(path: Path) -> Any:
    from spoons_env import records

    return records.load(check_input(path))  # which reads any JSON, as any editor saves it


def write_whole(path: Path, data: bytes) -> None:
    from spoons_env import files  # not at the top, where it would slow --help

    files.write_whole(path, data)


def check_loadable(path: Path, size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise ValueError(
            f"{path} would be over the limit of {max_bytes:,} bytes, and so could not be loaded. "
            "Use a smaller network, fewer games or shorter options."
        )


def write_json(path: Path, document: object) -> None:
    """Write a file that `read_json` can read."""
    data = json.dumps(document, indent=1).encode() + b"\n"
    check_loadable(path, len(data), MAX_SETTINGS_BYTES)
    write_whole(path, data)


@contextmanager
def unless_held_open() -> Iterator[None]:
    """For a file that can be written again later. Windows cannot replace one that is open."""
    try:
        yield
    except PermissionError as error:
        warn(f"{error.strerror}. If another program has it open, close it. The run goes on.")


def unused_name(stem: str, suffix: str) -> Path:
    name, number = Path(stem + suffix), 1
    while os.path.lexists(name):
        number += 1
        name = Path(f"{stem}-{number}{suffix}")
    return name


def _contents(folder: Path) -> set[str]:
    return set(os.listdir(folder)) - _LEFT_BY_A_FILE_MANAGER


def _cell(value: Any) -> Any:
    # A spreadsheet would run text that starts like a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@") else value


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    rows, text = list(rows), io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    write_whole(path, text.getvalue().encode())


def write_frames(path: Path, frames: Iterable[Any]) -> None:
    """Write pandas frames as one CSV file. A tuple of names becomes one cell."""
    import pandas as pd

    def cell(value: Any) -> Any:
        return _cell(" + ".join(value) if isinstance(value, tuple) else value)

    rows = pd.concat(frames)
    for name in rows.select_dtypes(exclude=["number", "bool"]):
        codes, values = pd.factorize(rows[name])
        rows[name] = pd.array([*map(cell, values)], object)[codes]
    write_whole(path, rows.to_csv(index=False).encode())


def check_outputs(**outputs: tuple[Path | None, tuple[str, ...]]) -> None:
    """Refuse, before any work, files that could not be written after it.

    Each keyword is a flag, with its path and the suffixes that it must have, if any.
    """
    taken: dict[Path, str] = {}
    for name, (path, suffixes) in outputs.items():
        if path is None:
            continue
        target, is_stream = Path(os.path.realpath(path)), path.exists() and not path.is_file()
        writable = os.access(path if is_stream else target.parent, os.W_OK)
        if path.is_dir() or not writable or not (is_stream or target.parent.is_dir()):
            raise ValueError(f"--{name} cannot write {path}. Name a file in a folder that exists.")
        if suffixes and path.suffix.lower() not in suffixes:
            raise ValueError(f"--{name} needs a file name that ends in {' or '.join(suffixes)}.")
        if not is_stream and taken.setdefault(target, name) != name:
            raise ValueError(f"--{taken[target]} and --{name} both name {path}. Give each its own.")


def is_unused(folder: Path) -> bool:
    """A lock and drafts are all that a run leaves if it is killed before its first save."""
    if not folder.is_dir():
        return not folder.exists()
    drafts = {path.name for path in folder.glob(".*.part")}
    return not _contents(folder) - drafts - {LOCK}


def check_unused(folder: Path) -> None:
    if not is_unused(folder):
        raise ValueError(
            f"{folder} exists already, and is left as it is. Choose another --out, "
            "or go on with the run in it by --resume."
        )


@contextmanager
def holding(path: Path, if_taken: str) -> Iterator[None]:
    """Lock a file, to keep other programs out of its folder. Some network disks cannot."""
    import filelock  # of the extras, which evaluation does without

    lock = filelock.FileLock(path, timeout=0)
    try:
        with warnings.catch_warnings():
            # Its stand-in for a lock would outlast a job that is killed, and shut out the next.
            warnings.filterwarnings("error", "flock not supported")
            lock.acquire()
    except filelock.Timeout:
        raise ValueError(if_taken) from None
    except (OSError, NotImplementedError, UserWarning) as error:
        if getattr(error, "errno", errno.ENOSYS) not in _NO_LOCKS:
            raise
        warn(
            f"The disk of {path.parent} has no locks, so nothing keeps a second program out of "
            "that folder. Start only one at a time there, or name a folder on a local disk."
        )
    try:
        yield
    finally:
        lock.release()


def locked(folder: Path) -> AbstractContextManager[None]:
    """Keep every other run and study out of the folder."""
    return holding(folder / LOCK, f"Another run is using {folder}. Let it end first.")


def check_new_folder(flag: str, folder: Path) -> None:
    """Refuse, before any work, a folder that has files in it or could not be made."""
    nearest = next(each for each in (folder, *folder.absolute().parents) if os.path.lexists(each))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise ValueError(f"--{flag} cannot make the folder {folder}. Name another.")
    if folder.is_dir() and _contents(folder):
        raise ValueError(f"{folder} has files in it, and is left as it is. Name a new --{flag}.")
