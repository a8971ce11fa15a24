"""Splitting rows over threads. The kernels release the interpreter's lock."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

import numpy as np

from spoons_env._compile import compiled
from spoons_env.engine.vectors import take_ticket

Result = TypeVar("Result")
MAX_THREADS = 256
_CHUNK = 32  # rows
_APART = 16  # counters, so that no two share a cache line


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(MAX_THREADS, "spoons")


def together(work: Callable[[int], Result], threads: int) -> list[Result]:
    """Run `work` with each thread's number, and return once all of them have."""
    if threads == 1:
        return [work(0)]
    pool = _pool(os.getpid())
    others = [pool.submit(work, thread) for thread in range(1, threads)]
    try:
        return [work(0), *(other.result() for other in others)]
    except BaseException:
        wait(others)
        raise


def in_parts(
    work: Callable[[np.ndarray], Result], rows: np.ndarray, threads: int, least: int
) -> list[Result]:
    """Run `work` on parts of at least `least` rows."""
    parts = np.array_split(rows, max(min(threads, len(rows) // least), 1))
    return together(lambda thread: work(parts[thread]), len(parts))


def new_tickets(threads: int) -> np.ndarray:
    return np.zeros(threads * _APART, np.int64)


@compiled
def claim(tickets: np.ndarray, thread: int, rows: int) -> tuple[int, int]:
    """The bounds of some rows that no thread has had, or empty bounds.

    A thread works through its own part, which its cache holds, and then helps the slower ones.
    """
    parts = len(tickets) // _APART
    for turn in range(parts):
        part = (thread + turn) % parts
        at = rows * part // parts + _CHUNK * take_ticket(tickets, part * _APART)
        end = rows * (part + 1) // parts
        if at < end:
            return at, min(at + _CHUNK, end)
    return 0, 0
