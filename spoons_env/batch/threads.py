"""Splitting rows over threads. The kernels release the interpreter's lock."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache

import numpy as np

from spoons_env._compile import compiled
from spoons_env.engine.vectors import fetch_add

MAX_THREADS = 256
_CHUNK = 32  # rows
_APART = 16  # counters, so that no two share a cache line
_DONE, _WAITING = -1, -2  # among the tickets, after each thread's own
_SPINS = 20_000  # about a fifth of a millisecond


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(MAX_THREADS, "spoons")


def _together(work: Callable[[int], object], threads: int, is_done: Callable[[], bool]) -> None:
    """Run `work` with each thread's number, and wait for the others unless all is done."""
    pool = _pool(os.getpid())
    others = [pool.submit(work, thread) for thread in range(1, threads)]
    try:
        work(0)
        for other in () if is_done() else others:
            other.result()
    except BaseException:
        wait(others)
        raise


def in_parts(
    work: Callable[[np.ndarray], None], rows: np.ndarray, threads: int, least: int
) -> None:
    """Run `work` on parts of at least `least` rows."""
    if (threads := min(threads, len(rows) // least)) < 2:
        return work(rows)
    parts = np.array_split(rows, threads)
    _together(lambda thread: work(parts[thread]), threads, lambda: False)


def shared(work: Callable[[np.ndarray, int], None], rows: int, threads: int) -> int:
    """For a kernel that takes tickets and a thread's number, calls `claim`, and ends in `hand_in`.

    Returns the sum of what was handed in.
    """
    tickets = np.zeros((threads + 1) * _APART, np.int64)
    if threads == 1:
        work(tickets, 0)
    else:
        _together(lambda thread: work(tickets, thread), threads, lambda: tickets[_DONE] == rows)
    return int(tickets[_WAITING])


@compiled
def claim(tickets: np.ndarray, thread: int, rows: int) -> tuple[int, int]:
    """The bounds of some rows that no thread has had, or empty bounds.

    A thread works through its own part, which its cache holds, and then helps the slower ones.
    """
    parts = len(tickets) // _APART - 1
    for turn in range(parts):
        part = (thread + turn) % parts
        at = rows * part // parts + _CHUNK * fetch_add(tickets, part * _APART, 1)
        end = rows * (part + 1) // parts
        if at < end:
            return at, min(at + _CHUNK, end)
    return 0, 0


@compiled
def hand_in(tickets: np.ndarray, thread: int, rows: int, done: int, waiting: int) -> None:
    """The first thread stays until the others' last rows are done: sleeping would take longer."""
    fetch_add(tickets, len(tickets) + _WAITING, waiting)
    fetch_add(tickets, len(tickets) + _DONE, done)
    for _ in range(_SPINS if thread == 0 else 0):
        if fetch_add(tickets, len(tickets) + _DONE, 0) == rows:
            break
