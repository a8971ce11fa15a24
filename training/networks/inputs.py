"""What a network is given: tensors with a row for each decision."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from spoons_env import actions

SPOONS = slice(actions.spoon(0), actions.spoon(6) + 1)


class Inputs:
    """Tensors by name. A ragged one is a pair: its rows, and how many belong to each decision."""

    observation: Tensor
    """(n, 532) floats."""
    action_mask: Tensor
    """(n, 131) truth values."""
    history: Tensor
    """(n, `history`, 4) integers: the seat's last events, oldest first after any zero rows."""
    history_total: Tensor
    """With `history`: how many events the seat has seen in the match."""
    seats: Tensor
    """With `history`: the absolute seat of each of the observation's 8 players, or -1."""
    state: Tensor
    """(n, `state_size`) floats: what `forward` returned at the seat's previous decision."""
    notes: Tensor
    """With `notes_size`, in `prepare` only: every seat's notes, a row each, to change in place."""
    slot: Tensor
    """With `notes`: (n,) each decision's row of them."""

    def __init__(self, arrays: Mapping[str, Any], device: torch.device | str | None = None) -> None:
        for name, array in arrays.items():
            if isinstance(array, tuple):
                setattr(self, name, tuple(torch.as_tensor(part, device=device) for part in array))
            else:
                setattr(self, name, torch.as_tensor(array, device=device))

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(
            f"There is no {name!r}, only {', '.join(vars(self))}. A network asks for events by "
            "setting `history`, for a state with `state_size`, and for notes with `notes_size`."
        )

    def _with(self, **tensors: Tensor) -> "Inputs":
        return Inputs(vars(self) | tensors)

    def _between(self, start: int, stop: int) -> "Inputs":
        def cut(tensor: Any) -> Any:
            if not isinstance(tensor, tuple):
                return tensor[start:stop]
            values, counts = tensor
            return values[int(counts[:start].sum()) : int(counts[:stop].sum())], counts[start:stop]

        return Inputs({name: cut(tensor) for name, tensor in vars(self).items()})
