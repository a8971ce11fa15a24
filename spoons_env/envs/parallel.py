"""The PettingZoo Parallel environment."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pettingzoo import ParallelEnv

from spoons_env._compile import inlined, short_kernel
from spoons_env.actions import NUM_ACTIONS, checked
from spoons_env.engine import entry
from spoons_env.engine.bits import has
from spoons_env.engine.legal import MAY_PASS, Legal, is_legal, legal_now, write_mask
from spoons_env.engine.observation import write_observation
from spoons_env.engine.state import GAME, Array, State
from spoons_env.envs import illegal
from spoons_env.envs.multi_agent import Info, MultiAgentEnv, Observation
from spoons_env.game import illegal_action_error
from spoons_env.layout import OBSERVATION_SIZE
from spoons_env.messages import brief


@short_kernel
def _observe_all(raw: Array, observations: Array, masks: Array) -> None:
    game = raw.view(GAME)[0]
    for seat in range(len(observations)):
        write_observation(game["public"], game["hands"][seat], seat, observations[seat])
        write_mask(_legal_or_pass(game, seat), masks[seat])


@inlined
def _legal_or_pass(game: State, seat: int) -> Legal:
    return legal_now(game, seat) if has(game["secret"]["to_act"], seat) else (0, 0, MAY_PASS)


@short_kernel
def _may_take(raw: Array, seat: int, action: int) -> bool:
    return is_legal(_legal_or_pass(raw.view(GAME)[0], seat), action)


class SpoonsParallelEnv(MultiAgentEnv, ParallelEnv[str, Observation, Any]):
    """A wave of the race is one step. A seat that owes nothing may only pass, or be left out."""

    def _shown(self, infos: dict[str, Info]) -> tuple[dict[str, Any], dict[str, Info]]:
        """The observations, and the infos to go with them."""
        seen = np.empty((len(self._seats), OBSERVATION_SIZE), np.float32)
        masks = np.empty((len(self._seats), NUM_ACTIONS), np.int8)
        _observe_all(self.game._state, seen, masks)
        if self.render_mode == "human":
            self.render()
        observations: dict[str, Any] = {}
        for agent, seat in self._seats.items():
            # Copies, or whoever kept one agent's observation would keep all the others' too.
            observation, mask = seen[seat].copy(), masks[seat].copy()
            if self._flat:
                observations[agent], infos[agent]["action_mask"] = observation, mask
            else:
                observations[agent] = {"observation": observation, "action_mask": mask}
        return observations, infos

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, Info]]:
        self._deal(seed, options)
        return self._shown({agent: self._info(seat) for agent, seat in self._seats.items()})

    def _checked(self, actions: object) -> tuple[dict[int, int], set[int]]:
        """Each seat's action, and the seats whose action is illegal. Nothing has moved yet."""
        if not self.agents:
            raise ValueError("No game is under way. Call reset() first.")
        if not isinstance(actions, Mapping):
            raise ValueError(f"actions must map agents to actions, not be {brief(actions)}.")
        chosen = {self._seat(agent): checked(action) for agent, action in actions.items()}
        for seat in self.game.to_act:
            if seat not in chosen:
                raise ValueError(f"{self.possible_agents[seat]} owes a choice. Give it an action.")
        state = self.game._state
        refused = {seat for seat, action in chosen.items() if not _may_take(state, seat, action)}
        if refused and self._on_illegal == illegal.RAISE:
            raise illegal_action_error(self.game.view(min(refused)), chosen[min(refused)])
        return chosen, refused

    def _play(self, chosen: dict[int, int], refused: set[int]) -> bool:
        """Make each move that is due, a random one if it is illegal. Say whether a round ended."""
        game = self.game
        ended = 0
        for seat in game.to_act:
            action = entry.random_action(game._state, seat) if seat in refused else chosen[seat]
            ended |= game._apply(seat, action) & entry.ROUND_ENDED
        return bool(ended)

    def step(self, actions: dict[str, Any]) -> tuple[Any, ...]:
        chosen, refused = self._checked(actions)
        if refused:
            illegal.warn(self._on_illegal)
        game = self.game
        forfeits = bool(refused) and self._on_illegal == illegal.FORFEIT
        self._steps += 1
        if forfeits:
            rewards, points, blocked = self._forfeit(refused)
        elif self._play(chosen, refused):
            rewards, points, blocked = self._collect()
        else:
            rewards, points, blocked = [0.0] * len(self._seats), None, 0
        over = forfeits or game.is_over
        cut_off = not over and self.max_cycles is not None and self._steps >= self.max_cycles
        if over or cut_off:
            self.agents = []
        observations, infos = self._shown(
            {a: self._info(s, points, blocked, s in refused) for a, s in self._seats.items()}
        )
        return (
            observations,
            dict(zip(self._seats, rewards, strict=True)),
            dict.fromkeys(self._seats, over),
            dict.fromkeys(self._seats, cut_off),
            infos,
        )
