"""What a batch keeps: its games, a lane beside each, and what all of them share."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from spoons_env._compile import inlined
from spoons_env.bots.decide import SETTINGS
from spoons_env.engine.scoring import REWARDS as ENGINE_REWARDS
from spoons_env.engine.state import GAME, SEATS, Array, record
from spoons_env.view import View

Lane: TypeAlias = Any
Plan: TypeAlias = Any

# What a lane is waiting for. The last two come only in the middle of a step.
TO_START, PLACED, FINISHED, FOR_CALLER, FOR_POLICY, TRAIL_FULL = range(6)
# When a finished game restarts.
AT_ONCE, NEXT_STEP, NEVER = range(3)
# In a line-up, in place of a policy's index. The pools count downward.
CALLER, FIRST_POOL = -1, -2
REWARDS = (*ENGINE_REWARDS, "shaped")
SHAPED = REWARDS.index("shaped")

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
    ("random_spoons", "u1"),  # the caller's seats whose spoons the step picks
    ("lineup", "i2", SEATS),  # who plays each seat in this episode
    ("seated", "i2", SEATS),  # the same, before a member is drawn from each pool
    ("round", "i4"),  # with `scores`, where the shaped reward's episode began
    ("scores", "i4", SEATS),
)

PLAN = record(("table_sizes", "i8", 64), ("choices", "i8"), ("reward", "i8"), ("restart", "i8"))


class Memory(NamedTuple):
    """Python holds records as bytes, and gives kernels a plain tuple: both are quicker to pass."""

    games: Array
    lanes: Array
    plan: Array
    bots: Array
    """The `SETTINGS` of each policy that is seated."""
    pools: Array
    """For each pool, those policies' cumulative chances."""
    events: Array
    """By game and seat, a ring of the last events that the seat saw."""
    event_totals: Array
    trails: Array
    """By game, the episode's moves if they are kept, as `action * SEATS + seat`."""

    def lane(self, field: str) -> Array:
        return self.lanes.view(LANE)[field]

    def state(self, row: int) -> Array:
        return self.games[row * GAME.itemsize : (row + 1) * GAME.itemsize]

    def view(self, row: int) -> View:
        """What the seat that must choose knows."""
        return View._of(self.state(row), int(self.lane("seat")[row]))

    def seed_of(self, row: int) -> int:
        return int(self.games.view(GAME)["secret"]["seed"][row])


@inlined
def as_records(raw: tuple[np.ndarray, ...]) -> Memory:
    games, lanes, plan, bots, pools, events, event_totals, trails = raw
    records = games.view(GAME), lanes.view(LANE), plan.view(PLAN), bots.view(SETTINGS)
    return Memory(*records, pools, events, event_totals, trails)


@inlined
def legal_in(lane: Lane) -> tuple[int, int, int]:
    """The choices that the lane is waiting on."""
    return lane["legal"][0], lane["legal"][1], lane["legal"][2]
