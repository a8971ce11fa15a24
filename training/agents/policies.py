"""Trained networks, as policies for `Batch` and the environments."""

import threading
import zlib
from dataclasses import replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from spoons_env import View
from spoons_env.bots import Choices, CompiledNetwork, Trained
from training._common.machine import torch_threads
from training.agents.origin import Origin
from training.networks import Inputs, Network, calling
from training.networks.distribution import Categorical
from training.networks.inputs import SPOONS


def in_the_race(action_mask: Tensor) -> Tensor:
    return action_mask[:, SPOONS].any(1)


def sharpened(logits: Tensor, mask: Tensor, temperature: float) -> Categorical:
    """Apply the temperature, except in the race, where being predictable is a fault."""
    if temperature == 1:
        return Categorical(logits, mask)
    return Categorical(logits, mask, torch.where(in_the_race(mask), 1.0, temperature))


def likeliest(chances: Tensor) -> Tensor:
    """Weights to draw a greedy action by. Always taking the first of equals would be a habit."""
    return (chances == chances.amax(1, keepdim=True)).float()


def fingerprint(network: Network) -> int:
    checksum = 0
    for tensor in network.state_dict().values():
        data = tensor.detach().cpu().contiguous().flatten().view(torch.uint8)
        checksum = zlib.crc32(data.numpy(), checksum)
    return checksum


def set_origin(network: Network, origin: Origin) -> None:
    """It holds for the weights that the network has now."""
    network._origin = origin, fingerprint(network)


def origin_of_network(network: Network, name: str) -> Origin:
    """Weights that no checkpoint has are known by their fingerprint."""
    now = fingerprint(network)
    if network._origin is None:
        origin = Origin(name, is_known=False).including(network._built_from)
    else:
        origin, then = network._origin
        if then == now:
            return replace(origin, name=name)
        origin = origin.of_other_weights()
    return replace(origin, name=name, traits=frozenset([f"{now:08x}"]))


class Answer(NamedTuple):
    """What a network made of some choices."""

    choices: Inputs
    """As `forward` left them."""
    distribution: Categorical
    values: Tensor


class NetworkPolicy(Trained):
    """Plays a `Network` in torch. Unless it has learned the race, it picks spoons at random."""

    def __init__(self, network: Network, name: str, temperature: float, learn_race: bool) -> None:
        self.network, self.name = network, name
        self.temperature, self.random_spoons = temperature, not learn_race
        self.history, self.blind_to = network.history, network.blind_to
        self.states = torch.zeros(0, network.state_size, device=calling.device_of(network))
        self.notes = torch.zeros(0, network.notes_size, device="cpu")
        """Like `states`, it has a row for each slot."""
        self._asked: tuple[object, NetworkPolicy] | None = None
        self._frozen: Any = None

    @property
    def origin(self) -> Origin:
        return origin_of_network(self.network, self.name)

    @origin.setter
    def origin(self, origin: Origin) -> None:
        set_origin(self.network, origin)

    def freeze(self) -> None:
        """Play by the network's quickest form. Call it again when the weights have changed."""
        self._frozen = calling.frozen(self.network)

    @property
    def remembers(self) -> bool:
        return bool(self.network.state_size or self.network.notes_size)

    @property
    def memories(self) -> np.ndarray:
        return torch.cat([self.states.cpu(), self.notes], 1).numpy()

    def fork(self, memories: np.ndarray | None = None) -> "NetworkPolicy":
        twin = NetworkPolicy(self.network, self.name, self.temperature, not self.random_spoons)
        twin.needs_usual_cards = self.needs_usual_cards
        if memories is not None:
            states, notes = np.split(np.asarray(memories, np.float32), [self.states.shape[1]], 1)
            twin.states = torch.tensor(states, device=self.states.device)
            twin.notes = torch.tensor(notes, device="cpu")
        return twin

    def make_room(self, slots: int) -> None:
        if (known := len(self.notes)) < slots:
            # NumPy's zeros take no memory until they are used, and most slots are other players'.
            notes = torch.from_numpy(np.zeros((slots, self.notes.shape[1]), np.float32))
            notes[:known], self.notes = self.notes, notes
            self.states = torch.nn.functional.pad(self.states, (0, 0, 0, slots - known))

    def _forget(self, slots: Tensor) -> None:
        self.states[slots.to(self.states.device)] = self.notes[slots.cpu()] = 0

    def prepare(self, seen: Inputs, slots: Tensor, first: Tensor) -> Inputs:
        """Work out the network's inputs, which moves each slot's notes on."""
        if self.remembers:
            self._forget(slots[first])
        lent = {"notes": self.notes, "slot": slots} if self.network.notes_size else {}
        with calling.in_eval_mode(self.network):
            choices = calling.prepared(self.network, seen, **lent)
        return choices._with(state=self.states[slots]) if self.network.state_size else choices

    @torch.no_grad()
    def outputs(self, choices: Inputs, slots: Tensor) -> tuple[Inputs, Tensor, Tensor, Tensor]:
        """Run the network, which moves each slot's state on.

        Returns the choices as `forward` left them, and their masks, logits and values.
        """
        choices = Inputs(vars(choices), self.states.device)
        mask = choices.action_mask
        choices.action_mask = mask.clone()  # which the network may edit
        with calling.in_eval_mode(self.network):
            logits, values, state = calling.outputs(self.network, choices, frozen=self._frozen)
        if state is not None:
            self.states[slots] = state
        return choices, mask, logits, values

    def distribution(self, logits: Tensor, mask: Tensor) -> Categorical:
        distribution = sharpened(logits, mask, self.temperature)
        if not distribution.is_finite():
            raise calling.not_finite(self.network, "the logits of legal actions")
        return distribution

    def answer(self, choices: Inputs, slots: Tensor) -> Answer:
        choices, mask, logits, values = self.outputs(choices, slots)
        return Answer(choices, self.distribution(logits, mask), values)

    def _slots(self, choices: Any) -> Tensor:
        """Return the choices' slots, and clear the memories of seats that begin a match."""
        if not self.remembers:
            return torch.arange(len(choices.observation))
        if choices.first is None:
            raise ValueError(f"{self.name} has a memory, which needs each choice's slot and first.")
        slots = torch.as_tensor(choices.slot).cpu().long()
        self.make_room(int(slots.max()) + 1 if len(slots) else 0)
        self._forget(slots[torch.as_tensor(choices.first).cpu()])
        return slots

    def _ask(self, choices: Any, rows: Tensor, slots: Tensor) -> Answer:
        seen = Inputs(vars(calling.visible(self.network, choices, rows)), "cpu")
        none_is_first = torch.zeros_like(slots, dtype=torch.bool)  # `_slots` has cleared those
        return self.answer(self.prepare(seen, slots, none_is_first), slots)

    def _scratch_copy(self, slots: Tensor) -> "NetworkPolicy":
        """Return a fork with a copy of those slots' memories, numbered from 0."""
        twin = self.fork()
        if self.remembers:
            twin.states, twin.notes = self.states[slots], self.notes[slots]
        return twin

    @torch_threads(1)
    @torch.no_grad()
    def probabilities(self, choices: Choices) -> np.ndarray:
        slots, mask = self._slots(choices), torch.as_tensor(choices.action_mask).cpu() != 0
        self._asked = (choices, self._scratch_copy(slots)) if self.remembers else None
        chances = mask / mask.sum(1, keepdim=True).clamp(min=1)
        if len(rows := (~(in_the_race(mask) & self.random_spoons)).nonzero().squeeze(1)):
            chances[rows] = self._ask(choices, rows, slots[rows]).distribution.probabilities().cpu()
        return chances.numpy()

    @torch_threads(1)
    @torch.no_grad()
    def values(self, choices: Choices | View) -> Any:
        if isinstance(choices, View):
            return super().values(choices)
        rows = torch.arange(len(choices.observation))
        if self._asked is not None and self._asked[0] is choices:
            scratch = self._asked[1]._scratch_copy(rows)  # as it was before `probabilities`
        else:
            scratch = self._scratch_copy(self._slots(choices))
        return scratch._ask(choices, rows, rows).values.cpu().numpy()


class CompiledPolicy(CompiledNetwork):
    """A `moves` network that plays in compiled code, with a copy of its weights."""

    _refreshing = threading.Lock()

    def __init__(self, network: Network, name: str, temperature: float, learn_race: bool) -> None:
        self._shared = SimpleNamespace(network=network, is_lent=False)  # with its forks
        self._copied = self._weights_now()
        super().__init__(self._copied, temperature, learn_race)
        self.name = name

    @property
    def network(self) -> Network:
        """From now on it may be edited, and so the copy is checked before each use."""
        self._shared.is_lent = True
        return self._shared.network

    @network.setter
    def network(self, network: Network) -> None:
        self._shared.network, self._shared.is_lent = network, True

    @property
    def origin(self) -> Origin:
        return origin_of_network(self._shared.network, self.name)

    @origin.setter
    def origin(self, origin: Origin) -> None:
        set_origin(self._shared.network, origin)

    def in_torch(self) -> NetworkPolicy:
        """The same player in the form that the learner seats."""
        policy = NetworkPolicy(self.network, self.name, self.temperature, not self.random_spoons)
        policy.needs_usual_cards = self.needs_usual_cards
        return policy

    def _weights_now(self) -> dict[str, np.ndarray]:
        weights = self._shared.network.state_dict()
        return {name: each.cpu().numpy().copy() for name, each in weights.items()}

    def refresh(self) -> None:
        if self._shared.is_lent:
            with self._refreshing:
                now = self._weights_now()
                if not all(np.array_equal(now[name], self._copied.get(name, ())) for name in now):
                    self.set_weights(now)
                    self._copied = now
