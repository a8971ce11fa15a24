"""Options typed as key=value: after the @ in an agent's or a network's name, and in --rules."""

import ast
import inspect
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, get_origin

from training._common.checks import checked

_WORDS = {"true": True, "false": False, "none": None, "null": None}
_BETWEEN_OPTIONS = r",(?=\s*[\w-]+\s*=)"  # any other comma belongs to a value


def pairs(words: Iterable[str]) -> dict[str, str]:
    from spoons_env.messages import brief  # here, so that --help does not wait for the engine

    found: dict[str, str] = {}
    for word in words:
        for pair in filter(None, re.split(_BETWEEN_OPTIONS, word.strip(", "))):
            key, equals, text = (part.strip() for part in pair.partition("="))
            if not (key and equals):
                raise ValueError(f"Write {brief(pair)} as key=value, with no spaces.")
            if (key := key.replace("-", "_")) in found:
                raise ValueError(f"{brief(key)} is given twice. Keep one.")
            found[key] = text
    return found


def literal(text: str) -> Any:
    """A number, a truth value, None or a list, where the text reads as one. 1e3 is an integer."""
    if text.lower() in _WORDS:
        return _WORDS[text.lower()]
    with suppress(ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        value = ast.literal_eval(text)
        is_a_count = isinstance(value, float) and "e" in text.lower() and abs(value) < 2**53
        return int(value) if is_a_count and value.is_integer() else value
    return text


def typed_options(function: Callable[..., Any], texts: Mapping[str, str]) -> dict[str, Any]:
    """Read each option's value. A parameter that is annotated as text gets it as it was typed."""
    parameters = inspect.signature(function).parameters if texts else {}
    takes_text = [
        name for name, each in parameters.items() if each.annotation in (str, "str", Path, "Path")
    ]
    return {key: text if key in takes_text else literal(text) for key, text in texts.items()}


def keywords(owner: str, function: Callable[..., Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """The options, checked against the function's names and its plainer annotations."""
    from spoons_env.messages import brief, suggestion

    parameters = inspect.signature(function).parameters if given else {}
    known = {k: p for k, p in parameters.items() if p.kind not in (p.VAR_KEYWORD, p.VAR_POSITIONAL)}
    takes_any = any(p.kind == p.VAR_KEYWORD for p in parameters.values())
    options = dict(given)
    for key, value in given.items():
        if key not in known and not takes_any:
            raise ValueError(
                f"{owner} has no option {brief(key)}.{suggestion(key, known)} "
                f"It takes {', '.join(known) or 'none'}."
            )
        kind = known[key].annotation if key in known else None
        is_range = get_origin(kind) is Annotated and isinstance(kind.__metadata__[0], tuple)  # type: ignore[union-attr]
        plain = kind in (int, float, bool, str) or get_origin(kind) is Literal or is_range
        if plain and not (value is None and known[key].default is None):
            options[key] = checked(f"The option {key} of {owner}", value, kind)
    return options
