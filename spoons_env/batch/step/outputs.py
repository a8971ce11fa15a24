"""What a batch hands back."""

from collections import namedtuple
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from operator import attrgetter
from typing import Any, TypeAlias

import numpy as np

from spoons_env.actions import NUM_ACTIONS
from spoons_env.batch.step.buffer_pool import BufferPool
from spoons_env.engine.state import SEATS
from spoons_env.events import Event
from spoons_env.layout import OBSERVATION_SIZE
from spoons_env.messages import brief

ArrayOrTensor: TypeAlias = Any
Layout: TypeAlias = list[tuple[tuple[int, ...], np.dtype[Any]]]
_DESCRIBE = attrgetter("shape", "dtype", "flags.carray")


@dataclass(frozen=True, eq=False)
class Step:
    """Arrays with a row for each game, or tensors if the batch has a device.

    Those by absolute seat are as wide as the largest table. NumPy searches `action_mask.view(bool)`
    several times faster than the `int8` mask itself.
    """

    observation: ArrayOrTensor
    """(n, 532) floats: what the seat that must choose sees."""
    action_mask: ArrayOrTensor
    """(n, 131): its legal actions, as zeros and ones, or in a tensor as truth values."""
    seat: ArrayOrTensor
    """(n,): the seat that must choose."""
    phase: ArrayOrTensor
    """(n,): the phase, as its position in `list(Phase)`."""
    first: ArrayOrTensor
    """(n,): whether this is that seat's first choice of the episode."""
    seats: ArrayOrTensor
    """(n, 8): the absolute seat of each of the observation's players, or -1."""
    history: ArrayOrTensor
    """(n, history, 4): the seat's last events, oldest first after any zero rows."""
    history_total: ArrayOrTensor
    """(n,): how many events the seat has seen in the episode, if any history is kept."""

    # The rest is what has happened since the last step.
    rewards: ArrayOrTensor
    """(n, seats): each seat's reward since the last step."""
    done: ArrayOrTensor
    """(n,): whether the game ended. If games restart, the row's choice belongs to the next one."""
    round_over: ArrayOrTensor
    """(n,): whether any round ended."""
    rounds: ArrayOrTensor
    """(n,): how many rounds ended."""
    round_points: ArrayOrTensor
    """(n, seats): the penalty points of those rounds."""
    blocked: ArrayOrTensor
    """(n,): how many of them were blocked."""
    races_lost: ArrayOrTensor
    """(n, seats): how many races for spoons each seat lost."""
    scores: ArrayOrTensor
    """(n, seats): the totals now, or the final ones where `done`."""

    @property
    def slot(self) -> ArrayOrTensor:
        """(n,): a fixed number for each game and seat, under which to keep a memory."""
        if isinstance(self.seat, np.ndarray):
            return np.arange(len(self.seat)) * SEATS + self.seat
        import torch

        return torch.arange(len(self.seat), device=self.seat.device) * SEATS + self.seat


FIELDS = tuple(field.name for field in fields(Step))
Outputs: Any = namedtuple("Outputs", FIELDS)  # type: ignore[misc]
"""A step, as compiled code can read it."""
arrays_of: Callable[[Step], tuple[Any, ...]] = attrgetter(*FIELDS)


def step_layout(games: int, width: int, history: int) -> Layout:
    """The shape and the type of each field, in their order."""
    rows: dict[str, Any] = {
        "observation": (np.float32, OBSERVATION_SIZE),
        "action_mask": (np.int8, NUM_ACTIONS),
        "seat": (np.int64,),
        "phase": (np.int64,),
        "first": (np.bool_,),
        "seats": (np.int8, SEATS),
        "history": (np.int16, history, len(Event._fields)),
        "history_total": (np.int64,),
        "rewards": (np.float32, width),
        "done": (np.bool_,),
        "round_over": (np.bool_,),
        "rounds": (np.int32,),
        "round_points": (np.int32, width),
        "blocked": (np.int32,),
        "races_lost": (np.int32, width),
        "scores": (np.int32, width),
    }
    return [((games, *shape), np.dtype(kind)) for kind, *shape in map(rows.__getitem__, FIELDS)]


def check_out(out: object, wanted: list[Any], describe: Callable[[Any], Any], what: str) -> Step:
    """Check every array of a step that is to be written, because compiled code checks no bounds.

    `wanted` has what `describe` must give for each field, beginning with its shape and its type.
    """
    if not isinstance(out, Step):
        raise ValueError(f"out must be a Step that this batch gave, not {brief(out)}.")
    with suppress(AttributeError):  # a field may be no array at all
        if [*map(describe, arrays_of(out))] == wanted:
            return out
    for name, array, expected in zip(FIELDS, arrays_of(out), wanted, strict=True):
        with suppress(AttributeError):
            if describe(array) == expected:
                continue
        shape, dtype, *_ = expected
        raise ValueError(
            f"out.{name} must be {what}, with shape {shape} and type {dtype}. "
            "Give a step of this batch, or no out."
        )
    return out


class StepMaker:
    """Makes and checks steps of NumPy arrays."""

    def __init__(self, games: int, width: int, history: int) -> None:
        self.layout = step_layout(games, width, history)
        self._makers = [BufferPool.maker(*each) for each in self.layout]
        self._wanted = [(*each, True) for each in self.layout]

    def new(self) -> Step:
        return Step(*[make() for make in self._makers])

    def checked(self, out: object) -> Step:
        return check_out(out, self._wanted, _DESCRIBE, "a writable, contiguous NumPy array")
