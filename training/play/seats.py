"""Any policy in one seat of one `Game`."""

import copy
from typing import Any

import numpy as np

from spoons_env import LAYOUT, Game, actions
from spoons_env.bots import Choices, PolicyError, Pool, make

_HINT_SAMPLES = 20


class Seated:
    def __init__(self, name: str, policy: Any, seat: int, seed: int) -> None:
        self.name, self._seat, self._first = name, seat, True
        self._rng = np.random.default_rng([seed, seat])
        self._followed: np.ndarray | None = None
        policy = policy.draw(self._rng) if isinstance(policy, Pool) else policy
        policy = make(policy) if isinstance(policy, str) else policy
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
        if hasattr(self._policy, "fork") and len(game.legal_actions(self._seat)) > 1:
            self._followed = self.chances(game)

    def _choices(self, game: Game) -> Choices:
        view, count = game.view(self._seat), game.rules.num_players
        seats = np.full((1, len(LAYOUT["present"].indices)), -1, np.int8)
        seats[0, :count] = (view.seat + np.arange(count) * view.direction) % count
        events = total = None
        if depth := getattr(self._policy, "history", 0):
            seen = game.history(self._seat)
            events, total = np.zeros((1, depth, 4), np.int16), np.array([len(seen)])
            events[0, -len(seen[-depth:]) :] = seen[-depth:]
        rows = view.observation[None].copy(), view.action_mask[None].copy()
        return Choices(*rows, np.array([self._seat]), np.array([self._first]), seats, events, total)

    def chances(self, game: Game, samples: int = _HINT_SAMPLES) -> np.ndarray:
        """The policy's probabilities, or how often it takes each action in so many tries."""
        view, weights = game.view(self._seat), np.zeros(actions.NUM_ACTIONS)
        if self._followed is not None:
            return self._followed
        if len(view.legal_actions) == 1:  # a policy is asked only where it has a real choice
            return weights + view.action_mask
        try:
            if hasattr(self._policy, "probabilities"):
                weights += np.asarray(self._policy.probabilities(self._choices(game)))[0]
                weights *= view.action_mask
            else:
                if self._first and hasattr(self._policy, "reset"):
                    self._policy.reset()
                for _ in range(samples):
                    action = self._policy.act(view, self._rng)
                    game.clone().apply(self._seat, action)  # which says why, if it is illegal
                    weights[action] += 1
            if not (0 < weights.sum() < np.inf and weights.min() >= 0):
                raise ValueError("its probabilities are not usable")
        except (Exception, SystemExit) as error:
            raise PolicyError(f"The policy {self.name!r} failed at {view!r}: {error}") from error
        self._first = False
        return weights / weights.sum()

    def choose(self, game: Game) -> int:
        legal = game.legal_actions(self._seat)
        if len(legal) == 1:
            return legal[0]
        return int(self._rng.choice(actions.NUM_ACTIONS, p=self.chances(game, 1)))
