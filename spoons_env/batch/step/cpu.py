"""The row functions, run over ranges of rows on the CPU."""

import numpy as np

from spoons_env._compile import kernel
from spoons_env.batch.step import row as one
from spoons_env.batch.step.buffers import LANE, Buffers, as_records
from spoons_env.batch.step.outputs import Outputs
from spoons_env.batch.step.threads import claim, new_work_counters, report_done, run_shared
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.state import GAME, Array

Arrays = tuple[Array, ...]
ALL_GOOD = -1
_ROWS_A_THREAD = 64
_ANY_ROW = 2**31 - 1  # masking with it tells the compiler that an index is not negative


@kernel
def step_rows(
    raw: Arrays,
    rows: Array,
    actions: Array,
    raw_journal: Array,
    arrays: Arrays,
    work_counters: Array,
    thread: int,
) -> int:
    """Step rows, shared among the threads with the same counters. Report how many need Python."""
    buffers, out = as_records(raw), Outputs(*arrays)
    journal = raw_journal.view(JOURNAL)[0]
    done = waiting = 0
    at, end = claim(work_counters, thread, len(rows))
    while at < end:
        row = rows[at] & _ANY_ROW
        at, end = (at + 1, end) if at + 1 < end else claim(work_counters, thread, len(rows))
        waiting += one.step_row(buffers, row, actions[row], journal, out, False)
        done += 1
    report_done(work_counters, thread, len(rows), done, waiting)
    return waiting


def step(buffers: Buffers, rows: Array, actions: Array, arrays: Arrays, threads: int) -> int:
    """Run the compiled step once, and return how many of the rows now need Python."""
    raw = tuple(buffers)
    if threads == 1 or len(rows) < 2 * _ROWS_A_THREAD:
        return step_rows(raw, rows, actions, buffers.new_journal(), arrays, new_work_counters(1), 0)

    def work(work_counters: np.ndarray, thread: int) -> None:
        step_rows(raw, rows, actions, buffers.new_journal(), arrays, work_counters, thread)

    return run_shared(work, len(rows), min(threads, len(rows) // _ROWS_A_THREAD))


@kernel
def repeat_rows(raw: Arrays, arrays: Arrays) -> None:
    buffers, out = as_records(raw), Outputs(*arrays)
    for row in range(len(buffers.games)):
        one.repeat_row(buffers, row, out, False)


@kernel
def first_refused(raw_lanes: Array, actions: Array) -> int:
    lanes = raw_lanes.view(LANE)
    for row in range(len(lanes)):
        if one.is_refused(lanes[row], actions[row]):
            return row
    return ALL_GOOD


@kernel
def suggest_rows(raw: Arrays, adviser: int, actions: Array) -> None:
    buffers = as_records(raw)
    for row in range(len(actions)):
        actions[row] = one.suggest_row(buffers, row, adviser)


@kernel
def count_cards(raw_games: Array, out: Array) -> None:
    games = raw_games.view(GAME)
    for row in range(len(games)):
        one.count_cards(games[row], out[row])
