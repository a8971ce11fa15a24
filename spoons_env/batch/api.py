"""Many games, one compiled call a step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spoons_env._checks import flag, seed_or_random, whole
from spoons_env._locks import locked
from spoons_env.actions import PASS
from spoons_env.batch import saving
from spoons_env.batch.askers import Asker, asker_for
from spoons_env.batch.lanes import AT_ONCE, NEVER, Step
from spoons_env.batch.runner import Runner
from spoons_env.bots import Policy
from spoons_env.engine.bits import card_counts
from spoons_env.engine.state import GAME, OVER
from spoons_env.game import Game
from spoons_env.rules import Rules
from spoons_env.view import View

Lineup = Sequence[Policy | str | None]
Seeds = int | Sequence[int] | np.ndarray | None
_ADVISERS_KEPT = 16


class Batch:
    """Games that run on until one of the caller's seats has a real choice, and restart at once.

    `players` has a policy for each seat of the largest table, or None where the caller plays.
    It, `seed` and `rules` may each be a list with one for every game. Without `restart`, a
    finished game stays finished. `mode` is how networks choose: "sampled" or "greedy". With
    `records`, every move is kept for `game`, which is slower. Other keywords are fields of `Rules`,
    and `num_players` may be a list, drawn from for each episode.
    """

    def __init__(
        self,
        num_games: int,
        seed: Seeds = None,
        players: Lineup | Sequence[Lineup] | None = None,
        history: int = 0,
        *,
        reward: str = "win",
        mode: str = "sampled",
        num_threads: int = 1,
        restart: bool = True,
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
        runner.seed(runner.roots(seed_or_random(None) if seed is None else seed))
        self._hold(runner)

    def _hold(self, runner: Runner) -> None:
        self._runner, self._lock = runner, runner.lock
        self._advisers: list[tuple[Policy | str, Asker]] = []

    @classmethod
    def _over(cls, runner: Runner) -> "Batch":
        batch = cls.__new__(cls)
        batch._hold(runner)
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
            runner.check_start(start)
        if seed is not None:
            runner.seed(runner.roots(seed))
        return runner.for_caller(runner.reset() if start is None else runner.start_from(start))

    @locked
    def step(self, actions: Any) -> Step:
        """Play an action in each game. If any is not legal, raise and change nothing."""
        runner = self._runner
        return runner.for_caller(runner.step(runner.checked(actions, replace_illegal=False)[0]))

    @locked
    def save(self) -> bytes:
        """Every game, with its random streams and its events, but not the policies' memories."""
        return saving.save(self._runner)

    @locked
    def restore(self, data: bytes) -> Step:
        """Go back to what `save` returned, and give the choices that were then due."""
        return self._runner.for_caller(saving.restore(self._runner, data))

    @locked
    def hands(self) -> np.ndarray:
        """Card counts by game, absolute seat and card id. For critics: no seat may see these."""
        self._runner.started()
        return card_counts(self._runner.games.view(GAME)["hands"][:, : self._runner.width])

    @locked
    def game(self, index: int) -> Game:
        """An independent copy of one game. Only with `records` has it a history and a record."""
        index = whole("The game's index", index, 0, len(self) - 1)
        game = self._runner.game(index)
        game.names = self._runner.names(index, game.rules.num_players)
        return game

    @locked
    def suggest(self, policy: Policy | str) -> np.ndarray:
        """The action that a policy takes in each row. It draws on the acting seat's stream."""
        runner, asker = self._runner, self._adviser(policy)
        step = runner.posed_again() if asker.reads_step else runner.started()
        if asker.history > step.history.shape[1]:
            raise ValueError(f"That policy reads events. Use a batch with history={asker.history}.")
        actions = np.full(len(self), PASS)
        rows = np.flatnonzero(runner.games.view(GAME)["public"]["phase"] != OVER)
        if len(rows):
            asker.choose(runner, step, rows, actions)
        return actions

    def _adviser(self, policy: Policy | str) -> Asker:
        """The same asker each time, because it keeps the copies of a policy with a memory."""
        for known, asker in self._advisers:
            if known is policy or (isinstance(policy, str) and known == policy):
                return asker
        self._advisers = [(policy, asker_for(policy)), *self._advisers[: _ADVISERS_KEPT - 1]]
        return self._advisers[0][1]
