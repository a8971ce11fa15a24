"""What a Stable-Baselines3 callback is given in place of a model."""

from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.callbacks import BaseCallback, EvalCallback, ProgressBarCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat

from spoons_env.bots import Choices
from training.agents.policies import NetworkPolicy, likeliest
from training.networks import Network, calling
from training.runs.folder import Run


def _check_can_predict(callback: BaseCallback, network: Network, has_masks: bool) -> None:
    name = type(callback).__name__
    if not has_masks:
        raise ValueError(
            f"{name} gives no action masks, so its figures would not be the network's. "
            "Use sb3_contrib's MaskableEvalCallback, with use_masking=True."
        )
    if network.history:
        raise calling.fault(
            network,
            f"reads events, which {name} does not give. Evaluate it with keep_steps and held_out.",
        )


def check(callback: Any, network: Network) -> None:
    """Refuse, before the run starts, a stock callback that could not do its work."""
    if isinstance(callback, EvalCallback):
        _check_can_predict(callback, network, getattr(callback, "use_masking", False))
    if isinstance(callback, ProgressBarCallback):
        raise ValueError(
            "ProgressBarCallback would count an update as one step. Leave it out: "
            "train() shows a bar of its own."
        )
    inner = [getattr(callback, name, None) for name in ("callback", "callback_on_new_best")]
    for each in filter(None, [*getattr(callback, "callbacks", ()), *inner]):
        check(each, network)


class Model:
    """It calls the callback once for each update. `save` writes a checkpoint's folder."""

    def __init__(self, run: Run, callback: BaseCallback) -> None:
        ppo, folder = run.ppo, run.folder
        self._run, self._ppo, self._callback = run, ppo, callback
        self._ended = int(ppo.env.ended)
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

    def dump_logs(self) -> None:
        self.logger.dump(self.num_timesteps)

    def save(self, path: str | Path) -> None:
        self._run.write_checkpoint(Path(str(path).removesuffix(".zip")))

    def predict(
        self,
        observation: np.ndarray,
        state: Any = None,
        episode_start: np.ndarray | None = None,
        deterministic: bool = False,
        action_masks: np.ndarray | None = None,
    ) -> tuple[np.ndarray, Any]:
        _check_can_predict(self._callback, self.network, action_masks is not None)
        rows, masks = np.atleast_2d(observation, np.asarray(action_masks))
        first = np.zeros(len(rows), bool) if episode_start is None else np.ravel(episode_start) != 0
        policy = state or NetworkPolicy(self.network, "", 1, self._run.settings.picks_spoons)
        choices = Choices(rows, masks, np.arange(len(rows)), first, None)  # type: ignore[arg-type]
        chances = torch.as_tensor(policy.probabilities(choices))
        chosen = (likeliest(chances) if deterministic else chances).multinomial(1).squeeze(1)
        return chosen.numpy().reshape(np.shape(observation)[:-1]), policy

    def __call__(self, row: dict[str, Any]) -> bool:
        self._callback.on_rollout_end()
        dones = np.ones(int(self._ppo.env.ended) - self._ended, bool)
        self._ended += len(dones)
        self._callback.update_locals({"row": row, "dones": dones})
        go_on = self._callback.on_step()
        self.dump_logs()
        if go_on and self._ppo.progress < 1:
            self._callback.on_rollout_start()
        return go_on

    def close(self) -> None:
        self._callback.on_training_end()
        self.logger.close()
