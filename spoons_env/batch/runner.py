"""The games of a `Batch` or a Gymnasium environment, and the loop that steps them."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from spoons_env._checks import one_of, whole
from spoons_env._locks import Lock
from spoons_env._pickling import OwnsArrays
from spoons_env.batch.policies import policy_kernels
from spoons_env.batch.policies.adapters import Query
from spoons_env.batch.policies.seating import Seating
from spoons_env.batch.rulebook import Rulebook
from spoons_env.batch.step import cpu
from spoons_env.batch.step.buffers import (
    CALLER,
    FIRST_LOG_LENGTH,
    LANE,
    MAX_GAMES,
    NEXT_STEP,
    Buffers,
    new_plan,
)
from spoons_env.batch.step.history import MAX_HISTORY
from spoons_env.batch.step.move_logs import MoveLogs
from spoons_env.batch.step.outputs import Step, StepMaker, arrays_of
from spoons_env.batch.step.threads import MAX_THREADS
from spoons_env.engine.state import blank
from spoons_env.events import Event
from spoons_env.messages import brief

MAX_HISTORY_ROWS = 2**26
MODES = ("sampled", "greedy")


class Runner(OwnsArrays):
    """Holds many games in NumPy arrays. It runs the compiled step, and asks Python's policies.

    `starts.py` begins its episodes, and `queries.py` reads its games.
    """

    def __init__(
        self,
        count: int,
        rule_options: Mapping[str, Any],
        *,
        rules: object = None,
        players: object = None,
        history: int = 0,
        reward: str = "win",
        mode: str = "sampled",
        num_threads: int = 1,
        restart: int = NEXT_STEP,
        records: bool = False,
    ) -> None:
        self.lock = Lock()
        """Whoever offers this runner to users holds the lock for each whole call."""
        self.count = whole("The number of games", count, 1, MAX_GAMES)
        self.history = whole("history", history, 0, MAX_HISTORY)
        self.threads = whole("num_threads", num_threads, 1, MAX_THREADS)
        self.greedy = one_of("mode", mode, MODES) == "greedy"
        self.records = records
        self.rulebook = Rulebook(self.count, rules, rule_options)
        self.width = int(self.rulebook.sizes.max())
        """The seats of the largest table."""
        self.buffers = Buffers(
            plan=new_plan(self.rulebook.drawn_sizes, reward, restart),
            games=self.rulebook.new_games(),
            lanes=blank(LANE, self.count),
        )
        self.seat([None] * self.width if players is None else players)
        self.steps = StepMaker(self.count, self.width, self.history)
        self.move_logs = MoveLogs(self.count)
        self.all_rows = np.arange(self.count)
        self.steps_made = 0
        self.under_way = False
        self.advised_from_memory = False
        """Whether a policy with a memory has been asked for advice."""
        self._asking = False

    def __getstate__(self) -> dict[str, Any]:
        """Copy the games under the lock, so that another thread's step cannot tear the copy."""
        with self.lock.held:
            changing = {"buffers": deepcopy(self.buffers), "move_logs": deepcopy(self.move_logs)}
            return vars(self) | changing | {"_asking": False}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.buffers = Buffers(*(np.require(array, requirements="W") for array in self.buffers))

    def taken(self, rows: np.ndarray) -> "Runner":
        """Make an independent runner of copies of these rows, with their players' memories."""
        self.check_under_way()
        count = whole("The number of games", len(rows), 1, MAX_GAMES)
        self._check_room(count, depth=self.buffers.events.shape[2])
        twin = Runner.__new__(Runner)
        vars(twin).update(vars(self))
        twin.lock = Lock()
        twin.count, twin.all_rows = count, np.arange(count)
        twin.rulebook = self.rulebook.taken(rows)
        twin.buffers = self.buffers.taken(rows)
        twin.seating = self.seating.taken(rows, self.width)
        twin.steps = StepMaker(count, self.width, self.history)
        twin.move_logs = self.move_logs.taken(rows)
        return twin

    def _check_room(self, count: int, depth: int) -> None:
        if count * self.width * depth > MAX_HISTORY_ROWS:
            raise ValueError(
                f"{count:,} games of {self.width} seats with {depth:,} events each is over "
                f"the limit of {MAX_HISTORY_ROWS:,} events. Use fewer games or less history."
            )

    def check_idle(self) -> None:
        if self._asking:
            raise ValueError("A policy cannot reset the games that it is playing. Use a copy.")

    def check_under_way(self) -> None:
        if not self.under_way:
            raise ValueError("No game is under way, or a policy failed. Call reset() first.")

    def seat(self, players: object) -> None:
        """Seat the players, and make room for the events and the moves that they will read."""
        self.seating = Seating(players, self.rulebook.sizes)
        self.seating.check_rules(self.rulebook.possible)
        depth = max(self.history, self.seating.history)
        self._check_room(self.count, depth)
        # With events, a policy that has a memory may be asked for advice.
        keeps_moves = self.records or self.seating.reads_the_past or depth
        self.buffers = self.buffers._replace(
            bots=self.seating.bots,
            pools=self.seating.pools,
            events=np.zeros((self.count, self.width, depth, len(Event._fields)), np.int16),
            event_totals=np.zeros((self.count, self.width if depth else 0), np.int64),
            moves=np.zeros((self.count, FIRST_LOG_LENGTH if keeps_moves else 0), np.int16),
        )
        self.buffers.lane("seated")[:, : self.width] = self.seating.codes

    def set_random_spoons(self, seats: object) -> None:
        """Have the step pick spoons at random for these of the caller's seats."""
        given = np.asarray(seats)
        shape = self.count, self.width
        if given.dtype != bool or given.shape not in ((), (self.width,), shape):
            raise ValueError(
                f"random_spoons must be True or False, or truth values of shape {(self.width,)} or "
                f"{shape}, not {brief(seats)}."
            )
        bits = np.packbits(np.broadcast_to(given, shape), axis=1, bitorder="little")
        self.buffers.lane("random_spoons")[:] = bits.ravel()

    def step(
        self, actions: np.ndarray, out: Step | None = None, rows: np.ndarray | None = None
    ) -> Step:
        """Play checked actions, and ask the policies until every row waits for the caller.

        With `rows`, only those games move, and only their rows of `out` are written.
        """
        step = out or self.steps.new()
        rows = self.all_rows if rows is None else rows
        arrays = arrays_of(step)
        self.under_way = False  # it stays so if a policy fails part-way
        while count := cpu.step(self.buffers, rows, actions, arrays, self.threads):
            waiting, players = np.empty(count, np.int64), np.empty(count, np.int64)
            policy_kernels.list_waiting(self.buffers.lanes, rows, waiting, players)
            rows = waiting
            self._asking = True
            try:
                self.ask(self.seating, step, rows, players, actions)
            finally:
                self._asking = False
        self.under_way = True
        self.steps_made += 1
        return step

    def ask(
        self, seating: Seating, step: Step, rows: np.ndarray, players: np.ndarray, out: np.ndarray
    ) -> None:
        """Write into `out` the action of each row's policy, which `players` numbers."""
        asked = sorted(set(players.tolist()))
        if CALLER in asked:  # such a row has stopped only because its move log is full
            self.buffers = self.buffers.with_room_for(self.buffers.moves.shape[1])
        query = Query(self.buffers, self.move_logs, step, out, self.greedy, self.threads)
        for player in asked:
            if player != CALLER:
                own = rows if len(asked) == 1 else rows[players == player]
                seating.adapters[player].choose(query, own)

    def repeat(self, out: Step | None = None) -> Step:
        """Write the choices that are due into a step, with no results."""
        self.check_under_way()
        step = out or self.steps.new()
        cpu.repeat_rows(tuple(self.buffers), arrays_of(step))
        return step
