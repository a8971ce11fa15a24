"""What a Stable-Baselines3 callback is given in place of a model."""

from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from spoons_env.bots import Choices
from training.agents.policies import NetworkPolicy
from training.learner.loop import PPO
from training.networks import calling


class Model:
    """It calls the callback once for each update. `save` writes a checkpoint's folder."""

    def __init__(
        self, ppo: PPO, callback: BaseCallback, folder: Path, save: Callable[[Path], None]
    ) -> None:
        self._ppo, self._callback, self._save = ppo, callback, save
        self.network = self.policy = ppo.network
        self.env = SimpleNamespace(num_envs=ppo.settings.num_envs)
        self.logger = Logger(str(folder), [TensorBoardOutputFormat(str(folder / "tensorboard"))])
        callback.init_callback(self)  # type: ignore[arg-type]
        callback.on_training_start({"total_timesteps": ppo.settings.steps or ppo.steps}, {})
        callback.on_rollout_start()

    @property
    def num_timesteps(self) -> int:
        return self._ppo.steps

    def get_env(self) -> Any:
        return self.env

    def get_vec_normalize_env(self) -> None:
        return None

    def save(self, path: str | Path) -> None:
        self._save(Path(str(path).removesuffix(".zip")))

    def predict(
        self,
        observation: np.ndarray,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        if action_masks is None:
            raise ValueError(
                f"{type(self._callback).__name__} gives no action masks, so its figures would not "
                "be the network's. Use sb3_contrib's MaskableEvalCallback."
            )
        if self.network.history:
            raise calling.fault(
                self.network,
                f"reads events, which {type(self._callback).__name__} does not give. "
                "Evaluate it with keep_steps and held_out.",
            )
        rows, masks = np.atleast_2d(observation, action_masks)
        first = np.zeros(len(rows), bool) if episode_start is None else np.ravel(episode_start) != 0
        policy = state or NetworkPolicy(self.network, "", 1, self._ppo.settings.picks_spoons)
        choices = Choices(rows, masks, np.arange(len(rows)), first, None)  # type: ignore[arg-type]
        chances = torch.as_tensor(policy.probabilities(choices))
        chosen = chances.argmax(1) if deterministic else chances.multinomial(1).squeeze(1)
        return chosen.numpy().reshape(np.shape(observation)[:-1]), policy

    def __call__(self, row: dict[str, Any]) -> bool:
        self._callback.on_rollout_end()
        self._callback.update_locals({"row": row, "dones": np.ones(int(row["matches"]), bool)})
        go_on = self._callback.on_step()
        self.logger.dump(self.num_timesteps)
        if go_on and self._ppo.progress < 1:
            self._callback.on_rollout_start()
        return go_on

    def close(self) -> None:
        self._callback.on_training_end()
        self.logger.close()
