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


class Cut(NamedTuple):
    """Which decisions make a minibatch."""

    part: Tensor
    sizes: list[int] | None = None

    def shares(self, count: int) -> list["Cut"]:
        """About equal ones, in which each sequence stays whole."""
        if self.sizes is None:
            return [*map(Cut, self.part.tensor_split(count))]
        steps, count = self.part.split(self.sizes), min(count, self.sizes[0])
        owns = (
            [step[share::count] for step in steps if len(step) > share] for share in range(count)
        )
        return [Cut(torch.cat(own), [*map(len, own)]) for own in owns]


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

    def _shuffled(self, parts: int) -> Iterator[Cut]:
        # A tiny last part would make a noisy step, so a few rows are used twice to fill it up.
        count = len(self._rows)
        size = max(-(-count // parts), 2)
        order = torch.randperm(count, device=self._rows.device).repeat(-(-size * parts // count))
        for part in order[: size * parts].view(parts, size):
            yield Cut(part)

    def _sequences(self, parts: int) -> Iterator[Cut]:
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
            yield Cut(torch.as_tensor(rows, device=self._rows.device), reached.sum(axis=1).tolist())

    def cuts(self, parts: int) -> Iterator[Cut]:
        return (self._sequences if self.choices.count("state") else self._shuffled)(parts)

    def minibatch(self, cut: Cut) -> Minibatch:
        rows, advantages = self._rows[cut.part], self.advantages[cut.part]
        returns = advantages + self.values[cut.part]
        targets = self.targets.filled()._take(rows)._with(advantages=advantages, returns=returns)
        return Minibatch(self.choices.filled()._take(rows), targets, cut.sizes)

    def minibatches(self, parts: int) -> Iterator[Minibatch]:
        return map(self.minibatch, self.cuts(parts))
