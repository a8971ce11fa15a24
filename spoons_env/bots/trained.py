"""A trained `moves` network as a policy, without torch."""

import functools
import json
import math
import threading
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any

import numpy as np
import safetensors.numpy

from spoons_env import actions
from spoons_env._checks import flag, real
from spoons_env._pickling import OwnsArrays
from spoons_env.bots import forward, layers
from spoons_env.bots.protocols import Choices
from spoons_env.engine.state import SEATS
from spoons_env.features import api as features
from spoons_env.features.table import MOVE
from spoons_env.view import View

_IN_WHEEL = Path(__file__).parents[1] / "shipped"
_HOME = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "checkpoints"
SHIPPED = MappingProxyType({name: _HOME / name for name in ("baseline", "champion")})
"""The folder of each checkpoint that comes with the package."""
TEMPERATURES = (0.001, 100)
_BLOCK = 240  # decisions that are described at once
_NO_VALUES = np.zeros(0, np.float32)


class _Room(threading.local):
    """Each thread's own arrays to work in. Only the pages that are used take up memory."""

    def __init__(self) -> None:
        self.found = features.room_for(
            _BLOCK, _BLOCK * actions.NUM_ACTIONS, _BLOCK * features.MOST_MOVES
        )
        self.probabilities = np.empty((_BLOCK, actions.NUM_ACTIONS), np.float32)
        self.work = functools.lru_cache(4)(lambda width: layers.aligned_zeros(*forward.WORK, width))


_room = _Room()


def _layers(weights: Mapping[str, Any]) -> list[tuple[np.ndarray, np.ndarray]]:
    """The weight and bias of each layer, once it is sure that they fit together."""
    depth = sum(name.startswith("trunk.") and name.endswith(".weight") for name in weights)
    names = [*forward.LAYERS, *(f"trunk.{number}" for number in range(depth))]
    given = {"player_in.weight": np.zeros((0, forward.PLAYER))} | dict(weights)
    matrices = [np.asarray(given[f"{name}.weight"], np.float32) for name in names]
    part, player, width, head, _, mixed, *_ = map(len, matrices)
    shapes = [
        (part, forward.SUIT),
        (player, forward.PLAYER),
        (width, forward.TABLE + part + (player or SEATS * forward.PLAYER)),
        (head, MOVE.size),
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
        found.append((matrix, bias))
    return found


class CompiledNetwork(OwnsArrays):
    """Plays with the weights of a `moves` network, which are arrays by name as in a checkpoint.

    `temperature` divides its logits outside the race. Without `learn_race` it picks spoons at
    random.
    """

    thread_safe = True
    """Several threads may call it at once."""

    def __init__(
        self, weights: Mapping[str, Any], temperature: float = 1.0, learn_race: bool = True
    ) -> None:
        self.name = "moves"
        """What results and records call it."""
        self.temperature = real("temperature", temperature, *TEMPERATURES)
        """Divides its logits outside the race."""
        try:
            found = _layers(weights)
        except (KeyError, TypeError, ValueError, AttributeError) as error:
            raise ValueError(
                f"These are not the weights of a moves network ({error!r}). Give what "
                "safetensors.numpy.load_file reads from its policy.safetensors."
            ) from None
        terms = np.column_stack(found[forward.LAYERS.index("terms_out")])
        spoons = terms[forward.TERM_OF[actions.FIRST_SPOON : actions.CALL_RANK]]
        self._learns_race = flag("learn_race", learn_race) and bool((spoons != spoons[0]).any())
        self._weights, places = layers.packed(found)
        self._layers = places.view(np.uint8)
        widest = max(places["inputs"][places["outputs"] > 0].max(), places["outputs"].max())
        # Half a panel more, or the rows would all fall into the same few lines of the cache.
        self._width = int(widest + -widest % layers.PANEL + layers.PANEL // 2)
        self._align()

    def _align(self) -> None:
        if self._weights.ctypes.data % layers.LINE:
            weights, self._weights = self._weights, layers.aligned_zeros(len(self._weights))
            self._weights[:] = weights

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        self._align()

    def __repr__(self) -> str:
        return f"<CompiledNetwork {self.name}>"

    def _in_blocks(
        self, observations: np.ndarray, masks: np.ndarray, rows: np.ndarray
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Some of the rows, and their probabilities, which last until the next are asked for."""
        found, out, work = _room.found, _room.probabilities, _room.work(self._width)
        # Being predictable is a fault in the race, so there the policy is not sharpened.
        temperatures = float(self.temperature), 1.0 if self._learns_race else math.inf
        plain = tuple(found)
        for first in range(0, len(rows), _BLOCK):
            count = len(some := rows[first : first + _BLOCK])
            features.describe_into(plain, observations, masks, some)
            forward.forward(self._weights, self._layers, plain, count, work, out, _NO_VALUES)
            forward.softmax(found.actions, found.action_counts[:count], *temperatures, out)
            yield some, out

    def outputs(self, described: Sequence[Any]) -> tuple[np.ndarray, np.ndarray]:
        """Logits and values, from what `features.describe` gave. Illegal actions' logits are 0."""
        found = features.checked(described)
        count, work = len(found.positions), _room.work(self._width)
        out = np.empty((count, actions.NUM_ACTIONS), np.float32), np.empty(count, np.float32)
        forward.forward(self._weights, self._layers, tuple(found), count, work, *out)
        return out

    def probabilities(self, choices: Choices) -> np.ndarray:
        """A row of 131 for each choice. A `Step` will do for `Choices`."""
        observations, masks = features.with_masks(choices.observation, choices.action_mask)
        out = np.empty(masks.shape, np.float32)
        for rows, some in self._in_blocks(observations, masks, np.arange(len(out))):
            out[rows] = some[: len(rows)]
        return out

    def act(self, view: View, rng: np.random.Generator) -> int:
        """Sample an action, for use with one `Game`."""
        if not view.legal_actions:
            raise ValueError(f"Seat {view.seat} owes no choice. Ask a seat in game.to_act.")
        rows = view.observation[None].copy(), view.action_mask[None].copy()
        weights = self.probabilities(Choices(*rows, *[None] * 3))  # type: ignore[arg-type]
        legal = weights[0, list(view.legal_actions)].astype(float)
        return int(rng.choice(view.legal_actions, p=legal / legal.sum()))


@functools.cache
def shipped(name: str) -> CompiledNetwork:
    """One for the whole process, because a thousand single environments may each seat it."""
    config = json.loads((SHIPPED[name] / "config.json").read_bytes())
    weights = safetensors.numpy.load_file(SHIPPED[name] / "policy.safetensors")
    network = CompiledNetwork(weights, config["network"]["temperature"])
    network.name = name
    return network
