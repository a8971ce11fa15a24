"""Adam, or Muon for the matrices and Adam for the rest."""

from collections.abc import Mapping
from contextlib import nullcontext
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

_MOMENTS = {"step", "exp_avg", "exp_avg_sq"}, {"momentum_buffer"}


class _InFloat32(TorchFunctionMode):
    """Torch's Muon works in bfloat16, which takes most CPUs ten times as long."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return args[0].clone() if func is Tensor.bfloat16 else func(*args, **kwargs or {})


class Optimizer:
    def __init__(self, network: nn.Module, kind: str) -> None:
        self._named = {k: each for k, each in network.named_parameters() if each.requires_grad}
        # A row of a table is learned by itself, so its update must not be mixed with the others'.
        tables = [
            m.weight for m in network.modules() if isinstance(m, nn.Embedding | nn.EmbeddingBag)
        ]
        self._matrices = {
            name: each
            for name, each in self._named.items()
            if kind == "muon" and each.ndim == 2 and min(each.shape) > 1
            if not any(each is table for table in tables)
        }
        rest = [each for name, each in self._named.items() if name not in self._matrices]
        self._adam = torch.optim.Adam([{"params": rest}], eps=1e-5, fused=True)
        self._muon = torch.optim.Muon(
            [{"params": [*self._matrices.values()]}],
            weight_decay=0.1,
            adjust_lr_fn="match_rms_adamw",
        )

    def step(self, rate: float) -> None:
        self._adam.param_groups[0]["lr"] = self._muon.param_groups[0]["lr"] = rate
        self._adam.step()
        if self._matrices:
            with _InFloat32() if next(iter(self._matrices.values())).is_cpu else nullcontext():
                self._muon.step()

    def _own(self, name: str) -> torch.optim.Optimizer:
        return self._muon if name in self._matrices else self._adam

    def state(self) -> dict[str, Tensor]:
        return {
            f"{name}/{key}": value
            for name, each in self._named.items()
            for key, value in self._own(name).state.get(each, {}).items()
        }

    def restore(self, state: Mapping[str, Tensor]) -> None:
        left = dict(state)
        for name, each in self._named.items():
            keys = _MOMENTS[name in self._matrices]
            if own := {key: left.pop(f"{name}/{key}") for key in keys if f"{name}/{key}" in left}:
                like = {
                    k: torch.zeros((), dtype=torch.float32) if k == "step" else each for k in keys
                }
                if any(
                    k not in own or (own[k].shape, own[k].dtype) != (v.shape, v.dtype)
                    for k, v in like.items()
                ):
                    raise ValueError(f"The moments of {name} do not fit it.")
                self._own(name).state[each] = {k: v.to(each.device) for k, v in own.items()}
        if left:
            raise ValueError(f"There is no weight for {next(iter(left))}.")
