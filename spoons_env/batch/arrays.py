"""A batch that gives NumPy arrays. The devices that give tensors override its methods."""

from typing import Any

from spoons_env.batch.runner import Runner
from spoons_env.batch.seating import Adviser
from spoons_env.batch.steps import ArrayOrTensor, Step


class Arrays:
    """The runner starts, saves and restores the games. This steps them, wherever they are kept."""

    def __init__(self, runner: Runner) -> None:
        self.runner = runner

    def step(self, actions: Any, out: Step | None, wait: bool) -> Step:
        runner = self.runner
        return runner.step(
            runner.checked(actions), None if out is None else runner.steps.checked(out)
        )

    def suggest(self, adviser: Adviser) -> ArrayOrTensor:
        return self.runner.suggest(adviser)

    def hands(self) -> ArrayOrTensor:
        return self.runner.hands()

    def wait(self) -> None:
        """Raise any refusal that has not been raised yet."""

    def download(self, rows: slice = slice(None)) -> None:
        """Bring the runner's copy of these games up to date."""

    def upload(self, step: Step) -> Step:
        """Take over the games as the runner has left them, with its step."""
        return step
