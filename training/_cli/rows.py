"""Collecting the rows of a long command, so that Ctrl-C loses none that were finished."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from typing import TypeVar

from training._common.progress import Bar, Progress

Row = TypeVar("Row")


def printing_to_stderr() -> AbstractContextManager[object]:
    """A user's policy may print, and standard output is for the results."""
    return redirect_stdout(sys.stderr)


@contextmanager
def rows_of(label: str, work: Callable[[Progress], Iterable[Row]]) -> Iterator[list[Row]]:
    """The rows that the work yields, to report. After Ctrl-C they are the finished ones."""
    finished: list[Row] = []
    try:
        with printing_to_stderr(), Bar(label) as bar:
            finished.extend(work(bar.advance))
    except KeyboardInterrupt:
        if finished:
            yield finished
            raise KeyboardInterrupt("Stopped. Only the finished rows are reported.") from None
        raise
    yield finished
