"""Numbers on the command line, where researchers write 3e7 for a count."""

import math
from collections.abc import Callable
from typing import Any

from tyro.constructors import ConstructorRegistry, PrimitiveConstructorSpec, PrimitiveTypeInfo


def _real(word: str) -> float:
    try:
        return float(word)
    except ValueError:
        raise ValueError(f"give a number such as 0.5 or 3e-4, not {word!r}.") from None


def _whole(word: str) -> int:
    try:
        return int(word)
    except ValueError:
        pass
    try:
        number = float(word)
    except ValueError:
        number = math.nan
    if number.is_integer() and abs(number) < 2**53:  # beyond that, a float drops digits
        return int(number)
    raise ValueError(f"give a whole number such as 4000 or 4e3, not {word!r}.")


def _spec(kind: type, read: Callable[[str], Any], optional: bool) -> PrimitiveConstructorSpec[Any]:
    return PrimitiveConstructorSpec(
        nargs=1,
        metavar="{None}|" * optional + kind.__name__.upper(),
        instance_from_str=lambda words: None if optional and words == ["None"] else read(words[0]),
        is_instance=lambda value: isinstance(value, int | kind) or (optional and value is None),
        str_from_instance=lambda value: [str(value)],
    )


NUMBERS = ConstructorRegistry()


@NUMBERS.primitive_rule
def _rule(field: PrimitiveTypeInfo) -> PrimitiveConstructorSpec[Any] | None:
    for kind, read in ((int, _whole), (float, _real)):
        if field.type in (kind, kind | None):
            return _spec(kind, read, optional=field.type is not kind)
    return None
