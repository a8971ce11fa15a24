"""A batch that takes and gives torch tensors on the CPU. They share the arrays' memory."""

from typing import Any

import numpy as np
import torch

from spoons_env.batch.arrays import Arrays
from spoons_env.batch.runner import Runner
from spoons_env.batch.seating import Adviser
from spoons_env.batch.steps import FIELDS, Step, arrays_of, check_out

_MASK = FIELDS.index("action_mask")


def _as_tensors(arrays: tuple[np.ndarray, ...]) -> list[torch.Tensor]:
    tensors = [*map(torch.from_numpy, arrays)]
    tensors[_MASK] = tensors[_MASK].view(torch.bool)
    return tensors


def _describe(tensor: torch.Tensor) -> tuple[Any, ...]:
    return tensor.shape, tensor.dtype, tensor.device, tensor.is_contiguous(), tensor.requires_grad


class Tensors(Arrays):
    def __init__(self, runner: Runner, device: torch.device) -> None:
        super().__init__(runner)
        self.device, layout = device, runner.steps.layout
        empty = _as_tensors(tuple(np.empty(0, dtype) for _, dtype in layout))
        self._wanted = [
            (shape, like.dtype, device, True, False)
            for (shape, _), like in zip(layout, empty, strict=True)
        ]

    def _to_write(self, out: Step) -> Step:
        what = f"a contiguous tensor on {self.device} that needs no gradient"
        return check_out(out, self._wanted, _describe, what)

    def _written(self, out: Step) -> Step:
        """Autograd then refuses a backward pass that needs what has been written over."""
        torch.autograd.graph.increment_version(arrays_of(out))
        return out

    def step(self, actions: Any, out: Step | None, wait: bool) -> Step:
        played = self.runner.checked(actions.cpu() if torch.is_tensor(actions) else actions)
        if out is None:
            return self.upload(self.runner.step(played))
        arrays = [tensor.numpy() for tensor in arrays_of(self._to_write(out))]
        arrays[_MASK] = arrays[_MASK].view(np.int8)
        self.runner.step(played, Step(*arrays))
        return self._written(out)

    def suggest(self, adviser: Adviser) -> torch.Tensor:
        return torch.from_numpy(super().suggest(adviser))

    def hands(self) -> torch.Tensor:
        return torch.from_numpy(super().hands())

    def upload(self, step: Step) -> Step:
        return Step(*(tensor.to(self.device) for tensor in _as_tensors(arrays_of(step))))
