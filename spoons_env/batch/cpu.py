"""The row functions, run over ranges of rows on the CPU."""

from spoons_env._compile import kernel
from spoons_env.batch import row as one
from spoons_env.batch.lanes import LANE, as_records
from spoons_env.batch.steps import Outputs
from spoons_env.batch.threads import claim, hand_in
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.state import GAME, Array

Arrays = tuple[Array, ...]
ALL_GOOD = -1
_ANY_ROW = 2**31 - 1  # as a mask, it does for a row what `as_seat` does for a seat


@kernel
def step_rows(
    raw: Arrays,
    rows: Array,
    actions: Array,
    raw_journal: Array,
    arrays: Arrays,
    tickets: Array,
    thread: int,
) -> None:
    """Threads with the same `tickets` share the rows. It hands in how many need Python."""
    memory, out, journal = as_records(raw), Outputs(*arrays), raw_journal.view(JOURNAL)[0]
    done = waiting = 0
    at, end = claim(tickets, thread, len(rows))
    while at < end:
        row = rows[at] & _ANY_ROW
        at, end = (at + 1, end) if at + 1 < end else claim(tickets, thread, len(rows))
        waiting += one.step_row(memory, row, actions[row], journal, out, False)
        done += 1
    hand_in(tickets, thread, len(rows), done, waiting)


@kernel
def repeat_rows(raw: Arrays, arrays: Arrays) -> None:
    memory, out = as_records(raw), Outputs(*arrays)
    for row in range(len(memory.games)):
        one.repeat_row(memory, row, out, False)


@kernel
def first_refused(raw_lanes: Array, actions: Array) -> int:
    lanes = raw_lanes.view(LANE)
    for row in range(len(lanes)):
        if one.is_refused(lanes[row], actions[row]):
            return row
    return ALL_GOOD


@kernel
def suggest_rows(raw: Arrays, adviser: int, actions: Array) -> None:
    memory = as_records(raw)
    for row in range(len(actions)):
        actions[row] = one.suggest_row(memory, row, adviser)


@kernel
def count_cards(raw_games: Array, out: Array) -> None:
    games = raw_games.view(GAME)
    for row in range(len(games)):
        one.count_cards(games[row], out[row])
