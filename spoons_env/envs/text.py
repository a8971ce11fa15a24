"""The Gymnasium environment in words: the observation is a prompt, and the action is the reply."""

import functools
import string
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Text
from gymnasium.vector.utils import read_from_shared_memory

from spoons_env import grading
from spoons_env._checks import one_of
from spoons_env._locks import locked
from spoons_env.batch.step.buffers import REWARDS
from spoons_env.bots import read_move
from spoons_env.envs import illegal
from spoons_env.envs.single import SpoonsEnv
from spoons_env.game import IllegalAction, View
from spoons_env.messages import brief
from spoons_env.tasks import TASKS
from spoons_env.text import Prompt

_LEARNER = 0
_GRADED = "graded"
_REWARDS = (*REWARDS, _GRADED)
_UNREADABLE_GAIN = -1.0  # no legal move can lose more of the chance to win
_SAMPLES = 512  # as `grading.move_values` takes
_LONGEST_PROMPT, _LONGEST_EVENT = 8192, 256  # characters, with room to spare
_LONGEST_SAMPLE = 32  # of the action space


class _ReplySpace(Text):
    """A reply may have any length and any characters."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)


class _PromptSpace(Text):
    """`AsyncVectorEnv` reads a plain `Text` from shared memory only once, before any reset."""


class _SharedPrompts(Sequence[str]):
    """Reads the prompts from shared memory whenever it is used."""

    def __init__(self, read: Callable[[], tuple[str, ...]]) -> None:
        self._read = read

    def __len__(self) -> int:
        return len(self._read())

    def __getitem__(self, index: Any) -> Any:
        return self._read()[index]

    def __deepcopy__(self, _: object) -> tuple[str, ...]:
        return self._read()


@read_from_shared_memory.register(_PromptSpace)
def _shared_prompts(space: _PromptSpace, memory: Any, n: int = 1) -> _SharedPrompts:
    read: Any = read_from_shared_memory.dispatch(Text)
    return _SharedPrompts(functools.partial(read, space, memory, n))


def _graded(view: View, move: int | None, rng: np.random.Generator) -> float:
    """The samples are new at each step. A player who knew them could be paid for their noise."""
    seed = int(rng.integers(2**63))
    return _UNREADABLE_GAIN if move is None else grading.gain(view, move, seed, samples=_SAMPLES)


class SpoonsTextEnv(SpoonsEnv):
    """It takes the options of `SpoonsEnv` too, which override a task's."""

    def __init__(
        self, *, task: str | None = None, short: bool = False, events: int = 24, **options: Any
    ) -> None:
        if task is not None:
            chosen = TASKS[one_of("task", task, TASKS)]
            options = chosen.options | {"opponents": chosen.opponents} | options
        self._is_graded = one_of("reward", options.get("reward", "win"), _REWARDS) == _GRADED
        if self._is_graded:
            options["reward"] = "points"  # which suits any `episode`, and is never paid
        super().__init__(**options)
        if self._is_graded:
            for rules in self._runner.rulebook.possible:
                grading.check_applies(rules)
        self._raises = options.get("on_illegal") == illegal.RAISE
        self._prompt = Prompt(short=short, events=events)
        self.prompt_version = self._prompt.version
        longest = _LONGEST_PROMPT + _LONGEST_EVENT * events
        self.observation_space: Any = _PromptSpace(longest, charset=string.printable)
        self.action_space: Any = _ReplySpace(
            _LONGEST_SAMPLE, min_length=0, charset=string.printable
        )

    @locked
    def reset(  # type: ignore[override]
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        _, info = super().reset(seed=seed, options=options)
        return self._prompt(self.game.view(_LEARNER)), info

    @locked
    def step(  # type: ignore[override]
        self, action: str
    ) -> tuple[str, float, bool, bool, dict[str, Any]]:
        view = self.game.view(_LEARNER)
        move = read_move(action, view)
        if move is None and self._raises and view.legal_actions:
            raise IllegalAction(f"The reply {brief(action)} does not name exactly one legal move.")
        # Any illegal action stands for an unreadable reply, so that `on_illegal` deals with it.
        played = int(view.action_mask.argmin()) if move is None else move
        _, reward, terminated, truncated, info = super().step(played)
        if self._is_graded:
            reward = _graded(view, move, self.np_random)
        return self._prompt(self.game.view(_LEARNER)), reward, terminated, truncated, info
