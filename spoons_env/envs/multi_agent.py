"""What the two PettingZoo environments share: every seat an agent, over one `Game`."""

from collections.abc import Collection
from typing import Any

import numpy as np
from gymnasium import spaces as gym_spaces
from gymnasium.utils import seeding

from spoons_env._checks import flag, one_of, whole
from spoons_env._pickling import OwnsArrays
from spoons_env.actions import NUM_ACTIONS
from spoons_env.batch.step.buffers import REWARDS, SHAPED
from spoons_env.batch.step.history import MAX_HISTORY
from spoons_env.engine import entry
from spoons_env.envs import common, illegal, spaces
from spoons_env.envs.global_state import global_state, global_state_space
from spoons_env.events import Event
from spoons_env.features.shaping import shape_last_round
from spoons_env.game import Game
from spoons_env.game.setups import SetUp
from spoons_env.layout import OBSERVATION_SIZE
from spoons_env.messages import brief
from spoons_env.render import Renderer
from spoons_env.rules import rules_from

Observation = dict[str, np.ndarray]
Info = dict[str, Any]


class MultiAgentEnv(OwnsArrays):
    metadata = common.METADATA | {"name": "spoons_v0", "is_parallelizable": False}

    def __init__(
        self,
        *,
        reward: str = "win",
        on_illegal: str = "forfeit",
        history: int = 0,
        flat: bool = False,
        max_cycles: int | None = None,
        render_mode: str | None = None,
        render_hands: str = "own",
        **rules: Any,
    ) -> None:
        self._rules = rules_from(rules)
        self._reward = REWARDS.index(one_of("reward", reward, REWARDS))
        self._on_illegal = illegal.checked_mode(on_illegal)
        self._history = whole("history", history, 0, MAX_HISTORY)
        self._flat = flag("flat", flat)
        self._renderer = Renderer(render_mode, render_hands)
        self.render_mode = render_mode
        self.max_cycles = None if max_cycles is None else whole("max_cycles", max_cycles, 1, 2**62)
        self.possible_agents = [f"player_{seat}" for seat in range(self._rules.num_players)]
        self.agents: list[str] = []
        self._seats = {agent: seat for seat, agent in enumerate(self.possible_agents)}
        space = spaces.observation_space if self._flat else spaces.masked_observation_space
        self.observation_spaces: dict[str, gym_spaces.Space[Any]] = {
            agent: space() for agent in self._seats
        }
        self.action_spaces: dict[str, gym_spaces.Space[Any]] = {
            agent: spaces.action_space() for agent in self._seats
        }
        self.state_space = global_state_space()
        self._scores, self._no_points = np.zeros((2, len(self._seats)), np.int32)
        self._next: Observation | None = None  # the AEC's: made by `step`, and handed out once
        self._infos: dict[str, Info] | None = None
        self._game: Game | None = None
        self._root: np.uint64 | None = None
        self._np_random: np.random.Generator | None = None

    @property
    def game(self) -> Game:
        """The game in progress. Move by `step`, so that the environment keeps up with it."""
        if self._game is None:
            raise ValueError("No game is under way. Call reset() first.")
        return self._game

    @property
    def np_random(self) -> np.random.Generator:
        if self._np_random is None:
            self._np_random = seeding.np_random()[0]
        return self._np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        """The next reset draws its deals from it."""
        self._np_random, self._root = generator, None

    def _seat(self, agent: object) -> int:
        try:
            return self._seats[agent]  # type: ignore[index]
        except (KeyError, TypeError):
            raise ValueError(
                f"{brief(agent)} is not an agent. They are player_0 to {self.possible_agents[-1]}."
            ) from None

    def observation_space(self, agent: str) -> gym_spaces.Space[Any]:
        return self.observation_spaces[self.possible_agents[self._seat(agent)]]

    def action_space(self, agent: str) -> gym_spaces.Space[Any]:
        return self.action_spaces[self.possible_agents[self._seat(agent)]]

    def _deal(self, seed: int | None, options: dict[str, Any] | None) -> None:
        seed = common.checked_seed(seed)
        set_up = SetUp.checked(self._rules, common.set_up_options(options))
        if seed is not None:
            self.np_random = seeding.np_random(seed)[0]
        if self._root is None:
            self._root, self._episode = common.draw_root(self.np_random), 0
        self._game = Game._dealt(
            self._rules, entry.seed_of_episode(self._root, self._episode), set_up
        )
        self._episode += 1
        self._steps = self._events_read = 0
        self._seen: list[list[Any]] = [[] for _ in self._seats]
        self.agents = list(self.possible_agents)
        self._collect()

    def _observe(self, seat: int) -> Observation:
        observation, mask = np.empty(OBSERVATION_SIZE, np.float32), np.empty(NUM_ACTIONS, np.int8)
        entry.observe(self.game._state, seat, observation, mask)
        return {"observation": observation, "action_mask": mask}

    def _collect(self) -> tuple[list[float], np.ndarray, int]:
        """The rewards, points and blocked rounds since the last call."""
        rewards, points = np.zeros(len(self._seats)), np.empty(len(self._seats), np.int32)
        scores = self._scores
        blocked = entry.collect(self.game._state, self._reward, rewards, points, scores)
        if self._reward == SHAPED and self._steps:
            shape_last_round(self.game._state, scores - points, rewards)
        return rewards.tolist(), points, blocked

    def _forfeit(self, seats: Collection[int]) -> tuple[list[float], np.ndarray, int]:
        """As `_collect`, for the match that these seats have forfeited."""
        rewards, points, self._scores = illegal.forfeit(self.game._state, seats, self._reward)
        return rewards.tolist(), points, 0

    def _info(
        self, seat: int, points: np.ndarray | None = None, blocked: int = 0, refused: bool = False
    ) -> Info:
        info = {
            "scores": self._scores.copy(),
            "round_over": points is not None,
            "round_points": (self._no_points if points is None else points).copy(),
            "blocked": blocked,
            "illegal_action": refused,
        }
        return info | self._recent_events(seat) if self._history else info

    def _recent_events(self, seat: int) -> Info:
        events = self.game._events(self._events_read)
        for watcher, seen in enumerate(self._seen):
            seen += [event for event in events if event.is_seen_by(watcher)]
        self._events_read += len(events)
        recent = self._seen[seat][-self._history :]
        rows = np.zeros((self._history, len(Event._fields)), np.int16)
        rows[-len(recent) :] = recent
        return {"history": rows, "history_total": len(self._seen[seat])}

    def state(self) -> np.ndarray:
        """Everything, hidden cards included, for a central critic."""
        return global_state(self.game._state)

    def render(self) -> Any:
        return self._renderer.render(self.game, min(self.game.to_act, default=0))

    def close(self) -> None:
        self._renderer.close()
