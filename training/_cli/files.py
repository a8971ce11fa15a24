"""Writing files so that a crash or a full disk leaves the old ones whole."""

import csv
import io
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any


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
    if folder.exists() and not (folder.is_dir() and not any(folder.iterdir())):
        raise ValueError(
            f"{folder} exists already, and is left as it is. Choose another --out, "
            "or go on with the run in it by --resume."
        )
