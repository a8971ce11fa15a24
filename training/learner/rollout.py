"""The learner's decisions since its last update, and the minibatches that are cut from them."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from training.learner.gae import gae
from training.learner.settings import LearnerSettings
from training.networks import Inputs

NONE = -1
_COUNTS = "#"  # ends the name of a ragged tensor's counts


class Minibatch(NamedTuple):
    choices: Inputs
    targets: Inputs
    sizes: list[int] | None
    """For a recurrent network, how many sequences reach each step, as `Network.unroll` takes it."""


class Store:
    """Tensors by name, which grow by rows in memory that is used again and again."""

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self._buffers: dict[str, Tensor] = {}
        self._sizes: dict[str, int] = {}

    def append(self, named: Mapping[str, Any]) -> None:
        for name, rows in named.items():
            if isinstance(rows, tuple):
                self.append({name: rows[0], name + _COUNTS: rows[1]})
                continue
            start = self.count(name)
            end = self._sizes[name] = start + len(rows)
            if name not in self._buffers or end > len(self._buffers[name]):
                larger = rows.new_empty(end * 3 // 2, *rows.shape[1:], device=self._device)
                if start:
                    larger[:start] = self._buffers[name][:start]
                self._buffers[name] = larger
            self._buffers[name][start:end] = rows

    def count(self, name: str) -> int:
        return self._sizes.get(name, 0)

    def flat(self) -> dict[str, Tensor]:
        return {name: buffer[: self._sizes[name]] for name, buffer in self._buffers.items()}

    def filled(self) -> Inputs:
        flat = self.flat()
        pairs = {k: (flat[k], flat[k + _COUNTS]) for k in flat if k + _COUNTS in flat}
        return Inputs({k: rows for k, rows in flat.items() if not k.endswith(_COUNTS)} | pairs)

    def replace(self, named: Mapping[str, Any]) -> None:
        self._sizes = dict.fromkeys(self._sizes, 0)
        self.append(named)


class Rollout:
    def __init__(self, settings: LearnerSettings, device: torch.device) -> None:
        self._settings = settings
        self.choices, self.targets = Store(device), Store(device)
        """A row for each decision: the network's inputs, and what the loss needs besides."""
        self.steps = Store(device)
        """[T, N]: each game's `seat`, its `decision`'s row or NONE, its `rewards` and `ended`."""

    def __len__(self) -> int:
        return self.targets.count("actions")

    def estimate(self) -> int:
        """Work out the advantages. Returns how many decisions have one."""
        if not len(self):
            return 0
        steps, values, settings = self.steps.filled(), self.targets.flat()["values"], self._settings
        seats = torch.arange(steps.rewards.shape[2], device=values.device)
        acts = (steps.seat[:, :, None] == seats) & (steps.decision != NONE)[:, :, None]
        advantages, complete, self._earned = gae(
            acts,
            values[steps.decision],
            steps.rewards,
            steps.ended,
            settings.gamma,
            settings.gae_lambda,
        )
        self._rows, self._open = steps.decision[complete], (steps.decision != NONE) & ~complete
        self.values, self.advantages = values[self._rows], advantages[complete]
        return len(self._rows)

    def carry_over(self) -> None:
        """Keep only the decisions that have no advantage yet, as a step for each seat."""
        steps, games = self.steps.filled(), self._open.nonzero()[:, 1]
        rows, seats = steps.decision[self._open], steps.seat[self._open]
        for store in (self.choices, self.targets):
            store.replace(vars(store.filled()._take(rows)))
        shape = int(seats.max()) + 1 if len(seats) else 0, steps.seat.shape[1]
        kept = Inputs({k: v.new_zeros(*shape, *v.shape[2:]) for k, v in vars(steps).items()})
        kept.decision[:] = NONE
        kept.decision[seats, games] = torch.arange(len(rows), device=rows.device)
        kept.seat[seats, games] = seats
        kept.rewards[seats, games, seats] = self._earned[self._open]
        self.steps.replace(vars(kept))

    def _shuffled(self, parts: int) -> Iterator[tuple[Tensor, None]]:
        # A tiny last part would make a noisy step, so a few rows are used twice to fill it up.
        count = len(self._rows)
        size = max(-(-count // parts), 2)
        order = torch.randperm(count, device=self._rows.device).repeat(-(-size * parts // count))
        for part in order[: size * parts].view(parts, size):
            yield part, None

    def _sequences(self, parts: int) -> Iterator[tuple[Tensor, list[int]]]:
        """Cut minibatches of sequences: runs of one seat's decisions in one match."""
        slots = self.targets.flat()["slots"][self._rows].cpu().numpy()
        first = self.targets.flat()["first"][self._rows].cpu().numpy()
        order, count = slots.argsort(kind="stable"), len(slots)
        begins = np.flatnonzero(first[order] | (np.diff(slots[order], prepend=NONE) != 0))
        places = np.arange(count) - begins.repeat(np.diff(begins, append=count))
        starts = np.flatnonzero(places % self._settings.unroll == 0)
        lengths, mixed = np.diff(starts, append=count), torch.randperm(len(starts)).numpy()
        for part in np.array_split(np.resize(mixed, max(parts, len(mixed))), parts):
            part = part[np.argsort(-lengths[part], kind="stable")]
            if (lengths[part] == lengths[part[0]]).sum() == 1:  # a batch norm needs two rows
                part = np.append(part[0], part)
            times = np.arange(lengths[part[0]])[:, None]
            reached = times < lengths[part]
            rows = order[(starts[part] + times)[reached]]
            yield torch.as_tensor(rows, device=self._rows.device), reached.sum(axis=1).tolist()

    def minibatches(self, parts: int) -> Iterator[Minibatch]:
        choices, targets = self.choices.filled(), self.targets.filled()
        cut = self._sequences if "state" in vars(choices) else self._shuffled
        for part, sizes in cut(parts):
            rows, advantages = self._rows[part], self.advantages[part]
            own = targets._take(rows)._with(
                advantages=advantages, returns=advantages + self.values[part]
            )
            yield Minibatch(choices._take(rows), own, sizes)
