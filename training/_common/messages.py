"""Telling the user things."""

import os
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

import oslex


class Notice(UserWarning):
    """The work goes on, but may not be what the user meant."""


def printable(text: object) -> str:
    """Users' text with its control characters made visible, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))


def described(error: BaseException) -> str:
    """An exception's type and its message. Its repr would leave out the name of a missing file."""
    return f"{type(error).__name__}({error})"


def as_flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def for_the_shell(*words: object) -> str:
    """Quoted as this system's shell needs it."""
    return oslex.join([str(word) for word in words])


def command_line(name: str, *words: object) -> str:
    """One of our commands, with the Python that is running, which `python` may not be."""
    on_path = os.path.dirname(shutil.which("python") or "") == os.path.dirname(sys.executable)
    return for_the_shell("python" if on_path else sys.executable, "-m", f"training.{name}", *words)


def say(text: str) -> None:
    """Status goes to standard error, which leaves standard output to the results."""
    print(printable(text), file=sys.stderr, flush=True)


def warn(text: str) -> None:
    warnings.warn(printable(text), Notice, stacklevel=2)


@contextmanager
def without_notices() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", Notice)
        yield
