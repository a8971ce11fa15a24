"""Many games, one compiled call a step."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from spoons_env._checks import flag, seed_or_random, whole
from spoons_env._locks import locked
from spoons_env.batch import branching, queries, starts
from spoons_env.batch.action_checks import checked_actions
from spoons_env.batch.adviser import Adviser
from spoons_env.batch.runner import Runner
from spoons_env.batch.saving import snapshot
from spoons_env.batch.step.buffers import AT_ONCE, NEVER
from spoons_env.batch.step.outputs import ArrayOrTensor, Step
from spoons_env.bots import Policy
from spoons_env.game import Game, View
from spoons_env.messages import brief
from spoons_env.rules import Rules

if TYPE_CHECKING:
    from spoons_env.batch.gpu.cuda import Gpu
    from spoons_env.batch.tensors import TensorSteps

Lineup = Sequence[Policy | str | None]
Seeds = int | Sequence[int] | np.ndarray | None
_ADVISERS_KEPT = 16  # one that is dropped is caught up with the match when it is asked again


def _open_device(runner: Runner, name: object) -> tuple["TensorSteps", "Gpu | None"]:
    try:
        import torch
    except ImportError:
        raise ValueError(
            'A device needs PyTorch. Run pip install ".[train]" in the project\'s folder, or leave '
            "out device= to get NumPy arrays."
        ) from None
    from spoons_env.batch.gpu.cuda import open_gpu
    from spoons_env.batch.tensors import TensorSteps

    text = str(name) if isinstance(name, str | torch.device) else ""
    if re.fullmatch(r"cuda(:\d{1,2})?", text):
        gpu = open_gpu(runner, text)
        return gpu.steps, gpu
    if text.removesuffix(":0") != "cpu":
        raise ValueError(f'device must be None, "cpu", "cuda" or like "cuda:1", not {brief(name)}.')
    return TensorSteps(runner.steps.layout, torch.device("cpu")), None


class Batch:
    """Games that run on until one of the caller's seats has a real choice, and restart at once.

    Games with the same seed get the same deals. None depends on the others, or on `num_threads`.
    One that would end without a choice for the caller gets a step with only `PASS`, so that no
    result is lost.

    Args:
        num_games: How many, up to 1,048,576. It is n in the shapes below.
        seed: One for the batch, or a list with one for each game.
        players: A policy for each seat of the largest table, or None where the caller plays. Or a
            list with such a line-up for each game. By default the caller plays every seat.
        history: How many of a seat's last events each step gives: up to 4,096, and 2**26 in all.
        device: With "cpu" or "cuda", it takes and gives torch tensors there.
        reward: "win", "points" or "shaped".
        mode: How seated networks choose: "sampled" or "greedy".
        num_threads: How many threads step the games.
        restart: Without it, a finished game keeps `done` set, pays nothing and ignores its action.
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
            records=flag("records", records),
        )
        runner.set_random_spoons(random_spoons)
        starts.seed_games(runner, seed_or_random(None) if seed is None else seed)
        if device is None:
            self._hold(runner)
        else:
            self._hold(runner, *_open_device(runner, device))

    def _hold(
        self, runner: Runner, tensors: "TensorSteps | None" = None, gpu: "Gpu | None" = None
    ) -> None:
        self._gpu = gpu  # first, because a copy must download the games before it takes the runner
        self._tensors = tensors
        self._runner = runner
        self._lock = runner.lock
        self._advisers: list[tuple[Policy | str, Adviser]] = []

    @classmethod
    def _over(cls, runner: Runner) -> "Batch":
        """Make a batch that shares an environment's games."""
        batch = cls.__new__(cls)
        batch._hold(runner)
        return batch

    def _download(self, rows: slice = slice(None)) -> None:
        """Bring the runner's copy of these games up to date, if they live on a GPU."""
        if self._gpu:
            self._gpu.download(rows)

    def _upload(self, step: Step) -> Step:
        """Put the runner's games, and the step that it made, on the batch's device."""
        if self._gpu:
            self._gpu.upload()
        return self._tensors.from_arrays(step) if self._tensors else step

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
                its `Game`, with the same stock and lots, or as its own sample of its `View`, with
                no earlier events. It is a new episode, so pools draw their members again.

        Returns:
            The first choice in each game.

        Raises:
            ValueError: A start is over, or has other rules than its row.
        """
        runner = self._runner
        positions = None if start is None else runner.rulebook.checked_starts(start)
        self._download()
        if seed is not None:
            starts.seed_games(runner, seed)
        step = starts.start_from(runner, positions) if positions else starts.deal(runner)
        return self._upload(step)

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
        wait = wait is True or flag("wait", wait)
        runner = self._runner
        if self._gpu:
            return self._gpu.step(actions, out, wait)
        if self._tensors:
            return self._tensors.step_on_cpu(runner, actions, out)
        played = checked_actions(runner, actions)
        return runner.step(played, None if out is None else runner.steps.checked(out))

    @locked
    def wait(self) -> None:
        """Wait for the steps made with `wait=False`, and raise if one had an illegal action.

        `reset`, `save`, `restore`, `game` and a later `step` raise that error too. A CUDA graph of
        such steps stays good across `reset` and `restore`. On the CPU, `wait` changes nothing.
        """
        if self._gpu:
            self._gpu.wait()

    @locked
    def branch(self, rows: Any, seeds: Seeds = None) -> tuple["Batch", Step]:
        """Copy some games into a new batch, to try other moves there. This one is left as it is.

        A copy has its row's rules, cards, opponents and events, and the memories of the players
        that are seated or have been asked by `suggest`. The new batch has this one's options and
        device, and its steps are as wide.

        Args:
            rows: The games to copy, by number or as a truth value for each. Numbers may repeat.
            seeds: Without them, a copy has its row's luck to come. With one for each copy, or one
                to spread over them all, that luck is drawn anew, alike for equal seeds. It is what
                no player knows: the stock's order, later deals and episodes, the lots, and the
                players' random choices. The hands and the secret picks stay, and so does the order
                of a stock that was turned over unshuffled. Such a game has no `record`.

        Returns:
            The new batch, and its first step. That has the choices that are due, and no results.

        Raises:
            ValueError: `rows` or `seeds` is not valid, or `reset` has not been called. If a policy
                with a memory cannot be copied, it is a `bots.PolicyError`.
        """
        if self._tensors:
            rows, seeds = map(self._tensors.to_numpy, (rows, seeds))
        rows = branching.checked_rows(rows, len(self))
        self._download()
        runner = self._runner.taken(rows)
        if seeds is not None:
            branching.redraw_luck(runner, seeds)
        twin, step = Batch._over(runner), branching.first_step(runner)
        if self._tensors:
            tensors = type(self._tensors)(runner.steps.layout, self._tensors.device)
            twin._hold(runner, tensors, self._gpu and type(self._gpu)(runner, tensors.device))
            step = tensors.from_arrays(step)
        twin._advisers = [(policy, own.taken(rows, runner.width)) for policy, own in self._advisers]
        return twin, step

    @locked
    def save(self) -> bytes:
        """Every game, with its random streams and its past, as bytes for `restore`."""
        self._download()
        return snapshot.save(self._runner)

    @locked
    def restore(self, data: bytes) -> Step:
        """Go back to what `save` returned, on any device. Players get their memories back.

        Returns:
            The choices that were due, with no results.

        Raises:
            ValueError: The bytes are damaged, or are of another size of batch or other rules.
        """
        self._download()
        return self._upload(snapshot.restore(self._runner, data))

    @locked
    def hands(self) -> ArrayOrTensor:
        """For critics: no seat may see these.

        Returns:
            Card counts of shape (n, seats, 52), by game, absolute seat and card id.
        """
        if self._gpu:
            return self._gpu.hands()
        counts = queries.hands(self._runner)
        return self._tensors.from_numpy(counts) if self._tensors else counts

    @property
    def policy_names(self) -> tuple[str, ...]:
        """The name of each policy that is seated, with a pool's members in its place."""
        return tuple(adapter.name for adapter in self._runner.seating.adapters)

    @locked
    def lineups(self) -> ArrayOrTensor:
        """Who plays each seat in this episode, and so which member a pool has drawn.

        Returns:
            Indices into `policy_names`, of shape (n, seats), with -1 for the caller. Those past
                the end of a smaller table mean nothing.
        """
        if self._gpu:
            return self._gpu.lineups()
        lineups = queries.lineups(self._runner)
        return self._tensors.from_numpy(lineups) if self._tensors else lineups

    @locked
    def points_by_round(self) -> ArrayOrTensor:
        """The penalty points of each finished round of this episode. It needs `records`.

        Returns:
            An array of shape (n, rounds, seats), with -1 for a round or a seat that a game lacks.
        """
        points = queries.past(self._runner).points
        return self._tensors.from_numpy(points) if self._tensors else points

    @locked
    def past(self) -> queries.Past:
        """The same points and each race's loser, always as NumPy arrays. It needs `records`.

        Returns:
            `points`, and for each race in order of play its `race_game`, which is a row, its
                `race_round` and its `race_loser`.
        """
        return queries.past(self._runner)

    @locked
    def game(self, index: int) -> Game:
        """An independent copy of one game. With `records`, it has its history and its record."""
        index = whole("The game's index", index, 0, len(self) - 1)
        self._download(slice(index, index + 1))
        return queries.copy_game(self._runner, index)

    @locked
    def suggest(self, policy: Policy | str) -> ArrayOrTensor:
        """Ask a policy, or a bot by name, whoever sits there. It draws on the seat's own stream.

        Returns:
            Its actions, of shape (n,).

        Raises:
            ValueError: It reads more events than `history`, or has a memory and has missed moves
                that the batch has not kept.
        """
        adviser = self._adviser(policy)
        if self._gpu:
            return self._gpu.suggest(adviser)
        actions = adviser.suggest(self._runner)
        return self._tensors.from_numpy(actions) if self._tensors else actions

    def _adviser(self, policy: Policy | str) -> Adviser:
        """Return the same adviser for a policy each time, because it keeps that policy's memory."""
        for known, adviser in self._advisers:
            if known is policy or (isinstance(policy, str) and known == policy):
                return adviser
        adviser = Adviser(policy)
        self._advisers = [(policy, adviser), *self._advisers[: _ADVISERS_KEPT - 1]]
        return adviser
