"""Trained networks, as policies for `Batch` and the environments."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch

from spoons_env import Phase, View
from spoons_env.bots import Choices, CompiledNetwork
from training.networks import Inputs, Network, calling
from training.networks.distribution import Chances
from training.networks.inputs import SPOONS

TEMPERATURES = (0.001, 100)
_RACE = list(Phase).index(Phase.SPOONS)


def racing(choices: Any) -> np.ndarray:
    """Of a `Step` or `Choices`."""
    phases = getattr(choices, "phase", None)  # ten times as quick to read as the masks
    return choices.action_mask[:, SPOONS].any(axis=1) if phases is None else phases == _RACE


def temperatures(in_race: np.ndarray, temperature: float) -> np.ndarray:
    """Being predictable is a fault in the race, so there a policy is not sharpened."""
    return np.where(in_race, 1.0, temperature)


@dataclass(frozen=True)
class Origin:
    """How a checkpoint was trained."""

    steps: int
    finished: bool | None
    """None if its folder does not say."""
    seed: object
    players: tuple[int, ...]
    etiquette: bool
    digest: str
    """Of its weights."""
    met_strangers: bool = False
    """As opponents or teachers, in its own run or in one that it learned from."""
    from_nothing: bool = True
    """Whether `steps` are all that went into its weights."""


class TrainedPolicy:
    name: str
    origin: Origin | None = None
    history = 0
    thread_safe = True

    def probabilities(self, choices: Choices) -> np.ndarray:
        raise NotImplementedError

    act: Any = CompiledNetwork.act  # which needs only `probabilities`


class Answer(NamedTuple):
    """What a network made of some choices."""

    rows: np.ndarray
    arrays: dict[str, Any]
    """Its inputs."""
    distribution: Chances
    values: np.ndarray


class NetworkPolicy(TrainedPolicy):
    """Unless it has learned the race, it picks spoons at random, and the network is not asked."""

    def __init__(self, network: Network, name: str, temperature: float, learn_race: bool) -> None:
        self.network, self.name = network, name
        self.temperature, self.learn_race = temperature, learn_race
        self.history, self.blind_to = network.history, network.blind_to
        self.states = np.zeros((0, network.state_size + network.notes_size), np.float32)
        """By slot: the network's state, and then its notes."""
        self.remembers = self.states.shape[1] > 0
        self._asked: tuple[object, np.ndarray] | None = None
        self._frozen: Any = None

    def take_weights(self, weights: Mapping[str, torch.Tensor]) -> None:
        self.network.load_state_dict(weights)
        self._frozen = calling.frozen(self.network)

    def fork(self) -> "NetworkPolicy":
        """The same network with a memory of its own."""
        twin = copy.copy(self)
        twin.states, twin._asked = self.states[:0].copy(), None
        return twin

    def _slots(self, choices: Any) -> np.ndarray:
        """A `Step` will do for `Choices`. The states of seats that begin a match are cleared."""
        if not self.remembers:
            return np.arange(len(choices.observation))
        if choices.first is None:
            raise ValueError(f"{self.name} has a memory, which needs each choice's slot and first.")
        slots = choices.slot
        if (missing := slots.max(initial=-1) + 1 - len(self.states)) > 0:
            self.states = np.pad(self.states, ((0, missing), (0, 0)))
        self.states[slots[choices.first]] = 0
        return slots

    def _run(
        self, choices: Any, rows: np.ndarray, states: np.ndarray, slots: np.ndarray
    ) -> tuple[Any, calling.Outputs]:
        """Each row's slot of `states` moves on."""
        own, notes = np.split(states, [self.network.state_size], axis=1)
        if self.network.state_size:  # the notes are then copied, so that they are contiguous
            lent = notes[slots]
            arrays = calling.prepared(self.network, choices, rows, (lent, np.arange(len(rows))))
            arrays["state"], notes[slots] = own[slots], lent
        else:
            arrays = calling.prepared(self.network, choices, rows, (notes, slots))
        inputs = Inputs(arrays, calling.device_of(self.network))
        out = calling.outputs(self.network, inputs, frozen=self._frozen)
        if out.state is not None:
            own[slots] = out.state.cpu().numpy()
        return arrays, out

    @torch.inference_mode()
    def answer(self, choices: Any, rows: np.ndarray) -> Answer | None:
        """For those of the rows that the network decides, if any. Their seats' states move on."""
        slots, in_race = self._slots(choices), racing(choices)
        if not self.learn_race:
            rows = rows[~in_race[rows]]
        if not len(rows):
            return None
        arrays, out = self._run(choices, rows, self.states, slots[rows])
        sharpness = temperatures(in_race[rows], self.temperature)
        distribution = Chances(out.logits.cpu().numpy(), arrays["action_mask"], sharpness)
        if not distribution.is_finite():
            raise calling.not_finite(self.network, "the logits of legal actions")
        return Answer(rows, arrays, distribution, out.values.cpu().numpy())

    def probabilities(self, choices: Choices) -> np.ndarray:
        if self.remembers:
            slots = self._slots(choices)
            self._asked = choices, self.states[slots]
        weights = (choices.action_mask != 0).astype(np.float32)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
        if answer := self.answer(choices, np.arange(len(weights))):
            weights[answer.rows] = answer.distribution.probabilities()
        return weights

    @torch.inference_mode()
    def values(self, choices: Choices) -> np.ndarray:
        """The critic's estimate for each choice, from public facts. It moves no state on."""
        states = self.states
        if self._asked is not None and self._asked[0] is choices:
            states = self._asked[1].copy()  # as they were before `probabilities`
        elif self.remembers:
            slots = self._slots(choices)
            states = self.states[slots]
        rows = np.arange(len(choices.observation))
        return self._run(choices, rows, states, rows)[1].values.cpu().numpy()

    def act(self, view: View, rng: np.random.Generator) -> int:
        if self.history or self.remembers:
            raise ValueError(
                f"{self.name} needs the events or a memory, which a View lacks. "
                "Use spoons_env.play(game, players), or seat it in a Batch or an environment."
            )
        return super().act(view, rng)


class CompiledPolicy(CompiledNetwork, TrainedPolicy):
    """A `moves` network that plays in compiled code, with a copy of the weights as they are now."""

    def __init__(self, network: Network, name: str, temperature: float, learn_race: bool) -> None:
        weights = {key: tensor.numpy() for key, tensor in network.state_dict().items()}
        super().__init__(weights, temperature, learn_race)
        self.network, self.name, self.blind_to = network, name, network.blind_to
