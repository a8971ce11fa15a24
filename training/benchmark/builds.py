"""This build and another checkout's, each in a process of its own."""

import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from training.benchmark import worker

OURS = Path(__file__).parents[2]


@contextmanager
def timer(folder: Path) -> Iterator[Callable[[str, float], float]]:
    """Gives a function from some work's name, and the seconds to spend on it, to its rate."""
    command, pipe = [sys.executable, worker.__file__], subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, text=True) as process:

        def measure(name: str, seconds: float) -> float:
            assert process.stdin and process.stdout
            print(seconds, name, file=process.stdin, flush=True)
            if not (answer := process.stdout.readline()):
                raise ValueError(f"The build in {folder} failed at {name!r}. Its error is above.")
            return float(answer)

        yield measure
