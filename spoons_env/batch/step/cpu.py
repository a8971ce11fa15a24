"""The row functions, run over ranges of rows on the CPU."""

from spoons_env._compile import kernel
from spoons_env.batch.step import row as one
from spoons_env.batch.step.buffers import LANE, as_records
from spoons_env.batch.step.outputs import Outputs
from spoons_env.batch.step.threads import claim, report_done
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.state import GAME, Array

Arrays = tuple[Array, ...]
ALL_GOOD = -1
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
) -> None:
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
