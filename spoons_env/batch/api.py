"""Many games, one compiled call a step."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from spoons_env._checks import brief, flag, seed_or_random, whole
from spoons_env._locks import locked
from spoons_env.batch import saving
from spoons_env.batch.arrays import Arrays
from spoons_env.batch.lanes import AT_ONCE, NEVER
from spoons_env.batch.runner import Runner
from spoons_env.batch.seating import Adviser
from spoons_env.batch.steps import ArrayOrTensor, Step
from spoons_env.bots import Policy
from spoons_env.game import Game
from spoons_env.rules import Rules
from spoons_env.view import View

Lineup = Sequence[Policy | str | None]
Seeds = int | Sequence[int] | np.ndarray | None
_ADVISERS_KEPT = 16


def _on_tensors(runner: Runner, name: object) -> Arrays:
    try:
        import torch
    except ImportError:
        raise ValueError(
            'A device needs PyTorch. Run pip install ".[train]" in the project\'s folder, or leave '
            "out device= to get NumPy arrays."
        ) from None
    from spoons_env.batch.cuda import open_gpu
    from spoons_env.batch.tensors import Tensors

    text = str(name) if isinstance(name, str | torch.device) else ""
    if re.fullmatch(r"cuda(:\d{1,2})?", text):
        return open_gpu(runner, text)
    if text.removesuffix(":0") != "cpu":
        raise ValueError(f'device must be None, "cpu", "cuda" or like "cuda:1", not {brief(name)}.')
    return Tensors(runner, torch.device("cpu"))


class Batch:
    """Games that run on until one of the caller's seats has a real choice, and restart at once.

    `players` has a policy for each seat of the largest table, or None where the caller plays.
    It, `seed` and `rules` may each be a list with one for every game. With a `device`, "cpu" or
    "cuda", it takes and gives torch tensors there. `reward` is "win", "points" or "shaped". Without
    `restart`, a finished game stays finished. `mode` is how networks choose: "sampled" or "greedy".
    With `random_spoons` the caller is not asked in the race. With `records`, every move is kept for
    `game`, which is slower. Other keywords are fields of `Rules`, and `num_players` may be a list,
    drawn from for each episode.
    """

    def __init__(
        self,
        num_games: int,
        seed: Seeds = None,
        players: Lineup | Sequence[Lineup] | None = None,
        history: int = 0,
        *,
        device: Any = None,
        reward: str = "win",
        mode: str = "sampled",
        num_threads: int = 1,
        restart: bool = True,
        random_spoons: bool | Sequence[Any] | np.ndarray = False,
        records: bool = False,
        rules: Rules | Sequence[Rules] | None = None,
        **rule_options: Any,
    ) -> None:
        runner = Runner(
            num_games,
            rule_options,
            rules=rules,
            players=players,
            history=history,
            reward=reward,
            mode=mode,
            num_threads=num_threads,
            restart=AT_ONCE if flag("restart", restart) else NEVER,
            keep_moves=flag("records", records),
        )
        runner.leave_spoons(random_spoons)
        runner.seed(runner.roots(seed_or_random(None) if seed is None else seed))
        self._hold(Arrays(runner) if device is None else _on_tensors(runner, device))

    def _hold(self, device: Arrays) -> None:
        self._device, self._runner, self._lock = device, device.runner, device.runner.lock
        self._advisers: list[tuple[Policy | str, Adviser]] = []

    @classmethod
    def _over(cls, runner: Runner) -> "Batch":
        batch = cls.__new__(cls)
        batch._hold(Arrays(runner))
        return batch

    def __len__(self) -> int:
        return self._runner.count

    @locked
    def reset(self, seed: Seeds = None, *, start: Game | View | None = None) -> Step:
        """Start every game's next episode; with a seed, the first episodes from that seed.

        With `start`, each row begins as a copy of that `Game`, or its own sample of that `View`.
        """
        runner = self._runner
        if start is not None:
            runner.rulebook.check_start(start)
        self._device.download()
        if seed is not None:
            runner.seed(runner.roots(seed))
        return self._device.upload(runner.reset() if start is None else runner.start_from(start))

    @locked
    def step(self, actions: Any, *, out: Step | None = None, wait: bool = True) -> Step:
        """Play an action in each game. If any is not legal, raise and change nothing.

        With `out`, that step's arrays are written over, and it is returned. Otherwise they are
        fresh. With `wait=False` a GPU does not wait to learn whether the actions are legal. If one
        is not, every game stands still until a later call raises.
        """
        return self._device.step(actions, out, wait is True or flag("wait", wait))

    @locked
    def wait(self) -> None:
        """Wait for the steps made with `wait=False`, and raise if one had an illegal action."""
        self._device.wait()

    @locked
    def save(self) -> bytes:
        """Every game, with its random streams and its events, but not the policies' memories."""
        self._device.download()
        return saving.save(self._runner)

    @locked
    def restore(self, data: bytes) -> Step:
        """Go back to what `save` returned, on any device, and give the choices that were due."""
        self._device.download()
        return self._device.upload(saving.restore(self._runner, data))

    @locked
    def hands(self) -> ArrayOrTensor:
        """Card counts by game, absolute seat and card id. For critics: no seat may see these."""
        return self._device.hands()

    @locked
    def game(self, index: int) -> Game:
        """An independent copy of one game. Only with `records` has it a history and a record."""
        index = whole("The game's index", index, 0, len(self) - 1)
        self._device.download(slice(index, index + 1))
        return self._runner.game(index)

    @locked
    def suggest(self, policy: Policy | str) -> ArrayOrTensor:
        """The action that a policy takes in each row. It draws on the acting seat's stream."""
        return self._device.suggest(self._adviser(policy))

    def _adviser(self, policy: Policy | str) -> Adviser:
        """The same one each time, because it keeps the copies of a policy with a memory."""
        for known, adviser in self._advisers:
            if known is policy or (isinstance(policy, str) and known == policy):
                return adviser
        self._advisers = [(policy, Adviser(policy)), *self._advisers[: _ADVISERS_KEPT - 1]]
        return self._advisers[0][1]
