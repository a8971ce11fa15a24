"""Any policy in one seat of one `Game`."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from spoons_env import Game, Phase, actions
from spoons_env.bots import Choices, PolicyError, Pool, Trained, make

_HINT_SAMPLES = 20


class Seated:
    """An `adviser` gives a network's probabilities before its temperature has sharpened them."""

    def __init__(self, name: str, policy: Any, seat: int, seed: int, adviser: bool = False) -> None:
        self.name, self._seat, self._first = name, seat, True
        self._asked: Choices | None = None
        self._rng = np.random.default_rng([seed, seat])
        self._followed: np.ndarray | None = None
        if isinstance(policy, Pool):
            policy = policy.draw(self._rng)
            self.name = policy if isinstance(policy, str) else getattr(policy, "name", name)
        policy = make(policy) if isinstance(policy, str) else policy
        self.temperature = 1.0
        if adviser and isinstance(policy, Trained):
            policy = copy.copy(policy)
            self.temperature, policy.temperature = policy.temperature, 1.0
        try:
            policy = policy.fork() if hasattr(policy, "fork") else policy
            self._policy = copy.deepcopy(policy) if hasattr(policy, "reset") else policy
        except Exception as error:
            raise PolicyError(
                f"The policy {name!r} needs a copy for each seat, but cannot be copied: {error}"
            ) from None

    def follow(self, game: Game) -> None:
        """An adviser with a memory must see each of its seat's choices, and each only once."""
        self._followed = None
        if (
            any(hasattr(self._policy, name) for name in ("probabilities", "reset"))
            and len(game.legal_actions(self._seat)) > 1
        ):
            self._followed = self.chances(game)

    def _choices(self, game: Game) -> Choices:
        choices = Choices.of([game.view(self._seat)], getattr(self._policy, "history", 0) or 0)
        return replace(choices, slot=np.array([self._seat]), first=np.array([self._first]))

    def chances(self, game: Game, samples: int = _HINT_SAMPLES) -> np.ndarray:
        """The policy's probabilities, or how often it takes each action in so many tries."""
        view, weights = game.view(self._seat), np.zeros(actions.NUM_ACTIONS)
        if self._followed is not None:
            return self._followed
        if len(view.legal_actions) == 1:  # a policy is asked only where it has a real choice
            return weights + view.action_mask
        if view.phase == Phase.SPOONS and getattr(self._policy, "random_spoons", None) is True:
            self._asked = None
            return (weights + view.action_mask) / len(view.legal_actions)
        try:
            if hasattr(self._policy, "probabilities"):
                self._asked = self._choices(game)
                weights += np.asarray(self._policy.probabilities(self._asked))[0]
                weights *= view.action_mask
            else:
                if self._first and hasattr(self._policy, "reset"):
                    self._policy.reset()
                for left in reversed(range(samples)):  # a memory sees the choice only once
                    remembers = left and hasattr(self._policy, "reset")
                    player = copy.deepcopy(self._policy) if remembers else self._policy
                    action = player.act(view, self._rng)
                    game.clone().apply(self._seat, action)  # which says why, if it is illegal
                    weights[action] += 1
            if not (0 < weights.sum() < np.inf and weights.min() >= 0):
                raise ValueError("its probabilities are not usable")
        except (Exception, SystemExit) as error:
            raise PolicyError(f"The policy {self.name!r} failed at {view!r}: {error}") from error
        self._first = False
        return weights / weights.sum()

    @property
    def samples(self) -> bool:
        """Whether its chances are counted from tries."""
        return not hasattr(self._policy, "probabilities")

    def value(self) -> float | None:
        """Its value estimate where it last gave probabilities, if it has one."""
        if self._asked is None or not hasattr(self._policy, "values"):
            return None
        try:
            value = float(np.ravel(self._policy.values(self._asked))[0])
        except (Exception, SystemExit) as error:
            raise PolicyError(f"The values of the policy {self.name!r} failed: {error}") from error
        return value if np.isfinite(value) else None

    def choose(self, game: Game) -> int:
        legal = game.legal_actions(self._seat)
        if len(legal) == 1:
            return legal[0]
        return int(self._rng.choice(actions.NUM_ACTIONS, p=self.chances(game, 1)))
