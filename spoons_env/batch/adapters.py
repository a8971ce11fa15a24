"""Putting a batch's choices to a policy, whichever kind it is."""

import copy
import functools
from typing import Any, NamedTuple

import numpy as np

from spoons_env import actions, bots
from spoons_env._checks import brief, whole
from spoons_env._pickling import OwnsArrays
from spoons_env.batch import choosing
from spoons_env.batch.cpu import ALL_GOOD
from spoons_env.batch.history import MAX_HISTORY, write_histories
from spoons_env.batch.lanes import Memory
from spoons_env.batch.steps import Step
from spoons_env.batch.threads import in_parts
from spoons_env.bots import Choices, CompiledNetwork, PolicyError
from spoons_env.bots.bot import Bot
from spoons_env.bots.decide import ASKED, ASKED_OFF_THE_RACE, SETTINGS
from spoons_env.bots.pools import policy_name
from spoons_env.bots.search import SCRATCH
from spoons_env.engine.state import blank
from spoons_env.features.api import describe_into
from spoons_env.game import refusal


class Query(NamedTuple):
    """Choices that are waiting, and where their answers go."""

    memory: Memory
    step: Step
    actions: np.ndarray
    greedy: bool
    threads: int

    def pick(self, rows: np.ndarray, weights: np.ndarray) -> int:
        games, lanes = self.memory.games, self.memory.lanes
        return choosing.pick(games, lanes, rows, weights, self.greedy, self.actions)


class PolicyAdapter(OwnsArrays):
    history = 0

    def __init__(self, policy: Any) -> None:
        self.policy = policy

    @property
    def name(self) -> str:
        return policy_name(self.policy)

    def settings(self) -> np.ndarray:
        """What the step needs to know of it."""
        settings, at_random = blank(SETTINGS), getattr(self.policy, "random_spoons", None) is True
        settings.view(SETTINGS)["kind"] = ASKED_OFF_THE_RACE if at_random else ASKED
        return settings

    def choose(self, query: Query, rows: np.ndarray) -> None:
        """Answer these rows with a legal action each."""
        raise NotImplementedError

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
    def __init__(self, policy: Any) -> None:
        super().__init__(policy)
        self._copies: dict[tuple[int, int], tuple[int, Any]] = {}

    def _player(self, row: int, seat: int, episode: int) -> Any:
        if not hasattr(self.policy, "reset"):
            return self.policy
        last, player = self._copies.get((row, seat)) or (-1, copy.deepcopy(self.policy))
        if last != episode:
            player.reset()
            self._copies[row, seat] = episode, player
        return player

    def choose(self, query: Query, rows: np.ndarray) -> None:
        memory = query.memory
        for row, episode in zip(rows.tolist(), memory.lane("started")[rows].tolist(), strict=True):
            view = memory.view(row)
            seat = view.seat
            rng = np.random.default_rng(choosing.next_seed(memory.games, row, seat))
            try:
                action = self._player(row, seat, episode).act(view, rng)
            except (Exception, SystemExit) as error:
                raise self.failure(memory, row, f"raised {error!r}.") from error
            try:
                query.actions[row] = action = actions.checked(action)
                if action not in view.legal_actions:
                    raise refusal(view, action)
            except ValueError as error:
                raise self.failure(memory, row, f"chose an illegal action. {error}") from None


class BatchAdapter(PolicyAdapter):
    def __init__(self, policy: Any) -> None:
        super().__init__(policy.fork() if hasattr(policy, "fork") else policy)
        self._episodes: np.ndarray | None = None  # by slot, the last in which it was asked
        wanted = getattr(policy, "history", None)
        self.history = whole("A policy's history", 0 if wanted is None else wanted, 0, MAX_HISTORY)

    def _choices(self, memory: Memory, step: Step, rows: np.ndarray) -> Choices:
        seats, episodes = memory.lane("seat")[rows], memory.lane("started")[rows]
        slots = rows * step.scores.shape[1] + seats
        if self._episodes is None:
            self._episodes = np.zeros(step.scores.size, np.int64)
        # A policy may also join in mid-game: as an adviser, or after a restore.
        first = step.first[rows] | (self._episodes[slots] != episodes)
        self._episodes[slots] = episodes
        seen = step.observation[rows], step.action_mask[rows], slots, first, step.seats[rows]
        if not self.history:
            return Choices(*seen)
        events = np.empty((len(rows), self.history, *step.history.shape[2:]), step.history.dtype)
        write_histories(memory.events, memory.event_totals, rows, seats, events)
        return Choices(*seen, events, step.history_total[rows])

    def choose(self, query: Query, rows: np.ndarray) -> None:
        memory, choices = query.memory, self._choices(query.memory, query.step, rows)
        shape = choices.action_mask.shape
        try:
            weights = np.array(self.policy.probabilities(choices), np.float64, order="C")
        except (Exception, SystemExit) as error:
            what = f"raised {error!r} on {len(rows)} choices, of which this is the first."
            raise self.failure(memory, rows[0], what) from error
        if weights.shape != shape:
            what = f"gave an array of shape {weights.shape}, not {shape}."
            raise self.failure(memory, rows[0], what)
        if (bad := query.pick(rows, weights)) != ALL_GOOD:
            what = "gave probabilities that are negative, not finite, or all on illegal actions."
            raise self.failure(memory, rows[bad], what)


class NetworkAdapter(PolicyAdapter):
    """A `CompiledNetwork` reads the step's own arrays, so nothing is copied for it."""

    def choose(self, query: Query, rows: np.ndarray) -> None:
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
