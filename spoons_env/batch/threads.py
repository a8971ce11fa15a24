"""Splitting rows over threads. The kernels release the interpreter's lock."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

import numpy as np

Result = TypeVar("Result")
MAX_THREADS = 256


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(MAX_THREADS, "spoons")


def in_parts(
    work: Callable[[np.ndarray], Result], rows: np.ndarray, threads: int, least: int
) -> list[Result]:
    """Run `work` on parts of at least `least` rows, and return once all of them have."""
    parts = min(threads, len(rows) // least)
    if parts <= 1:
        return [work(rows)]
    size = -(-len(rows) // parts)
    pool = _pool(os.getpid())
    others = [pool.submit(work, rows[at : at + size]) for at in range(size, len(rows), size)]
    try:
        return [work(rows[:size]), *(other.result() for other in others)]
    except BaseException:
        wait(others)
        raise
