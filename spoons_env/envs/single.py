"""The Gymnasium environment: one learner against a table of policies."""

from typing import Any

import gymnasium
import numpy as np

from spoons_env import actions
from spoons_env._locks import locked
from spoons_env.batch import Step, queries, starts
from spoons_env.batch.runner import Runner
from spoons_env.envs import common, illegal, spaces
from spoons_env.envs.learner_seat import Opponents, info_columns, seat_opponents, step_learner
from spoons_env.game import Game
from spoons_env.render import Renderer


class SpoonsEnv(gymnasium.Env[np.ndarray, Any]):
    """The learner is seat 0, and is asked only where it has a real choice."""

    metadata = common.METADATA

    def __init__(
        self,
        opponents: Opponents = "expert",
        *,
        reward: str = "win",
        on_illegal: str = "forfeit",
        history: int = 0,
        mode: str = "sampled",
        render_mode: str | None = None,
        render_hands: str = "own",
        **rules: Any,
    ) -> None:
        self._on_illegal = illegal.checked_mode(on_illegal)
        self._runner = Runner(1, rules, history=history, reward=reward, mode=mode, records=True)
        seat_opponents(self._runner, opponents)
        self._renderer = Renderer(render_mode, render_hands)
        self.render_mode = render_mode
        self.observation_space = spaces.observation_space()
        self.action_space = spaces.action_space()
        self._lock = self._runner.lock
        self._seeded = self._over = False

    @property
    def np_random(self) -> np.random.Generator:
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        """The next reset draws its deals from it."""
        self._np_random, self._np_random_seed = generator, -1
        self._seeded = False

    @property
    @locked
    def game(self) -> Game:
        """A copy of the game as it stands, with its history and its record."""
        return queries.copy_game(self._runner, 0)

    @locked
    def action_masks(self) -> np.ndarray:
        return queries.legal_masks(self._runner)[0]

    @locked
    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        seed = common.checked_seed(seed)
        set_up = self._runner.rulebook.checked_set_up(common.set_up_options(options))
        super().reset(seed=seed)
        if seed is not None or not self._seeded:
            starts.seed_games(self._runner, np.array([common.draw_root(self.np_random)]))
            self._seeded = True
        return self._show(starts.deal(self._runner, set_up), np.zeros(1, bool))

    @locked
    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        if self._over:
            raise ValueError("The match is over. Call reset() to start another.")
        step, refused = step_learner(self._runner, [actions.checked(action)], self._on_illegal)
        observation, info = self._show(step, refused)
        return observation, float(step.rewards[0, 0]), self._over, False, info

    def _show(self, step: Step, refused: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        self._over = bool(step.done[0])
        if self.render_mode == "human":
            self.render()
        return step.observation[0], common.info_of(info_columns(self._runner, step, refused), 0)

    @locked
    def render(self) -> Any:
        return self._renderer.render(self.game, 0)

    def close(self) -> None:
        self._renderer.close()
