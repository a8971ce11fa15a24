"""Quoting a user's value in an error message."""

import difflib
import reprlib
from collections.abc import Collection

__all__ = ["brief", "suggestion"]

_brief = reprlib.Repr()
_brief.maxstring = _brief.maxother = 80


def brief(value: object) -> str:
    """A value as an error message quotes it: escaped, and cut short if it is long."""
    if isinstance(value, int) and value.bit_length() > 128:
        return "a huge number"
    return _brief.repr(value)


def suggestion(value: object, known: Collection[str]) -> str:
    """A sentence to add to the refusal of a misspelt name, if one of the `known` is near."""
    close = difflib.get_close_matches(str(value)[:80].lower(), known, n=1)
    return f" Did you mean {close[0]!r}?" if close else ""
