"""What the two Gymnasium environments share: the learner in seat 0 of a batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spoons_env.batch import Step
from spoons_env.batch.runner import Runner
from spoons_env.batch.seating import for_each_seat
from spoons_env.bots import Policy

Opponents = Policy | str | Sequence[Policy | str]


def seat_opponents(runner: Runner, opponents: Opponents) -> None:
    runner.seat([None, *for_each_seat("opponents", opponents, runner.width - 1)])


def info_columns(runner: Runner, step: Step, illegal: np.ndarray) -> dict[str, Any]:
    columns = {
        "action_mask": step.action_mask,
        "scores": step.scores,
        "round_over": step.round_over,
        "round_points": step.round_points,
        "blocked": step.blocked.astype(np.int64),  # as SyncVectorEnv stacks a plain int
        "illegal_action": illegal,
    }
    if runner.history:
        columns |= {"history": step.history, "history_total": step.history_total}
    return columns
