"""The Gymnasium environment: one learner against a table of policies."""

from typing import Any

import gymnasium
import numpy as np

from spoons_env import actions
from spoons_env._locks import locked
from spoons_env.batch import Step, queries, starts
from spoons_env.batch.runner import Runner
from spoons_env.batch.step.outputs import arrays_of
from spoons_env.envs import common, illegal, spaces
from spoons_env.envs.learner_seat import (
    Opponents,
    ends_with_the_round,
    seat_opponents,
    step_learner,
)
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
        episode: str = "match",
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
        self._ends_with_the_round = ends_with_the_round(episode, reward)
        self._seeded = self._over = False
        self._match_goes_on = False  # whether the episode that is over was not the match's last
        self._make_room()

    def _make_room(self) -> None:
        """Make the arrays that every call writes over. It hands out copies of their rows."""
        self._played = np.zeros(1, np.int64)
        self._step = self._runner.steps.new()
        self._row = Step(
            *(array[0] if array.ndim > 1 else array for array in arrays_of(self._step))
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        """In a copy, the rows would no longer be views of the step."""
        vars(self).update(state)
        self._make_room()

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
            self._seeded, self._match_goes_on = True, False
        if self._match_goes_on and not set_up.parts:
            self._runner.repeat(self._step)
        else:
            starts.deal(self._runner, set_up, self._step)
        self._over = self._match_goes_on = False
        return self._show(refused=False)

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        with self._lock.held:
            if self._over:
                ended = "round" if self._match_goes_on else "match"
                raise ValueError(f"The {ended} is over. Call reset() to start another.")
            self._played[0] = actions.checked(action)
            step, refused = step_learner(self._runner, self._played, self._on_illegal, self._step)
            self._over = step.done.item()
            if self._ends_with_the_round and not self._over:
                self._over = self._match_goes_on = step.round_over.item()
            observation, info = self._show(refused is not None)
            return observation, step.rewards.item(0), self._over, False, info

    def _show(self, refused: bool) -> tuple[np.ndarray, dict[str, Any]]:
        if self.render_mode == "human":
            self.render()
        row = self._row
        info = {
            "action_mask": row.action_mask.copy(),
            "scores": row.scores.copy(),
            "round_over": row.round_over.item(),
            "round_points": row.round_points.copy(),
            "blocked": row.blocked.item(),
            "illegal_action": refused,
        }
        if self._runner.history:
            info |= {"history": row.history.copy(), "history_total": row.history_total.item()}
        return row.observation.copy(), info

    @locked
    def render(self) -> Any:
        return self._renderer.render(self.game, 0)

    def close(self) -> None:
        self._renderer.close()
