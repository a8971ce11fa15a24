"""The PettingZoo Parallel environment."""

import functools
from collections.abc import Collection, Mapping
from operator import index
from typing import Any

import numba
import numpy as np
from pettingzoo import ParallelEnv

from spoons_env._compile import compiled, inlined, short_kernel
from spoons_env.actions import NUM_ACTIONS, PASS, checked
from spoons_env.engine import entry
from spoons_env.engine.bits import has, members
from spoons_env.engine.entry import ILLEGAL, NO_JOURNAL
from spoons_env.engine.journal import JOURNAL
from spoons_env.engine.legal import MAY_PASS, Legal, is_legal, legal_now, write_mask
from spoons_env.engine.moves import move
from spoons_env.engine.observation import write_observation
from spoons_env.engine.state import GAME, SEATS, Array, State
from spoons_env.envs import illegal
from spoons_env.envs.multi_agent import Info, MultiAgentEnv, Observation
from spoons_env.game import Game, illegal_action_error
from spoons_env.layout import OBSERVATION_SIZE
from spoons_env.messages import brief

_LEFT_OUT = 255  # in place of an action
_NOBODY_CHOSE = bytes([_LEFT_OUT]) * SEATS
_ROUND_ENDED = 1 << SEATS
_SEATS_IN = [members(seats) for seats in range(_ROUND_ENDED)] * 2  # with that flag or without
_USUAL_TYPES = (np.int64, int)


@inlined
def _legal_or_pass(game: State, seat: int) -> Legal:
    return legal_now(game, seat) if has(game["secret"]["to_act"], seat) else (0, 0, MAY_PASS)


@compiled
def _observe_seats(game: State, observations: Array, masks: Array) -> None:
    for seat in range(len(observations)):
        write_observation(game["public"], game["hands"][seat], seat, observations[seat])
        write_mask(_legal_or_pass(game, seat), masks[seat])


@short_kernel
def _observe_all(raw: Array, observations: Array, masks: Array) -> None:
    _observe_seats(raw.view(GAME)[0], observations, masks)


@short_kernel
def _may_take(raw: Array, seat: int, action: int) -> bool:
    return is_legal(_legal_or_pass(raw.view(GAME)[0], seat), action)


@short_kernel
def _step_all(raw: Array, journal: Array, chosen: Any, observations: Array, masks: Array) -> int:
    """Make the moves that are due, and observe. A call from Python costs more than both jobs.

    Returns the seats that moved, with `_ROUND_ENDED`. If any action is illegal or missing, it
    returns `ILLEGAL` and nothing has changed.
    """
    game = raw.view(GAME)[0]
    movers, rounds = game["secret"]["to_act"], game["tally"]["rounds"]
    for seat in range(len(observations)):
        action = PASS if chosen[seat] == _LEFT_OUT else int(np.int64(chosen[seat]))
        is_missing = chosen[seat] == _LEFT_OUT and has(movers, seat)
        if is_missing or not is_legal(_legal_or_pass(game, seat), action):
            return ILLEGAL
    for seat in range(len(observations)):
        if has(movers, seat):
            move(game, journal.view(JOURNAL)[0], seat, int(np.int64(chosen[seat])))
    _observe_seats(game, observations, masks)
    return movers | (_ROUND_ENDED if game["tally"]["rounds"] != rounds else 0)


@functools.cache
def _quick_step() -> Any:
    """Return the kernel without Numba's check of types."""
    arrays = np.empty((1, 1), np.float32), np.empty((1, 1), np.int8)
    samples = NO_JOURNAL, NO_JOURNAL, bytearray(), *arrays
    return _step_all.compile(tuple(map(numba.typeof, samples)))  # type: ignore[attr-defined]


class _Sheet:
    """The arrays that the kernels write, and each agent's rows of them."""

    def __init__(self, agents: list[str]) -> None:
        self.observations = np.empty((len(agents), OBSERVATION_SIZE), np.float32)
        self.masks = np.empty((len(agents), NUM_ACTIONS), np.int8)
        self.rows = [*zip(agents, self.observations, self.masks, strict=True)]

    def __reduce__(self) -> tuple[Any, ...]:  # copied one by one, the rows would be no views
        return _Sheet, ([agent for agent, *_ in self.rows],)


class SpoonsParallelEnv(MultiAgentEnv, ParallelEnv[str, Observation, Any]):
    """A wave of the race is one step. A seat that owes nothing may only pass, or be left out."""

    def _shown(
        self, points: np.ndarray | None = None, blocked: int = 0, refused: Collection[int] = ()
    ) -> tuple[dict[str, Any], dict[str, Info]]:
        """The observations that are on the sheet, and the infos to go with them."""
        if self.render_mode == "human":
            self.render()
        observations: dict[str, Any] = {}
        infos: dict[str, Info] = {}
        is_plain = points is None and not (refused or self._history)
        scores, no_points, flat = self._scores, self._no_points, self._flat
        for agent, observation, mask in self._sheet.rows:
            if is_plain:  # as `_info` would, but this is the hot path
                infos[agent] = {
                    "scores": scores.copy(),
                    "round_over": False,
                    "round_points": no_points.copy(),
                    "blocked": 0,
                    "illegal_action": False,
                }
            else:
                seat = self._seats[agent]
                infos[agent] = self._info(seat, points, blocked, seat in refused)
            if flat:
                observations[agent], infos[agent]["action_mask"] = observation.copy(), mask.copy()
            else:
                observations[agent] = {
                    "observation": observation.copy(),
                    "action_mask": mask.copy(),
                }
        return observations, infos

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[str, Observation], dict[str, Info]]:
        self._deal(seed, options)
        self._sheet = sheet = _Sheet(self.possible_agents)
        self._no_rewards = dict.fromkeys(self._seats, 0.0)
        self._all_false = dict.fromkeys(self._seats, False)
        _observe_all(self.game._state, sheet.observations, sheet.masks)
        return self._shown()

    def _chosen(self, actions: Any) -> bytearray:
        """Each seat's action, which may yet be illegal."""
        if not self.agents:
            raise ValueError("No game is under way. Call reset() first.")
        if type(actions) is not dict and not isinstance(actions, Mapping):
            raise ValueError(f"actions must map agents to actions, not be {brief(actions)}.")
        chosen, seats = bytearray(_NOBODY_CHOSE), self._seats
        for agent, action in actions.items():
            seat = seats[agent] if agent in seats else self._seat(agent)
            is_usual = type(action) in _USUAL_TYPES and 0 <= (number := index(action)) < NUM_ACTIONS
            chosen[seat] = number if is_usual else checked(action)
        return chosen

    def _refused(self, chosen: bytearray) -> set[int]:
        """Return the seats whose action is illegal, unless that calls for an error."""
        game = self.game
        for seat in game.to_act:
            if chosen[seat] == _LEFT_OUT:
                raise ValueError(f"{self.possible_agents[seat]} owes a choice. Give it an action.")
        given = (seat for seat, action in enumerate(chosen) if action != _LEFT_OUT)
        refused = {seat for seat in given if not _may_take(game._state, seat, chosen[seat])}
        if self._on_illegal == illegal.RAISE:
            raise illegal_action_error(game.view(min(refused)), chosen[min(refused)])
        illegal.warn(self._on_illegal)
        return refused

    def _play(self, game: Game, chosen: bytearray) -> int:
        sheet = self._sheet
        outcome = _quick_step()(game._state, NO_JOURNAL, chosen, sheet.observations, sheet.masks)
        if outcome != ILLEGAL:
            for seat in _SEATS_IN[outcome]:
                game._move_log.moves.append((seat, chosen[seat]))
        return outcome

    def step(self, actions: dict[str, Any]) -> tuple[Any, ...]:
        chosen, game = self._chosen(actions), self.game
        refused: Collection[int] = ()
        if (outcome := self._play(game, chosen)) == ILLEGAL:
            refused = self._refused(chosen)
            if self._on_illegal == illegal.REPLACE:
                for seat in refused:
                    owes = seat in game.to_act
                    chosen[seat] = entry.random_action(game._state, seat) if owes else PASS
                outcome = self._play(game, chosen)
        self._steps += 1
        points, blocked, over = None, 0, False
        if outcome == ILLEGAL:
            _observe_all(game._state, self._sheet.observations, self._sheet.masks)
            paid, points, blocked = self._forfeit(refused)
            rewards, over = dict(zip(self._seats, paid, strict=True)), True
        elif outcome & _ROUND_ENDED:
            paid, points, blocked = self._collect()
            rewards, over = dict(zip(self._seats, paid, strict=True)), game.is_over
        else:
            rewards = self._no_rewards.copy()
        observations, infos = self._shown(points, blocked, refused)
        terminations, truncations = self._all_false.copy(), self._all_false.copy()
        if over or (self.max_cycles is not None and self._steps >= self.max_cycles):
            (terminations if over else truncations).update(dict.fromkeys(self._seats, True))
            self.agents = []
        return observations, rewards, terminations, truncations, infos
