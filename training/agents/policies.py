"""Trained networks, as policies for `Batch` and the environments."""

import copy
import random
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
import numpy as np
import torch

from spoons_env import LAYOUT, View, actions
from spoons_env.bots import Choices
from training.networks import Inputs, Network, calling
from training.networks.distribution import MaskedCategorical

TEMPERATURES = (0.001, 100)
SPOONS = slice(actions.spoon(0), actions.spoon(6) + 1)
_SEATS = len(LAYOUT["present"].indices)


def racing(action_mask: np.ndarray) -> np.ndarray:
    return np.asarray(action_mask[:, SPOONS].any(axis=1))


def _sharpened(logits: torch.Tensor, mask: np.ndarray, temperature: float) -> torch.Tensor:
    """Not in the race, where being predictable is a fault."""
    if temperature == 1:
        return logits
    temperatures = np.where(racing(mask), 1, temperature).astype(np.float32)
    return logits / torch.as_tensor(temperatures[:, None], device=logits.device)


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


class TrainedPolicy:
    name: str
    origin: Origin | None = None
    history = 0
    thread_safe = True

    def probabilities(self, choices: Choices) -> np.ndarray:
        raise NotImplementedError

    def act(self, view: View, rng: np.random.Generator) -> int:
        """Sample an action, for use with one `Game`."""
        if not view.legal_actions:
            raise ValueError(f"Seat {view.seat} owes no choice. Ask a seat in game.to_act.")
        rows = view.observation[None].copy(), view.action_mask[None].copy()
        weights = self.probabilities(Choices(*rows, *[None] * 3))  # type: ignore[arg-type]
        legal = weights[0, list(view.legal_actions)].astype(float)
        return int(rng.choice(view.legal_actions, p=legal / legal.sum()))


class Answer(NamedTuple):
    """What a network made of some choices."""

    rows: np.ndarray
    arrays: dict[str, Any]
    """Its inputs."""
    distribution: MaskedCategorical
    values: torch.Tensor


class NetworkPolicy(TrainedPolicy):
    """Unless it has learned the race, it picks spoons at random, and the network is not asked."""

    def __init__(self, network: Network, name: str, temperature: float, learn_race: bool) -> None:
        self.network, self.name = network, name
        self.temperature, self.learn_race = temperature, learn_race
        self.history, self.blind_to = network.history, network.blind_to
        self.states = np.zeros((0, network.state_size), np.float32)
        """By slot."""
        self._asked: tuple[object, np.ndarray] | None = None

    def fork(self) -> "NetworkPolicy":
        """The same network with a memory of its own."""
        twin = copy.copy(self)
        twin.states, twin._asked = self.states[:0].copy(), None
        return twin

    def _slots(self, choices: Any) -> np.ndarray:
        """A `Step` will do for `Choices`. The states of seats that begin a match are cleared."""
        if choices.first is None:
            raise ValueError(f"{self.name} has a memory, which needs each choice's slot and first.")
        slots = getattr(choices, "slot", None)
        if slots is None:
            slots = np.arange(len(choices.seat)) * _SEATS + choices.seat
        if (missing := slots.max(initial=-1) + 1 - len(self.states)) > 0:
            self.states = np.pad(self.states, ((0, missing), (0, 0)))
        self.states[slots[choices.first]] = 0
        return slots

    def _run(self, choices: Any, rows: np.ndarray, states: Any) -> tuple[Any, calling.Outputs]:
        arrays = calling.prepared(self.network, choices, rows)
        if self.network.state_size:
            arrays["state"] = states
        inputs = Inputs(arrays, calling.device_of(self.network))
        return arrays, calling.outputs(self.network, inputs)

    @torch.inference_mode()
    def answer(self, choices: Any, rows: np.ndarray) -> Answer | None:
        """For those of the rows that the network decides, if any. Their seats' states move on."""
        slots = self._slots(choices) if self.network.state_size else None
        if not self.learn_race:
            rows = rows[~racing(choices.action_mask)[rows]]
        if not len(rows):
            return None
        arrays, out = self._run(choices, rows, None if slots is None else self.states[slots[rows]])
        if slots is not None and out.state is not None:
            self.states[slots[rows]] = out.state.cpu().numpy()
        logits = _sharpened(out.logits, arrays["action_mask"], self.temperature)
        mask = torch.as_tensor(arrays["action_mask"], device=logits.device)
        distribution = MaskedCategorical(logits, mask)
        if not distribution.is_finite():
            raise calling.not_finite(self.network, "the logits of legal actions")
        return Answer(rows, arrays, distribution, out.values)

    def probabilities(self, choices: Choices) -> np.ndarray:
        if self.network.state_size:
            slots = self._slots(choices)
            self._asked = choices, self.states[slots]
        weights = (choices.action_mask != 0).astype(np.float32)
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), 1)
        if answer := self.answer(choices, np.arange(len(weights))):
            with torch.inference_mode():
                weights[answer.rows] = answer.distribution.probabilities().cpu().numpy()
        return weights

    @torch.inference_mode()
    def values(self, choices: Choices) -> np.ndarray:
        """The critic's estimate for each choice, from public facts. It moves no state on."""
        states = None
        if self._asked is not None and self._asked[0] is choices:
            states = self._asked[1]  # as they were before `probabilities`
        elif self.network.state_size:
            slots = self._slots(choices)
            states = self.states[slots]
        rows = np.arange(len(choices.observation))
        return self._run(choices, rows, states)[1].values.cpu().numpy()

    def act(self, view: View, rng: np.random.Generator) -> int:
        if self.history or self.network.state_size:
            raise ValueError(
                f"{self.name} needs the events or a memory, which a View lacks. "
                "Use spoons_env.play(game, players), or seat it in a Batch or an environment."
            )
        return super().act(view, rng)


def _saw_other_inputs(model: Any) -> bool:
    """A wrapper leaves its mark on the space, or on the last observations that were saved."""
    raw, space = gymnasium.make("spoons_env:Spoons-v0").observation_space, model.observation_space
    if not (np.allclose(space.low, raw.low) and np.allclose(space.high, raw.high)):  # type: ignore[attr-defined]
        return True
    if (last := model._last_obs) is None:
        return False
    phases = last[:, LAYOUT["phase"].indices]
    one_hot = np.isin(phases, (0, 1)).all() and (phases.sum(axis=1) == 1).all()
    return not (one_hot and all(raw.contains(row.astype(np.float32)) for row in last))


class ZipPolicy(TrainedPolicy):
    """A stock `MaskablePPO` model. Loading one unpickles it."""

    def __init__(self, path: Path, name: str, temperature: float | None = None) -> None:
        from sb3_contrib import MaskablePPO

        if not path.is_file():
            raise ValueError(f"{path} is not a file. Write sb3: and the path of a model's .zip.")
        states = random.getstate(), np.random.get_state()
        try:
            with torch.random.fork_rng(devices=[]):
                model = MaskablePPO.load(path, device="cpu")
        except Exception as error:
            raise ValueError(
                f"{path} is not a MaskablePPO model ({str(error).removeprefix('Error: ')})."
            ) from None
        finally:  # loading reseeds the global generators
            random.setstate(states[0])
            np.random.set_state(states[1])
        shapes = model.observation_space.shape, getattr(model.action_space, "n", None)
        if shapes != ((sum(part.indices.size for part in LAYOUT.values()),), actions.NUM_ACTIONS):
            raise ValueError(f"{path} was not trained on Spoons-v0: its spaces differ.")
        if _saw_other_inputs(model):
            raise ValueError(
                f"{path} was trained on rescaled or normalised observations, and would be given "
                "raw ones. Name a policy class that transforms them too, as module:Class."
            )
        self.model: Any = model.policy.eval()
        self.name, self.temperature = name, temperature or 1.0

    @torch.inference_mode()
    def probabilities(self, choices: Choices) -> np.ndarray:
        # Not `get_distribution`, which keeps its result on the model, where threads would clash.
        encoded = self.model.extract_features(torch.from_numpy(choices.observation))
        encoded = encoded if self.model.share_features_extractor else encoded[0]
        logits = self.model.action_net(self.model.mlp_extractor.forward_actor(encoded))
        logits = _sharpened(logits, choices.action_mask, self.temperature)
        illegal = torch.from_numpy(choices.action_mask == 0)
        return logits.masked_fill(illegal, -torch.inf).softmax(1).numpy()

    @torch.inference_mode()
    def values(self, choices: Choices) -> np.ndarray:
        return self.model.predict_values(torch.from_numpy(choices.observation))[:, 0].numpy()
