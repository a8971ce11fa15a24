"""Adam, or Muon for the matrices and Adam for the rest."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy
from torch.overrides import TorchFunctionMode

_ADAM_STATE = ("step", "exp_avg", "exp_avg_sq")
_MUON_STATE = ("momentum_buffer",)


class _InFloat32(TorchFunctionMode):
    """Torch's Muon works in bfloat16, which takes most CPUs ten times as long."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return args[0].clone() if func is Tensor.bfloat16 else func(*args, **kwargs or {})


def _is_matrix(weight: Tensor) -> bool:
    return weight.ndim == 2 and min(weight.shape) > 1


class Optimizer:
    """It also holds the frozen weights, which it passes over until they are unfrozen."""

    def __init__(
        self, network: nn.Module, kind: str, weight_decay: float = 0.1, bf16: bool = False
    ) -> None:
        self._named = {
            name: weight
            for name, weight in network.named_parameters()
            if weight.requires_grad or weight.is_floating_point()
        }
        for weight in self._named.values():
            # Fused Adam reads memory from end to end, so a strided view must be packed first.
            if not is_lazy(weight) and weight.stride() != torch.empty_like(weight).stride():
                weight.data = weight.data.clone()
        # A row of a table is learned by itself, so its update must not be mixed with the others'.
        tables = {
            id(module.weight)
            for module in network.modules()
            if isinstance(module, nn.Embedding | nn.EmbeddingBag)
        }
        self._matrices = {
            name: weight
            for name, weight in self._named.items()
            if kind == "muon" and _is_matrix(weight) and id(weight) not in tables
        }
        rest = [weight for name, weight in self._named.items() if name not in self._matrices]
        self._adam = torch.optim.Adam([{"params": rest}], eps=1e-5, fused=True)
        # Only large matrices gain by bfloat16.
        self._large = {k for k, each in self._matrices.items() if bf16 and each.numel() >= 2**15}
        self._muon, self._muon_of_large = (
            torch.optim.Muon(
                [{"params": [w for k, w in self._matrices.items() if (k in self._large) == large]}],
                weight_decay=weight_decay,
                adjust_lr_fn="match_rms_adamw",
            )
            for large in (False, True)
        )

    def step(self, rate: float) -> None:
        for each in (self._adam, self._muon, self._muon_of_large):
            (group,) = each.param_groups
            group["lr"] = rate
            if group["params"]:
                in_float32 = each is self._muon and group["params"][0].is_cpu
                with _InFloat32() if in_float32 else nullcontext():
                    each.step()

    def _own(self, name: str) -> torch.optim.Optimizer:
        if name in self._large:
            return self._muon_of_large
        return self._muon if name in self._matrices else self._adam

    def state(self) -> dict[str, Tensor]:
        return {
            f"{name}/{key}": value
            for name, each in self._named.items()
            for key, value in self._own(name).state.get(each, {}).items()
        }

    def restore(self, state: Mapping[str, Tensor]) -> None:
        left = dict(state)
        for name, weight in self._named.items():
            keys = _MUON_STATE if name in self._matrices else _ADAM_STATE
            saved = {key: left.pop(f"{name}/{key}", None) for key in keys}
            if all(tensor is None for tensor in saved.values()):
                continue
            for key, tensor in saved.items():
                # Laid out in memory as the weight is, which a file does not record.
                own = torch.empty_like(weight)
                if key == "step":
                    own = weight.new_empty((), dtype=torch.float32)
                if tensor is None or (tensor.shape, tensor.dtype) != (own.shape, own.dtype):
                    raise ValueError(f"The moments of {name} do not fit it.")
                self._own(name).state[weight][key] = own.copy_(tensor)
        if left:
            raise ValueError(f"There is no weight for {next(iter(left))}.")
