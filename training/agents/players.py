"""Networks that play the caller's seats of a `Batch` of tensors.

A seated network would be asked again and again, for ever fewer games. Here a row is one game's next
decision, whoever makes it, and so each network is called once a step, on its own rows.
"""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from spoons_env import Step
from training._common.machine import on_threads
from training.agents.policies import NetworkPolicy
from training.networks import Inputs, calling

_ROWS_A_THREAD = 256
Part = tuple[Tensor, Inputs]
"""Some rows of a step, and a network's inputs for them."""


class Played(NamedTuple):
    """One player's decisions in a step."""

    player: int
    rows: Tensor
    choices: Sequence[Inputs]
    """In parts, as `forward` left them."""
    values: Tensor
    actions: Tensor
    log_probabilities: Tensor


class Players:
    """`lineups` has a player's number for each game and seat, on the batch's device.

    The players whose numbers are `in_bf16` multiply in bfloat16.
    """

    def __init__(
        self,
        policies: Mapping[int, NetworkPolicy],
        lineups: Tensor,
        in_bf16: Container[int] = (),
        threads: int = 1,
    ) -> None:
        self.policies, self._lineups = policies, lineups
        self._in_bf16, self._threads = in_bf16, threads if lineups.is_cpu else 1
        self._rows = torch.arange(len(lineups), device=lineups.device)

    def choose(
        self, step: Step, noise: Tensor, on_inputs: Callable[[int, Inputs], None] | None = None
    ) -> Iterator[Played]:
        """`noise` has a number in [0, 1) for each row, from which its action is sampled.

        `on_inputs` gets each player's inputs before its network, which may edit them in place.
        """
        player = self._lineups.gather(1, step.seat[:, None]).squeeze(1)
        for number, policy in self.policies.items():
            is_alone = len(self.policies) == 1
            rows = self._rows if is_alone else (player == number).nonzero().squeeze(1)
            if policy.remembers:
                policy.make_room(step.seats.numel())
            if not len(rows):
                continue
            parts = self._prepare(policy, step, rows)
            if on_inputs:
                for _, choices in parts:
                    on_inputs(number, choices)
            yield self._play(number, step, rows, parts, noise)

    def _prepare(self, policy: NetworkPolicy, step: Step, rows: Tensor) -> list[Part]:
        """Split the rows among the threads, unless the network is on another device."""

        @torch.no_grad()
        def prepare(part: Tensor) -> Inputs:
            own: Any = part
            if len(rows) == len(step.slot) and part.is_cpu:  # a stretch, which need not be copied
                own = slice(int(part[0]), int(part[-1]) + 1)
            seen = calling.visible(policy.network, step, own)
            return policy.prepare(seen, step.slot[own], step.first[own])

        parts = rows.tensor_split(max(min(self._threads, len(rows) // _ROWS_A_THREAD), 1))
        has_work = calling.prepares(type(policy.network))  # or waking a thread would cost more
        prepared = on_threads(prepare, parts) if has_work else [*map(prepare, parts)]
        device = calling.device_of(policy.network)
        if device == rows.device:
            return list(zip(parts, prepared, strict=True))
        return [(rows, Inputs(vars(Inputs._joined(prepared)), device))]

    def _play(
        self, player: int, step: Step, rows: Tensor, parts: list[Part], noise: Tensor
    ) -> Played:
        """Only the network runs on the threads. Sampling is too brief to gain by them."""
        policy, slots = self.policies[player], step.slot
        device = calling.device_of(policy.network)

        def run(part: Part) -> tuple[Any, ...]:
            with torch.autocast(device.type, torch.bfloat16, player in self._in_bf16):
                return policy.outputs(part[1], slots[part[0]])

        choices, *tensors = zip(*on_threads(run, parts), strict=True)
        mask, logits, values = (own[0] if len(own) == 1 else torch.cat(own) for own in tensors)
        drawn = policy.distribution(logits, mask).sample(noise[rows].to(device))
        return Played(player, rows, choices, values, *drawn)
