"""The base of our `VecEnv`s."""

from typing import Any

import gymnasium
import numpy as np
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices


class BatchVecEnv(VecEnv):
    """The parts of `VecEnv` that presume an object for each game, where there is none."""

    render_mode: str | None = None

    def __init__(self, num_envs: int) -> None:
        one = gymnasium.make("spoons_env:Spoons-v0")
        super().__init__(num_envs, one.observation_space, one.action_space)

    def action_masks(self) -> np.ndarray:
        raise NotImplementedError

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def close(self) -> None:
        """A batch holds nothing but memory."""

    def _attribute(self, game: int, name: str) -> Any:
        return getattr(self, name)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [self._attribute(game, attr_name) for game in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        raise ValueError(f"The games are one batch, so {attr_name} cannot be set on some of them.")

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> Any:
        if method_name != "action_masks":
            return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]
        # One array, because MaskablePPO would only stack a list again.
        masks = self.action_masks()
        return masks if indices is None else masks[list(self._get_indices(indices))]

    def env_is_wrapped(
        self,
        wrapper_class: type[gymnasium.Wrapper[Any, Any, Any, Any]],
        indices: VecEnvIndices = None,
    ) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
