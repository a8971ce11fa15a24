"""What the two Gymnasium environments share: the learner in seat 0 of a batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spoons_env._checks import one_of
from spoons_env.batch import Step, queries, starts
from spoons_env.batch.action_checks import checked_actions
from spoons_env.batch.policies import policy_kernels
from spoons_env.batch.policies.seating import for_each_seat
from spoons_env.batch.runner import Runner
from spoons_env.batch.step import cpu
from spoons_env.batch.step.buffers import PLAN
from spoons_env.bots import Policy
from spoons_env.envs import illegal

Opponents = Policy | str | Sequence[Policy | str]


def seat_opponents(runner: Runner, opponents: Opponents) -> None:
    runner.seat([None, *for_each_seat("opponents", opponents, runner.width - 1)])


def ends_with_the_round(episode: str, reward: str) -> bool:
    if one_of("episode", episode, ("match", "round")) == "round" and reward == "win":
        raise ValueError(
            'With episode="round", the reward "win" would pay only the last episode of a match. '
            'Add reward="shaped" or reward="points".'
        )
    return episode == "round"


def step_learner(
    runner: Runner,
    played: np.ndarray,
    on_illegal: str,
    out: Step | None = None,
    resting: np.ndarray | None = None,
) -> tuple[Step, np.ndarray | None]:
    """Play an `int64` array of actions, which may be written over.

    The games that are marked as `resting` ignore their actions, and only show their choice again.
    Returns the step, and a mask of the games whose actions were illegal, or None for none.
    """
    runner.check_under_way()
    if resting is None and cpu.first_refused(runner.buffers.lanes, played) == cpu.ALL_GOOD:
        return runner.step(played, out), None

    if resting is not None:
        played[resting] = queries.legal_masks(runner)[resting].argmax(axis=1)
    refused = np.zeros(runner.count, bool)
    checked_actions(runner, played, None if on_illegal == illegal.RAISE else refused)
    rows = np.flatnonzero(refused)
    still = np.zeros(runner.count, bool) if resting is None else resting
    if len(rows):
        illegal.warn(on_illegal)
    if on_illegal == illegal.REPLACE:
        policy_kernels.draw_legal(runner.buffers.games, runner.buffers.lanes, rows, played)
        return runner.step(played, runner.repeat(out), np.flatnonzero(~still)), refused
    step = runner.step(played, runner.repeat(out), np.flatnonzero(~(still | refused)))
    _forfeit(runner, step, rows)
    return step, refused


def _forfeit(runner: Runner, step: Step, rows: np.ndarray) -> None:
    buffers = runner.buffers
    reward = int(buffers.plan.view(PLAN)["reward"][0])
    for row in rows.tolist():
        paid = illegal.Standings(buffers.lane("scores")[row], int(buffers.lane("round")[row]))
        ending = illegal.forfeit(buffers.state(row), [0], reward, paid)
        for out, found in zip((step.rewards, step.round_points, step.scores), ending, strict=True):
            out[row, : len(found)] = found
    step.done[rows] = step.round_over[rows] = True
    starts.abandon(runner, rows)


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
