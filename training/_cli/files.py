"""Reading files, and writing them so that a crash or a full disk leaves the old ones whole."""

import csv
import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

MAX_SETTINGS_BYTES = 2**20
LOCK = ".lock"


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
    draft = path.with_name(f".{path.name}.part")
    try:
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, f"Could not write {path}: {error.strerror}") from None
    finally:
        draft.unlink(missing_ok=True)


def _cell(value: Any) -> Any:
    # A spreadsheet would run text that starts like a formula.
    return f"'{value}" if isinstance(value, str) and value.lstrip()[:1] in tuple("=+-@") else value


def write_csv(path: Path, rows: Iterable[Mapping[str, Any]]) -> None:
    rows, text = list(rows), io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys(key for row in rows for key in row)))
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in row.items()} for row in rows)
    write_whole(path, text.getvalue().encode())


def check_output(flag: str, path: Path | None, suffixes: tuple[str, ...] = ()) -> None:
    """Refuse, before any work, a file that could not be written after it."""
    if path is None:
        return
    if path.is_dir() or not path.parent.is_dir() or not os.access(path.parent, os.W_OK):
        raise ValueError(f"{flag} cannot write {path}. Name a file in a folder that exists.")
    if suffixes and path.suffix.lower() not in suffixes:
        raise ValueError(f"{flag} needs a file name that ends in {' or '.join(suffixes)}.")


def check_unused(folder: Path) -> None:
    """A lock and drafts are all that a run leaves if it is killed before its first save."""
    names = os.listdir(folder) if folder.is_dir() else [folder.name] * folder.exists()
    if any(name != LOCK and not (name[0] == "." and name.endswith(".part")) for name in names):
        raise ValueError(
            f"{folder} exists already, and is left as it is. Choose another --out, "
            "or go on with the run in it by --resume."
        )
