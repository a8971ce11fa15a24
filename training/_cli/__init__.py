"""Flags and terminal output, for the commands alone. `--help` imports nothing that is slow."""

import codecs
import io
import os
import sys
import sysconfig
import traceback
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from training._common.checks import checked_fields
from training._common.flags import Flags
from training._common.machine import is_out_of_memory, keep_freed_memory, require
from training._common.messages import Notice, say, through_spoons

Options = TypeVar("Options")
INTERRUPTED = 130
_NOT_THE_USERS = (sysconfig.get_path("purelib"), str(Path(__file__).parents[1]) + os.sep, "<")


def _fail(error: Exception) -> NoReturn:
    say(f"Error: {error}")
    if error.__cause__ is not None and error.__cause__.__traceback__ is not None:
        # The user's own code failed, so say where.
        frames = traceback.extract_tb(error.__cause__.__traceback__)
        frame = ([f for f in frames if not f.filename.startswith(_NOT_THE_USERS)] or frames)[-1]
        say(f"It was raised at {frame.filename}, line {frame.lineno}.")
    sys.exit(2)


def _show_notices() -> None:
    """Once each, and without the file and line that Python would add."""
    usual, shown = warnings.showwarning, set()

    def show(message: Any, category: type[Warning], *args: Any, **kwargs: Any) -> None:
        if category is not Notice:
            usual(message, category, *args, **kwargs)
        elif str(message) not in shown:
            shown.add(str(message))
            say(f"Warning: {message}")

    warnings.simplefilter("always", Notice)
    warnings.showwarning = show


def _spelled_out(error: UnicodeError) -> tuple[str, int]:
    """For a terminal that lacks some signs. A suit becomes its letter, which can be typed back."""
    assert isinstance(error, UnicodeEncodeError)
    text = error.object[error.start : error.end].translate(str.maketrans("♣♦♥♠", "CDHS"))
    return text.encode("ascii", "backslashreplace").decode(), error.end


def _read_flags(kind: type[Options], module: str) -> Options:
    from training._cli.flags import parse  # after `require`, which names a missing extra

    program = (
        f"spoons {module.partition('.')[2]}" if through_spoons.get() else f"python -m {module}"
    )
    values, typed = parse(kind, sys.argv[1:], program)
    if not issubclass(kind, Flags):
        return kind(**checked_fields(kind, values))
    if not kind.IS_FOR_A_RUN:
        if "rules" in typed:
            from training._common.rules import as_words, fold_rules

            given = fold_rules({name: values[name] for name in typed}, **kind.SHORT_FOR_RULES)
            values |= given | {"rules": as_words(given["rules"])}
            typed = frozenset(given)
        values = checked_fields(kind, values)
    options = kind(**values)
    object.__setattr__(options, "typed", typed)
    return options


def command(
    options: type[Options],
    main: Callable[[Options], Any],
    name: str,
    keeps_memory: bool = True,
    trains: bool = True,
) -> None:
    """Run a command whose flags are the fields of a dataclass. A mistake prints no traceback.

    Unless it `trains`, it needs only the libraries for flags and the terminal, and no torch.
    """
    os.environ.pop("MPLBACKEND", None)  # a notebook's, perhaps; no command needs a backend
    codecs.register_error("spoons", _spelled_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="spoons")
    try:
        if trains:
            require("train")
        else:
            require("web", "tyro", "rich")
        if keeps_memory:
            keep_freed_memory()
        with warnings.catch_warnings():
            _show_notices()
            main(_read_flags(options, name if "." in name else f"training.{name}"))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError) as error:
        _fail(error)
    except (MemoryError, RuntimeError) as error:
        if not is_out_of_memory(error):
            raise
        _fail(ValueError("Out of memory. Use fewer games, or a smaller rollout or network."))
    except KeyboardInterrupt as stop:
        say(str(stop) or "Stopped.")
        sys.exit(INTERRUPTED)
