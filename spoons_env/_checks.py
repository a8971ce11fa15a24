"""Checks on users' values. Compiled code checks no bounds, so everything passes here first."""

import json
import numbers
import os
import secrets
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from spoons_env.messages import brief, suggestion

MAX_SEED = 2**64 - 1


def whole(name: str, value: object, low: int, high: int) -> int:
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if isinstance(value, numbers.Integral) and not isinstance(value, bool | np.timedelta64):
        if low <= (number := int(value)) <= high:
            return number
        value = number
    raise ValueError(f"{name} must be a whole number from {low:,} to {high:,}, not {brief(value)}.")


def real(name: str, value: object, low: float, high: float) -> float:
    if isinstance(value, int | float | np.number) and not isinstance(value, bool):
        number: Any = value
        if low <= number <= high:
            return float(number)
    raise ValueError(f"{name} must be a number from {low:g} to {high:g}, not {brief(value)}.")


def flag(name: str, value: object) -> bool:
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ValueError(f"{name} must be True or False, not {brief(value)}.")


def one_of(name: str, value: object, known: Collection[str]) -> str:
    if isinstance(value, str) and value in known:
        return value
    raise ValueError(
        f"{name} must be one of {', '.join(known)}, not {brief(value)}.{suggestion(value, known)}"
    )


def listed(name: str, value: object) -> list[Any]:
    if isinstance(value, np.ndarray) and value.ndim:
        return list(value)
    if isinstance(value, Sequence) and not isinstance(value, str | bytes):
        return list(value)
    raise ValueError(f"{name} must be a list, not {brief(value)}.")


def keyed(name: str, value: object, known: Collection[str]) -> dict[str, Any]:
    """A mapping with known keys only, which may be typed in any letter case."""
    if not isinstance(value, Mapping):
        raise ValueError(f"{name} must map names to values, not be {brief(value)}.")
    result = {}
    for typed, item in value.items():
        key = one_of(f"A key of {name}", str(typed).strip().lower(), known)
        if key in result:
            raise ValueError(f"{name} gives {key!r} twice. Keep one.")
        result[key] = item
    return result


def seed_or_random(seed: object) -> int:
    # 53 bits, so that a record's seed survives any JSON reader.
    return secrets.randbits(53) if seed is None else whole("seed", seed, 0, MAX_SEED)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result: dict[str, Any] = {}
    for key, value in pairs:
        if key in result:
            raise ValueError(f"the key {brief(key)} is given twice")
        result[key] = value
    return result


def _number(text: str) -> float:
    """Some tools write every number with a point."""
    number = float(text)
    return int(number) if number.is_integer() and abs(number) <= 2**53 - 1 else number


def read_json(path: str | os.PathLike[str], max_bytes: int) -> Any:
    """JSON as any editor saves it: UTF-8 or UTF-16, with or without a byte-order mark."""
    path = Path(path)
    if not path.is_file():
        raise ValueError(f"{path} is not a file. Check the path.")
    if path.stat().st_size > max_bytes:
        raise ValueError(f"{path} is over the limit of {max_bytes:,} bytes. Is it the right file?")
    try:
        return json.loads(
            path.read_bytes(), object_pairs_hook=_without_repeats, parse_float=_number
        )
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not valid JSON: {error}. Mend or restore it.") from None
