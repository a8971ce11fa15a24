"""Game records as files. `Game.record` makes a record, and `Game.replay` plays one."""

import json
import os
from collections.abc import Mapping
from typing import Any

from spoons_env import files
from spoons_env._checks import read_json

__all__ = ["HUMAN", "load", "save"]

HUMAN = "human"
"""What a record calls a person."""
MAX_BYTES = 64 * 2**20


def save(record: Mapping[str, Any], path: str | os.PathLike[str]) -> None:
    """Write a record with one move a line. A failed write leaves an older file as it was."""
    lines = [f" {json.dumps(k)}: {json.dumps(v)}," for k, v in record.items() if k != "actions"]
    moves = ",\n".join(f"  {json.dumps(move)}" for move in record["actions"])
    data = "\n".join(["{", *lines, ' "actions": [', moves, " ]", "}\n"]).encode()
    if len(data) > MAX_BYTES:
        raise ValueError(
            f"This record is over the limit of {MAX_BYTES:,} bytes, and so could not be loaded. "
            "Record a shorter match."
        )
    files.write_whole(path, data)


def load(path: str | os.PathLike[str]) -> Any:
    """Read a record's file, for `Game.replay` to check and play."""
    return read_json(path, MAX_BYTES)
