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
_COUNTER_STRIDE = 16  # counters, so that no two share a cache line
_DONE, _WAITING = -1, -2  # among the work counters, after each thread's own
_SPINS = 20_000  # about a fifth of a millisecond


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Each process has its own, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(MAX_THREADS, "spoons")


def _run_on_threads(
    work: Callable[[int], object], threads: int, is_done: Callable[[], bool]
) -> None:
    """Run `work` with each thread's number, and wait for the others unless all is done."""
    pool = _pool(os.getpid())
    others = [pool.submit(work, thread) for thread in range(1, threads)]
    try:
        work(0)
        if not is_done():
            for other in others:
                other.result()
    except BaseException:
        wait(others)
        raise


def run_in_parts(
    work: Callable[[np.ndarray], None], rows: np.ndarray, threads: int, least: int
) -> None:
    """Run `work` on parts of at least `least` rows."""
    if (threads := min(threads, len(rows) // least)) < 2:
        return work(rows)
    parts = np.array_split(rows, threads)
    _run_on_threads(lambda thread: work(parts[thread]), threads, lambda: False)


def new_work_counters(threads: int) -> np.ndarray:
    return np.zeros((threads + 1) * _COUNTER_STRIDE, np.int64)


def run_shared(work: Callable[[np.ndarray, int], None], rows: int, threads: int) -> int:
    """Run a kernel on threads that share its rows, and return how many rows were left waiting.

    The kernel takes the work counters and its thread's number. It gets its rows from `claim`, and
    ends with `report_done`.
    """
    work_counters = new_work_counters(threads)
    _run_on_threads(
        lambda thread: work(work_counters, thread), threads, lambda: work_counters[_DONE] == rows
    )
    return int(work_counters[_WAITING])


@compiled
def claim(work_counters: np.ndarray, thread: int, rows: int) -> tuple[int, int]:
    """Take some rows that no thread has had, and return their bounds, which are empty at the end.

    A thread works through its own part, which its cache holds, and then helps the slower ones.
    """
    parts = len(work_counters) // _COUNTER_STRIDE - 1
    for turn in range(parts):
        part = (thread + turn) % parts
        at = rows * part // parts + _CHUNK * fetch_add(work_counters, part * _COUNTER_STRIDE, 1)
        end = rows * (part + 1) // parts
        if at < end:
            return at, min(at + _CHUNK, end)
    return 0, 0


@compiled
def report_done(work_counters: np.ndarray, thread: int, rows: int, done: int, waiting: int) -> None:
    """Add up a thread's work. Thread 0 then spins until the others end: sleeping takes longer."""
    fetch_add(work_counters, len(work_counters) + _WAITING, waiting)
    fetch_add(work_counters, len(work_counters) + _DONE, done)
    for _ in range(_SPINS if thread == 0 else 0):
        if fetch_add(work_counters, len(work_counters) + _DONE, 0) == rows:
            break
