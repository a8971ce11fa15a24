"""Networks that play the caller's seats of a `Batch` of tensors.

A seated network would be asked again and again, for ever fewer games. Here a row is one game's next
decision, whoever makes it, and so each network is called once a step, on its own rows.
"""

import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import torch
from torch import Tensor

from spoons_env import Step
from training.agents.policies import Answer, NetworkPolicy
from training.networks import Inputs, calling

_ROWS_A_THREAD = 256
Part = tuple[Tensor, Inputs]
"""Some rows of a step, and a network's inputs for them."""


class Played(NamedTuple):
    """Some of one player's decisions."""

    player: int
    rows: Tensor
    answer: Answer
    actions: Tensor
    log_probabilities: Tensor


@functools.cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child has none of its parent's threads."""
    return ThreadPoolExecutor(256, "play", torch.set_num_threads, (1,))


def _on_threads(work: Callable[[Any], Any], parts: Sequence[Any]) -> list[Any]:
    others = [_pool(os.getpid()).submit(work, part) for part in parts[1:]]
    return [work(parts[0]), *(other.result() for other in others)]


class Players:
    """`lineups` has a player's number for each game and seat, on the batch's device."""

    def __init__(
        self,
        policies: Mapping[int, NetworkPolicy],
        lineups: Tensor,
        bf16: bool = False,
        threads: int = 1,
    ) -> None:
        self.policies, self._lineups = policies, lineups
        self._bf16, self._threads = bf16, threads if lineups.is_cpu else 1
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
            yield from _on_threads(functools.partial(self._play, number, step, noise), parts)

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
        prepared = _on_threads(prepare, parts)
        device = calling.device_of(policy.network)
        if device == rows.device:
            return list(zip(parts, prepared, strict=True))
        return [(rows, Inputs(vars(Inputs._joined(prepared)), device))]

    def _play(self, player: int, step: Step, noise: Tensor, part: Part) -> Played:
        policy, (rows, choices) = self.policies[player], part
        device = calling.device_of(policy.network)
        with torch.autocast(device.type, torch.bfloat16, self._bf16):
            answer = policy.answer(choices, step.slot[rows])
        return Played(player, rows, answer, *answer.distribution.sample(noise[rows].to(device)))
