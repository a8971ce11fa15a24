"""The machinery under `Batch`, the Gymnasium environments and the evaluator."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spoons_env import actions as vocabulary
from spoons_env._checks import listed, one_of, whole
from spoons_env.batch import choosing
from spoons_env.batch.advance import advance
from spoons_env.batch.askers import MAX_HISTORY, Asker, asker_for
from spoons_env.batch.lanes import (
    CALLER,
    FOR_POLICY,
    LANE,
    PLAN,
    TO_RUN,
    TO_START,
    Step,
    StepMaker,
)
from spoons_env.batch.threads import MAX_THREADS, new_tickets, together
from spoons_env.bots import Policy
from spoons_env.engine import entry
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.scoring import REWARDS
from spoons_env.engine.state import GAME, blank, new_games
from spoons_env.game import IllegalAction, refusal
from spoons_env.layout import OBSERVATION_SIZE
from spoons_env.rules import rules_from
from spoons_env.setups import SetUp
from spoons_env.view import View

MAX_GAMES = 2**20
MAX_HISTORY_ROWS = 2**26
MODES = ("sampled", "greedy")
_TRAIL = 1024
_ROWS_A_THREAD = 64
_ROWS_TO_STREAM = 2048  # so many observations would only push the games out of the cache


class Runner:
    """Many games, each with a line-up of policies and seats for the caller."""

    def __init__(
        self,
        count: int,
        rule_options: Mapping[str, Any],
        *,
        history: int = 0,
        reward: str = "win",
        mode: str = "sampled",
        num_threads: int = 1,
        restart: bool = True,
        keep_moves: bool = False,
    ) -> None:
        """Without `restart`, a finished game shows its end, and restarts at the next step."""
        self.count = whole("The number of games", count, 1, MAX_GAMES)
        self.history = whole("history", history, 0, MAX_HISTORY)
        self.threads = whole("num_threads", num_threads, 1, MAX_THREADS)
        self.greedy = one_of("mode", mode, MODES) == "greedy"
        sizes = rule_options.get("num_players", 4)
        sizes = listed("num_players", sizes) if np.ndim(np.array(sizes, object)) else [sizes]
        whole("The number of table sizes in num_players", len(sizes), 1, 64)
        self.tables = [rules_from({**rule_options, "num_players": size}) for size in sizes]
        self.width = max(rules.num_players for rules in self.tables)

        self._plan = blank(PLAN)
        plan = self._plan.view(PLAN)[0]
        plan["table_sizes"][: len(sizes)], plan["choices"] = sizes, len(sizes)
        plan["reward"], plan["restart"] = REWARDS.index(one_of("reward", reward, REWARDS)), restart
        self._make_room_for_history(self.history)
        self.games = new_games(self.tables[0], self.count)
        self.lanes = blank(LANE, self.count)
        self._steps = StepMaker(self.count, self.width)
        self.all_rows = np.arange(self.count)
        self.moves: list[int] = []
        """With `keep_moves`, those of the one game's episode, as `action * SEATS + seat`."""
        self._trails = np.zeros((self.count, _TRAIL if keep_moves else 0), np.int16)
        self.last: Step | None = None
        self.seat([None] * self.width)

    def _make_room_for_history(self, depth: int) -> None:
        if self.count * self.width * depth > MAX_HISTORY_ROWS:
            raise ValueError(
                f"{self.count:,} games of {self.width} seats with {depth:,} events each is over "
                f"the limit of {MAX_HISTORY_ROWS:,} events. Use fewer games or less history."
            )
        self._rings = np.zeros((self.count, self.width, depth, 4), np.int16)
        self._totals = np.zeros((self.count, self.width if depth else 0), np.int64)

    def seat(
        self, players: Sequence[Policy | str | None], lineups: np.ndarray | None = None
    ) -> None:
        """Seat the players in order, or as each game's row of indices into them says."""
        distinct = {p if isinstance(p, str) else id(p): p for p in players if p is not None}
        self.askers = [asker_for(policy) for policy in distinct.values()]
        keys = list(distinct)
        indices = np.array(
            [
                CALLER if p is None else keys.index(p if isinstance(p, str) else id(p))
                for p in players
            ]
        )
        self.lanes.view(LANE)["lineup"][:, : self.width] = indices[
            np.arange(self.width) if lineups is None else lineups
        ]
        self._bots = np.concatenate([asker.settings() for asker in self.askers or [Asker(None)]])
        self._make_room_for_history(max([self.history, *(a.history for a in self.askers)]))

    def seed(self, roots: np.ndarray, rows: np.ndarray | None = None) -> None:
        """The next episode of each of these games is the first from its new root."""
        lanes, rows = self.lanes.view(LANE), self.all_rows if rows is None else rows
        lanes["root"][rows], lanes["episode"][rows] = roots, 0

    def seed_all(self, seed: int) -> None:
        roots = np.empty(self.count, np.uint64)
        choosing.spread_seed(np.uint64(seed), roots)
        self.seed(roots)

    def check_set_up(self, options: Mapping[str, Any]) -> SetUp:
        set_ups = [SetUp.checked(rules, options) for rules in self.tables]
        if set_ups[0].parts and len(set(self.tables)) > 1:
            raise ValueError("A set-up needs one table size. Give num_players as one number.")
        return set_ups[0]

    def reset(self, set_up: SetUp | None = None, rows: np.ndarray | None = None) -> Step:
        """Start the next episode of these games. The others' rows repeat their last choice."""
        step = self._steps.new(self._rings.shape[2])
        if rows is not None:
            last = self.posed_again()
            for name in [*list(vars(step))[:8], "scores"]:
                getattr(step, name)[:] = getattr(last, name)
        return self.restart(step, self.all_rows if rows is None else rows, set_up)

    def restart(self, step: Step, rows: np.ndarray, set_up: SetUp | None = None) -> Step:
        """As `reset`, writing into the rows of a step that exists."""
        self.last = None
        self.moves = []
        lanes, unused = self.lanes.view(LANE), np.zeros(self.count, np.int64)
        lanes["status"][rows] = TO_START
        if set_up is None or not set_up.parts:
            return self._run(step, rows, unused)
        for row in rows.tolist():
            lane, journal = lanes[row], self._journal()
            seed = entry.seed_of_episode(lane["root"], int(lane["episode"]))
            set_up.start(self.state(row), journal, seed)
            lane["episode"] += 1
            lane["started"] += 1
            lane["status"], lane["asked"], lane["unseen"], lane["trail_size"] = TO_RUN, 0, True, 0
            self._totals[row] = 0
            self._advance(step, np.array([row]), unused, journal)
        return self._run(step, rows[:0], unused, waiting=True)

    def checked(self, actions: object, replace_illegal: bool) -> tuple[np.ndarray, np.ndarray]:
        """The actions to play and where they were replaced. A refusal changes nothing."""
        self.started()
        try:
            given = np.asarray(actions)
        except (ValueError, TypeError, RuntimeError):
            given = np.asarray(None)
        if given.dtype.kind not in "iu" or given.shape != (self.count,):
            raise ValueError(
                f"Give one whole number for each game, an array of shape ({self.count},), "
                f"not {given.dtype} of shape {given.shape}."
            )
        played, replaced = given.astype(np.int64), np.zeros(self.count, np.bool_)
        row = choosing.first_refused(self.lanes, played, False)
        if row != choosing.ALL_GOOD and replace_illegal:
            row = choosing.first_refused(self.lanes, played, True)
            if row == choosing.ALL_GOOD:
                choosing.replace_illegal(self.games, self.lanes, played, replaced)
        if row != choosing.ALL_GOOD:
            where = f"Game {row}: " if self.count > 1 else ""
            try:
                action = vocabulary.checked(given[row])
            except ValueError as error:
                raise IllegalAction(f"{where}{error}") from None
            view = self.view(row)
            remedy = " Pass, to collect the result." if view.phase == "over" else ""
            raise IllegalAction(f"{where}{refusal(view, action)}{remedy}")
        return played, replaced

    def step(self, checked_actions: np.ndarray) -> Step:
        self.last = None  # stays so if a policy fails part-way
        step = self._steps.new(self._rings.shape[2])
        return self._run(step, self.all_rows, checked_actions)

    def started(self) -> Step:
        if self.last is None:
            raise ValueError("No game is under way, or a policy failed. Call reset() first.")
        return self.last

    def _journal(self) -> np.ndarray:
        if not self._totals.size:
            return entry.NO_JOURNAL
        journal = blank(JOURNAL)
        journal.view(JOURNAL)["wanted"] = 1
        return journal

    def _advance(
        self, step: Step, rows: np.ndarray, actions: np.ndarray, journal: np.ndarray | None = None
    ) -> int:
        arrays = tuple(vars(step).values())
        streams = self.count >= _ROWS_TO_STREAM and step.observation.ctypes.data % 16 == 0
        threads = max(min(self.threads, len(rows) // _ROWS_A_THREAD), 1)
        tickets = new_tickets(threads)

        def work(thread: int) -> int:
            return advance(
                self.games,
                self.lanes,
                self._bots,
                self._plan,
                self._journal() if journal is None else journal,
                self._rings,
                self._totals,
                self._trails,
                np.empty(OBSERVATION_SIZE if streams else 0, np.float32),
                rows,
                tickets,
                thread,
                actions,
                arrays[:8],
                arrays[8:],
            )

        return sum(together(work, threads))

    def _run(
        self, step: Step, rows: np.ndarray, actions: np.ndarray, waiting: bool = False
    ) -> Step:
        while self._advance(step, rows, actions) or waiting:
            waiting = False
            self._read_trail()
            lanes = self.lanes.view(LANE)
            asked = np.flatnonzero(lanes["status"] == FOR_POLICY)
            players = lanes["lineup"][asked, lanes["seat"][asked]]
            for player in np.unique(players):
                self.askers[player].choose(self, step, asked[players == player], actions)
            rows = np.flatnonzero((lanes["status"] == FOR_POLICY) | (lanes["status"] == TO_RUN))
        self._read_trail()
        self.last = step
        return step

    def _read_trail(self) -> None:
        if self._trails.size:
            lane = self.lanes.view(LANE)[0]
            self.moves += self._trails[0, : lane["trail_size"]].tolist()
            lane["trail_size"] = 0

    def for_caller(self, step: Step) -> Step:
        """The step, with no more history than the caller asked for."""
        extra = step.history.shape[1] - self.history
        return replace(step, history=step.history[:, extra:].copy()) if extra else step

    def state(self, row: int) -> np.ndarray:
        return self.games[row * GAME.itemsize : (row + 1) * GAME.itemsize]

    def started_state(self, row: int) -> np.ndarray:
        self.started()
        return self.state(row)

    def legal_mask(self) -> np.ndarray:
        """A fresh mask, whatever the caller has done to the last one."""
        self.started()
        mask = np.empty((self.count, vocabulary.NUM_ACTIONS), np.int8)
        choosing.write_masks(self.lanes, mask)
        return mask

    def posed_again(self) -> Step:
        """The last step, with an observation and a mask that the caller cannot have changed."""
        last = self.started()
        observation = np.empty((self.count, OBSERVATION_SIZE), np.float32)
        choosing.write_observations(self.games, self.lanes, observation)
        return replace(last, observation=observation, action_mask=self.legal_mask())

    def view(self, row: int) -> View:
        """What the seat that must choose knows."""
        return View._of(self.state(row), int(self.lanes.view(LANE)["seat"][row]))

    def seed_of(self, row: int) -> int:
        return int(self.games.view(GAME)["secret"]["seed"][row])

    def episode_of(self, row: int) -> int:
        return int(self.lanes.view(LANE)["started"][row])
