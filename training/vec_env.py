"""Stable-Baselines3's `VecEnv`, over a `Batch`."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from training.learner.batch_env import BatchVecEnv


class SpoonsVecEnv(BatchVecEnv):
    """`Spoons-v0` many times over. It takes the keywords of the Gymnasium vector environment."""

    def __init__(
        self, num_envs: int, *, seed: int | None = None, on_illegal: str = "raise", **options: Any
    ) -> None:
        self._envs: Any = gymnasium.make_vec(
            "spoons_env:Spoons-v0",
            num_envs,
            autoreset_mode="SameStep",
            on_illegal=on_illegal,
            **options,
        )
        self.batch = self._envs.batch  # type: ignore[attr-defined]
        self.render_mode = self._envs.render_mode
        super().__init__(self._envs.num_envs)
        self.metadata = self._envs.metadata
        self._returns, self._lengths = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        if seed is not None:
            self.seed(seed)

    def _infos(self, infos: dict[str, Any]) -> list[dict[str, Any]]:
        keys = [key for key in infos if not key.startswith(("_", "final_"))]
        columns = [infos[key].tolist() if infos[key].ndim == 1 else infos[key] for key in keys]
        return [dict(zip(keys, row, strict=True)) for row in zip(*columns, strict=True)]

    def reset(self) -> np.ndarray:
        if any(options != self._options[0] for options in self._options):
            raise ValueError("The games are one batch, so give set_options one set-up for all.")
        observation, infos = self._envs.reset(seed=self._seeds, options=self._options[0])
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0, 0
        self.reset_infos = self._infos(infos)
        return observation

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        observation, rewards, done, _, columns = self._envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos = self._infos(columns)
        for game in np.flatnonzero(done):
            self.reset_infos[game] = infos[game]
            infos[game] = {key: columns["final_info"][key][game] for key in infos[game]} | {
                "terminal_observation": columns["final_obs"][game],
                "TimeLimit.truncated": False,
                "episode": {"r": float(self._returns[game]), "l": int(self._lengths[game])},
            }
        self._returns[done], self._lengths[done] = 0, 0
        return observation, rewards.astype(np.float32), done, infos

    def action_masks(self) -> np.ndarray:
        return self._envs.action_masks()

    def get_images(self) -> Sequence[Any]:
        return self._envs.render() or [None] * self.num_envs

    def close(self) -> None:
        self._envs.close()
