"""Telling the user things."""

import os
import shutil
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import oslex

through_spoons = ContextVar("through_spoons", default=False)
"""Whether the user ran the installed command, and not `python -m`."""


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
    """One of our commands, as this one was run, and from the environment that is running."""
    program, *rest = (
        ("spoons", name) if through_spoons.get() else ("python", "-m", f"training.{name}")
    )
    folder = os.path.dirname(sys.executable)
    if os.path.dirname(shutil.which(program) or "") != folder:
        program = (
            sys.executable if program == "python" else shutil.which(program, path=folder) or program
        )
    return for_the_shell(program, *rest, *words)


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
