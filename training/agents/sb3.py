"""A model that stock `MaskablePPO` saved, as a policy."""

import json
import zipfile
from collections.abc import Hashable
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
import torch

from spoons_env import LAYOUT, NUM_ACTIONS, OBSERVATION_SIZE, View
from spoons_env.bots import Choices, Trained
from training._common.machine import torch_threads
from training.agents.policies import sharpened
from training.networks.devices import own_random_state

_PLAIN_SETTINGS = (
    "num_timesteps",
    "n_envs",
    "n_steps",
    "batch_size",
    "n_epochs",
    "gamma",
    "gae_lambda",
    "ent_coef",
    "vf_coef",
    "max_grad_norm",
    "target_kl",
    "normalize_advantage",
)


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


def _settings_of(model: Any) -> dict[str, Any]:
    """The settings that make a method. A schedule is known by its start, its middle and its end."""
    settings = {name: getattr(model, name) for name in _PLAIN_SETTINGS}
    schedules = {
        "learning_rate": model.lr_schedule,
        "clip_range": model.clip_range,
        "clip_range_vf": model.clip_range_vf,
    }
    for name, schedule in schedules.items():
        if schedule is not None:
            settings[name] = list(dict.fromkeys(schedule(left) for left in (1.0, 0.5, 0.0)))
    for name, value in {"policy": model.policy_class, **model.policy_kwargs}.items():
        settings[name] = getattr(value, "__name__", None) or str(value)
    return settings


def _seed_of(path: Path) -> Hashable:
    """What tells it from its method's other runs: its seed or, if it had none, its file."""
    with zipfile.ZipFile(path) as archive:
        seed = json.loads(archive.read("data")).get("seed")
    return seed if isinstance(seed, int) else path.resolve()


class SB3Policy(Trained):
    """A stock `MaskablePPO` model. Loading one unpickles it."""

    @torch_threads(1)
    def __init__(self, path: Path, name: str, temperature: float | None = None) -> None:
        from sb3_contrib import MaskablePPO

        if not path.is_file():
            raise ValueError(f"{path} is not a file. Write sb3: and the path of a model's .zip.")
        try:
            # With its stored seed, loading would reseed Python, NumPy, torch and every GPU.
            with own_random_state():
                model = MaskablePPO.load(path, device="cpu", seed=None)
        except Exception as error:
            raise ValueError(
                f"{path} is not a MaskablePPO model ({str(error).removeprefix('Error: ')})."
            ) from None
        shapes = model.observation_space.shape, getattr(model.action_space, "n", None)
        if shapes != ((OBSERVATION_SIZE,), NUM_ACTIONS):
            raise ValueError(f"{path} was not trained on Spoons-v0: its spaces differ.")
        if _saw_other_inputs(model):
            raise ValueError(
                f"{path} was trained on rescaled or normalised observations, and would be given "
                "raw ones. Name a policy class that transforms them too, as module:Class."
            )
        self.model: Any = model.policy.eval()
        self.name, self.temperature = name, temperature or 1.0
        self.settings = _settings_of(model)
        self.seed = _seed_of(path)

    @torch_threads(1)
    @torch.inference_mode()
    def probabilities(self, choices: Choices) -> np.ndarray:
        # Not `get_distribution`, which keeps its result on the model, where threads would clash.
        encoded = self.model.extract_features(torch.from_numpy(choices.observation))
        encoded = encoded if self.model.share_features_extractor else encoded[0]
        logits = self.model.action_net(self.model.mlp_extractor.forward_actor(encoded))
        mask = torch.as_tensor(choices.action_mask) != 0
        return sharpened(logits, mask, self.temperature).probabilities().numpy()

    @torch_threads(1)
    @torch.inference_mode()
    def values(self, choices: Choices | View) -> Any:
        if isinstance(choices, View):
            return super().values(choices)
        return self.model.predict_values(torch.from_numpy(choices.observation))[:, 0].numpy()
