"""The native Gymnasium vector environment."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium.utils import seeding
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from spoons_env._checks import listed, whole
from spoons_env._locks import locked
from spoons_env._pickling import OwnsArrays
from spoons_env.batch import Batch, Step, queries, starts
from spoons_env.batch.action_checks import as_action_array
from spoons_env.batch.runner import Runner
from spoons_env.envs import common, illegal, spaces
from spoons_env.envs.learner_seat import (
    Opponents,
    ends_with_the_round,
    info_columns,
    seat_opponents,
    step_learner,
)
from spoons_env.envs.sub_env import SubEnv
from spoons_env.messages import brief
from spoons_env.render import Renderer


def _autoreset_mode(mode: AutoresetMode | str) -> AutoresetMode:
    for known in AutoresetMode:
        if mode in (known, known.value):
            return known
    names = ", ".join(repr(known.value) for known in AutoresetMode)
    raise ValueError(f"autoreset_mode must be an AutoresetMode or {names}, not {brief(mode)}.")


def _with_masks(columns: dict[str, Any], present: np.ndarray) -> dict[str, Any]:
    return columns | {f"_{key}": present.copy() for key in columns}


def _only(columns: dict[str, Any], present: np.ndarray) -> dict[str, Any]:
    """Keep the infos of the games that are `present`, and put zeros for the others."""
    kept = {key: np.zeros(column.shape, column.dtype) for key, column in columns.items()}
    rows = present.nonzero()[0]
    for key, column in columns.items():
        kept[key][rows] = column.take(rows, axis=0)
    return _with_masks(kept, present)


class SpoonsVectorEnv(OwnsArrays, VectorEnv[np.ndarray, Any, np.ndarray]):
    """Step for step the same as `SyncVectorEnv` over `Spoons-v0`, in one compiled call."""

    metadata = common.METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}

    def __init__(
        self,
        num_envs: int = 1,
        opponents: Opponents = "expert",
        *,
        autoreset_mode: AutoresetMode | str = AutoresetMode.NEXT_STEP,
        reward: str = "win",
        episode: str = "match",
        on_illegal: str = "forfeit",
        history: int = 0,
        mode: str = "sampled",
        num_threads: int = 1,
        max_episode_steps: int | None = None,
        render_mode: str | None = None,
        render_hands: str = "own",
        **rules: Any,
    ) -> None:
        self.autoreset_mode = _autoreset_mode(autoreset_mode)
        self.metadata = self.metadata | {"autoreset_mode": self.autoreset_mode}
        self._on_illegal = illegal.checked_mode(on_illegal)
        self._runner = Runner(
            num_envs,
            rules,
            history=history,
            reward=reward,
            mode=mode,
            num_threads=num_threads,
        )
        seat_opponents(self._runner, opponents)
        self.batch = Batch._over(self._runner)
        """For `hands`, `game` and `suggest`. Step the environment, not this."""
        self._renderer = Renderer(render_mode, render_hands)
        self.render_mode = render_mode
        self.num_envs = self._runner.count
        self.single_observation_space = spaces.observation_space()
        self.single_action_space = spaces.action_space()
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        self._everywhere = np.ones(self.num_envs, bool)
        self._seeded = np.zeros(self.num_envs, bool)
        self._ends_with_the_round = ends_with_the_round(episode, reward)
        self._ended = np.zeros(self.num_envs, bool)
        self._match_goes_on = np.zeros(self.num_envs, bool)  # where only a round has ended
        no_limit = max_episode_steps in (None, -1)  # as gymnasium.make has it
        self._limit = 0 if no_limit else whole("max_episode_steps", max_episode_steps, 1, 2**62)
        self._elapsed = np.zeros(self.num_envs, np.int64)
        self._lock = self._runner.lock
        self._game_seeds: list[int | None] = [None] * self.num_envs
        self._generators: dict[int, np.random.Generator] = {}

    @cached_property
    def envs(self) -> list[SubEnv]:
        """A stand-in for each game's environment."""
        return [SubEnv(self, row) for row in range(self.num_envs)]

    @property
    def np_random(self) -> np.random.Generator:
        return super().np_random

    @np_random.setter
    def np_random(self, generator: np.random.Generator) -> None:
        """The next reset draws every game's deals from it."""
        self._np_random, self._np_random_seed = generator, -1
        self.set_attr("np_random", [generator] * self.num_envs)

    @locked
    def call(self, name: str, *args: Any, **kwargs: Any) -> tuple[Any, ...]:
        found = (getattr(member, name) for member in self.envs)
        return tuple(each(*args, **kwargs) if callable(each) else each for each in found)

    def get_attr(self, name: str) -> tuple[Any, ...]:
        return self.call(name)

    def set_attr(self, name: str, values: Any) -> None:
        values = values if isinstance(values, list | tuple) else [values] * self.num_envs
        if len(values) != self.num_envs:
            raise ValueError(f"Give one value, or {self.num_envs}, not {len(values)}.")
        for member, value in zip(self.envs, values, strict=True):
            setattr(member, name, value)

    @locked
    def action_masks(self) -> np.ndarray:
        return queries.legal_masks(self._runner)

    def _seeds(self, seed: object) -> list[int | None]:
        if isinstance(seed, list | tuple) or np.ndim(seed):  # type: ignore[arg-type]
            seeds = [common.checked_seed(each) for each in listed("seed", seed)]
            if len(seeds) != self.num_envs:
                raise ValueError(f"Give one seed, or {self.num_envs}, not {len(seeds)}.")
            return seeds
        first = common.checked_seed(seed)
        return [None if first is None else first + game for game in range(self.num_envs)]

    def _root(self, row: int, seed: int | None) -> np.uint64:
        if seed is None and row in self._generators:
            return common.draw_root(self._generators[row])
        self._generators.pop(row, None)
        generator, self._game_seeds[row] = seeding.np_random(seed)
        return common.draw_root(generator)

    @locked
    def reset(
        self,
        *,
        seed: int | Sequence[int | None] | None = None,
        options: dict[str, Any] | None = None,
    ) -> tuple[np.ndarray, dict[str, Any]]:
        chosen, seeds = self._everywhere, self._seeds(seed)
        if isinstance(options, dict) and "reset_mask" in options:
            options = dict(options)
            chosen = np.asarray(options.pop("reset_mask"))
            if chosen.dtype != bool or chosen.shape != (self.num_envs,):
                raise ValueError(f"reset_mask must be a bool array of shape ({self.num_envs},).")
        set_up = self._runner.rulebook.checked_set_up(common.set_up_options(options))
        if not chosen.all():
            self._runner.check_under_way()
        if isinstance(seed, int | np.integer):
            super().reset(seed=seeds[0])
        rows = np.flatnonzero(chosen)
        fresh = [row for row in rows.tolist() if seeds[row] is not None or not self._seeded[row]]
        roots = np.array([self._root(row, seeds[row]) for row in fresh], np.uint64)
        starts.seed_games(self._runner, roots, np.array(fresh, np.int64))
        self._match_goes_on[fresh] = False
        dealt = chosen if set_up.parts else chosen & ~self._match_goes_on
        self._seeded[rows] = True
        self._match_goes_on[rows] = False
        self._ended[rows] = False
        self._elapsed[rows] = 0
        out = None if dealt.all() else self._runner.repeat()  # the other rows keep their choice
        step = starts.deal(self._runner, set_up, out, np.flatnonzero(dealt))
        if self.render_mode == "human":
            self.render()
        columns = info_columns(self._runner, step, np.zeros(self.num_envs, bool))
        return step.observation, _only(columns, chosen)

    @locked
    def step(
        self, actions: Any
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, dict[str, Any]]:
        if self.autoreset_mode == AutoresetMode.DISABLED and self._ended.any():
            raise ValueError(
                f"Game {self._ended.argmax()} is over and autoreset is disabled. "
                "Call reset(options={'reset_mask': terminated}) first."
            )
        # With next-step autoreset, these games' step is their reset.
        resting = self._match_goes_on if np.count_nonzero(self._match_goes_on) else None
        self._runner.check_under_way()
        played = as_action_array(actions, self.num_envs).astype(np.int64)
        step, refused = step_learner(self._runner, played, self._on_illegal, resting=resting)
        if refused is None:
            refused = np.zeros(self.num_envs, bool)
        rewards, terminated = step.rewards[:, 0].astype(np.float64), step.done.copy()
        if self._ends_with_the_round:
            self._match_goes_on = step.round_over & ~step.done
            terminated |= self._match_goes_on
        truncated = np.zeros(self.num_envs, bool)
        finals = {}
        if self._limit:
            self._elapsed = np.where(self._ended, 0, self._elapsed + 1)  # a reset is no step
            truncated = self._elapsed >= self._limit
            starts.abandon(self._runner, truncated & ~self._match_goes_on)
        self._ended = terminated | truncated
        if self.autoreset_mode == AutoresetMode.SAME_STEP and self._ended.any():
            finals = self._restart(step, refused, self._ended)
            self._elapsed[self._ended] = 0
            self._ended[:] = self._match_goes_on[:] = False
        if self.render_mode == "human":
            self.render()
        infos = _with_masks(info_columns(self._runner, step, refused), self._everywhere)
        return step.observation, rewards, terminated, truncated, infos | finals

    def _restart(self, step: Step, refused: np.ndarray, ended: np.ndarray) -> dict[str, Any]:
        """Begin the next episode in the rows that have ended one, and return how those ended."""
        rows, observations = ended.nonzero()[0], np.empty(self.num_envs, object)
        for row in rows.tolist():
            observations[row] = step.observation[row].copy()
        infos = _only(info_columns(self._runner, step, refused), ended)
        refused[rows] = False
        going_on = self._match_goes_on.nonzero()[0]  # which show their choice with no results
        step.round_over[going_on] = step.round_points[going_on] = step.blocked[going_on] = 0
        starts.deal(self._runner, out=step, rows=(ended & ~self._match_goes_on).nonzero()[0])
        return _with_masks({"final_obs": observations, "final_info": infos}, ended)

    def render(self) -> Any:
        """A frame for each game. The window shows the first only."""
        return self.call("render")

    def close_extras(self, **kwargs: Any) -> None:
        if hasattr(self, "_renderer"):  # also called on one whose options were refused
            self._renderer.close()
