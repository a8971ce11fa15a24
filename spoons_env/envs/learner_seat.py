"""What the two Gymnasium environments share: the learner in seat 0 of a batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spoons_env.batch import Step, starts
from spoons_env.batch.action_checks import checked_actions
from spoons_env.batch.policies import policy_kernels
from spoons_env.batch.policies.seating import for_each_seat
from spoons_env.batch.runner import Runner
from spoons_env.batch.step.buffers import PLAN
from spoons_env.bots import Policy
from spoons_env.envs import illegal

Opponents = Policy | str | Sequence[Policy | str]


def seat_opponents(runner: Runner, opponents: Opponents) -> None:
    runner.seat([None, *for_each_seat("opponents", opponents, runner.width - 1)])


def step_learner(runner: Runner, actions: object, on_illegal: str) -> tuple[Step, np.ndarray]:
    """Return the step, and a mask of the games whose actions were illegal."""
    buffers = runner.buffers
    refused = np.zeros(runner.count, bool)
    played = checked_actions(runner, actions, None if on_illegal == illegal.RAISE else refused)
    if not refused.any():
        return runner.step(played), refused
    illegal.warn(on_illegal)
    rows = np.flatnonzero(refused)
    if on_illegal == illegal.REPLACE:
        policy_kernels.draw_legal(buffers.games, buffers.lanes, rows, played)
        return runner.step(played), refused
    step = runner.step(played, runner.repeat(), np.flatnonzero(~refused))
    reward = int(buffers.plan.view(PLAN)["reward"][0])
    for row in rows.tolist():
        paid = illegal.Standings(buffers.lane("scores")[row], int(buffers.lane("round")[row]))
        ending = illegal.forfeit(buffers.state(row), [0], reward, paid)
        for out, found in zip((step.rewards, step.round_points, step.scores), ending, strict=True):
            out[row, : len(found)] = found
    step.done[rows] = step.round_over[rows] = True
    starts.abandon(runner, rows)
    return step, refused


def info_columns(runner: Runner, step: Step, refused: np.ndarray) -> dict[str, Any]:
    columns = {
        "action_mask": step.action_mask,
        "scores": step.scores,
        "round_over": step.round_over,
        "round_points": step.round_points,
        "blocked": step.blocked.astype(np.int64),  # as SyncVectorEnv stacks a plain int
        "illegal_action": refused,
    }
    if runner.history:
        columns |= {"history": step.history, "history_total": step.history_total}
    return columns
