"""Stable-Baselines3's `VecEnv`, over a `Batch`."""

import time
import warnings
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices

# What `Monitor` offers, and the key of an episode's info that each lists.
_MONITORED = {"get_episode_rewards": "r", "get_episode_lengths": "l", "get_episode_times": "t"}


def _rows(columns: dict[str, Any]) -> list[dict[str, Any]]:
    keys = [key for key in columns if not key.startswith(("_", "final_"))]
    rows: list[dict[str, Any]] = [{} for _ in columns[keys[0]]]
    for key in keys:  # by column, which is quicker than making each row's dict from pairs
        column = columns[key]
        for row, value in zip(rows, column.tolist() if column.ndim == 1 else column, strict=True):
            row[key] = value
    return rows


class SpoonsVecEnv(VecEnv):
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
        """The `Batch` underneath, for `hands`, `game` and `suggest`."""
        spaces = self._envs.single_observation_space, self._envs.single_action_space
        super().__init__(self._envs.num_envs, *spaces)
        self.metadata = self._envs.metadata
        """That of the Gymnasium vector environment."""
        self._returns = np.zeros(self.num_envs)
        self._lengths, self._steps = np.zeros(self.num_envs, np.int64), 0
        self._episodes: list[list[dict[str, Any]]] = [[] for _ in range(self.num_envs)]
        self._started, self._dealt = time.time(), False
        if seed is not None:
            self.seed(seed)

    def reset(self) -> np.ndarray:
        """Deal every game again, and return the observations."""
        if not self._dealt and any(each != self._options[0] for each in self._options):
            self._envs.reset()  # only then can some games be reset apart from the others
        left = np.ones(self.num_envs, bool)
        while left.any():
            options = self._options[left.argmax()]
            alike = np.array([each == options for each in self._options])
            observation, infos = self._envs.reset(
                seed=self._seeds, options=options | {"reset_mask": alike}
            )
            rows = _rows(infos)
            for game in np.flatnonzero(alike):
                self.reset_infos[game] = rows[game]
            left &= ~alike
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:], self._dealt = 0, 0, True
        return observation

    def step_async(self, actions: np.ndarray) -> None:
        """Note the actions for `step_wait`."""
        self._actions = actions

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        """Observations, rewards, ends and infos. A game that ends restarts at once."""
        observation, rewards, terminated, truncated, columns = self._envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        self._steps += 1
        infos = _rows(columns | {"TimeLimit.truncated": truncated & ~terminated})
        done = terminated | truncated
        ended = np.flatnonzero(done)
        finals = []
        if len(ended):
            finals = _rows({key: column[ended] for key, column in columns["final_info"].items()})
        for game, final in zip(ended.tolist(), finals, strict=True):
            cut_off = infos[game].pop("TimeLimit.truncated")
            self.reset_infos[game] = infos[game]
            episode: dict[str, Any] = {
                "r": float(self._returns[game]),
                "l": int(self._lengths[game]),
                "t": round(time.time() - self._started, 6),
            }
            self._episodes[game].append(episode)
            infos[game] = final | {
                "terminal_observation": columns["final_obs"][game],
                "TimeLimit.truncated": cut_off,
                "episode": episode | {"r": round(episode["r"], 6)},
            }
        self._returns[done], self._lengths[done] = 0, 0
        return observation, rewards.astype(np.float32), done, infos

    def action_masks(self) -> np.ndarray:
        """The legal actions, with a row for each game."""
        return self._envs.action_masks()

    def _attribute(self, game: int, name: str) -> Any:
        if name in _MONITORED:
            return lambda: [episode[_MONITORED[name]] for episode in self._episodes[game]]
        if name == "get_total_steps":
            return lambda: self._steps
        member = self._envs.envs[game]
        return getattr(member if hasattr(member, name) else self, name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        """That attribute of those games' environments."""
        return [self._attribute(game, attr_name) for game in self._get_indices(indices)]

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        """Call a method of those games' environments. The masks come as one array."""
        if method_name != "action_masks":
            return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]
        masks = self.action_masks()
        return masks if indices is None else masks[list(self._get_indices(indices))]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        """Set an attribute of those games' environments."""
        for game in self._get_indices(indices):
            setattr(self._envs.envs[game], attr_name, value)

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        """It does the work of `Monitor` itself."""
        return [issubclass(Monitor, wrapper_class) for _ in self._get_indices(indices)]

    def get_images(self) -> Sequence[Any]:
        """A picture of each game."""
        if self.render_mode != "rgb_array":
            warnings.warn("There are images only with render_mode='rgb_array'.", stacklevel=2)
            return [None] * self.num_envs
        return list(self._envs.render())

    def close(self) -> None:
        """Close the window, if there is one."""
        self._envs.close()
