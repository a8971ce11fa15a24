"""What the two Gymnasium environments share: the learner in seat 0 of a batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spoons_env._checks import listed
from spoons_env.batch.lanes import Step
from spoons_env.batch.runner import Runner
from spoons_env.bots import Policy

Opponents = Policy | str | Sequence[Policy | str]


def seat_opponents(runner: Runner, opponents: Opponents) -> None:
    others = runner.width - 1
    many = isinstance(opponents, list | tuple)
    policies = listed("opponents", opponents) if many else [opponents] * others
    if len(policies) != others or any(
        policy is None or isinstance(policy, list | tuple) for policy in policies
    ):
        raise ValueError(
            f"opponents must be one policy, or a list of {others}: one for each other seat."
        )
    runner.seat([None, *policies])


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
        columns |= {"history": runner.for_caller(step).history, "history_total": step.history_total}
    return columns
