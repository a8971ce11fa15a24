"""Checking the caller's actions before any game moves."""

from typing import Any

import numpy as np

from spoons_env.actions import checked
from spoons_env.batch.policies import policy_kernels
from spoons_env.batch.runner import Runner
from spoons_env.batch.step import cpu
from spoons_env.game import IllegalAction, illegal_action_error


def wrong_actions_error(count: int, given: Any) -> ValueError:
    return ValueError(
        f"Give one whole number for each game, an array of shape ({count},), "
        f"not {given.dtype} of shape {tuple(given.shape)}."
    )


def as_action_array(actions: object, count: int) -> np.ndarray:
    try:
        given = np.asarray(actions)
    except (ValueError, TypeError, RuntimeError):
        given = np.asarray(None)
    if given.dtype.kind not in "iu" or given.shape != (count,):
        raise wrong_actions_error(count, given)
    return given


def checked_actions(
    runner: Runner, actions: object, illegal: np.ndarray | None = None
) -> np.ndarray:
    """Return a copy of the actions for `Runner.step`, or raise `IllegalAction`.

    If the array `illegal` is given, illegal actions are marked in it instead of being refused.
    """
    runner.check_under_way()
    given = as_action_array(actions, runner.count)
    played = given.astype(np.int64)
    row = cpu.first_refused(runner.buffers.lanes, played)
    if row != cpu.ALL_GOOD and illegal is not None:
        row = policy_kernels.find_illegal(runner.buffers.lanes, played, illegal)
    if row == cpu.ALL_GOOD:
        return played
    where = f"Game {row}: " if runner.count > 1 else ""
    try:
        action = checked(given[row])
    except ValueError as error:
        raise IllegalAction(f"{where}{error}") from None
    view = runner.buffers.view(row)
    remedy = " Pass, to collect the result." if view.phase == "over" else ""
    raise IllegalAction(f"{where}{illegal_action_error(view, action)}{remedy}")
