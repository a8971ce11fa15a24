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
_ADVISERS_KEPT = 16  # one that is dropped must be reminded of the match when it is asked again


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

    Args:
        num_games: How many, which is n in the shapes below.
        seed: One for the batch, or a list with one for each game.
        players: A policy for each seat of the largest table, or None where the caller plays. Or a
            list with such a line-up for each game. By default the caller plays every seat.
        history: How many of a seat's last events each step gives.
        device: With "cpu" or "cuda", it takes and gives torch tensors there.
        reward: "win", "points" or "shaped".
        mode: How seated networks choose: "sampled" or "greedy".
        num_threads: How many threads step the games.
        restart: Without it, a finished game stays finished.
        random_spoons: With it, the caller is not asked in the race. It may be by seat, or by game
            and seat.
        records: Keep every move, for `game`.
        rules: For all games, or a list with one for each.
        **rule_options: Fields of `Rules`. `num_players` may be a list, drawn from for each episode.

    Raises:
        ValueError: An argument is not valid. The message names it.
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
    def reset(
        self, seed: Seeds = None, *, start: Game | View | Sequence[Game | View] | None = None
    ) -> Step:
        """Start every game's next episode.

        Args:
            seed: One for the batch, or one for each game. The episodes are then its first.
            start: A position for all rows, or a list with one for each. A row begins as a copy of
                its `Game`, or as its own sample of its `View`.

        Returns:
            The first choice in each game.

        Raises:
            ValueError: A start is over, or has other rules than its row.
        """
        runner = self._runner
        starts = None if start is None else runner.rulebook.checked_starts(start)
        self._device.download()
        if seed is not None:
            runner.seed(runner.roots(seed))
        return self._device.upload(runner.start_from(starts) if starts else runner.reset())

    @locked
    def step(self, actions: Any, *, out: Step | None = None, wait: bool = True) -> Step:
        """Play an action in each game, and run each on to the caller's next real choice.

        Args:
            actions: Whole numbers of shape (n,), each legal by its row of the last `action_mask`.
            out: A step of this batch to write over. Without it the arrays are fresh.
            wait: If False, a GPU does not wait to learn whether the actions are legal. If one is
                not, every game stands still until a later call raises.

        Returns:
            The next choices, with `observation` of shape (n, 532) and `action_mask` of shape
                (n, 131), and what has happened since, such as `rewards`, (n, seats), and `done`,
                (n,). With `out`, it is that step.

        Raises:
            IllegalAction: An action is not legal. No game has changed.
            ValueError: `actions` or `out` has the wrong shape or type, or `reset` has not been
                called. If a seated policy fails, it is a `bots.PolicyError`.
        """
        return self._device.step(actions, out, wait is True or flag("wait", wait))

    @locked
    def wait(self) -> None:
        """Wait for the steps made with `wait=False`, and raise if one had an illegal action."""
        self._device.wait()

    @locked
    def save(self) -> bytes:
        """Every game, with its random streams and its past, as bytes for `restore`."""
        self._device.download()
        return saving.save(self._runner)

    @locked
    def restore(self, data: bytes) -> Step:
        """Go back to what `save` returned, on any device. Players get their memories back.

        Returns:
            The choices that were due, with no results.

        Raises:
            ValueError: The bytes are damaged, or are of another size of batch or other rules.
        """
        self._device.download()
        return self._device.upload(saving.restore(self._runner, data))

    @locked
    def hands(self) -> ArrayOrTensor:
        """For critics: no seat may see these.

        Returns:
            Card counts of shape (n, seats, 52), by game, absolute seat and card id.
        """
        return self._device.hands()

    @locked
    def game(self, index: int) -> Game:
        """An independent copy of one game. With `records`, it has its history and its record."""
        index = whole("The game's index", index, 0, len(self) - 1)
        self._device.download(slice(index, index + 1))
        return self._runner.game(index)

    @locked
    def suggest(self, policy: Policy | str) -> ArrayOrTensor:
        """Ask a policy, or a bot by name, whoever sits there. It draws on the seat's own stream.

        Returns:
            Its actions, of shape (n,).

        Raises:
            ValueError: It reads more events than `history`, or has a memory and has missed moves
                that the batch has not kept.
        """
        return self._device.suggest(self._adviser(policy))

    def _adviser(self, policy: Policy | str) -> Adviser:
        """The same one each time, because it keeps the copies of a policy with a memory."""
        for known, adviser in self._advisers:
            if known is policy or (isinstance(policy, str) and known == policy):
                return adviser
        self._advisers = [(policy, Adviser(policy)), *self._advisers[: _ADVISERS_KEPT - 1]]
        return self._advisers[0][1]
