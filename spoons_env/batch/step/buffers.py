"""The arrays that a batch keeps: its games, a lane beside each, and the plan that they share.

A lane is the batch's own record about a game: its seeds, its line-up and what it is waiting for.
"""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from spoons_env._checks import one_of
from spoons_env._compile import inlined
from spoons_env.actions import OTHERS, PLAYS, SHOWS
from spoons_env.bots.decide import SETTINGS
from spoons_env.engine.entry import NO_JOURNAL
from spoons_env.engine.scoring import REWARDS as ENGINE_REWARDS
from spoons_env.engine.state import GAME, SEATS, Array, blank, record
from spoons_env.game import View
from spoons_env.game.move_log import new_journal

Lane: TypeAlias = Any
Plan: TypeAlias = Any

MAX_GAMES = 2**20
MAX_TABLE_SIZES = 64
FIRST_LOG_LENGTH = 256  # moves
# What a lane is waiting for. The last two come only in the middle of a step.
TO_START, PLACED, FINISHED, FOR_CALLER, FOR_POLICY, LOG_FULL = range(6)
# When a finished game restarts.
AT_ONCE, NEXT_STEP, NEVER = range(3)
# In a line-up, in place of a policy's index. The pools count downward.
CALLER, FIRST_POOL = -1, -2
REWARDS = (*ENGINE_REWARDS, "shaped")
SHAPED = REWARDS.index("shaped")

LANE = record(
    ("root", "u8"),
    ("episode", "i8"),  # the next one
    ("draws", "u8"),  # the seed from which pools draw this episode's members
    ("started", "i8"),  # episodes so far, whatever their roots
    ("legal", "i8", 3),
    ("move_count", "i4"),
    ("status", "u1"),
    ("seat", "u1"),
    ("asked", "u1"),  # the seats that have made a choice in this episode
    ("unseen", "?"),  # the caller has not had a step of this episode, so results must wait
    ("random_spoons", "u1"),  # the caller's seats whose spoons the step picks
    ("lineup", "i2", SEATS),  # who plays each seat in this episode
    ("seated", "i2", SEATS),  # the same, before a member is drawn from each pool
    ("round", "i4"),  # with `scores`, where the shaped reward's episode began
    ("scores", "i4", SEATS),
)

PLAN = record(
    ("table_sizes", "i8", MAX_TABLE_SIZES),  # each episode draws one, if there are any
    ("size_count", "i8"),
    ("reward", "i8"),
    ("restart", "i8"),
)
_NOT_SEATED = np.zeros(0)


def new_plan(table_sizes: list[int], reward: str, restart: int) -> Array:
    raw = blank(PLAN)
    plan = raw.view(PLAN)[0]
    plan["table_sizes"][: len(table_sizes)] = table_sizes
    plan["size_count"] = len(table_sizes)
    plan["reward"] = REWARDS.index(one_of("reward", reward, REWARDS))
    plan["restart"] = restart
    return raw


class Buffers(NamedTuple):
    """Python holds records as bytes, and gives kernels a plain tuple: both are quicker to pass."""

    games: Array
    lanes: Array
    plan: Array
    # The rest depends on the players, and so is made when they are seated.
    bots: Array = _NOT_SEATED
    """The `SETTINGS` of each policy that is seated, and then of any switching bots' parts."""
    pools: Array = _NOT_SEATED
    """For each pool, those policies' cumulative chances."""
    events: Array = _NOT_SEATED
    """By game and seat, a ring of the last events that the seat saw."""
    event_totals: Array = _NOT_SEATED
    moves: Array = _NOT_SEATED
    """By game, the episode's moves if they are kept, as `action * SEATS + seat`."""

    @property
    def keeps_moves(self) -> bool:
        return self.moves.size > 0

    def with_room_for(self, moves: int) -> "Buffers":
        """Grow the move log so that it holds more than `moves` entries."""
        length = self.moves.shape[1]
        if moves < length:
            return self
        return self._replace(moves=np.pad(self.moves, ((0, 0), (0, 2 * moves - length))))

    def taken(self, rows: Array) -> "Buffers":
        """Copy these rows. What all rows share is never written, and so is not copied."""
        count = len(self.events)
        lanes = self.lanes.reshape(count, -1).take(rows, axis=0).ravel()
        moves = lanes.view(LANE)["move_count"].max() + FIRST_LOG_LENGTH if self.keeps_moves else 0
        return self._replace(
            games=self.games.reshape(count, -1).take(rows, axis=0).ravel(),
            lanes=lanes,
            events=self.events.take(rows, axis=0),
            event_totals=self.event_totals.take(rows, axis=0),
            moves=self.moves[rows, :moves],
        )

    def without_moves(self) -> "Buffers":
        return self._replace(moves=self.moves[:, :0].copy())

    def new_journal(self) -> Array:
        """Make a journal for the engine to report events in, if any events are kept."""
        return new_journal() if self.events.size else NO_JOURNAL

    def lane(self, field: str) -> Array:
        return self.lanes.view(LANE)[field]

    def state(self, row: int) -> Array:
        return self.games[row * GAME.itemsize : (row + 1) * GAME.itemsize]

    def view(self, row: int) -> View:
        """The view of the seat that must choose, without its past."""
        return View._of(self.state(row), int(self.lane("seat")[row]))

    def seed_of(self, row: int) -> int:
        return int(self.games.view(GAME)["secret"]["seed"][row])


@inlined
def as_records(raw: tuple[np.ndarray, ...]) -> Buffers:
    games, lanes, plan, bots, pools, events, event_totals, moves = raw
    records = games.view(GAME), lanes.view(LANE), plan.view(PLAN), bots.view(SETTINGS)
    return Buffers(*records, pools, events, event_totals, moves)


@inlined
def legal_in(lane: Lane) -> tuple[int, int, int]:
    """The legal actions of the choice that the lane is waiting on."""
    return lane["legal"][PLAYS], lane["legal"][SHOWS], lane["legal"][OTHERS]
