"""Trained networks, as policies for `Batch` and the environments."""

import random
from pathlib import Path
from typing import Any

import numpy as np
import torch

from spoons_env import View
from spoons_env.actions import NUM_ACTIONS
from spoons_env.bots import Choices
from spoons_env.layout import OBSERVATION_SIZE
from training.features.public import decisions
from training.network import Network


class TrainedPolicy:
    """It has no memory, so it can serve any number of games and threads."""

    name: str

    def _weigh(self, observation: np.ndarray, mask: np.ndarray) -> torch.Tensor:
        raise NotImplementedError

    def probabilities(self, choices: Choices) -> np.ndarray:
        with torch.inference_mode():
            return self._weigh(choices.observation, choices.action_mask).numpy()

    def act(self, view: View, rng: np.random.Generator) -> int:
        """Sample an action, for use with one `Game`."""
        if not view.legal_actions:
            raise ValueError(f"Seat {view.seat} owes no choice. Ask a seat in game.to_act.")
        with torch.inference_mode():
            weights = self._weigh(view.observation[None].copy(), view.action_mask[None].copy())
        legal = weights[0, list(view.legal_actions)].double().numpy()
        return int(rng.choice(view.legal_actions, p=legal / legal.sum()))


class NetworkPolicy(TrainedPolicy):
    def __init__(self, network: Network, name: str) -> None:
        self.network, self.name = network, name

    def _weigh(self, observation: np.ndarray, mask: np.ndarray) -> torch.Tensor:
        return self.network(decisions(observation, mask), sharpen=True).choice.probabilities()


class ZipPolicy(TrainedPolicy):
    """A stock `MaskablePPO` model. Loading one unpickles it."""

    def __init__(self, path: Path, name: str) -> None:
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
        if shapes != ((OBSERVATION_SIZE,), NUM_ACTIONS):
            raise ValueError(f"{path} was not trained on Spoons-v0: its spaces differ.")
        self.model: Any = model.policy.eval()
        self.name = name

    def _weigh(self, observation: np.ndarray, mask: np.ndarray) -> torch.Tensor:
        # Not `get_distribution`, which keeps its result on the model, where threads would clash.
        encoded = self.model.extract_features(torch.from_numpy(observation))
        encoded = encoded if self.model.share_features_extractor else encoded[0]
        logits = self.model.action_net(self.model.mlp_extractor.forward_actor(encoded))
        return logits.masked_fill(torch.from_numpy(mask) == 0, -torch.inf).softmax(1)
