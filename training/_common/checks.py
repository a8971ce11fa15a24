"""Checking values against their annotations, with pydantic.

Pydantic and `spoons_env` are imported only when needed, so that `--help` does not wait for them.
"""

import dataclasses
import numbers
import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, get_args, get_origin

from training._common.messages import as_flag

MAX_SEED = 2**64 - 1
MAX_MATCHES = 10_000_000
MAX_THREADS = 256
PLAYERS = (3, 8)


def within(default: Any, low: float, high: float) -> Any:
    """A dataclass field whose number, or each of whose numbers, must lie in this range."""
    return dataclasses.field(default=default, metadata={"range": (low, high)})


def checked(name: str, value: Any, kind: Any, limits: tuple[float, float] | None = None) -> Any:
    """The value as that type: 1e6 may stand for an integer, and one item for a tuple of them."""
    import pydantic

    from spoons_env.messages import brief

    if get_origin(kind) is tuple:
        items = value if isinstance(value, list | tuple | range) else [value]
        return tuple(checked(name, item, get_args(kind)[0], limits) for item in items)
    if get_origin(kind) is Annotated:
        kind, limits = get_args(kind)[:2]
    kinds = get_args(kind) or (kind,)
    if isinstance(value, numbers.Integral) and not isinstance(value, int):
        value = int(value)  # pydantic would take NumPy's through a float, and round it
    if isinstance(value, os.PathLike) and Path not in kinds:
        value = os.path.abspath(os.path.expanduser(value))  # which is no built-in agent's name
    elif isinstance(value, os.PathLike | str) and Path in kinds:
        value = os.path.expanduser(value)  # a shell leaves the tilde in --out=~/run
    if limits and value is not None:
        kind = Annotated[int if int in kinds else float, pydantic.Field(ge=limits[0], le=limits[1])]
    try:
        strict = isinstance(value, bool)  # or True would pass for 1
        return pydantic.TypeAdapter(kind).validate_python(value, strict=strict)
    except pydantic.ValidationError as error:
        wanted = error.errors()[0]["msg"].replace("Input should", "must")
    if limits:
        number = "a whole number" if int in kinds else "a number"
        wanted = f"must be {number} from {limits[0]:,} to {limits[1]:,}"
    raise ValueError(f"{name} {wanted}, not {brief(value)}.")


def checked_fields(
    options: type, given: Mapping[str, Any], spell: Callable[[str], str] = as_flag
) -> dict[str, Any]:
    """Check values for some of a dataclass's fields. `spell` gives a field's name in a message."""
    from spoons_env.messages import brief, suggestion

    fields = {field.name: field for field in dataclasses.fields(options) if field.init}
    for name in given:
        if name not in fields:
            raise ValueError(f"There is no setting {brief(name)}.{suggestion(name, fields)}")
    return {
        name: checked(spell(name), value, fields[name].type, fields[name].metadata.get("range"))
        for name, value in given.items()
    }


def by_name(what: str, given: object) -> dict[str, Any]:
    """A mapping whose keys may be typed in any letter case, and with dashes as flags are."""
    from spoons_env.messages import brief

    if not isinstance(given, Mapping):
        raise ValueError(f"{what} must map names to values, not be {brief(given)}.")
    named: dict[str, Any] = {}
    for key, value in given.items():
        name = str(key).strip().lstrip("-").lower().replace("-", "_")
        if name in named:
            raise ValueError(f"{what} gives {brief(name)} twice. Keep one.")
        named[name] = value
    return named
