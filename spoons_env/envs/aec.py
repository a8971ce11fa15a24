"""The PettingZoo AEC environment. It does the stock wrappers' checks itself, at less cost."""

import functools
import sys
from collections.abc import Iterator
from itertools import repeat
from operator import index
from typing import Any

import numba
import numpy as np
from numpy import empty, int64
from pettingzoo import AECEnv

from spoons_env import actions
from spoons_env.actions import NUM_ACTIONS
from spoons_env.engine import entry
from spoons_env.engine.entry import ILLEGAL, NEXT_SEAT, NO_JOURNAL, ROUND_ENDED, apply_and_observe
from spoons_env.envs import illegal
from spoons_env.envs.multi_agent import Info, MultiAgentEnv, Observation
from spoons_env.game import illegal_action_error
from spoons_env.layout import OBSERVATION_SIZE

_FLOAT32, _INT8 = np.dtype(np.float32), np.dtype(np.int8)
_NO_NEWS = None, 0, False


@functools.cache
def _quick_call() -> Any:
    """Return the kernel without Numba's check of types, which takes a tenth of the whole loop."""
    samples = NO_JOURNAL, NO_JOURNAL, 0, 0, empty(1, _FLOAT32), empty(1, _INT8)
    return apply_and_observe.compile(tuple(map(numba.typeof, samples)))  # type: ignore[attr-defined]


class SpoonsAECEnv(MultiAgentEnv, AECEnv[str, Observation, Any]):
    """Secret choices are asked one by one and resolved together.

    As with its reward, an agent's info covers all that has happened since it last acted.
    """

    # With over 30 other attributes, Python would look every one up the slow way.
    __slots__ = (
        "_ended",
        "_game",
        "_given",
        "_infos",
        "_news",
        "_next",
        "_next_for",
        "_no_rewards",
        "_seats",
        "_steps",
    )

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._deal(seed, options)
        self._no_rewards = dict.fromkeys(self.agents, 0.0)
        self.rewards, self._cumulative_rewards = self._no_rewards.copy(), self._no_rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self._skip_agent_selection = None
        self._ended = False
        self._next = self._infos = None
        self._given: Info | None = None
        self._news: dict[str, tuple[np.ndarray | None, int, bool]] = {}
        """Since an agent last acted, if anything: points, blocked rounds and an illegal action."""
        self.agent_selection = self.possible_agents[self.game.to_act[0]]
        if self.render_mode == "human":
            self.render()

    @property
    def infos(self) -> dict[str, Info]:
        """They are made on demand. The library's checks want the very arrays that `last` gave."""
        if self._infos is None:
            self._infos = {agent: self._info_for(agent) for agent in self.agents}
            if self._given is not None:
                self._infos[self.agent_selection] = self._given
        return self._infos

    @infos.setter
    def infos(self, infos: dict[str, Info]) -> None:
        self._infos = infos

    def _info_for(self, agent: str) -> Info:
        seat = self._seats[agent]
        info = self._info(seat, *self._news.get(agent, _NO_NEWS))
        if self._flat:
            info["action_mask"] = self._observe(seat)["action_mask"]
        return info

    def observe(self, agent: str) -> Any:
        if (ready := self._next) is not None and agent == self._next_for:
            self._next = None
        else:
            ready = self._observe(self._seat(agent))
        return ready["observation"] if self._flat else ready

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        game = self.game
        for _ in repeat(None, int(min(max_iter, sys.maxsize))):
            if not self.agents:
                return
            game, steps = self._game, self._steps  # type: ignore[assignment]
            yield self.agent_selection
            if steps == self._steps and game is self._game:
                raise ValueError("Call step() or reset() on each pass of agent_iter().")

    def last(self, observe: bool = True) -> tuple[Observation | None, float, bool, bool, Info]:
        if not self.agents:
            raise ValueError("No game is under way. Call reset() first.")
        agent = self.agent_selection
        if self._infos is not None:
            info = self._infos[agent]
        elif self._flat or self._history or agent in self._news:
            info = self._given = self._info_for(agent)
        else:  # as `_info_for` would, but this is the hot path
            info = self._given = {
                "scores": self._scores.copy(),
                "round_over": False,
                "round_points": self._no_points.copy(),
                "blocked": 0,
                "illegal_action": False,
            }
        return (
            self.observe(agent) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            info,
        )

    def step(self, action: Any) -> None:
        game = self._game
        if game is None or self._ended:
            self._leave(action)
            return
        if type(action) is int64:
            action = index(action)
        elif type(action) is not int or not 0 <= action < NUM_ACTIONS:
            action = actions.checked(action)
        agent = self.agent_selection
        seat = self._seats[agent]
        seen, mask = empty(OBSERVATION_SIZE, _FLOAT32), empty(NUM_ACTIONS, _INT8)
        outcome = _quick_call()(game._state, NO_JOURNAL, seat, action, seen, mask)
        if refused := outcome == ILLEGAL:
            actions.checked(action)
            if self._on_illegal == illegal.RAISE or not game.legal_actions(seat):
                raise illegal_action_error(game.view(seat), action)
            illegal.warn(self._on_illegal)
            if self._on_illegal == illegal.REPLACE:
                action = entry.random_action(game._state, seat)
                outcome = apply_and_observe(game._state, NO_JOURNAL, seat, action, seen, mask)
        self._steps += 1
        self._next = self._infos = self._given = None
        self._cumulative_rewards[agent] = 0.0
        if self.rewards != self._no_rewards:
            self.rewards.update(self._no_rewards)
        if refused:
            self._news[agent] = None, 0, True
        elif agent in self._news:
            del self._news[agent]
        if outcome == ILLEGAL:
            self._end_round(*self._forfeit([seat]), over=True)
        else:
            game._move_log.moves.append((seat, action))
            self._next = {"observation": seen, "action_mask": mask}
            self.agent_selection = self._next_for = self.possible_agents[outcome & NEXT_SEAT]
            if outcome >= ROUND_ENDED:
                self._end_round(*self._collect(), over=game.is_over)
        if self.max_cycles or self.render_mode:
            self._follow_options()

    def _follow_options(self) -> None:
        limit = self.max_cycles and self.max_cycles * len(self._seats)
        if limit and self._steps >= limit and not self._ended:
            self.truncations = dict.fromkeys(self.agents, True)
            self._ended = True
        if self.render_mode == "human":
            self.render()

    def _end_round(
        self, rewards: list[float], points: np.ndarray, blocked: int, over: bool
    ) -> None:
        self.rewards.update(zip(self.agents, rewards, strict=True))
        self._accumulate_rewards()
        for agent in self.agents:
            before, blocked_before, refused = self._news.get(agent, _NO_NEWS)
            total = points if before is None else before + points
            self._news[agent] = total, blocked_before + blocked, refused
        if over:
            self.terminations = dict.fromkeys(self.agents, True)
            self._ended = True

    def _leave(self, action: Any) -> None:
        if not self.agents:
            raise ValueError("No game is under way. Call reset() first.")
        if action is not None:
            raise ValueError(f"The game is over for {self.agent_selection}. Call step(None).")
        self._steps += 1
        self._next = self._given = None
        self._was_dead_step(action)
        self._infos = None
