"""The PettingZoo AEC environment. It does the stock wrappers' checks itself, at less cost."""

import sys
from collections.abc import Iterator
from itertools import repeat
from operator import index
from typing import Any

import numpy as np
from numpy import empty, int64
from pettingzoo import AECEnv

from spoons_env import actions
from spoons_env.actions import NUM_ACTIONS
from spoons_env.engine import entry
from spoons_env.engine.entry import ILLEGAL, NEXT_SEAT, NO_JOURNAL, ROUND_ENDED, apply_and_observe
from spoons_env.envs import common
from spoons_env.envs.table import Info, Observation, TableEnv
from spoons_env.game import refusal
from spoons_env.layout import OBSERVATION_SIZE

_FLOAT32, _INT8 = np.dtype(np.float32), np.dtype(np.int8)


class SpoonsAECEnv(TableEnv, AECEnv[str, Observation, Any]):
    """Secret choices are asked one by one and resolved together.

    As with its reward, an agent's info covers all that has happened since it last acted.
    """

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self._deal(seed, options)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = dict.fromkeys(self.agents, 0.0)
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = dict.fromkeys(self.agents, False)
        self.infos = {agent: self._info(seat) for agent, seat in self._seats.items()}
        self._skip_agent_selection = None
        self._paid = self._ended = False
        self._next: Observation | None = None  # made by `step`, and handed out once by `last`
        self._has_news = [False] * len(self._seats)  # a reward or info to clear when it acts
        self.agent_selection = self.possible_agents[self.game.to_act[0]]
        if self.render_mode == "human":
            self.render()

    def observe(self, agent: str) -> Observation:
        return self._observe(self._seat(agent))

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
        agent, ready = self.agent_selection, self._next
        self._next = None
        return (
            (ready or self.observe(agent)) if observe else None,
            self._cumulative_rewards[agent],
            self.terminations[agent],
            self.truncations[agent],
            self.infos[agent],
        )

    def step(self, action: Any) -> None:
        game = self._game
        if game is None or self._ended:
            self._leave(action)
            return
        if type(action) is int64:
            action = index(action)
        if type(action) is not int or not 0 <= action < NUM_ACTIONS:
            action = actions.checked(action)
        agent = self.agent_selection
        seat = self._seats[agent]
        seen, mask = empty(OBSERVATION_SIZE, _FLOAT32), empty(NUM_ACTIONS, _INT8)
        outcome = apply_and_observe(game._state, NO_JOURNAL, seat, action, seen, mask)
        illegal = outcome == ILLEGAL
        if illegal:
            if not (self._replaces and game.legal_actions(seat)):
                raise refusal(game.view(seat), action)
            common.warn_illegal()
            action = entry.random_action(game._state, seat)
            outcome = apply_and_observe(game._state, NO_JOURNAL, seat, action, seen, mask)
        self._next = {"observation": seen, "action_mask": mask}
        game._moves.append((seat, action))
        self._steps += 1
        self.agent_selection = self.possible_agents[outcome & NEXT_SEAT]

        # Most moves change no reward and no info, so those are touched only when they must be.
        if self._paid:
            self.rewards, self._paid = dict.fromkeys(self.agents, 0.0), False
        if illegal or self._has_news[seat]:
            self._cumulative_rewards[agent] = 0.0
            self.infos[agent] = self._info(seat, illegal=illegal)
            self._has_news[seat] = illegal
        if outcome >= ROUND_ENDED:
            self._end_round()
        if self._history or self.max_cycles or self.render_mode:
            self._follow_options()

    def _follow_options(self) -> None:
        if self._history:
            self.infos = {a: self.infos[a] | self._recent_events(s) for a, s in self._seats.items()}
        limit = self.max_cycles and self.max_cycles * len(self._seats)
        if limit and self._steps >= limit and not self._ended:
            self.truncations, self._ended = dict.fromkeys(self.agents, True), True
        if self.render_mode == "human":
            self.render()

    def _end_round(self) -> None:
        rewards, points, blocked = self._collect()
        self.rewards, self._paid = dict(zip(self.agents, rewards, strict=True)), True
        self._accumulate_rewards()
        self._has_news = [True] * len(self._seats)
        for agent, seat in self._seats.items():
            old = self.infos[agent]
            self.infos[agent] = self._info(
                seat, old["round_points"] + points, old["blocked"] + blocked, old["illegal_action"]
            )
        if self.game.is_over:
            self.terminations, self._ended = dict.fromkeys(self.agents, True), True

    def _leave(self, action: Any) -> None:
        if not self.agents:
            raise ValueError("No game is under way. Call reset() first.")
        if action is not None:
            raise ValueError(f"The game is over for {self.agent_selection}. Call step(None).")
        self._steps, self._next = self._steps + 1, None
        self._was_dead_step(action)
