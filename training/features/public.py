"""What the actor is given: each decision's position, its legal actions, and their moves."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spoons_env import actions
from spoons_env._compile import inlined, kernel
from spoons_env.engine.state import Array, blank
from spoons_env.layout import OBSERVATION_SIZE
from spoons_env.rules import PHASES, Phase
from training.features.moves import MOVE, describe_move
from training.features.position import SIZES, describe_position
from training.features.reading import READING, read_observation


class Decisions(NamedTuple):
    """About 4 of the 131 actions are legal, so they are listed, one decision's after another's.

    Actions that leave the same position share a move: all ways to hold back do, and so do all
    spoons and all calls, whose move is blank.
    """

    positions: Array
    action_counts: Array
    actions: Array
    move_counts: Array
    moves: Array
    move_of: Array
    """For each action, which of its decision's moves it makes."""

    def in_phase(self, phase: Phase) -> Array:
        return self.positions[:, PHASES.index(phase)] > 0

    def take(self, rows: Array) -> "Decisions":
        legal, moves = _spans(self.action_counts, rows), _spans(self.move_counts, rows)
        indices = rows, rows, legal, rows, moves, legal
        return Decisions(*(part.take(at, 0) for part, at in zip(self, indices, strict=True)))

    @staticmethod
    def join(parts: Sequence["Decisions"]) -> "Decisions":
        return Decisions(*map(np.concatenate, zip(*parts, strict=True)))


def _spans(counts: Array, rows: Array) -> Array:
    taken = counts[rows]
    return np.repeat(counts.cumsum()[rows] - taken.cumsum(), taken) + np.arange(taken.sum())


@inlined
def _move_kind(action: int) -> int:
    if actions.FIRST_SHOW <= action <= actions.DRAW:
        return actions.DRAW
    return min(action, actions.FIRST_SPOON)


@kernel
def _fill(observations: Array, masks: Array, rows: Array, scratch: Array, out: Decisions) -> int:
    read, listed, moves = scratch.view(READING)[0], 0, 0
    for index, row in enumerate(rows):
        seen, last = observations[row], -1
        read_observation(seen, read)
        describe_position(seen, read, out.positions[index])
        for action in range(actions.NUM_ACTIONS):
            if not masks[row, action]:
                continue
            if _move_kind(action) != last:
                last = _move_kind(action)
                out.moves[moves] = 0
                if action < actions.FIRST_SPOON:
                    describe_move(seen, read, action, out.moves[moves])
                out.move_counts[index] += 1
                moves += 1
            out.actions[listed], out.move_of[listed] = action, out.move_counts[index] - 1
            out.action_counts[index] += 1
            listed += 1
    return moves


def decisions(observations: Array, masks: Array, rows: Array | None = None) -> Decisions:
    """Of these rows, or of all."""
    observations = np.ascontiguousarray(observations, np.float32)
    masks = np.ascontiguousarray(masks, np.int8)
    count = len(observations)
    if (observations.shape, masks.shape) != (
        (count, OBSERVATION_SIZE),
        (count, actions.NUM_ACTIONS),
    ):
        raise ValueError(
            f"Expected rows of Spoons observations and masks, not shapes {observations.shape} "
            f"and {masks.shape}."
        )
    rows = np.arange(count) if rows is None else rows
    legal = np.count_nonzero(masks[rows])
    out = Decisions(
        np.zeros((len(rows), sum(SIZES)), np.float32),
        np.zeros(len(rows), np.int64),
        np.empty(legal, np.int64),
        np.zeros(len(rows), np.int64),
        np.empty((legal, MOVE), np.float32),
        np.empty(legal, np.int64),
    )
    return out._replace(moves=out.moves[: _fill(observations, masks, rows, blank(READING), out)])
