"""A rollout buffer for turn-based games, in which each seat's decisions form their own chain."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from sb3_contrib.common.maskable.buffers import MaskableRolloutBufferSamples

from spoons_env._compile import kernel
from training.features.public import Decisions

_NONE = -1


class Inputs(NamedTuple):
    """What the learner's policy is given, in place of observations."""

    public: Decisions
    hidden: np.ndarray
    taught: np.ndarray
    """The teacher's actions."""

    def take(self, rows: np.ndarray) -> "Inputs":
        return Inputs(self.public.take(rows), self.hidden.take(rows, 0), self.taught[rows])

    @staticmethod
    def join(parts: Sequence["Inputs"]) -> "Inputs":
        public, hidden, taught = zip(*parts, strict=True)
        return Inputs(Decisions.join(public), np.concatenate(hidden), np.concatenate(taught))


@kernel
def _advantages(
    following: np.ndarray,
    rewards: np.ndarray,
    costs: np.ndarray,
    values: np.ndarray,
    lam: float,
    out: np.ndarray,
) -> None:
    """Undiscounted GAE. A decision that is still open keeps an advantage of 0."""
    for index in range(len(out) - 1, -1, -1):
        after = following[index]
        if after != _NONE:
            out[index] = values[after] - costs[index] - values[index] + lam * out[after]
        elif not np.isnan(rewards[index]):
            out[index] = rewards[index] - costs[index] - values[index]


class ChainBuffer:
    """A decision is open until its seat decides again or the round ends.

    Those still open at an update only lend their values to it, and are kept for the next.
    """

    def __init__(
        self, rollout: int, games: int, seats: int, gae_lambda: float, device: torch.device
    ) -> None:
        size = rollout + games * (seats + 1)
        self.gae_lambda, self._device = gae_lambda, device
        self._inputs: list[Inputs] = []
        self._actions = np.zeros(size, np.int64)
        self._log_probs, self._values, self._rewards, self._costs = np.zeros((4, size), np.float32)
        self._following = np.zeros(size, np.int64)
        self._open = np.full((games, seats), _NONE)
        self._size = self.added = 0

    @property
    def closed(self) -> int:
        return self._size - int((self._open != _NONE).sum())

    def _stores(self) -> tuple[np.ndarray, ...]:
        numbers = self._log_probs, self._values, self._rewards, self._costs
        return self._actions, self._following, *numbers

    def start_after(self, last: "ChainBuffer") -> None:
        still_open = last._open != _NONE
        kept = last._open[still_open]
        self._size, self.added = len(kept), 0
        self._open.fill(_NONE)
        self._open[still_open] = np.arange(self._size)
        self._inputs = [last._inputs[0].take(kept)] if len(kept) else []
        for store, old in zip(self._stores(), last._stores(), strict=True):
            store[: self._size] = old[kept]

    def add(
        self,
        games: np.ndarray,
        seats: np.ndarray,
        inputs: Inputs,
        actions: np.ndarray,
        log_probs: np.ndarray,
        values: np.ndarray,
        costs: np.ndarray | float = 0.0,
    ) -> None:
        new = slice(self._size, self._size + len(games))
        self._inputs.append(inputs)
        self._actions[new], self._log_probs[new], self._values[new] = actions, log_probs, values
        self._rewards[new], self._costs[new], self._following[new] = np.nan, costs, _NONE
        indices, before = np.arange(new.start, new.stop), self._open[games, seats]
        self._following[before[before != _NONE]] = indices[before != _NONE]
        self._open[games, seats] = indices
        self._size, self.added = new.stop, self.added + len(games)

    def end_rounds(self, over: np.ndarray, rewards: np.ndarray) -> None:
        last = self._open[over]
        self._rewards[last[last != _NONE]] = rewards[over][last != _NONE]
        self._open[over] = _NONE

    def finish(self) -> None:
        size, self._inputs = self._size, [Inputs.join(self._inputs)]
        advantages = np.zeros(size, np.float32)
        _advantages(
            self._following, self._rewards, self._costs, self._values, self.gae_lambda, advantages
        )
        self._rows = np.flatnonzero(
            (self._following[:size] != _NONE) | ~np.isnan(self._rewards[:size])
        )
        # MaskablePPO.train reads these two for its log.
        self.values = self._values[self._rows]
        self.returns = self.values + advantages[self._rows]
        self._advantages = advantages[self._rows]
        # The update may run on another thread, where sharing torch's generator would be a race.
        self._rng = np.random.default_rng(int(torch.randint(2**62, ())))

    def get(self, batch_size: int) -> Iterator[MaskableRolloutBufferSamples]:
        order = self._rng.permutation(len(self._rows))
        # Parts of one size, a few rows being used twice or not at all: a tiny last part would
        # make a noisy step.
        size = min(batch_size, len(order))
        for part in np.resize(order, (round(len(order) / size), size)):
            rows = self._rows[part]
            actions, *numbers = (
                torch.from_numpy(column).to(self._device)
                for column in (
                    self._actions[rows],
                    self.values[part],
                    self._log_probs[rows],
                    self._advantages[part],
                    self.returns[part],
                )
            )
            inputs = self._inputs[0].take(rows)
            yield MaskableRolloutBufferSamples(inputs, actions, *numbers, None)  # type: ignore[call-arg, arg-type]
