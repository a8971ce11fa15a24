"""The machinery under `Batch` and the Gymnasium environments."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from spoons_env import actions as vocabulary
from spoons_env._checks import MAX_SEED, brief, listed, one_of, whole
from spoons_env._locks import Lock
from spoons_env._pickling import OwnsArrays
from spoons_env.batch import choosing, starting
from spoons_env.batch.advance import advance, pose_again
from spoons_env.batch.askers import MAX_HISTORY
from spoons_env.batch.lanes import (
    CALLER,
    LANE,
    NEXT_STEP,
    PLAN,
    TO_START,
    Step,
    StepMaker,
    posed_of,
    results_of,
)
from spoons_env.batch.seating import Seating
from spoons_env.batch.tables import Tables
from spoons_env.batch.threads import MAX_THREADS, shared
from spoons_env.engine import entry
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.sampling import WORK
from spoons_env.engine.scoring import REWARDS
from spoons_env.engine.state import GAME, SEATS, blank
from spoons_env.game import Game, IllegalAction, refusal
from spoons_env.setups import NO_SET_UP, SetUp
from spoons_env.view import View

MAX_GAMES = 2**20
MAX_HISTORY_ROWS = 2**26
MODES = ("sampled", "greedy")
_TRAIL = 1024
_ROWS_A_THREAD = 64


class Runner(OwnsArrays):
    """Many games, each with a line-up of policies and seats for the caller."""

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
        keep_moves: bool = False,
    ) -> None:
        self.lock, self._asking = Lock(), False
        """Whoever offers this runner to users holds the lock for each whole call."""
        self.count = whole("The number of games", count, 1, MAX_GAMES)
        self.history = whole("history", history, 0, MAX_HISTORY)
        self.threads = whole("num_threads", num_threads, 1, MAX_THREADS)
        self.greedy = one_of("mode", mode, MODES) == "greedy"
        self.tables = Tables(self.count, rules, rule_options)
        self.width, sizes = int(self.tables.sizes.max()), self.tables.drawn_sizes

        self._plan = blank(PLAN)
        plan = self._plan.view(PLAN)[0]
        plan["table_sizes"][: len(sizes)], plan["choices"] = sizes, len(sizes)
        plan["reward"], plan["restart"] = REWARDS.index(one_of("reward", reward, REWARDS)), restart
        plan["greedy"] = self.greedy
        self._make_room_for_history(self.history)
        self.games = self.tables.new_games()
        self.lanes = blank(LANE, self.count)
        self._steps = StepMaker(self.count, self.width)
        self.all_rows = np.arange(self.count)
        self._moves: dict[int, tuple[int, list[int]]] = {}
        """By row: an episode, and its moves as `action * SEATS + seat`."""
        self._placed = np.zeros(self.count, np.int64)  # the last episode that was not dealt
        self._trails = np.zeros((self.count, _TRAIL if keep_moves else 0), np.int16)
        self.last: Step | None = None
        self.seat([None] * self.width if players is None else players)

    def __getstate__(self) -> dict[str, Any]:
        """A copy that is made beside a step must not be half of each."""
        with self.lock.held:
            changing = ("games", "lanes", "rings", "totals", "_trails", "_moves")
            return vars(self) | {k: deepcopy(vars(self)[k]) for k in changing} | {"_asking": False}

    def check_idle(self) -> None:
        if self._asking:
            raise ValueError("A policy cannot reset the games that it is playing. Use a copy.")

    def _make_room_for_history(self, depth: int) -> None:
        if self.count * self.width * depth > MAX_HISTORY_ROWS:
            raise ValueError(
                f"{self.count:,} games of {self.width} seats with {depth:,} events each is over "
                f"the limit of {MAX_HISTORY_ROWS:,} events. Use fewer games or less history."
            )
        self.rings = np.zeros((self.count, self.width, depth, 4), np.int16)
        self.totals = np.zeros((self.count, self.width if depth else 0), np.int64)

    def seat(self, players: object) -> None:
        self.seating = Seating(players, self.tables.sizes)
        self.lanes.view(LANE)["seated"][:, : self.width] = self.seating.codes
        self._make_room_for_history(max([self.history, *(a.history for a in self.seating.askers)]))

    def seed(self, roots: np.ndarray, rows: np.ndarray | None = None) -> None:
        """The next episode of each of these games is the first from its new root."""
        lanes, rows = self.lanes.view(LANE), self.all_rows if rows is None else rows
        lanes["root"][rows], lanes["episode"][rows] = roots, 0

    def roots(self, seed: object) -> np.ndarray:
        """From one seed for the batch, or from one for each game."""
        roots = np.empty(self.count, np.uint64)
        if not (isinstance(seed, list | tuple | range) or np.ndim(seed)):  # type: ignore[arg-type]
            choosing.spread_seed(np.uint64(whole("seed", seed, 0, MAX_SEED)), roots)
        elif len(seeds := listed("seed", seed)) == self.count:
            roots[:] = [whole("seed", each, 0, MAX_SEED) for each in seeds]
        else:
            raise ValueError(
                f"Give one seed, or one for each of {self.count} games, not {len(seeds)}."
            )
        return roots

    def check_set_up(self, options: Mapping[str, Any]) -> SetUp:
        set_ups = [SetUp.checked(rules, options) for rules in self.tables.possible]
        if set_ups[0].parts and len(set_ups) > 1:
            raise ValueError("A set-up needs one table size. Give num_players as one number.")
        return set_ups[0]

    def reset(self, set_up: SetUp | None = None, rows: np.ndarray | None = None) -> Step:
        """Start the next episode of these games. The others' rows repeat their last choice."""
        if rows is None:
            return self.restart(self._steps.new(self.rings.shape[2]), self.all_rows, set_up)
        return self.restart(self.posed_again(), rows, set_up)

    def restart(self, step: Step, rows: np.ndarray, set_up: SetUp | None = None) -> Step:
        """As `reset`, writing into the rows of a step that exists."""
        self.check_idle()
        self.last = None
        lanes, unused = self.lanes.view(LANE), np.zeros(self.count, np.int64)
        lanes["status"][rows] = TO_START
        if set_up is None or not set_up.parts:
            return self._run(step, rows, unused)
        waiting = 0
        for row in rows.tolist():
            lane, journal, only = lanes[row], self._journal(), np.array([row])
            seed = entry.seed_of_episode(lane["root"], int(lane["episode"]))
            set_up.start(self.state(row), journal, seed)
            starting.open_lanes(self.lanes, only, self.seating.pools)
            self.totals[row] = 0
            waiting += self._advance(step, only, unused, journal)
        return self._finish(step, rows, unused, waiting)

    def check_start(self, start: object) -> None:
        if not isinstance(start, Game | View):
            raise ValueError(f"start must be a Game or a View, not {brief(start)}.")
        if (start if isinstance(start, View) else start.view(0)).phase == "over":
            raise ValueError("That match is over. Start from a position that has a choice to make.")
        if not self.tables.all_allow(start.rules):
            raise ValueError(
                f"That position is played under {start.rules}, and this batch is not. "
                "Make the batch with rules=start.rules."
            )

    def start_from(self, start: Game | View) -> Step:
        """It must have passed `check_start`."""
        self.check_idle()
        start = start if isinstance(start, View) else start.clone()  # which no thread can move on
        self.last = None
        self.totals[:] = 0
        if isinstance(start, View):
            work, stream = blank(WORK), np.zeros(1, np.uint64)
            starting.sample_view(start._raw, self.games, self.lanes, work, stream)
        else:
            starting.copy_game(start._state, self.games, self.lanes)
            for seat in range(start.rules.num_players if self.totals.size else 0):
                seen, depth = np.array(start.history(seat)).reshape(-1, 4), self.rings.shape[2]
                self.rings[:, seat, np.arange(len(seen))[-depth:] % depth] = seen[-depth:]
                self.totals[:, seat] = len(seen)
        starting.open_lanes(self.lanes, self.all_rows, self.seating.pools)
        return self.run_on()

    def abandon(self, rows: np.ndarray) -> None:
        """The next step ignores these games' actions, and starts their next episodes."""
        self.lanes.view(LANE)["status"][rows] = TO_START

    def run_on(self) -> Step:
        """From games that have been put in place, to their next choices."""
        self._placed = self.lanes.view(LANE)["started"].copy()
        return self.step(np.zeros(self.count, np.int64))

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
        step = self._steps.new(self.rings.shape[2])
        return self._run(step, self.all_rows, checked_actions)

    def started(self) -> Step:
        if self.last is None:
            raise ValueError("No game is under way, or a policy failed. Call reset() first.")
        return self.last

    def _journal(self) -> np.ndarray:
        if not self.totals.size:
            return entry.NO_JOURNAL
        journal = blank(JOURNAL)
        journal.view(JOURNAL)["wanted"] = 1
        return journal

    def _advance(
        self, step: Step, rows: np.ndarray, actions: np.ndarray, journal: np.ndarray | None = None
    ) -> int:
        threads = min(self.threads, len(rows) // _ROWS_A_THREAD) or 1

        def work(tickets: np.ndarray, thread: int) -> None:
            advance(
                self.games,
                self.lanes,
                self.seating.bots,
                self.seating.pools,
                self._plan,
                self._journal() if journal is None else journal,
                self.rings,
                self.totals,
                self._trails,
                rows,
                actions,
                posed_of(step),
                results_of(step),
                tickets,
                thread,
            )

        return shared(work, len(rows), threads)

    def _run(self, step: Step, rows: np.ndarray, actions: np.ndarray) -> Step:
        return self._finish(step, rows, actions, self._advance(step, rows, actions))

    def _finish(self, step: Step, rows: np.ndarray, actions: np.ndarray, waiting: int) -> Step:
        """Ask the policies and run on, until none of these rows is waiting."""
        while waiting:
            among, rows, players = rows, np.empty(waiting, np.int64), np.empty(waiting, np.int64)
            choosing.list_waiting(self.lanes, among, rows, players)
            asked, self._asking = sorted(set(players.tolist())), True
            try:
                for player in asked:
                    if player == CALLER:
                        self._read_trail()
                    else:
                        own = rows if len(asked) == 1 else rows[players == player]
                        self.seating.askers[player].choose(self, step, own, actions)
            finally:
                self._asking = False
            waiting = self._advance(step, rows, actions)
        self._read_trail()
        self.last = step
        return step

    def _read_trail(self) -> None:
        if self._trails.size:
            sizes = self.lanes.view(LANE)["trail_size"]
            for row in sizes.nonzero()[0].tolist():
                self._kept_moves(row).extend(self._trails[row, : sizes[row]].tolist())
                sizes[row] = 0

    def _kept_moves(self, row: int) -> list[int]:
        if self._moves.get(row, (None,))[0] != (episode := self.episode_of(row)):
            self._moves[row] = episode, []
        return self._moves[row][1]

    def moves_made(self, row: int = 0) -> list[tuple[int, int]]:
        """With `keep_moves`, the seats and actions of a game's episode."""
        return [(move % SEATS, move // SEATS) for move in self._kept_moves(row)]

    def game(self, row: int, set_up: SetUp = NO_SET_UP) -> Game:
        """A copy, which has a record if its moves have been kept since the deal."""
        game = Game._at(self.started_state(row))
        if self._trails.size and self._placed[row] != self.episode_of(row):
            game._origin, game._moves = (self.seed_of(row), set_up), self.moves_made(row)
        return game

    def names(self, row: int, size: int) -> list[str]:
        """Who plays each seat. For a pool, that is the member which was drawn."""
        codes, askers = self.lanes.view(LANE)["lineup"][row, :size], self.seating.askers
        return ["caller" if code == CALLER else askers[code].name for code in codes]

    def for_caller(self, step: Step) -> Step:
        """The step, with no more history than the caller asked for."""
        extra = step.history.shape[1] - self.history
        return replace(step, history=step.history[:, extra:].copy()) if extra else step

    def state(self, row: int) -> np.ndarray:
        return self.games[row * GAME.itemsize : (row + 1) * GAME.itemsize]

    def started_state(self, row: int) -> np.ndarray:
        self.started()
        return self.state(row)

    def legal_mask(self, first: int = 0, count: int | None = None) -> np.ndarray:
        """A fresh mask, whatever the caller has done to the last one."""
        self.started()
        lanes = self.lanes.reshape(self.count, -1)[first:][:count]
        mask = np.empty((len(lanes), vocabulary.NUM_ACTIONS), np.int8)
        choosing.write_masks(lanes.ravel(), mask)
        return mask

    def posed_again(self) -> Step:
        """The choices that are due, whatever the caller has done to the last step's arrays."""
        self.started()
        step = self._steps.new(self.rings.shape[2])
        pose_again(self.games, self.lanes, self.rings, self.totals, posed_of(step), step.scores)
        return step

    def view(self, row: int) -> View:
        """What the seat that must choose knows."""
        return View._of(self.state(row), int(self.lanes.view(LANE)["seat"][row]))

    def seed_of(self, row: int) -> int:
        return int(self.games.view(GAME)["secret"]["seed"][row])

    def episode_of(self, row: int) -> int:
        return int(self.lanes.view(LANE)["started"][row])
