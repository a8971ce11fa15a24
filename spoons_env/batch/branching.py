"""`Batch.branch`: a runner of copies of another's rows."""

import numpy as np

from spoons_env.batch import starts
from spoons_env.batch.runner import Runner
from spoons_env.batch.step import episodes
from spoons_env.batch.step.buffers import FINISHED, TO_START
from spoons_env.batch.step.outputs import Step
from spoons_env.engine.state import GAME
from spoons_env.messages import brief


def checked_rows(rows: object, count: int) -> np.ndarray:
    """Take rows' numbers, or a truth value for each row, and return the numbers."""
    try:
        given = np.asarray(rows)
    except (ValueError, TypeError, RuntimeError):
        given = np.asarray(None)
    if given.dtype == bool and given.shape == (count,):
        given = np.flatnonzero(given)
    if not given.size:
        raise ValueError("rows names no game. A branch needs at least one.")
    if given.dtype.kind not in "iu" or given.ndim != 1 or given.min() < 0 or given.max() >= count:
        raise ValueError(
            f"rows must be a list of whole numbers from 0 to {count - 1}, or a truth value for "
            f"each of the {count} games, not {brief(rows)}."
        )
    return given.astype(np.int64)


def redraw_luck(runner: Runner, seeds: object) -> None:
    buffers = runner.buffers
    first_seeds = buffers.games.view(GAME)["secret"]["seed"].copy()
    episodes.redraw_rows(buffers.games, buffers.lanes, starts.checked_roots(seeds, runner.count))
    runner.move_logs.note_redraws(buffers, first_seeds)


def first_step(runner: Runner) -> Step:
    """The choices that are due, with no results, except that a finished game is still `done`."""
    step, status = runner.repeat(), runner.buffers.lane("status")
    step.done[:] = (status == FINISHED) | (status == TO_START)
    return step
