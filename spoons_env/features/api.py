"""The features of many decisions at once. Shapes are checked here, as compiled code checks none."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import numpy as np

from spoons_env import actions
from spoons_env._compile import inlined, kernel
from spoons_env.engine.state import SEATS, Array, blank
from spoons_env.engine.vectors import clear, prefetch
from spoons_env.features import table
from spoons_env.features.hidden import describe_secrets
from spoons_env.features.moves import describe_move
from spoons_env.features.position import describe_position
from spoons_env.features.reading import READING, read_observation
from spoons_env.features.standings import FITTED, TARGET, fill_prospects
from spoons_env.layout import LAYOUT, OBSERVATION_SIZE, observation_high
from spoons_env.rules import MIN_PLAYERS

_POSITION, _MOVE, _SECRET = table.POSITION.dtype, table.MOVE.dtype, table.SECRET.dtype
_POSITION_SIZE, _MOVE_SIZE = table.POSITION.size, table.MOVE.size
_HIGH, _ROW_BYTES = observation_high(), 4 * OBSERVATION_SIZE
_ignores_round_limit = ContextVar("ignores_round_limit", default=False)
_calls = threading.local()
MOST_MOVES = actions.FIRST_SHOW + actions.CALL_RANK - actions.DRAW + 1
"""The most moves that one decision can have, whatever its mask."""


class Features(NamedTuple):
    """What `describe` and `recall` return.

    About 4 of the 131 actions are legal, so they are listed, one decision's after another's.
    Actions that leave the same position share a move: all ways to hold back do, and so do all
    spoons and all calls, whose move is zeros.
    """

    positions: Array
    """A row for each decision, laid out as `POSITION` says."""
    actions: Array
    """The legal actions."""
    action_counts: Array
    """How many of the actions belong to each decision."""
    moves: Array
    """A row for each move, laid out as `MOVE` says."""
    move_counts: Array
    """How many of the moves belong to each decision."""
    move_of: Array
    """For each action, which of its decision's moves it makes."""


@inlined
def move_kind(action: int) -> int:
    if actions.FIRST_SHOW <= action <= actions.DRAW:
        return actions.DRAW
    return min(action, actions.FIRST_SPOON)


@inlined
def in_space(observation: Array) -> bool:
    """Whether it lies in the space. Other values, such as normalised ones, index out of range."""
    inside = True
    for index in range(OBSERVATION_SIZE):
        inside &= (observation[index] >= 0) & (observation[index] <= _HIGH[index])
    return inside


@kernel
def _fill(
    observations: Array, masks: Array, rows: Array, scratch: Array, arrays: tuple[Array, ...]
) -> int:
    """Returns the number of moves, or -1 if a row is no observation."""
    read = scratch.view(READING)[0]
    out = Features(*arrays)
    listed = moves = 0
    for index, row in enumerate(rows):
        observation = observations[row]
        last_kind = -1
        first_listed, first_move = listed, moves
        if not in_space(observation):
            return -1
        read_observation(observation, read)
        prefetch(observations, rows[min(index + 1, len(rows) - 1)] * _ROW_BYTES, _ROW_BYTES)
        clear(out.positions[index], _POSITION_SIZE)
        describe_position(observation, read, out.positions[index].view(_POSITION)[0])
        for action in range(actions.NUM_ACTIONS):
            if not masks[row, action]:
                continue
            if move_kind(action) != last_kind:
                last_kind = move_kind(action)
                clear(out.moves[moves], _MOVE_SIZE)
                if action < actions.FIRST_SPOON:
                    describe_move(observation, read, action, out.moves[moves].view(_MOVE)[0])
                moves += 1
            out.actions[listed], out.move_of[listed] = action, moves - first_move - 1
            listed += 1
        out.action_counts[index], out.move_counts[index] = listed - first_listed, moves - first_move
    return moves


@kernel
def _fill_secrets(observations: Array, hands: Array, scratch: Array, out: Array) -> int:
    read = scratch.view(READING)[0]
    for row in range(len(observations)):
        if not in_space(observations[row]):
            return -1
        read_observation(observations[row], read)
        describe_secrets(read, hands[row], out[row].view(_SECRET))
    return 0


@contextmanager
def without_round_limit() -> Iterator[None]:
    """Inside it, this thread's features read every match as if it had no `max_rounds`.

    Networks in checkpoints of formats 1 to 3 learned from such features.
    """
    token = _ignores_round_limit.set(True)
    try:
        yield
    finally:
        _ignores_round_limit.reset(token)


def as_read(observations: Array) -> Array:
    """The observations, or inside `without_round_limit` a copy that shows no such limit."""
    if _ignores_round_limit.get():
        observations = observations.copy()
        observations[:, LAYOUT["rounds_left"].start] = 0
    return observations


def times_used() -> int:
    """How often this thread has worked out features. It shows whether a network reads them."""
    return getattr(_calls, "count", 0)


def _rows(observation: Any, name: str, other: Any, *shape: int) -> tuple[Array, Array]:
    _calls.count = times_used() + 1
    observation = np.require(observation, np.float32, ["C", "W"])
    other = np.require(other, np.int8, ["C", "W"])
    count = len(observation) if observation.ndim else 0
    if (observation.shape, other.shape) != ((count, OBSERVATION_SIZE), (count, *shape)):
        raise ValueError(
            f"Expected rows of Spoons observations and {name}, of shapes (n, {OBSERVATION_SIZE}) "
            f"and (n, {', '.join(map(str, shape))}), not {observation.shape} and {other.shape}."
        )
    return as_read(observation), other


def check_outcome(outcome: int) -> int:
    if outcome < 0:
        raise ValueError("An observation is outside its space. Give them unscaled, as they come.")
    return outcome


def with_masks(observation: Any, action_mask: Any) -> tuple[Array, Array]:
    return _rows(observation, "masks", action_mask, actions.NUM_ACTIONS)


def empty_features(decisions: int, legal: int, moves: int, move_size: int = _MOVE_SIZE) -> Features:
    return Features(
        positions=np.empty((decisions, table.POSITION.size), np.float32),
        actions=np.empty(legal, np.int64),
        action_counts=np.empty(decisions, np.int64),
        moves=np.empty((moves, move_size), np.float32),
        move_counts=np.empty(decisions, np.int64),
        move_of=np.empty(legal, np.int64),
    )


def checked(described: Sequence[Any], move_size: int) -> Features:
    """Check features that a user may have edited, so that compiled code can trust them."""
    like = empty_features(0, 0, 0, move_size)
    found = Features(
        *(np.require(a, b.dtype, ["C", "W"]) for a, b in zip(described, like, strict=True))
    )
    counts, move_counts = found.action_counts, found.move_counts
    sizes = counts.size, counts.sum(), counts.size, move_counts.sum(), counts.size, counts.sum()
    if not (
        all(a.shape == (n, *b.shape[1:]) for a, b, n in zip(found, like, sizes, strict=True))
        and ((move_counts >= 0) & (move_counts <= counts) & (move_counts <= MOST_MOVES)).all()
        and (counts <= actions.NUM_ACTIONS).all()
        and ((found.actions >= 0) & (found.actions < actions.NUM_ACTIONS)).all()
        and ((found.move_of >= 0) & (found.move_of < move_counts.repeat(counts))).all()
    ):
        raise ValueError("These features do not fit together. Give them as describe() made them.")
    return found


def describe_into(observations: Array, masks: Array, out: tuple[Array, ...], rows: Array) -> int:
    """Describe these rows into `out`, whose shapes are not checked. Return the number of moves."""
    return check_outcome(_fill(observations, masks, rows, blank(READING), out))


def describe(observation: Array, action_mask: Array) -> Features:
    """Work out the features of each row's position, and of its legal moves.

    They stop counting at 24 cards, at 300 points and at 40% of `max_turns`. Totals are shifted to
    those of a match to 500 with as much left to play. Under `max_rounds`, each later round counts
    as 60 points.

    Args:
        observation: Shape (n, 532).
        action_mask: Shape (n, 131).

    Returns:
        `Features`, with n rows of `positions` and a row of `moves` for each legal move.
    """
    observation, mask = with_masks(observation, action_mask)
    legal = int(np.count_nonzero(mask))
    out = empty_features(len(mask), legal, legal)
    moves = describe_into(observation, mask, tuple(out), np.arange(len(mask)))
    return out._replace(moves=out.moves[:moves])


def describe_hands(observation: Array, hands: Array) -> Array:
    """For a critic: by row and player, the features in `HIDDEN_HAND`.

    `hands` has 52 card counts for each of the observation's 8 players, in its order.
    """
    observation, hands = _rows(observation, "hands", hands, SEATS, 52)
    out = np.zeros((len(hands), SEATS * table.SECRET.size), np.float32)
    check_outcome(_fill_secrets(observation, hands, blank(READING), out))
    return out.reshape(len(hands), SEATS, table.SECRET.size)


def prospects(scores: Array, players: Array, points_to_go: Array) -> tuple[Array, Array]:
    """By match and seat: the chance to win, and about how far the next round will move it.

    `scores` has the totals between two rounds, and `players` each table's size. `points_to_go` is
    how far the highest total is from ending the match.
    """
    _calls.count = times_used() + 1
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
