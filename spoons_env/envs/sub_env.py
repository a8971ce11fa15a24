"""One game of the vector environment, standing in for the environment that it would have."""

from typing import TYPE_CHECKING, Any

import numpy as np
from gymnasium.utils import seeding

from spoons_env.batch import queries
from spoons_env.envs import common
from spoons_env.game import Game

if TYPE_CHECKING:
    from spoons_env.envs.vector import SpoonsVectorEnv


class SubEnv:
    """What `call`, `get_attr` and `set_attr` reach. Users may set attributes of their own on it."""

    metadata = common.METADATA

    def __init__(self, envs: "SpoonsVectorEnv", row: int) -> None:
        self._envs = envs
        self._row = row
        self.render_mode = envs.render_mode
        self.observation_space = envs.single_observation_space
        self.action_space = envs.single_action_space
        self.spec = envs.spec

    @property
    def unwrapped(self) -> "SubEnv":
        return self

    @property
    def game(self) -> Game:
        return self._envs.batch.game(self._row)

    @property
    def np_random(self) -> np.random.Generator:
        generators, seeds = self._envs._generators, self._envs._game_seeds
        if self._row not in generators:  # made only now, because a batch may have a million
            generators[self._row], seeds[self._row] = seeding.np_random(seeds[self._row])
            common.draw_root(generators[self._row])
        return generators[self._row]

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        envs = self._envs
        envs._generators[self._row], envs._game_seeds[self._row] = generator, -1
        envs._seeded[self._row] = False

    @property
    def np_random_seed(self) -> int | None:
        _ = self.np_random  # which draws a seed if there is none
        return self._envs._game_seeds[self._row]

    def action_masks(self) -> np.ndarray:
        return queries.legal_masks(self._envs._runner, slice(self._row, self._row + 1))[0]

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        chosen = np.arange(self._envs.num_envs) == self._row
        seeds = [seed if each else None for each in chosen]
        rows, infos = self._envs.reset(
            seed=seeds, options={**(options or {}), "reset_mask": chosen}
        )
        return rows[self._row], common.info_of(infos, self._row)

    def step(self, action: Any) -> Any:
        raise ValueError("The games are one batch, and step together. Call its own step().")

    def render(self) -> Any:
        """The window shows the first game only."""
        if self.render_mode == "human" and self._row:
            return None
        return self._envs._renderer.render(self.game, 0)

    def close(self) -> None:
        """A game holds nothing but memory."""
