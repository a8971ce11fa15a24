"""What a network is given: tensors with a row for each decision."""

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import Tensor

from spoons_env import actions

SPOONS = slice(actions.spoon(0), actions.spoon(6) + 1)


class Inputs:
    """Tensors by name. A ragged one is a pair: its rows, and how many belong to each decision.

    `forward` may set more of them, for its losses to read.
    """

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
        return type(self)(vars(self) | tensors)

    def _take(self, rows: Tensor) -> "Inputs":
        def taken(tensor: Any) -> Any:
            if not isinstance(tensor, tuple):
                return tensor.index_select(0, rows)
            values, counts = tensor
            own = counts.index_select(0, rows)
            shifts = (counts.cumsum(0).index_select(0, rows) - own.cumsum(0)).repeat_interleave(own)
            places = shifts + torch.arange(len(shifts), device=rows.device)
            return values.index_select(0, places), own

        return Inputs({name: taken(tensor) for name, tensor in vars(self).items()})

    @staticmethod
    def _joined(parts: Sequence["Inputs"]) -> "Inputs":
        def joined(*own: Any) -> Any:
            return tuple(map(joined, *own)) if isinstance(own[0], tuple) else torch.cat(own)

        return Inputs({name: joined(*(vars(p)[name] for p in parts)) for name in vars(parts[0])})
