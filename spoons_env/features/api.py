"""The features of many decisions at once. Shapes are checked here, as compiled code checks none."""

from typing import Any, NamedTuple

import numpy as np

from spoons_env import actions
from spoons_env._compile import inlined, kernel
from spoons_env.engine.state import SEATS, Array, blank
from spoons_env.features import table
from spoons_env.features.hidden import describe_secrets
from spoons_env.features.moves import describe_move
from spoons_env.features.position import describe_position
from spoons_env.features.reading import READING, read_observation
from spoons_env.features.standings import FITTED, TARGET, fill_prospects
from spoons_env.layout import OBSERVATION_SIZE, observation_high
from spoons_env.rules import MIN_PLAYERS

_POSITION, _MOVE, _SECRET = table.POSITION.dtype, table.MOVE.dtype, table.SECRET.dtype
_HIGH = observation_high()


class Features(NamedTuple):
    """About 4 of the 131 actions are legal, so they are listed, one decision's after another's.

    Actions that leave the same position share a move: all ways to hold back do, and so do all
    spoons and all calls, whose move is zeros.
    """

    positions: Array
    """A row for each decision, laid out as `POSITION` says."""
    actions: Array
    action_counts: Array
    moves: Array
    """A row for each move, laid out as `MOVE` says."""
    move_counts: Array
    move_of: Array
    """For each action, which of its decision's moves it makes."""


@inlined
def _move_kind(action: int) -> int:
    if actions.FIRST_SHOW <= action <= actions.DRAW:
        return actions.DRAW
    return min(action, actions.FIRST_SPOON)


@inlined
def _in_space(seen: Array) -> bool:
    """Values outside the observation's space, such as normalised ones, would index out of range."""
    inside = True
    for index in range(OBSERVATION_SIZE):
        inside &= (seen[index] >= 0) & (seen[index] <= _HIGH[index])
    return inside


@kernel
def _fill(observations: Array, masks: Array, scratch: Array, out: Features) -> int:
    """Returns the number of moves, or -1 if a row is no observation."""
    read, listed, moves = scratch.view(READING)[0], 0, 0
    for row in range(len(observations)):
        seen, last = observations[row], -1
        if not _in_space(seen):
            return -1
        read_observation(seen, read)
        describe_position(seen, read, out.positions[row].view(_POSITION)[0])
        for action in range(actions.NUM_ACTIONS):
            if not masks[row, action]:
                continue
            if _move_kind(action) != last:
                last = _move_kind(action)
                out.moves[moves] = 0
                if action < actions.FIRST_SPOON:
                    describe_move(seen, read, action, out.moves[moves].view(_MOVE)[0])
                out.move_counts[row] += 1
                moves += 1
            out.actions[listed], out.move_of[listed] = action, out.move_counts[row] - 1
            out.action_counts[row] += 1
            listed += 1
    return moves


@kernel
def _fill_secrets(observations: Array, hands: Array, scratch: Array, out: Array) -> int:
    read = scratch.view(READING)[0]
    for row in range(len(observations)):
        if not _in_space(observations[row]):
            return -1
        read_observation(observations[row], read)
        describe_secrets(read, hands[row], out[row].view(_SECRET))
    return 0


def _rows(observation: Any, name: str, other: Any, *shape: int) -> tuple[Array, Array]:
    observation, other = (
        np.require(observation, np.float32, ["C", "W"]),
        np.require(other, np.int8, ["C", "W"]),
    )
    count = len(observation) if observation.ndim else 0
    if (observation.shape, other.shape) != ((count, OBSERVATION_SIZE), (count, *shape)):
        raise ValueError(
            f"Expected rows of Spoons observations and {name}, of shapes (n, {OBSERVATION_SIZE}) "
            f"and (n, {', '.join(map(str, shape))}), not {observation.shape} and {other.shape}."
        )
    return observation, other


def _checked(outcome: int) -> int:
    if outcome < 0:
        raise ValueError("An observation is outside its space. Give them unscaled, as they come.")
    return outcome


def describe(observation: Array, action_mask: Array) -> Features:
    """The features of each row's position, and of its legal moves."""
    observation, mask = _rows(observation, "masks", action_mask, actions.NUM_ACTIONS)
    count, legal = len(mask), np.count_nonzero(mask)
    out = Features(
        positions=np.zeros((count, table.POSITION.size), np.float32),
        actions=np.empty(legal, np.int64),
        action_counts=np.zeros(count, np.int64),
        moves=np.empty((legal, table.MOVE.size), np.float32),
        move_counts=np.zeros(count, np.int64),
        move_of=np.empty(legal, np.int64),
    )
    return out._replace(moves=out.moves[: _checked(_fill(observation, mask, blank(READING), out))])


def describe_hands(observation: Array, hands: Array) -> Array:
    """For a critic: by row and player, the features in `HIDDEN_HAND`.

    `hands` has 52 card counts for each of the observation's 8 players, in its order.
    """
    observation, hands = _rows(observation, "hands", hands, SEATS, 52)
    out = np.zeros((len(hands), SEATS * table.SECRET.size), np.float32)
    _checked(_fill_secrets(observation, hands, blank(READING), out))
    return out.reshape(len(hands), SEATS, table.SECRET.size)


def prospects(scores: Array, players: Array, points_to_go: Array) -> tuple[Array, Array]:
    """By match and seat: the chance to win, and about how far the next round will move it.

    `scores` has the totals between two rounds, and `players` each table's size. `points_to_go` is
    how far the highest total is from ending the match.
    """
    scores, players = np.array(scores, float, order="C"), np.array(players, np.int64)
    if scores.ndim != 2 or not players.shape == np.shape(points_to_go) == scores.shape[:1]:
        raise ValueError("Give a row of scores, a table size and the points to go for each match.")
    if ((players < MIN_PLAYERS) | (players > scores.shape[1])).any():
        raise ValueError(f"A table has from {MIN_PLAYERS} players to as many as there are scores.")
    # Only the gaps between the totals count, so they are moved to where the fit was made.
    seated = np.arange(scores.shape[1]) < players[:, None]
    scores += (TARGET - points_to_go - scores.max(axis=1, where=seated, initial=-np.inf))[:, None]
    chances, stakes = np.zeros(scores.shape), np.zeros(scores.shape)
    fill_prospects(scores, players, FITTED, chances, stakes)
    return chances, stakes
