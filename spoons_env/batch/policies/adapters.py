"""Putting a batch's choices to a policy, whichever kind it is."""

import copy
import functools
from typing import Any, NamedTuple, Self

import numpy as np

from spoons_env import actions, bots
from spoons_env._checks import whole
from spoons_env._pickling import OwnsArrays
from spoons_env.batch.policies import policy_kernels
from spoons_env.batch.policies.generators import generators
from spoons_env.batch.policies.memory_tracker import MemoryTracker, unknown_past_error
from spoons_env.batch.step.buffers import Buffers
from spoons_env.batch.step.cpu import ALL_GOOD
from spoons_env.batch.step.history import MAX_HISTORY, write_histories
from spoons_env.batch.step.move_logs import MoveLogs
from spoons_env.batch.step.outputs import Step
from spoons_env.batch.step.redrawn import RedrawnLog
from spoons_env.batch.step.threads import run_in_parts
from spoons_env.bots import Choices, CompiledNetwork, PolicyError
from spoons_env.bots.bot import is_plain_bot
from spoons_env.bots.catch_up import catch_up, catch_up_by_acting
from spoons_env.bots.decide import ASKED, ASKED_OFF_THE_RACE, new_settings
from spoons_env.bots.pools import policy_name
from spoons_env.bots.protocols import is_asked, skips_race
from spoons_env.bots.search import SCRATCH
from spoons_env.engine.entry import next_seed
from spoons_env.engine.state import GAME, blank
from spoons_env.engine.streams import rewind
from spoons_env.features.api import as_read, describe_into
from spoons_env.game import View, checked_action
from spoons_env.messages import brief


def _described(error: BaseException) -> str:
    """Its repr would leave out the name of a missing file."""
    return f"{type(error).__name__}({error})"


class Query(NamedTuple):
    """Choices that are waiting, and where their answers go."""

    buffers: Buffers
    move_logs: MoveLogs
    step: Step
    actions: np.ndarray
    greedy: bool
    threads: int

    def slots(self, rows: np.ndarray) -> np.ndarray:
        return rows * self.step.scores.shape[1] + self.buffers.lane("seat")[rows]

    def pick(self, rows: np.ndarray, weights: np.ndarray) -> int:
        """Draw the rows' actions. Return the index of a row of unusable weights, or `ALL_GOOD`."""
        games, lanes = self.buffers.games, self.buffers.lanes
        return policy_kernels.pick(games, lanes, rows, weights, self.greedy, self.actions)


class PolicyAdapter(OwnsArrays):
    """Asks one kind of policy for a batch."""

    history = 0
    remembers = False
    reads_the_past = False
    """Whether a batch that seats it must keep its moves."""

    def __init__(self, policy: Any) -> None:
        self.policy = policy
        self.random_spoons = skips_race(policy)
        self.tracker: MemoryTracker | None = None

    @property
    def name(self) -> str:
        return policy_name(self.policy)

    def settings(self) -> np.ndarray:
        """The record that tells the compiled step when to stop for this policy."""
        return new_settings(kind=ASKED_OFF_THE_RACE if self.random_spoons else ASKED)

    def choose(self, query: Query, rows: np.ndarray) -> None:
        """Answer these rows with a legal action each."""
        raise NotImplementedError

    def taken(self, slots: np.ndarray) -> Self:
        """An adapter for a branch, whose slot i has the memory that `slots[i]` has here."""
        return self

    def _twin(self, slots: np.ndarray) -> Self:
        twin = copy.copy(self)
        twin.tracker = self.tracker and self.tracker.taken(slots)
        return twin

    def _copied(self, copier: Any, *args: Any) -> Any:
        try:
            return copier(*args)
        except Exception as error:
            raise PolicyError(
                f"A branch needs a copy of the policy {brief(self.name)}, and copying it raised "
                f"{_described(error)}. Give it a working __deepcopy__, or for probabilities a fork."
            ) from error

    def track(self, query: Query, rows: np.ndarray) -> tuple[np.ndarray, dict[int, int]]:
        """Return a mask of the rows to reset, and the last move that each stale row saw."""
        self.tracker = self.tracker or MemoryTracker(query.step.scores.size)
        has_past = ~query.step.first[rows] | query.move_logs.joined(query.buffers)[rows]
        return self.tracker.update(query.buffers, rows, query.slots(rows), has_past)

    def choices_since(self, query: Query, row: int, last_seen: int) -> list[View]:
        """The views at the real choices that the row's seat has made after that move."""
        log = query.move_logs.move_log(query.buffers, row)
        if log is None:
            raise unknown_past_error(brief(self.name))
        choices = log.choices(int(query.buffers.lane("seat")[row]), len(log.moves))
        return [view for number, view in choices if number > last_seen]

    def would_answer(self, query: Query, row: int, view: View) -> bool:
        caller_skips_race = bool(query.buffers.lane("random_spoons")[row] >> view.seat & 1)
        return is_asked(view, self.random_spoons or caller_skips_race)

    def failure(self, buffers: Buffers, row: int, what: str) -> PolicyError:
        view = buffers.view(row)
        legal = ", ".join(f"{a} ({actions.describe(a)})" for a in view.legal_actions)
        return PolicyError(
            f"The policy {brief(self.name)} {what}\n"
            f"Game seed: {buffers.seed_of(row)}. Position: {view!r}\n"
            f"Legal actions: {legal}."
        )


class RuleBotAdapter(PolicyAdapter):
    """The compiled step plays a rule bot itself, so `choose` is never called."""

    def settings(self) -> np.ndarray:
        return self.policy._settings


class SearchAdapter(PolicyAdapter):
    """Runs the bot `search` on the batch's threads."""

    def choose(self, query: Query, rows: np.ndarray) -> None:
        games, lanes, settings = query.buffers.games, query.buffers.lanes, self.policy._settings

        def work(part: np.ndarray) -> None:
            policy_kernels.ask_search(games, lanes, part, settings, blank(SCRATCH), query.actions)

        # A few rows a call, so that Ctrl-C is noticed.
        for some in np.array_split(rows, 1 + len(rows) // (128 * query.threads)):
            run_in_parts(work, some, query.threads, least=1)


def _last_seeds(query: Query, row: int, count: int) -> list[np.uint64]:
    """The last numbers that were drawn from the stream of the row's seat."""
    seat = int(query.buffers.lane("seat")[row])
    if isinstance(log := query.move_logs.move_log(query.buffers, row), RedrawnLog):
        seeds = log.seeds_of_choices(seat)
        return seeds[len(seeds) - count :]
    state = query.buffers.state(row).copy()
    rewind(state.view(GAME)[0]["secret"]["streams"][seat], count)
    return [next_seed(state, 0, seat) for _ in range(count)]


class ViewAdapter(PolicyAdapter):
    """Asks a policy that has `act`. One with a `reset` gets a copy for each slot."""

    reads_the_past = True

    def __init__(self, policy: Any) -> None:
        super().__init__(policy)
        self.remembers = hasattr(policy, "reset")
        self._copies: dict[int, Any] = {}

    def taken(self, slots: np.ndarray) -> Self:
        twin = self._twin(slots)
        twin._copies = {
            new: self._copied(copy.deepcopy, self._copies[old])
            for new, old in enumerate(slots.tolist())
            if old in self._copies
        }
        return twin

    def _guarded(self, query: Query, row: int, call: Any, *args: Any) -> Any:
        try:
            return call(*args)
        except (Exception, SystemExit) as error:
            raise self.failure(query.buffers, row, f"raised {_described(error)}.") from error

    def _catch_up(self, query: Query, row: int, player: Any, last_seen: int) -> None:
        """Give it the random numbers that it had, so that it makes the choices that it made."""
        missed = self.choices_since(query, row, last_seen)
        views, rngs = [], []
        for view, seed in zip(missed, _last_seeds(query, row, len(missed)), strict=True):
            if self.would_answer(query, row, view):
                views.append(view)
                rngs.append(np.random.default_rng(seed))
        self._guarded(query, row, catch_up_by_acting, player, views, rngs)

    def _players(self, query: Query, rows: np.ndarray) -> list[Any]:
        """Return the policy, or its copy with the right memory, for each row."""
        if not self.remembers:
            return [self.policy] * len(rows)
        reset, stale = self.track(query, rows)
        players = []
        for index, (row, slot) in enumerate(zip(rows, query.slots(rows).tolist(), strict=True)):
            if slot not in self._copies:
                self._copies[slot] = self._guarded(query, row, copy.deepcopy, self.policy)
            player = self._copies[slot]
            if reset[index]:
                self._guarded(query, row, player.reset)
            if index in stale:
                self._catch_up(query, row, player, stale[index])
            players.append(player)
        return players

    def choose(self, query: Query, rows: np.ndarray) -> None:
        buffers = query.buffers
        players = self._players(query, rows)
        listed = rows.tolist()
        views, seeds = query.move_logs.views(buffers, rows), np.empty(len(rows), np.uint64)
        policy_kernels.draw_seeds(buffers.games, buffers.lanes, rows, seeds)
        rngs = generators(seeds)
        if hasattr(self.policy, "act_many") and not self.remembers:
            chosen = self._guarded(query, listed[0], lambda: [*self.policy.act_many(views, rngs)])
            if len(chosen) != len(views):
                what = f"gave {len(chosen)} actions for {len(views)} views."
                raise self.failure(buffers, listed[0], what)
            for row, view, action in zip(listed, views, chosen, strict=True):
                query.actions[row] = self._checked(query, row, view, action)
            return
        for row, player, view, rng in zip(listed, players, views, rngs, strict=True):
            try:  # as `_guarded` would, but this is the hot path
                action = player.act(view, rng)
            except (Exception, SystemExit) as error:
                raise self.failure(buffers, row, f"raised {_described(error)}.") from error
            if type(action) is not int or action not in view.legal_actions:
                action = self._checked(query, row, view, action)
            query.actions[row] = action

    def _checked(self, query: Query, row: int, view: View, action: object) -> int:
        try:
            return checked_action(view, action)
        except ValueError as error:
            raise self.failure(query.buffers, row, f"chose an illegal action. {error}") from None


class _SlotReportingChoices(Choices):
    """Choices that note whether their `slot` is read.

    A policy may keep a memory by slot and have no `fork`, and one without a memory must not be
    shown the past. Nothing else tells those two apart.
    """

    slot_was_read = False

    def __getattribute__(self, name: str) -> Any:
        if name == "slot":
            object.__setattr__(self, "slot_was_read", True)
        return super().__getattribute__(name)


class BatchAdapter(PolicyAdapter):
    """Asks a policy that has `probabilities`, about all of its rows at once."""

    _shares_policy = False
    """Whether the batch that this one was branched from asks the very same object."""

    def __init__(self, policy: Any) -> None:
        super().__init__(policy.fork() if hasattr(policy, "fork") else policy)
        is_ours = isinstance(policy, bots.Trained)
        self.remembers = policy.remembers if is_ours else hasattr(policy, "fork")
        self.reads_the_past = self.remembers or not is_ours
        wanted = getattr(policy, "history", None)
        self.history = whole("A policy's history", 0 if wanted is None else wanted, 0, MAX_HISTORY)

    def taken(self, slots: np.ndarray) -> Self:
        twin, policy = self._twin(slots), self.policy
        if isinstance(policy, bots.Trained):
            memories = policy.memories
            copies = np.zeros((len(slots), memories.shape[1]), np.float32)
            known = slots < len(memories)
            copies[known] = memories[slots[known]]
            twin.policy = policy.fork(copies) if self.remembers else policy.fork()
        elif self.remembers or self.tracker is None:  # until it is asked, it may have a memory
            forks = hasattr(policy, "fork")
            twin.policy = (
                self._copied(policy.fork) if forks else self._copied(copy.deepcopy, policy)
            )
            twin.tracker = None  # we cannot read its memory, so it is shown the past again
        else:
            twin._shares_policy = True
        return twin

    def _choices(self, query: Query, rows: np.ndarray, first: np.ndarray) -> Choices:
        buffers, step = query.buffers, query.step
        may_remember = self.reads_the_past and not self.remembers
        kind = _SlotReportingChoices if may_remember else Choices
        seen = step.observation[rows], step.action_mask[rows], query.slots(rows), first
        if not self.history:
            return kind(*seen, step.seats[rows])
        events = np.empty((len(rows), self.history, *step.history.shape[2:]), step.history.dtype)
        write_histories(
            buffers.events, buffers.event_totals, rows, buffers.lane("seat")[rows], events
        )
        return kind(*seen, step.seats[rows], events, step.history_total[rows])

    def _ask(self, choices: Choices) -> np.ndarray:
        return np.array(self.policy.probabilities(choices), np.float64, order="C")

    def _guarded(self, query: Query, rows: np.ndarray, call: Any, *args: Any) -> np.ndarray:
        try:
            return call(*args)
        except (Exception, SystemExit) as error:
            what = f"raised {_described(error)} on {len(rows)} choices, of which this is the first."
            raise self.failure(query.buffers, rows[0], what) from error

    def _missed(self, query: Query, row: int, last_seen: int) -> list[View]:
        views = self.choices_since(query, row, last_seen)
        return [view for view in views if self.would_answer(query, row, view)]

    def choose(self, query: Query, rows: np.ndarray) -> None:
        first, stale = self.track(query, rows)
        if self.remembers and stale:
            missed = [self._missed(query, rows[index], seen) for index, seen in stale.items()]
            late = list(stale)
            arguments = self.policy, missed, query.slots(rows[late]), first[late]
            first[late] = self._guarded(query, rows[late], catch_up, *arguments)
        choices = self._choices(query, rows, first)
        shape = choices.action_mask.shape
        weights = self._guarded(query, rows, self._ask, choices)
        if getattr(choices, "slot_was_read", False):
            if self._shares_policy:
                what = "has begun to read slots, which a branch numbers anew. Give it a fork()."
                raise self.failure(query.buffers, rows[0], what)
            self.remembers = True
            if stale and self.tracker:  # it has answered without its memory, so ask again
                self.tracker.forget(query.slots(rows))
                return self.choose(query, rows)
        if weights.shape != shape:
            what = f"gave an array of shape {weights.shape}, not {shape}."
            raise self.failure(query.buffers, rows[0], what)
        if (bad := query.pick(rows, weights)) != ALL_GOOD:
            what = "gave probabilities that are negative, not finite, or all on illegal actions."
            raise self.failure(query.buffers, rows[bad], what)


class NetworkAdapter(PolicyAdapter):
    """A `CompiledNetwork` reads the step's own arrays, so nothing is copied for it."""

    def choose(self, query: Query, rows: np.ndarray) -> None:
        self.policy.refresh()
        observations = as_read(query.step.observation)
        describe = functools.partial(describe_into, observations, query.step.action_mask)

        def work(part: np.ndarray) -> None:
            for some, weights in self.policy._in_blocks(describe, part):
                if (bad := query.pick(some, weights)) != ALL_GOOD:
                    raise self.failure(query.buffers, some[bad], "gave logits that are not finite.")

        run_in_parts(work, rows, query.threads, least=24)


def adapter_for(policy: Any) -> PolicyAdapter:
    """Choose the quickest way to ask a policy, which must not be a pool."""
    if isinstance(policy, str):
        policy = bots.make(policy)
    if is_plain_bot(policy):
        return SearchAdapter(policy) if policy._searches else RuleBotAdapter(policy)
    asks = getattr(policy, "probabilities", None)
    network: Any = getattr(asks, "__self__", None)
    if getattr(asks, "__func__", None) is CompiledNetwork.probabilities and not network.history:
        return NetworkAdapter(network)
    return BatchAdapter(policy) if callable(asks) else ViewAdapter(policy)
