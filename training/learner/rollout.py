"""The learner's transitions, cut into minibatches."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from spoons_env import Transitions
from training.learner.settings import Settings
from training.networks import Inputs

UNTAUGHT = -1
INPUT = "input."  # before the name of each of the network's inputs, among what is attached


class Minibatch(NamedTuple):
    choices: Inputs
    sizes: list[int] | None
    """For a recurrent network, how many sequences reach each step, as `Network.unroll` takes it."""
    hands: Tensor | None
    phases: Tensor
    actions: Tensor
    taught: Tensor | None
    """The teacher's actions, if it was asked."""
    log_probabilities: Tensor
    advantages: Tensor
    returns: Tensor


class Rollout:
    def __init__(self, transitions: Transitions, settings: Settings) -> None:
        self._transitions, self._settings = transitions, settings
        self._inputs = [name for name in dir(transitions) if name.startswith(INPUT)]
        self.values, self._taught = transitions.value, (transitions.taught != UNTAUGHT).any()
        self.advantages = transitions.advantages(settings.gamma, settings.gae_lambda)
        self.returns = self.values + self.advantages

    def _shuffled(self, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, None]]:
        # Parts of one size, a few rows being used twice or not at all: a tiny last part would
        # make a noisy step.
        order = rng.permutation(len(self.values))
        size = min(self._settings.minibatch, len(order))
        for rows in np.resize(order, (round(len(order) / size), size)):
            yield rows, None

    def _sequences(self, rng: np.random.Generator) -> Iterator[tuple[np.ndarray, list[int]]]:
        """A sequence is some decisions in a row, of one seat in one match."""
        every = self._transitions
        owners = np.stack([every.match, every.seat, every.game])
        order, count = np.lexsort(owners), len(every)  # stable, so each seat's stay in order
        begins = np.flatnonzero(np.diff(owners[:, order], prepend=-1).any(axis=0))
        places = np.arange(count) - begins.repeat(np.diff(begins, append=count))
        starts = np.flatnonzero(places % self._settings.unroll == 0)
        lengths, mixed = np.diff(starts, append=count), rng.permutation(len(starts))
        parts = max(round(count / self._settings.minibatch), 1)
        part_of = (lengths[mixed].cumsum() - 1) * parts // count
        for part in np.split(mixed, np.flatnonzero(np.diff(part_of)) + 1):
            part = part[np.argsort(-lengths[part], kind="stable")]
            steps = np.arange(lengths[part].max())[:, None]
            reached = steps < lengths[part]
            yield order[(starts[part] + steps)[reached]], reached.sum(axis=1).tolist()

    def minibatches(self, rng: np.random.Generator, device: torch.device) -> Iterator[Minibatch]:
        def tensor(array: np.ndarray) -> Tensor:
            return torch.as_tensor(array, device=device)

        cut = self._sequences if INPUT + "state" in self._inputs else self._shuffled
        for rows, sizes in cut(rng):
            part = self._transitions[rows]
            inputs = {name.removeprefix(INPUT): getattr(part, name) for name in self._inputs}
            yield Minibatch(
                choices=Inputs(inputs, device),
                sizes=sizes,
                hands=tensor(part.hands).float() if "hands" in dir(part) else None,
                phases=tensor(part.phase),
                actions=tensor(part.action),
                taught=tensor(part.taught) if self._taught else None,
                log_probabilities=tensor(part.log_probability),
                advantages=tensor(self.advantages[rows]),
                returns=tensor(self.returns[rows]),
            )
