"""What a batch keeps beside each game, and what it hands back."""

from dataclasses import dataclass
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from spoons_env.actions import NUM_ACTIONS
from spoons_env.batch.recycling import Recycler
from spoons_env.engine.state import SEATS, record
from spoons_env.layout import OBSERVATION_SIZE

Lane: TypeAlias = Any
Plan: TypeAlias = Any

# What a lane is waiting for.
TO_START, TO_RUN, FOR_CALLER, FOR_POLICY, FINISHED = range(5)
# When a finished game restarts.
AT_ONCE, NEXT_STEP, NEVER = range(3)
# In a line-up, in place of a policy's index. The pools count downward.
CALLER, FIRST_POOL = -1, -2

LANE = record(
    ("root", "u8"),
    ("episode", "i8"),  # the next one
    ("started", "i8"),  # episodes so far, whatever their roots
    ("legal", "i8", 3),
    ("trail_size", "i4"),
    ("status", "u1"),
    ("seat", "u1"),
    ("asked", "u1"),  # the seats that have made a choice in this episode
    ("unseen", "?"),  # the caller has not had a step of this episode, so results must wait
    ("seated", "i2", SEATS),
    ("lineup", "i2", SEATS),  # the same, with a member drawn from each pool
)

PLAN = record(
    ("table_sizes", "i8", 64),
    ("choices", "i8"),
    ("reward", "i8"),
    ("restart", "i8"),
    ("greedy", "?"),
)


class Posed(NamedTuple):
    """A step's choices. Kernels take it as a plain tuple, which is quicker to pass."""

    observation: np.ndarray
    action_mask: np.ndarray
    seat: np.ndarray
    phase: np.ndarray
    first: np.ndarray
    seats: np.ndarray
    history: np.ndarray
    history_total: np.ndarray


class Results(NamedTuple):
    """The rest of a step."""

    rewards: np.ndarray
    done: np.ndarray
    round_over: np.ndarray
    rounds: np.ndarray
    round_points: np.ndarray
    blocked: np.ndarray
    races_lost: np.ndarray
    scores: np.ndarray


posed_of, results_of = attrgetter(*Posed._fields), attrgetter(*Results._fields)


@dataclass(frozen=True, eq=False)
class Step:
    """Fresh arrays with a row for each game. Those by seat are as wide as the largest table."""

    observation: np.ndarray
    """What the seat that must choose sees: 532 floats."""
    action_mask: np.ndarray
    """Its legal actions: 131 zeros and ones."""
    seat: np.ndarray
    """The seat that must choose."""
    phase: np.ndarray
    """A position in `list(Phase)`."""
    first: np.ndarray
    """This is that seat's first choice of the episode."""
    seats: np.ndarray
    """The absolute seat in each of the observation's 8 player slices, or -1."""
    history: np.ndarray
    """The seat's last events, oldest first, with zero rows before them."""
    history_total: np.ndarray
    """How many events the seat has seen in the episode; 0 if no history was asked for."""

    # The rest is what has happened since the last step.
    rewards: np.ndarray
    """By seat."""
    done: np.ndarray
    """The game ended. If games restart, the row's choice belongs to the next one."""
    round_over: np.ndarray
    """At least one round ended."""
    rounds: np.ndarray
    """How many rounds ended."""
    round_points: np.ndarray
    """The penalty points of those rounds, by seat."""
    blocked: np.ndarray
    """How many of them were blocked."""
    races_lost: np.ndarray
    """The races for spoons that each seat lost."""
    scores: np.ndarray
    """The totals now, or the final ones where `done`."""

    @property
    def slot(self) -> np.ndarray:
        """A fixed number for each game and seat, under which to keep a memory."""
        return np.arange(len(self.seat)) * SEATS + self.seat


class StepMaker:
    def __init__(self, games: int, width: int) -> None:
        self._games, self._width = games, width
        self._observations = Recycler((games, OBSERVATION_SIZE), np.float32)
        self._masks = Recycler((games, NUM_ACTIONS), np.int8)

    def new(self, history: int) -> Step:
        games, width = self._games, self._width
        return Step(
            observation=self._observations.empty(),
            action_mask=self._masks.empty(),
            seat=np.empty(games, np.int64),
            phase=np.empty(games, np.int64),
            first=np.empty(games, np.bool_),
            seats=np.empty((games, SEATS), np.int8),
            history=np.empty((games, history, 4), np.int16),
            history_total=np.zeros(games, np.int64),
            rewards=np.zeros((games, width), np.float32),
            done=np.zeros(games, np.bool_),
            round_over=np.zeros(games, np.bool_),
            rounds=np.zeros(games, np.int32),
            round_points=np.zeros((games, width), np.int32),
            blocked=np.zeros(games, np.int32),
            races_lost=np.zeros((games, width), np.int32),
            scores=np.zeros((games, width), np.int32),
        )
