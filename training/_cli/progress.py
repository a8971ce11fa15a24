"""Showing how far long work has come, on standard error."""

import sys

from tqdm import tqdm


class Bar:
    """Redrawn in a terminal or a notebook. A log file gets a line a minute."""

    def __init__(self, label: str, done: float, shown: bool = True) -> None:
        live = sys.stderr.isatty() or "ipykernel" in sys.modules
        self._bar = tqdm(
            total=100,
            initial=100 * done,
            disable=not shown,
            bar_format=label + " {percentage:3.0f}%|{bar}| {elapsed}<{remaining}{postfix}",
            mininterval=0.5 if live else 60,
            maxinterval=600,
        )

    def show(self, done: float, status: str) -> None:
        self._bar.set_postfix_str(status, refresh=False)
        self._bar.update(max(100 * done - self._bar.n - 1e-9, 0))

    def close(self) -> None:
        self._bar.close()
