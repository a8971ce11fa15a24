"""What the commands share: parsing, missing extras, and errors without a traceback."""

import importlib.util
import os
import sys
import traceback
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn, TypeVar

Options = TypeVar("Options")

_EXTRAS = {
    "train": ("tyro", "rich", "torch", "sb3_contrib", "safetensors", "scipy", "matplotlib"),
    "render": ("pygame", "PIL"),
    "bench": ("pyspiel", "rlcard"),
    "ray": ("ray", "optuna"),
}
INTERRUPTED = 130


def require(extra: str) -> None:
    for module in _EXTRAS[extra]:
        if importlib.util.find_spec(module) is None:
            raise ValueError(
                f"This needs the '{extra}' extra ({module} is missing). "
                f'In the project\'s folder, run: pip install ".[{extra}]"'
            )


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def printable(text: object) -> str:
    """Users' text with its control characters made visible, so that it cannot drive a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))


def say(text: str) -> None:
    """Status goes to standard error, which leaves standard output to the results."""
    print(printable(text), file=sys.stderr, flush=True)


def _fail(error: Exception) -> NoReturn:
    say(f"Error: {error}")
    if error.__cause__ is not None and error.__cause__.__traceback__ is not None:
        # The user's own code failed, so say where.
        frame = traceback.extract_tb(error.__cause__.__traceback__)[-1]
        say(f"It was raised at {frame.filename}, line {frame.lineno}.")
    sys.exit(2)


def command(options: type[Options], main: Callable[[Options], Any], name: str) -> None:
    """Run a command whose flags are the fields of a dataclass."""
    try:
        require("train")
        import tyro

        from training._numbers import NUMBERS

        config = (tyro.conf.PositionalRequiredArgs, tyro.conf.FlagCreatePairsOff)
        program = f"python -m training.{name}"
        given: Any = tyro.cli(options, prog=program, config=config, registry=NUMBERS)
        # A shell does not expand the tilde in --out=~/run.
        paths = {
            k: Path(os.path.expanduser(v)) for k, v in vars(given).items() if isinstance(v, Path)
        }
        main(replace(given, **paths))
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (ValueError, OSError) as error:
        _fail(error)
    except KeyboardInterrupt:
        say("Stopped.")
        sys.exit(INTERRUPTED)
