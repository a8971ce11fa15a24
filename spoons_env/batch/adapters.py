"""Putting a batch's choices to a policy, whichever kind it is."""

import copy
import functools
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from spoons_env import actions, bots
from spoons_env._checks import brief, whole
from spoons_env._pickling import OwnsArrays
from spoons_env.batch import choosing
from spoons_env.batch.cpu import ALL_GOOD
from spoons_env.batch.history import MAX_HISTORY, write_histories
from spoons_env.batch.lanes import Memory
from spoons_env.batch.pasts import Pasts
from spoons_env.batch.remembering import Attendance, missed_by
from spoons_env.batch.steps import Step
from spoons_env.batch.threads import in_parts
from spoons_env.bots import Choices, CompiledNetwork, PolicyError
from spoons_env.bots.bot import Bot
from spoons_env.bots.decide import ASKED, ASKED_OFF_THE_RACE, SETTINGS
from spoons_env.bots.pools import policy_name
from spoons_env.bots.search import SCRATCH
from spoons_env.engine.state import GAME, blank
from spoons_env.engine.streams import rewind
from spoons_env.features.api import describe_into
from spoons_env.game import refusal
from spoons_env.rules import Phase
from spoons_env.view import View


class Query(NamedTuple):
    """Choices that are waiting, and where their answers go."""

    memory: Memory
    pasts: Pasts
    step: Step
    actions: np.ndarray
    greedy: bool
    threads: int

    def slots(self, rows: np.ndarray) -> np.ndarray:
        return rows * self.step.scores.shape[1] + self.memory.lane("seat")[rows]

    def pick(self, rows: np.ndarray, weights: np.ndarray) -> int:
        games, lanes = self.memory.games, self.memory.lanes
        return choosing.pick(games, lanes, rows, weights, self.greedy, self.actions)


class PolicyAdapter(OwnsArrays):
    history = 0
    remembers = False
    reads_the_past = False
    """Whether a batch that seats it must keep its moves."""

    def __init__(self, policy: Any) -> None:
        self.policy, self.random_spoons = policy, getattr(policy, "random_spoons", None) is True
        self.attendance: Attendance | None = None

    @property
    def name(self) -> str:
        return policy_name(self.policy)

    def settings(self) -> np.ndarray:
        """What the step needs to know of it."""
        settings = blank(SETTINGS)
        settings.view(SETTINGS)["kind"] = ASKED_OFF_THE_RACE if self.random_spoons else ASKED
        return settings

    def choose(self, query: Query, rows: np.ndarray) -> None:
        """Answer these rows with a legal action each."""
        raise NotImplementedError

    def attend(self, query: Query, rows: np.ndarray) -> tuple[np.ndarray, dict[int, int]]:
        """Which rows' slots begin afresh, and by its place, the last move of each that lags."""
        self.attendance = self.attendance or Attendance(query.step.scores.size)
        afresh, behind, seen = self.attendance.take(*query[:3], rows, query.slots(rows))
        return afresh, {place: seen[place] for place in np.flatnonzero(behind).tolist()}

    def missed(self, query: Query, row: int, last_seen: int) -> list[View]:
        return missed_by(brief(self.name), query.memory, query.pasts, row, last_seen)

    def would_answer(self, query: Query, row: int, view: View) -> bool:
        leaves_spoons = (
            self.random_spoons or query.memory.lane("random_spoons")[row] >> view.seat & 1
        )
        return not (view.phase == Phase.SPOONS and leaves_spoons)

    def failure(self, memory: Memory, row: int, what: str) -> PolicyError:
        view = memory.view(row)
        legal = ", ".join(f"{a} ({actions.describe(a)})" for a in view.legal_actions)
        return PolicyError(
            f"The policy {brief(self.name)} {what}\n"
            f"Game seed: {memory.seed_of(row)}. Position: {view!r}\n"
            f"Legal actions: {legal}."
        )


class RuleBotAdapter(PolicyAdapter):
    """The step plays it, and so never asks."""

    def settings(self) -> np.ndarray:
        return self.policy._settings


class SearchAdapter(PolicyAdapter):
    def choose(self, query: Query, rows: np.ndarray) -> None:
        games, lanes, settings = query.memory.games, query.memory.lanes, self.policy._settings

        def work(part: np.ndarray) -> None:
            choosing.ask_search(games, lanes, part, settings, blank(SCRATCH), query.actions)

        # A few rows a call, so that Ctrl-C is noticed.
        for some in np.array_split(rows, 1 + len(rows) // (128 * query.threads)):
            in_parts(work, some, query.threads, least=1)


class ViewAdapter(PolicyAdapter):
    reads_the_past = True

    def __init__(self, policy: Any) -> None:
        super().__init__(policy)
        self.remembers = hasattr(policy, "reset")
        self._copies: dict[int, Any] = {}

    def _guarded(self, query: Query, row: int, call: Any, *args: Any) -> Any:
        try:
            return call(*args)
        except (Exception, SystemExit) as error:
            raise self.failure(query.memory, row, f"raised {error!r}.") from error

    def _remind(self, query: Query, row: int, player: Any, missed: list[View]) -> None:
        """With the random numbers that it had, so that it makes the choices that it made."""
        state, seat = query.memory.state(row).copy(), query.memory.lane("seat")[row]
        rewind(state.view(GAME)[0]["secret"]["streams"][seat], len(missed))
        for view in missed:
            seed = choosing.next_seed(state, 0, view.seat)
            if self.would_answer(query, row, view):
                self._guarded(query, row, player.act, view, np.random.default_rng(seed))

    def _players(self, query: Query, rows: np.ndarray) -> list[Any]:
        if not self.remembers:
            return [self.policy] * len(rows)
        (afresh, behind), players = self.attend(query, rows), []
        for place, (row, slot) in enumerate(zip(rows, query.slots(rows).tolist(), strict=True)):
            if slot not in self._copies:
                self._copies[slot] = self._guarded(query, row, copy.deepcopy, self.policy)
            players.append(player := self._copies[slot])
            if afresh[place]:
                self._guarded(query, row, player.reset)
            if place in behind:
                self._remind(query, row, player, self.missed(query, row, behind[place]))
        return players

    def choose(self, query: Query, rows: np.ndarray) -> None:
        memory, players, listed = query.memory, self._players(query, rows), rows.tolist()
        views = [query.pasts.view(memory, row) for row in listed]
        rngs = [
            np.random.default_rng(choosing.next_seed(memory.games, row, view.seat))
            for row, view in zip(listed, views, strict=True)
        ]
        if hasattr(self.policy, "act_many") and not self.remembers:
            chosen = self._guarded(query, listed[0], lambda: [*self.policy.act_many(views, rngs)])
            if len(chosen) != len(views):
                what = f"gave {len(chosen)} actions for {len(views)} views."
                raise self.failure(memory, listed[0], what)
        else:
            each = zip(listed, players, views, rngs, strict=True)
            chosen = (self._guarded(query, row, own.act, view, rng) for row, own, view, rng in each)
        for row, view, action in zip(listed, views, chosen, strict=True):
            try:
                query.actions[row] = action = actions.checked(action)
                if action not in view.legal_actions:
                    raise refusal(view, action)
            except ValueError as error:
                raise self.failure(memory, row, f"chose an illegal action. {error}") from None


class _Watched(Choices):
    """A policy that reads `slot` has a memory, whether or not it has a `fork`."""

    slot_was_read = False

    def __getattribute__(self, name: str) -> Any:
        if name == "slot":
            object.__setattr__(self, "slot_was_read", True)
        return super().__getattribute__(name)


class BatchAdapter(PolicyAdapter):
    def __init__(self, policy: Any) -> None:
        super().__init__(policy.fork() if hasattr(policy, "fork") else policy)
        is_ours = isinstance(policy, bots.Trained)
        self.remembers = policy.remembers if is_ours else hasattr(policy, "fork")
        self.reads_the_past = self.remembers or not is_ours
        wanted = getattr(policy, "history", None)
        self.history = whole("A policy's history", 0 if wanted is None else wanted, 0, MAX_HISTORY)

    def _choices(self, query: Query, rows: np.ndarray, first: np.ndarray) -> Choices:
        memory, step = query.memory, query.step
        kind = _Watched if self.reads_the_past and not self.remembers else Choices
        seen = step.observation[rows], step.action_mask[rows], query.slots(rows), first
        if not self.history:
            return kind(*seen, step.seats[rows])
        events = np.empty((len(rows), self.history, *step.history.shape[2:]), step.history.dtype)
        write_histories(memory.events, memory.event_totals, rows, memory.lane("seat")[rows], events)
        return kind(*seen, step.seats[rows], events, step.history_total[rows])

    def _ask(self, query: Query, rows: np.ndarray, choices: Choices) -> np.ndarray:
        try:
            return np.array(self.policy.probabilities(choices), np.float64, order="C")
        except (Exception, SystemExit) as error:
            what = f"raised {error!r} on {len(rows)} choices, of which this is the first."
            raise self.failure(query.memory, rows[0], what) from error

    def _remind(
        self, query: Query, rows: np.ndarray, first: np.ndarray, behind: dict[int, int]
    ) -> None:
        """Show it the choices that it has missed, each slot's in order. It clears `first`."""
        unseen = {}
        for place, last_seen in behind.items():
            views = self.missed(query, rows[place], last_seen)
            unseen[place] = [view for view in views if self.would_answer(query, rows[place], view)]
        for turn in range(max(map(len, unseen.values()), default=0)):
            places = [place for place, views in unseen.items() if turn < len(views)]
            choices = Choices.of([unseen[place][turn] for place in places], self.history)
            choices = replace(choices, slot=query.slots(rows[places]), first=first[places])
            self._ask(query, rows[places], choices)
            first[places] = False

    def choose(self, query: Query, rows: np.ndarray) -> None:
        first, behind = self.attend(query, rows)
        if self.remembers:
            self._remind(query, rows, first, behind)
        choices = self._choices(query, rows, first)
        shape, weights = choices.action_mask.shape, self._ask(query, rows, choices)
        if getattr(choices, "slot_was_read", False):
            self.remembers = True
            if behind and self.attendance:
                self.attendance.forget(query.slots(rows))
                return self.choose(query, rows)
        if weights.shape != shape:
            what = f"gave an array of shape {weights.shape}, not {shape}."
            raise self.failure(query.memory, rows[0], what)
        if (bad := query.pick(rows, weights)) != ALL_GOOD:
            what = "gave probabilities that are negative, not finite, or all on illegal actions."
            raise self.failure(query.memory, rows[bad], what)


class NetworkAdapter(PolicyAdapter):
    """A `CompiledNetwork` reads the step's own arrays, so nothing is copied for it."""

    def choose(self, query: Query, rows: np.ndarray) -> None:
        self.policy.refresh()
        describe = functools.partial(describe_into, query.step.observation, query.step.action_mask)

        def work(part: np.ndarray) -> None:
            for some, weights in self.policy._in_blocks(describe, part):
                if (bad := query.pick(some, weights)) != ALL_GOOD:
                    raise self.failure(query.memory, some[bad], "gave logits that are not finite.")

        in_parts(work, rows, query.threads, least=24)


def adapter_for(policy: Any) -> PolicyAdapter:
    """For anything but a pool."""
    if isinstance(policy, str):
        policy = bots.make(policy)
    if type(policy) is Bot and "act" not in vars(policy):
        return SearchAdapter(policy) if policy._searches else RuleBotAdapter(policy)
    asks = getattr(policy, "probabilities", None)
    network: Any = getattr(asks, "__self__", None)
    if getattr(asks, "__func__", None) is CompiledNetwork.probabilities and not network.history:
        return NetworkAdapter(network)
    return BatchAdapter(policy) if callable(asks) else ViewAdapter(policy)
