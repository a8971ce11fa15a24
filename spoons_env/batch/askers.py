"""Putting a batch's choices to a policy, whichever kind it is."""

import copy
import functools
from typing import TYPE_CHECKING, Any

import numpy as np

from spoons_env import actions, bots
from spoons_env._checks import brief, whole
from spoons_env._pickling import OwnsArrays
from spoons_env.batch import choosing, starting
from spoons_env.batch.lanes import LANE, Step
from spoons_env.batch.threads import in_parts
from spoons_env.bots import Choices, CompiledNetwork, Policy, PolicyError, Pool
from spoons_env.bots.bot import Bot
from spoons_env.bots.decide import ASKED, ASKED_OFF_THE_RACE, SETTINGS
from spoons_env.bots.pools import check_policy, policy_name
from spoons_env.bots.search import SCRATCH
from spoons_env.engine.state import blank
from spoons_env.features.api import describe_into
from spoons_env.game import refusal

if TYPE_CHECKING:
    from spoons_env.batch.runner import Runner

MAX_HISTORY = 4096


class Asker(OwnsArrays):
    history = 0
    reads_step = False

    def __init__(self, policy: Any) -> None:
        self.policy = policy

    @property
    def name(self) -> str:
        return policy_name(self.policy)

    def settings(self) -> np.ndarray:
        """What the batched step needs to know. Zeros make it stop and ask."""
        return blank(SETTINGS)

    def choose(self, runner: "Runner", step: Step, rows: np.ndarray, out: np.ndarray) -> None:
        """Put a legal action in `out` for each of the rows."""
        raise NotImplementedError

    def failure(self, runner: "Runner", row: int, what: str) -> PolicyError:
        view = runner.view(row)
        legal = ", ".join(f"{a} ({actions.describe(a)})" for a in view.legal_actions)
        return PolicyError(
            f"The policy {brief(policy_name(self.policy))} {what}\n"
            f"Game seed: {runner.seed_of(row)}. Position: {view!r}\n"
            f"Legal actions: {legal}."
        )


class BotAsker(Asker):
    def settings(self) -> np.ndarray:
        return super().settings() if self.policy._searches else self.policy._settings

    def choose(self, runner: "Runner", step: Step, rows: np.ndarray, out: np.ndarray) -> None:
        games, lanes, settings = runner.games, runner.lanes, self.policy._settings
        if not self.policy._searches:
            choosing.ask_bot(games, lanes, rows, settings, out)
            return
        # A few rows a call, so that Ctrl-C is noticed.
        for some in np.array_split(rows, 1 + len(rows) // (128 * runner.threads)):
            in_parts(
                lambda part: choosing.ask_search(games, lanes, part, settings, blank(SCRATCH), out),
                some,
                runner.threads,
                least=1,
            )


class ViewAsker(Asker):
    def __init__(self, policy: Any) -> None:
        super().__init__(policy)
        self._copies: dict[tuple[int, int], tuple[int, Any]] = {}

    def _player(self, runner: "Runner", row: int, seat: int) -> Any:
        if not hasattr(self.policy, "reset"):
            return self.policy
        episode, player = self._copies.get((row, seat)) or (-1, copy.deepcopy(self.policy))
        if episode != runner.episode_of(row):
            player.reset()
            self._copies[row, seat] = runner.episode_of(row), player
        return player

    def choose(self, runner: "Runner", step: Step, rows: np.ndarray, out: np.ndarray) -> None:
        for row in rows.tolist():
            view = runner.view(row)
            seat = view.seat
            rng = np.random.default_rng(choosing.next_seed(runner.games, row, seat))
            try:
                action = self._player(runner, row, seat).act(view, rng)
            except (Exception, SystemExit) as error:
                raise self.failure(runner, row, f"raised {error!r}.") from error
            try:
                out[row] = action = actions.checked(action)
                if action not in view.legal_actions:
                    raise refusal(view, action)
            except ValueError as error:
                raise self.failure(runner, row, f"chose an illegal action. {error}") from None


class BatchAsker(Asker):
    reads_step = True

    def __init__(self, policy: Any) -> None:
        super().__init__(policy.fork() if hasattr(policy, "fork") else policy)
        self._episodes: np.ndarray | None = None  # by slot, the last in which it was asked
        wanted = getattr(policy, "history", None)
        self.history = whole("A policy's history", 0 if wanted is None else wanted, 0, MAX_HISTORY)

    def choose(self, runner: "Runner", step: Step, rows: np.ndarray, out: np.ndarray) -> None:
        slots, episodes = rows * runner.width + step.seat[rows], runner.lanes.view(LANE)["started"]
        if self._episodes is None:
            self._episodes = np.zeros(runner.count * runner.width, np.int64)
        # A policy may also join in mid-game: as an adviser, or after a restore.
        first = step.first[rows] | (self._episodes[slots] != episodes[rows])
        self._episodes[slots] = episodes[rows]
        choices = Choices(
            step.observation[rows],
            step.action_mask[rows],
            slots,
            first,
            step.seats[rows],
            step.history[rows, -self.history :] if self.history else None,
            step.history_total[rows] if self.history else None,
        )
        try:
            weights = np.array(self.policy.probabilities(choices), np.float64, order="C")
        except (Exception, SystemExit) as error:
            what = f"raised {error!r} on {len(rows)} choices, of which this is the first."
            raise self.failure(runner, rows[0], what) from error
        if weights.shape != choices.action_mask.shape:
            what = f"gave an array of shape {weights.shape}, not {choices.action_mask.shape}."
            raise self.failure(runner, rows[0], what)
        bad = choosing.pick(runner.games, runner.lanes, rows, weights, runner.greedy, out)
        if bad != choosing.ALL_GOOD:
            what = "gave probabilities that are negative, not finite, or all on illegal actions."
            raise self.failure(runner, rows[bad], what)


class NetworkAsker(Asker):
    """The network reads the step's own arrays, so nothing is copied for it."""

    reads_step = True

    def settings(self) -> np.ndarray:
        settings = super().settings()
        settings.view(SETTINGS)["kind"] = ASKED if self.policy._learns_race else ASKED_OFF_THE_RACE
        return settings

    def choose(self, runner: "Runner", step: Step, rows: np.ndarray, out: np.ndarray) -> None:
        describe = functools.partial(describe_into, step.observation, step.action_mask)

        def work(part: np.ndarray) -> None:
            for some, weights in self.policy._in_blocks(describe, part):
                bad = choosing.pick(runner.games, runner.lanes, some, weights, runner.greedy, out)
                if bad != choosing.ALL_GOOD:
                    raise self.failure(runner, some[bad], "gave logits that are not finite.")

        in_parts(work, rows, runner.threads, least=24)


class PoolAsker(Asker):
    """For advice. A seated pool's members are drawn inside the batched step."""

    reads_step = True

    def __init__(self, policy: Pool) -> None:
        super().__init__(policy)
        self._askers = [asker_for(member) for member in policy.members]
        self._cumulative = np.append(np.cumsum(list(policy.members.values()))[:-1], 2.0)
        self.history = max(asker.history for asker in self._askers)

    def choose(self, runner: "Runner", step: Step, rows: np.ndarray, out: np.ndarray) -> None:
        members = np.empty(runner.count, np.int64)
        starting.draw_members(runner.lanes, self._cumulative, members)
        for member in np.unique(members[rows]):
            self._askers[member].choose(runner, step, rows[members[rows] == member], out)


def asker_for(policy: Policy | str) -> Asker:
    check_policy(policy)
    if isinstance(policy, str):
        policy = bots.make(policy)
    if isinstance(policy, Pool):
        return PoolAsker(policy)
    if type(policy) is Bot and "act" not in vars(policy):
        return BotAsker(policy)
    asks = getattr(policy, "probabilities", None)
    network: Any = getattr(asks, "__self__", None)
    if getattr(asks, "__func__", None) is CompiledNetwork.probabilities and not network.history:
        return NetworkAsker(network)
    if callable(asks):
        return BatchAsker(policy)
    return ViewAsker(policy)
