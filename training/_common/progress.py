"""Showing how far long work has come, on standard error."""

import sys
import time
from collections.abc import Callable
from typing import Self

from tqdm import tqdm

from training._common.messages import say

Progress = Callable[[float], None]
"""A function that is called with each finished piece of work, as a share of the whole."""
_SECONDS_A_LINE = 20
_QUIET_SECONDS = 2


def unseen(share: float) -> None:
    """Progress that nobody watches."""


def part_of(progress: Progress, part: float) -> Progress:
    return lambda share: progress(share * part)


class Bar:
    """Redrawn in a terminal or a notebook. A log file gets a line now and then."""

    def __init__(self, label: str, done: float = 0, shown: bool = True) -> None:
        live = sys.stderr.isatty() or type(sys.stderr).__module__.startswith("ipykernel")
        self._label, self._logged = label, shown and not live
        self._done = done
        self._first: tuple[float, float] | None = None  # a time, and what was done by then
        self._started = self._last_line = time.monotonic()
        self._bar = tqdm(
            total=1,
            initial=done,
            disable=not (shown and live),
            bar_format=label + " {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left{postfix}",
            mininterval=0.5,
            miniters=0,
            delay=_QUIET_SECONDS,
            smoothing=0.1,
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._bar.close()

    def advance(self, share: float) -> None:
        self.show(self._done + share)

    def show(self, done: float, status: str = "") -> None:
        self._done, now = min(done, 1), time.monotonic()
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update(max(self._done - self._bar.n - 1e-12, 0))
        # The pace leaves out the first piece of work, which may have waited for the compiler.
        since, first = self._first = self._first or (now, self._done)
        spent, gained = now - self._started, self._done - first
        # Other threads' pieces end soon after the first, so the pace is not known until later.
        knows_pace = gained > 0 and now - since >= (since - self._started) / 2
        is_due = now - self._last_line > max(_SECONDS_A_LINE, spent / 10)
        if self._logged and knows_pace and is_due:
            self._last_line, left = now, (now - since) / gained * (1 - self._done)
            times = f"{tqdm.format_interval(spent)}, {tqdm.format_interval(left)} left"
            say(f"{self._label} {self._done:.0%}: {times}{status and ', '}{status}")
