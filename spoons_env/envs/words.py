"""What the two environments in words share: their options, their spaces and the graded reward."""

import string
from collections.abc import Iterable
from typing import Any

import numpy as np
from gymnasium.spaces import Text
from gymnasium.vector.utils import read_from_shared_memory, write_to_shared_memory

from spoons_env import actions, grading
from spoons_env._checks import one_of
from spoons_env.batch.step.buffers import REWARDS
from spoons_env.envs import illegal
from spoons_env.game import IllegalAction, View
from spoons_env.messages import brief
from spoons_env.rules import Rules
from spoons_env.tasks import TASKS
from spoons_env.text import Prompt
from spoons_env.text.replies import read_move

_GRADED = "graded"
_UNREADABLE_GAIN = -1.0  # no legal move can lose more of the chance to win
_SAMPLES = 512  # as `grading.move_values` takes
_LONGEST_PROMPT, _LONGEST_EVENT = 8192, 256  # characters, with room to spare
_LONGEST_SAMPLE = 32  # of the action space


class _ReplySpace(Text):
    """A reply may have any length and any characters."""

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def sample(self, mask: Any = None, probability: Any = None) -> str:
        """With the info's `action_mask`, it names a legal move."""
        if isinstance(mask, np.ndarray):
            return actions.describe(self.np_random.choice(np.flatnonzero(mask)))
        return super().sample(mask, probability)


class _PromptSpace(Text):
    """`AsyncVectorEnv` reads a plain `Text` from shared memory only once, before any reset."""


class _SharedPrompts(np.ndarray):
    """The prompts as they are in shared memory now. A copy is a tuple, as in `SyncVectorEnv`."""

    def __deepcopy__(self, _: object) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(self.tolist())


@read_from_shared_memory.register(_PromptSpace)
def _read_prompts(space: _PromptSpace, memory: Any, n: int = 1) -> _SharedPrompts:
    # Gymnasium gives a character four bytes, as NumPy does.
    return np.frombuffer(memory.get_obj(), f"U{space.max_length}").view(_SharedPrompts)


@write_to_shared_memory.register(_PromptSpace)
def _write_prompt(space: _PromptSpace, index: int, prompt: str, memory: Any) -> None:
    _read_prompts(space, memory)[index] = prompt


class Words:
    """Turns an environment of numbers into one of words."""

    def __init__(self, task: str | None, short: bool, events: int, options: dict[str, Any]) -> None:
        self.task = None if task is None else TASKS[one_of("task", task, TASKS)]
        self.options = (self.task.options if self.task else {}) | options
        """Those of the environment of numbers."""
        reward = one_of("reward", self.options.get("reward", "win"), (*REWARDS, _GRADED))
        self.is_graded = reward == _GRADED
        if self.is_graded:
            self.options["reward"] = "points"  # which suits any `episode`, and is never paid
        self.prompt = Prompt(short=short, events=events)
        self._longest = _LONGEST_PROMPT + _LONGEST_EVENT * events

    def check_rules(self, possible: Iterable[Rules]) -> None:
        if self.is_graded:
            for rules in possible:
                grading.check_applies(rules)

    def observation_space(self) -> Any:
        return _PromptSpace(self._longest, charset=string.printable)

    def action_space(self) -> Any:
        return _ReplySpace(_LONGEST_SAMPLE, min_length=0, charset=string.printable)

    def action(self, reply: str, view: View) -> int:
        """An illegal action stands for an unreadable reply, so that `on_illegal` deals with it."""
        move = read_move(reply, view)
        if move is not None:
            return move
        if self.options.get("on_illegal") == illegal.RAISE and view.legal_actions:
            raise IllegalAction(f"The reply {brief(reply)} does not name exactly one legal move.")
        return int(view.action_mask.argmin())


def graded_reward(view: View, action: int, rng: np.random.Generator) -> float:
    """The samples are new at each step. A player who knew them could be paid for their noise."""
    seed = int(rng.integers(2**63))
    if action not in view.legal_actions:
        return _UNREADABLE_GAIN
    return grading.gain(view, action, seed, samples=_SAMPLES)
