"""Steps whose fields are torch tensors. On the CPU they share the arrays' memory."""

from typing import Any

import numpy as np
import torch

from spoons_env.batch.action_checks import checked_actions
from spoons_env.batch.runner import Runner
from spoons_env.batch.step.outputs import FIELDS, Layout, Step, arrays_of, check_out

_MASK = FIELDS.index("action_mask")


def _as_tensors(arrays: tuple[np.ndarray, ...]) -> list[torch.Tensor]:
    tensors = [*map(torch.from_numpy, arrays)]
    tensors[_MASK] = tensors[_MASK].view(torch.bool)
    return tensors


def _describe(tensor: torch.Tensor) -> tuple[Any, ...]:
    return tensor.shape, tensor.dtype, tensor.device, tensor.is_contiguous(), tensor.requires_grad


def mark_written(out: Step) -> Step:
    """Tell autograd, so that it refuses a backward pass that needs what has been written over."""
    torch.autograd.graph.increment_version(arrays_of(out))
    return out


class TensorSteps:
    """Makes, checks and fills the steps of a batch that has a device."""

    from_numpy = staticmethod(torch.from_numpy)

    def __init__(self, layout: Layout, device: torch.device) -> None:
        self.device = device
        empty = _as_tensors(tuple(np.empty(0, dtype) for _, dtype in layout))
        self._wanted = [
            (shape, like.dtype, device, True, False)
            for (shape, _), like in zip(layout, empty, strict=True)
        ]

    @staticmethod
    def to_numpy(given: Any) -> Any:
        """A tensor as an array, and anything else as it is."""
        return given.numpy(force=True) if torch.is_tensor(given) else given

    def new(self) -> Step:
        return Step(
            *(
                torch.empty(shape, dtype=dtype, device=self.device)
                for shape, dtype, *_ in self._wanted
            )
        )

    def checked(self, out: object) -> Step:
        what = f"a contiguous tensor on {self.device} that needs no gradient"
        return check_out(out, self._wanted, _describe, what)

    def from_arrays(self, step: Step) -> Step:
        return Step(*(tensor.to(self.device) for tensor in _as_tensors(arrays_of(step))))

    def step_on_cpu(self, runner: Runner, actions: Any, out: Step | None) -> Step:
        played = checked_actions(runner, actions.cpu() if torch.is_tensor(actions) else actions)
        if out is None:
            return self.from_arrays(runner.step(played))
        arrays = [tensor.numpy() for tensor in arrays_of(self.checked(out))]
        arrays[_MASK] = arrays[_MASK].view(np.int8)
        runner.step(played, Step(*arrays))
        return mark_written(out)
