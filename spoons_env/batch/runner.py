"""The games of a `Batch` or a Gymnasium environment, in NumPy arrays."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from spoons_env import actions as vocabulary
from spoons_env._checks import MAX_SEED, brief, listed, one_of, whole
from spoons_env._locks import Lock
from spoons_env._pickling import OwnsArrays
from spoons_env.batch import choosing, cpu, starting
from spoons_env.batch.adapters import Query
from spoons_env.batch.history import MAX_HISTORY
from spoons_env.batch.lanes import CALLER, LANE, NEXT_STEP, PLAN, REWARDS, TO_START, Memory
from spoons_env.batch.pasts import Pasts, packed
from spoons_env.batch.rulebook import Rulebook
from spoons_env.batch.seating import Adviser, Seating
from spoons_env.batch.steps import Step, StepMaker, arrays_of
from spoons_env.batch.threads import MAX_THREADS, shared
from spoons_env.engine import entry
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.sampling import WORK, set_beliefs
from spoons_env.engine.state import GAME, blank
from spoons_env.game import Game, IllegalAction, refusal
from spoons_env.setups import NO_SET_UP, SetUp
from spoons_env.view import View

MAX_GAMES = 2**20
MAX_HISTORY_ROWS = 2**26
MODES = ("sampled", "greedy")
_TRAIL = 256  # moves, at first
_ROWS_A_THREAD = 64


def wrong_actions(count: int, given: Any) -> ValueError:
    return ValueError(
        f"Give one whole number for each game, an array of shape ({count},), "
        f"not {given.dtype} of shape {tuple(given.shape)}."
    )


def as_actions(actions: object, count: int) -> np.ndarray:
    try:
        given = np.asarray(actions)
    except (ValueError, TypeError, RuntimeError):
        given = np.asarray(None)
    if given.dtype.kind not in "iu" or given.shape != (count,):
        raise wrong_actions(count, given)
    return given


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
        self.lock, self._asking, self._under_way = Lock(), False, False
        """Whoever offers this runner to users holds the lock for each whole call."""
        self.count = whole("The number of games", count, 1, MAX_GAMES)
        self.history = whole("history", history, 0, MAX_HISTORY)
        self.threads = whole("num_threads", num_threads, 1, MAX_THREADS)
        self.greedy = one_of("mode", mode, MODES) == "greedy"
        self.rulebook = Rulebook(self.count, rules, rule_options)
        self.width, sizes = int(self.rulebook.sizes.max()), self.rulebook.drawn_sizes

        raw_plan = blank(PLAN)
        plan = raw_plan.view(PLAN)[0]
        plan["table_sizes"][: len(sizes)], plan["choices"] = sizes, len(sizes)
        plan["reward"], plan["restart"] = REWARDS.index(one_of("reward", reward, REWARDS)), restart
        self.records, self._advised_from_memory = keep_moves, False
        seated = self._seated([None] * self.width if players is None else players)
        self.memory = Memory(
            games=self.rulebook.new_games(),
            lanes=blank(LANE, self.count),
            plan=raw_plan,
            **seated,
        )
        self.memory.lane("seated")[:, : self.width] = self.seating.codes
        self.steps = StepMaker(self.count, self.width, self.history)
        self.all_rows = np.arange(self.count)
        self.pasts, self._steps_made = Pasts(self.count), 0

    def __getstate__(self) -> dict[str, Any]:
        """A copy that is made beside a step must not be half of each."""
        with self.lock.held:
            changing = {name: deepcopy(vars(self)[name]) for name in ("memory", "pasts")}
            return vars(self) | changing | {"_asking": False}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self.memory = Memory(*(np.require(array, requirements="W") for array in self.memory))

    def check_idle(self) -> None:
        if self._asking:
            raise ValueError("A policy cannot reset the games that it is playing. Use a copy.")

    def check_under_way(self) -> None:
        if not self._under_way:
            raise ValueError("No game is under way, or a policy failed. Call reset() first.")

    def _seated(self, players: object) -> dict[str, np.ndarray]:
        self.seating = Seating(players, self.rulebook.sizes)
        self.seating.check_rules(self.rulebook.possible)
        depth = max(self.history, self.seating.history)
        if self.count * self.width * depth > MAX_HISTORY_ROWS:
            raise ValueError(
                f"{self.count:,} games of {self.width} seats with {depth:,} events each is over "
                f"the limit of {MAX_HISTORY_ROWS:,} events. Use fewer games or less history."
            )
        # With events, a policy that has a memory may be asked for advice.
        keeps_moves = self.records or self.seating.reads_the_past or depth
        return {
            "trails": np.zeros((self.count, _TRAIL if keeps_moves else 0), np.int16),
            "bots": self.seating.bots,
            "pools": self.seating.pools,
            "events": np.zeros((self.count, self.width, depth, 4), np.int16),
            "event_totals": np.zeros((self.count, self.width if depth else 0), np.int64),
        }

    def seat(self, players: object) -> None:
        self.memory = self.memory._replace(**self._seated(players))
        self.memory.lane("seated")[:, : self.width] = self.seating.codes

    @property
    def needs_its_past(self) -> bool:
        """Otherwise a save leaves the moves out, and so is the same on every device."""
        return self.records or self.seating.reads_the_past or self._advised_from_memory

    def keep_no_moves(self) -> None:
        self.memory = self.memory._replace(trails=self.memory.trails[:, :0].copy())

    def lengthen_trails(self, moves: int) -> None:
        """To hold more than that many."""
        if moves >= (length := self.memory.trails.shape[1]):
            trails = np.pad(self.memory.trails, ((0, 0), (0, 2 * moves - length)))
            self.memory = self.memory._replace(trails=trails)

    def leave_spoons(self, seats: object) -> None:
        """Have the step pick at random for these of the caller's seats."""
        given, shape = np.asarray(seats), (self.count, self.width)
        if given.dtype != bool or given.shape not in ((), shape[1:], shape):
            raise ValueError(
                f"random_spoons must be True or False, or truth values of shape {shape[1:]} or "
                f"{shape}, not {brief(seats)}."
            )
        bits = np.packbits(np.broadcast_to(given, shape), axis=1, bitorder="little")
        self.memory.lane("random_spoons")[:] = bits.ravel()

    def seed(self, roots: np.ndarray, rows: np.ndarray | None = None) -> None:
        """The next episode of each of these games is the first from its new root."""
        rows = self.all_rows if rows is None else rows
        self.memory.lane("root")[rows], self.memory.lane("episode")[rows] = roots, 0

    def roots(self, seed: object) -> np.ndarray:
        """From one seed for the batch, or from one for each game."""
        if isinstance(seed, np.ndarray) and (seed.dtype, seed.shape) == (np.uint64, (self.count,)):
            return seed
        roots = np.empty(self.count, np.uint64)
        if not (isinstance(seed, list | tuple | range) or np.ndim(seed)):  # type: ignore[arg-type]
            starting.spread_seed(np.uint64(whole("seed", seed, 0, MAX_SEED)), roots)
        elif len(seeds := listed("seed", seed)) == self.count:
            roots[:] = [whole("seed", each, 0, MAX_SEED) for each in seeds]
        else:
            raise ValueError(
                f"Give one seed, or one for each of {self.count} games, not {len(seeds)}."
            )
        return roots

    def reset(self, set_up: SetUp = NO_SET_UP, rows: np.ndarray | None = None) -> Step:
        """Start the next episode of these games. The others' rows repeat their last choice."""
        if rows is None:
            return self.restart(self.steps.new(), self.all_rows, set_up)
        return self.restart(self.repeat(), rows, set_up)

    def restart(self, step: Step, rows: np.ndarray, set_up: SetUp = NO_SET_UP) -> Step:
        """As `reset`, writing into the rows of a step that exists."""
        self.check_idle()
        self.abandon(rows)
        memory = self.memory
        for row in rows.tolist() if set_up.parts else ():
            root, episode = memory.lane("root")[row], int(memory.lane("episode")[row])
            journal, memory.event_totals[row] = self.new_journal(), 0
            set_up.start(memory.state(row), journal, seed := entry.seed_of_episode(root, episode))
            starting.open_lanes(tuple(memory), np.array([row]), journal)
            self.pasts.begin(memory, row, (seed, set_up))
        return self._run(step, rows, np.zeros(self.count, np.int64))

    def start_from(self, starts: Sequence[tuple[Game | View, np.ndarray]]) -> Step:
        """Each position with its rows, as the rulebook's `checked_starts` gives them."""
        self.check_idle()
        # A clone, which no thread can move on.
        games = [(start.clone(), rows) for start, rows in starts if isinstance(start, Game)]
        joined, lost = np.zeros((2, self.count), bool)
        for game, rows in games:
            lost[rows] = not game._chronicle.is_whole
            joined[rows] = lost[rows] | bool(game._moves_made)
        if lost.any():
            self.seating.check_none_remembers()
        memory, self._under_way = self.memory, False
        memory.event_totals[:], work, stream = 0, blank(WORK), np.zeros(1, np.uint64)
        for view, rows in starts:
            if isinstance(view, View):
                set_beliefs(work, view._beliefs)
                starting.sample_view(view._raw, memory.games, memory.lanes, rows, work, stream)
        for game, rows in games:
            starting.copy_game(game._state, memory.games, memory.lanes, rows)
        self.open_lanes()
        self.pasts.mark(memory, joined, lost)
        placed = memory.games.reshape(-1, GAME.itemsize).copy() if memory.trails.size else ()
        for row, state in enumerate(placed):
            self.pasts.begin(memory, row, state)
        for game, rows in games:
            self._take_the_past(game, rows)
        return self.run_on()

    def _take_the_past(self, game: Game, rows: np.ndarray) -> None:
        depth, moves = self.memory.events.shape[2], game._moves
        for seat in range(game.rules.num_players if depth else 0):
            seen = game._chronicle.history(seat, len(moves))
            places = np.arange(len(seen))[-depth:] % depth
            self.memory.events[rows[:, None], seat, places] = seen[-depth:]
            self.memory.event_totals[rows, seat] = len(seen)
        if self.memory.trails.size:
            self.lengthen_trails(len(moves))
            self.memory.trails[rows, : len(moves)] = packed(moves)
            self.memory.lane("trail_size")[rows] = len(moves)
            for row in rows.tolist():
                self.pasts.begin(self.memory, row, game._chronicle.origin)

    def abandon(self, rows: np.ndarray) -> None:
        """The next step ignores these games' actions, and starts their next episodes."""
        self.memory.lane("status")[rows] = TO_START

    def open_lanes(self) -> None:
        """Begin an episode with each game as it has been put in place."""
        starting.open_lanes(tuple(self.memory), self.all_rows, entry.NO_JOURNAL)

    def run_on(self) -> Step:
        """From lanes that have been opened, to their next choices."""
        return self.step(np.zeros(self.count, np.int64))

    def checked(self, actions: object, illegal: np.ndarray | None = None) -> np.ndarray:
        """The actions to play. A refusal changes nothing.

        With `illegal`, that is set for the illegal actions, which are not refused.
        """
        self.check_under_way()
        memory, given = self.memory, as_actions(actions, self.count)
        played = given.astype(np.int64)
        row = cpu.first_refused(memory.lanes, played)
        if row != cpu.ALL_GOOD and illegal is not None:
            row = choosing.find_illegal(memory.lanes, played, illegal)
        if row == cpu.ALL_GOOD:
            return played
        where = f"Game {row}: " if self.count > 1 else ""
        try:
            action = vocabulary.checked(given[row])
        except ValueError as error:
            raise IllegalAction(f"{where}{error}") from None
        view = memory.view(row)
        remedy = " Pass, to collect the result." if view.phase == "over" else ""
        raise IllegalAction(f"{where}{refusal(view, action)}{remedy}")

    def step(self, checked_actions: np.ndarray, out: Step | None = None) -> Step:
        return self._run(out or self.steps.new(), self.all_rows, checked_actions)

    def step_only(self, rows: np.ndarray, checked_actions: np.ndarray) -> Step:
        """The other games' rows repeat their last choice."""
        return self._run(self.repeat(), rows, checked_actions)

    def new_journal(self) -> np.ndarray:
        if not self.memory.events.size:
            return entry.NO_JOURNAL
        journal = blank(JOURNAL)
        journal.view(JOURNAL)["wanted"] = 1
        return journal

    def _step_rows(self, arrays: tuple[Any, ...], rows: np.ndarray, actions: np.ndarray) -> int:
        memory, threads = tuple(self.memory), min(self.threads, len(rows) // _ROWS_A_THREAD) or 1

        def work(tickets: np.ndarray, thread: int) -> None:
            cpu.step_rows(memory, rows, actions, self.new_journal(), arrays, tickets, thread)

        return shared(work, len(rows), threads)

    def _run(self, step: Step, rows: np.ndarray, actions: np.ndarray) -> Step:
        """Step these rows, and ask the policies, until none of them is waiting."""
        self._under_way, arrays = False, arrays_of(step)  # stays so if a policy fails part-way
        while waiting := self._step_rows(arrays, rows, actions):
            among, rows, players = rows, np.empty(waiting, np.int64), np.empty(waiting, np.int64)
            choosing.list_waiting(self.memory.lanes, among, rows, players)
            self._asking = True
            try:
                self._ask(self.seating, step, rows, players, actions)
            finally:
                self._asking = False
        self._under_way, self._steps_made = True, self._steps_made + 1
        return step

    def _ask(
        self, seating: Seating, step: Step, rows: np.ndarray, players: np.ndarray, out: np.ndarray
    ) -> None:
        if CALLER in (asked := sorted(set(players.tolist()))):
            self.lengthen_trails(self.memory.trails.shape[1])
        query = Query(self.memory, self.pasts, step, out, self.greedy, self.threads)
        for player in asked:
            if player != CALLER:
                own = rows if len(asked) == 1 else rows[players == player]
                seating.adapters[player].choose(query, own)

    def suggest(self, adviser: Adviser) -> np.ndarray:
        self.check_under_way()
        if adviser.history > self.memory.events.shape[2]:
            raise ValueError(
                f"That policy reads events. Use a batch with history={adviser.history}."
            )
        adviser.check_rules(self.rulebook.possible)
        adviser.arrive(self._steps_made)
        memory = self.memory._replace(bots=adviser.bots, pools=adviser.pools)
        cpu.suggest_rows(tuple(memory), adviser.code, actions := np.empty(self.count, np.int64))
        if adviser.asked and len(rows := np.flatnonzero(actions < 0)):
            self._ask(adviser, self.repeat(), rows, ~actions[rows], actions)
            self._advised_from_memory |= any(adapter.remembers for adapter in adviser.asked)
        return actions

    def repeat(self) -> Step:
        """The choices that are due, whatever the caller has done to the last step's arrays."""
        self.check_under_way()
        cpu.repeat_rows(tuple(self.memory), arrays_of(step := self.steps.new()))
        return step

    def hands(self) -> np.ndarray:
        self.check_under_way()
        cpu.count_cards(self.memory.games, out := np.zeros((self.count, self.width, 52), np.int8))
        return out

    def legal_mask(self, first: int = 0, count: int | None = None) -> np.ndarray:
        """A fresh mask, whatever the caller has done to the last one."""
        self.check_under_way()
        lanes = self.memory.lanes.reshape(self.count, -1)[first:][:count]
        mask = np.empty((len(lanes), vocabulary.NUM_ACTIONS), np.int8)
        choosing.write_masks(lanes.ravel(), mask)
        return mask

    def game(self, row: int) -> Game:
        """A copy of a game, with its players' names, and with its past if the moves are kept."""
        self.check_under_way()
        state, adapters = self.memory.state(row), self.seating.adapters
        if chronicle := self.pasts.chronicle(self.memory, row):
            game = Game._holding(chronicle, state.copy(), len(chronicle.moves))
        else:
            game = Game._at(state, is_whole=False)
        lineup = self.memory.lane("lineup")[row, : game.rules.num_players]
        game.names = ["caller" if code == CALLER else adapters[code].name for code in lineup]
        return game
