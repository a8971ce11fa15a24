"""The PettingZoo environment in words: every seat is given prompts, and gives replies."""

from typing import Any

import numpy as np

from spoons_env.engine.entry import NEXT_SEAT, ROUND_ENDED
from spoons_env.envs.aec import SpoonsAECEnv
from spoons_env.envs.words import Words, graded_reward
from spoons_env.game import View


class _Observation(str):
    """PettingZoo's `api_test` asks every observation for the `dtype` of its space."""

    dtype = np.dtype(str)


class SpoonsTextAECEnv(SpoonsAECEnv):
    """It takes the options of `SpoonsAECEnv` too, which override a task's.

    Forced moves are made for the seats, because a model's call is dear.
    """

    metadata = SpoonsAECEnv.metadata | {"name": "spoons_text_v0"}

    def __init__(
        self, *, task: str | None = None, short: bool = False, events: int = 24, **options: Any
    ) -> None:
        self._words = words = Words(task, short, events, options)
        words.options["flat"] = True  # which puts the mask in the info
        super().__init__(**words.options)
        words.check_rules([self._rules])
        self.prompt_version = words.prompt.version
        self.observation_spaces = {agent: words.observation_space() for agent in self._seats}
        self.action_spaces = {agent: words.action_space() for agent in self._seats}

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        super().reset(seed, options)
        self._make_forced_moves()

    def _view(self, agent: str) -> View:
        return self.game.view(self._seat(agent))

    def observe(self, agent: str) -> str:
        return _Observation(self._words.prompt(self._view(agent)))

    def step(self, action: Any) -> None:
        if self._game is None or self._ended:
            super().step(action)
            return
        agent = self.agent_selection
        view = self._view(agent)
        played = self._words.action(action, view)
        super().step(played)
        self._make_forced_moves()
        if self._words.is_graded:
            gain = graded_reward(view, played, self.np_random)
            self.rewards[agent] = self._cumulative_rewards[agent] = gain

    def _make_forced_moves(self) -> None:
        """They are no steps of their seats, which keep the rewards and the news that are due."""
        while not self._ended:
            seat = self._seats[self.agent_selection]
            legal = self.game.legal_actions(seat)
            if len(legal) > 1:
                return
            outcome = self.game._apply(seat, *legal)
            self.agent_selection = self.possible_agents[outcome & NEXT_SEAT]
            if outcome >= ROUND_ENDED:
                self._end_round(*self._collect(), over=self.game.is_over)
            if self.render_mode == "human":
                self.render()

    def _end_round(
        self, rewards: list[float], points: np.ndarray, blocked: int, over: bool
    ) -> None:
        earlier = self.rewards.copy()  # with the forced moves, a step may end several rounds
        if self._words.is_graded:
            rewards = [0.0] * len(rewards)
        super()._end_round(rewards, points, blocked, over)
        for agent, reward in earlier.items():
            self.rewards[agent] += reward
