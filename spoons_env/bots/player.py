"""Any policy in one seat of a `Game`."""

import copy
import itertools
from typing import Any

import numpy as np

from spoons_env.actions import NUM_ACTIONS
from spoons_env.bots.builtin import make
from spoons_env.bots.catch_up import catch_up, catch_up_by_acting, choices_for, count_actions
from spoons_env.bots.pools import Policy, Pool, check_policy, policy_name
from spoons_env.bots.protocols import (
    Choices,
    PolicyError,
    check_owes_a_choice,
    is_asked,
    skips_race,
)
from spoons_env.bots.trained import Trained
from spoons_env.game import View

_TRIES = 20


class Player:
    """Asks any policy about one seat's choices, with the memory that it would have had.

    It may be asked at any choice of a match, and first shows the policy those that it has missed.
    If the policy fails, it raises a `PolicyError`.

    Args:
        policy: A policy or a bot's name. From a pool, one member is drawn.
        rng: The source of all its random numbers.
        name: What to call it; by default the policy's own name.
        sharpen: If False, a network gives its probabilities at temperature 1.
    """

    def __init__(
        self,
        policy: Policy | str,
        rng: np.random.Generator,
        *,
        name: str | None = None,
        sharpen: bool = True,
    ) -> None:
        check_policy(policy)
        self.name = policy_name(policy) if name is None else name
        """What records and errors call it. A pool's member keeps its own name."""
        own: Any = make(policy) if isinstance(policy, str) else policy
        if isinstance(own, Pool):
            own = own.draw(rng)
            self.name = own if isinstance(own, str) else getattr(own, "name", self.name)
            own = make(own) if isinstance(own, str) else own
        self.temperature = own.temperature if isinstance(own, Trained) else 1.0
        """The temperature that its network usually plays at, or 1 for any other policy."""
        self.counts_tries = not hasattr(own, "probabilities")
        """Whether the policy has only `act`, so its probabilities are counted from 20 tries."""
        if isinstance(own, Trained):
            self._remembers = own.remembers
            if not sharpen:
                own = copy.copy(own)
                own.temperature = 1.0
        else:  # any other policy with `probabilities` may keep a memory by slot
            self._remembers = hasattr(own, "reset") or not self.counts_tries
        try:
            own = own.fork() if hasattr(own, "fork") else own
            self._policy = copy.deepcopy(own) if hasattr(own, "reset") else own
        except Exception as error:
            raise PolicyError(
                f"The policy {self.name!r} needs a copy for each seat, "
                f"but cannot be copied: {error}"
            ) from None
        self._rng = rng
        self._seen: list[View] = []  # the choices that its memory holds
        self._answer = np.zeros(NUM_ACTIONS)  # the probabilities at the last of them
        self._choices: Choices | None = None

    def choose(self, view: View) -> int:
        """Draw one of `view.legal_actions`."""
        chances = self._probabilities(view, tries=1)
        if len(view.legal_actions) == 1:
            return view.legal_actions[0]
        return int(self._rng.choice(NUM_ACTIONS, p=chances))

    def probabilities(self, view: View) -> np.ndarray:
        """The probability of each of the 131 actions."""
        return self._probabilities(view, _TRIES)

    def value(self) -> float | None:
        """The policy's value estimate at the choice that it was last asked about, if it has one."""
        if self._choices is None or not hasattr(self._policy, "values"):
            return None
        try:
            value = float(np.ravel(self._policy.values(self._choices))[0])
        except (Exception, SystemExit) as error:
            raise PolicyError(f"The values of the policy {self.name!r} failed: {error}") from error
        return value if np.isfinite(value) else None

    def _probabilities(self, view: View, tries: int) -> np.ndarray:
        check_owes_a_choice(view)
        random_spoons = skips_race(self._policy)
        if len(view.legal_actions) == 1 or not is_asked(view, random_spoons):
            self._choices = None
            return view.action_mask / len(view.legal_actions)
        if not self._remembers:
            return self._ask(view, missed=[], first=False, tries=tries)
        earlier = [each for each in view.earlier() if is_asked(each, random_spoons)]
        if self._seen == [*earlier, view]:  # a memory must see each choice only once
            return self._answer.copy()
        # The memory is of no use if it comes from later in this match, or from another.
        seen = len(self._seen) if self._seen == earlier[: len(self._seen)] else 0
        self._seen = []  # if the policy fails part-way, its memory starts again
        self._answer = self._ask(view, earlier[seen:], first=seen == 0, tries=tries)
        self._seen = [*earlier, view]
        return self._answer.copy()

    def _ask(self, view: View, missed: list[View], first: bool, tries: int) -> np.ndarray:
        try:
            if self.counts_tries:
                weights = self._count(view, missed, first, tries)
            else:
                weights = self._weigh(view, missed, first)
            if not (0 < weights.sum() < np.inf and weights.min() >= 0):
                raise ValueError("its probabilities are not usable")
        except (Exception, SystemExit) as error:
            raise PolicyError(f"The policy {self.name!r} failed at {view!r}: {error}") from error
        return weights / weights.sum()

    def _count(self, view: View, missed: list[View], first: bool, tries: int) -> np.ndarray:
        if first and hasattr(self._policy, "reset"):
            self._policy.reset()
        catch_up_by_acting(self._policy, missed, itertools.repeat(self._rng))
        return count_actions(self._policy, view, self._rng, tries)

    def _weigh(self, view: View, missed: list[View], first: bool) -> np.ndarray:
        slots = np.array([view.seat])
        still_first = catch_up(self._policy, [missed], slots, np.array([first]))
        self._choices = choices_for(self._policy, [view], slots, still_first)
        return np.asarray(self._policy.probabilities(self._choices), float)[0] * view.action_mask
