"""The Gymnasium environment in words: the observation is a prompt, and the action is the reply."""

from typing import Any

from spoons_env._locks import locked
from spoons_env.envs.single import SpoonsEnv
from spoons_env.envs.words import Words, graded_reward

_LEARNER = 0


class SpoonsTextEnv(SpoonsEnv):
    """It takes the options of `SpoonsEnv` too, which override a task's."""

    def __init__(
        self, *, task: str | None = None, short: bool = False, events: int = 24, **options: Any
    ) -> None:
        self._words = words = Words(task, short, events, options)
        if words.task:
            words.options.setdefault("opponents", words.task.opponents)
        super().__init__(**words.options)
        words.check_rules(self._runner.rulebook.possible)
        self.prompt_version = words.prompt.version
        self.observation_space = words.observation_space()
        self.action_space = words.action_space()

    @locked
    def reset(  # type: ignore[override]
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        _, info = super().reset(seed=seed, options=options)
        return self._words.prompt(self.game.view(_LEARNER)), info

    @locked
    def step(  # type: ignore[override]
        self, action: str
    ) -> tuple[str, float, bool, bool, dict[str, Any]]:
        view = self.game.view(_LEARNER)
        played = self._words.action(action, view)
        _, reward, terminated, truncated, info = super().step(played)
        if self._words.is_graded:
            reward = graded_reward(view, played, self.np_random)
        return self._words.prompt(self.game.view(_LEARNER)), reward, terminated, truncated, info
