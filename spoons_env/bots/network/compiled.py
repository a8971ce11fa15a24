"""A trained `moves` network as a policy, without torch."""

import copy
import functools
import json
import math
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import safetensors.numpy

from spoons_env import actions
from spoons_env._checks import flag, real
from spoons_env._pickling import OwnsArrays
from spoons_env.bots.network import forward, layers
from spoons_env.bots.protocols import Choices
from spoons_env.bots.trained import Trained
from spoons_env.engine.state import SEATS
from spoons_env.features import api as features
from spoons_env.features import notes
from spoons_env.features.table import MOVE, RECALLED_MOVE
from spoons_env.files import read_tensor_file
from spoons_env.game import View

_IN_WHEEL = Path(__file__).parents[2] / "shipped"
_HOME = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[3] / "checkpoints"
_WEAKEST_FIRST = ("baseline", "champion", "master", "grandmaster")
SHIPPED = MappingProxyType({name: _HOME / name for name in _WEAKEST_FIRST})
"""The folder of each checkpoint that comes with the package."""
TEMPERATURES = (0.001, 100)
_BLOCK = 240  # decisions that are described at once
_SPOONS = forward.TERM_OF[actions.FIRST_SPOON : actions.CALL_RANK]
_NO_VALUES = np.zeros(0, np.float32)


class _Workspace(threading.local):
    """Each thread's own arrays to work in. Only the pages that are used take up memory."""

    def __init__(self) -> None:
        most = _BLOCK, _BLOCK * actions.NUM_ACTIONS, _BLOCK * features.MOST_MOVES
        self.found = functools.cache(lambda move_size: features.empty_features(*most, move_size))
        self.probabilities = np.empty((_BLOCK, actions.NUM_ACTIONS), np.float32)
        self.work = functools.lru_cache(4)(lambda width: layers.aligned_zeros(*forward.WORK, width))


_workspace = _Workspace()


def _move_size(weights: Mapping[str, Any]) -> int:
    remembers = np.shape(weights["move_in.weight"])[1:] == (RECALLED_MOVE.size,)
    return RECALLED_MOVE.size if remembers else MOVE.size


def _layers(weights: Mapping[str, Any]) -> list[tuple[np.ndarray, np.ndarray]]:
    """Return a copy of each layer's weight and bias, after checking that they fit together."""
    depth = sum(name.startswith("trunk.") and name.endswith(".weight") for name in weights)
    names = [*forward.LAYERS, *(f"trunk.{number}" for number in range(depth))]
    given = {"player_in.weight": np.zeros((0, forward.PLAYER))} | dict(weights)
    matrices = [np.asarray(given[f"{name}.weight"], np.float32) for name in names]
    part, player, width, head, _, mixed, *_ = map(len, matrices)
    shapes = [
        (part, forward.SUIT),
        (player, forward.PLAYER),
        (width, forward.TABLE + part + (player or SEATS * forward.PLAYER)),
        (head, _move_size(weights)),
        (head, width),
        (mixed, head),
        (mixed, width),
        (forward.TERM_OF[-1] + 1, width),
        (head, width),
        (mixed, head),
        (1, mixed),
        *[(width, width)] * depth,
    ]
    found = []
    for name, matrix, shape in zip(names, matrices, shapes, strict=True):
        bias = np.asarray(given.get(f"{name}.bias", np.zeros(len(matrix))), np.float32)
        if (matrix.shape, bias.shape) != (shape, shape[:1]):
            raise ValueError(f"{name} does not fit the other layers")
        if not (np.isfinite(matrix).all() and np.isfinite(bias).all()):
            raise ValueError(f"{name} is not finite")
        found.append((matrix.copy(), bias.copy()))
    return found


class CompiledNetwork(OwnsArrays, Trained):
    """Plays with the weights of a `moves` network, which are arrays by name as in a checkpoint.

    `temperature` divides its logits outside the race. Without `learn_race` it picks spoons at
    random. With the weights of `moves@memory=true`, it keeps notes for each slot.
    """

    blind_to = ("reshuffle", "max_turns", "powers", "deck")
    """The fields of `Rules` that its features leave out."""

    def __init__(
        self, weights: Mapping[str, Any], temperature: float = 1.0, learn_race: bool = True
    ) -> None:
        self.name = "moves"
        """What results and records call it."""
        self._learn_race = flag("learn_race", learn_race)
        self.temperature = real("temperature", temperature, *TEMPERATURES)
        """What its logits are divided by."""
        self.set_weights(weights)
        self._notes = np.zeros((0, notes.NOTES_SIZE if self.history else 0), np.float32)

    def set_weights(self, weights: Mapping[str, Any]) -> None:
        """Play on with a copy of these, which must be of the same kind of network."""
        try:
            found = _layers(weights)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise ValueError(
                f"These are not the weights of a moves network ({error!r}). Give what "
                "safetensors.numpy.load_file reads from its policy.safetensors."
            ) from None
        self._move_size = _move_size(weights)
        self.history = 0 if self._move_size == MOVE.size else notes.HISTORY
        terms, biases = found[forward.LAYERS.index("terms_out")]
        if self.history:  # it tells spoons apart by their moves, and so has no favourite
            terms[_SPOONS], biases[_SPOONS] = terms[_SPOONS[0]], biases[_SPOONS[0]]
        spoons = np.column_stack([terms, biases])[_SPOONS]
        tells_spoons_apart = bool(self.history or (spoons != spoons[0]).any())
        self.random_spoons = not (self._learn_race and tells_spoons_apart)
        self._weights, places = layers.packed(found)
        self._layers = places.view(np.uint8)
        widest = max(places["inputs"][places["outputs"] > 0].max(), places["outputs"].max())
        # Half a panel more, or the rows would all fall into the same few lines of the cache.
        self._width = int(widest + -widest % layers.PANEL + layers.PANEL // 2)
        self._align()

    def _align(self) -> None:
        if self._weights.ctypes.data % layers.LINE:
            aligned = layers.aligned_zeros(len(self._weights))
            aligned[:] = self._weights
            self._weights = aligned

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._align()

    def __repr__(self) -> str:
        return f"<CompiledNetwork {self.name}>"

    def refresh(self) -> None:
        """Called before each use, so that a subclass can give `set_weights` any new ones."""

    @property
    def memories(self) -> np.ndarray:
        """Its notes, as `features.recall` keeps them."""
        return self._notes

    def fork(self, memories: np.ndarray | None = None) -> Self:
        """The same network with a memory of its own, which is empty or a copy of `memories`."""
        twin = copy.copy(self)
        twin._notes = np.array(self._notes[:0] if memories is None else memories, np.float32)
        return twin

    def _in_blocks(
        self, describe: Callable[[tuple[np.ndarray, ...], np.ndarray], int], rows: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield blocks of rows with their probabilities, which the next block writes over."""
        found, work = _workspace.found(self._move_size), _workspace.work(self._width)
        # Being predictable is a fault in the race, so there the policy is not sharpened.
        temperatures = float(self.temperature), math.inf if self.random_spoons else 1.0
        plain, out = tuple(found), _workspace.probabilities
        for first in range(0, len(rows), _BLOCK):
            some = rows[first : first + _BLOCK]
            count = len(some)
            describe(plain, some)
            forward.forward(self._weights, self._layers, plain, count, work, out, _NO_VALUES)
            forward.softmax(found.actions, found.action_counts[:count], *temperatures, out)
            yield some, out

    def _slots(self, choices: Choices) -> tuple[np.ndarray, np.ndarray]:
        """Make room for the choices' notes. Return their slots, and those that begin a match."""
        if choices.slot is None or choices.first is None:
            raise ValueError(f"{self.name} has a memory, which needs each choice's slot and first.")
        slots = np.asarray(choices.slot)
        if (missing := slots.max(initial=-1) + 1 - len(self._notes)) > 0:
            self._notes = np.pad(self._notes, ((0, missing), (0, 0)))
        return slots, slots.compress(np.asarray(choices.first))

    def _recalling(self, choices: Choices) -> Callable[..., int]:
        _, beginning = self._slots(choices)
        arrays = notes.checked(choices, self._notes)
        self._notes[beginning] = 0
        return functools.partial(notes.recall_into, arrays, self._notes)

    def outputs(self, described: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Logits and values, from what `features.describe` gave, or with a memory `recall`.

        Illegal actions' logits are 0.
        """
        self.refresh()
        found = features.checked(described, self._move_size)
        count, work = len(found.positions), _workspace.work(self._width)
        out = np.empty((count, actions.NUM_ACTIONS), np.float32), np.empty(count, np.float32)
        forward.forward(self._weights, self._layers, tuple(found), count, work, *out)
        return out

    def probabilities(self, choices: Choices) -> np.ndarray:
        """An array of shape (n, `NUM_ACTIONS`). A `Step` will do for `Choices`."""
        self.refresh()
        observations, masks = features.with_masks(choices.observation, choices.action_mask)
        out = np.empty(masks.shape, np.float32)
        plain = functools.partial(features.describe_into, observations, masks)
        describe = self._recalling(choices) if self.history else plain
        for rows, some in self._in_blocks(describe, np.arange(len(out))):
            out[rows] = some[: len(rows)]
        return out

    def values(self, choices: Choices | View) -> Any:
        """The critic's estimates: an array of shape (n,), or for a `View` a float."""
        if isinstance(choices, View):
            return super().values(choices)
        if not self.history:
            return self.outputs(features.describe(choices.observation, choices.action_mask))[1]
        slots, beginning = self._slots(choices)
        before = self._notes[slots]
        self._notes[beginning] = 0
        try:
            return self.outputs(notes.recall(choices, self._notes))[1]
        finally:
            self._notes[slots] = before


@functools.cache
def shipped(name: str) -> CompiledNetwork:
    """Load a shipped network once, because a thousand single environments may each seat it."""
    config = json.loads((SHIPPED[name] / "config.json").read_bytes())
    weights = safetensors.numpy.load(read_tensor_file(SHIPPED[name] / "policy.safetensors"))
    network = CompiledNetwork(weights, config["network"]["temperature"])
    network.name = name
    network.needs_usual_cards = True
    return network
