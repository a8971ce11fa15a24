"""Many games, one compiled call a step."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spoons_env._checks import listed, seed_or_random, whole
from spoons_env.actions import PASS
from spoons_env.batch.askers import Asker, BatchAsker, asker_for
from spoons_env.batch.lanes import Step
from spoons_env.batch.runner import Runner
from spoons_env.bots import Policy
from spoons_env.engine.bits import card_counts
from spoons_env.engine.state import GAME, OVER
from spoons_env.game import Game

_ADVISERS_KEPT = 16


class Batch:
    """Games that run on until one of the caller's seats has a real choice, and restart at once.

    `players` has a policy for each seat of the largest table, or None where the caller plays.
    `mode` is how networks choose: "sampled" or "greedy". Other keywords are fields of `Rules`, and
    `num_players` may be a list, drawn from for each episode.
    """

    def __init__(
        self,
        num_games: int,
        seed: int | None = None,
        players: Sequence[Policy | str | None] | None = None,
        history: int = 0,
        *,
        reward: str = "win",
        mode: str = "sampled",
        num_threads: int = 1,
        **rules: Any,
    ) -> None:
        seed = seed_or_random(seed)
        runner = Runner(
            num_games, rules, history=history, reward=reward, mode=mode, num_threads=num_threads
        )
        if players is not None:
            players = listed("players", players)
            if len(players) != runner.width:
                raise ValueError(
                    f"players has {len(players)} entries for a table of {runner.width}. "
                    "Give a policy or None for each seat, or change num_players."
                )
            runner.seat(players)
        runner.seed_all(seed)
        self._hold(runner)

    def _hold(self, runner: Runner) -> None:
        self._runner = runner
        self._advisers: list[tuple[Policy | str, Asker]] = []

    @classmethod
    def _over(cls, runner: Runner) -> "Batch":
        batch = cls.__new__(cls)
        batch._hold(runner)
        return batch

    def __len__(self) -> int:
        return self._runner.count

    def reset(self, seed: int | None = None) -> Step:
        """Start every game's next episode; with a seed, the first episodes from that seed."""
        if seed is not None:
            self._runner.seed_all(seed_or_random(seed))
        return self._runner.for_caller(self._runner.reset())

    def step(self, actions: Any) -> Step:
        """Play an action in each game. If any is not legal, raise and change nothing."""
        runner = self._runner
        return runner.for_caller(runner.step(runner.checked(actions, replace_illegal=False)[0]))

    def hands(self) -> np.ndarray:
        """Card counts by game, absolute seat and card id. For critics: no seat may see these."""
        self._runner.started()
        return card_counts(self._runner.games.view(GAME)["hands"][:, : self._runner.width])

    def game(self, index: int) -> Game:
        """An independent copy of one game. Its history starts here, and it has no record."""
        index = whole("The game's index", index, 0, len(self) - 1)
        return Game._at(self._runner.started_state(index))

    def suggest(self, policy: Policy | str) -> np.ndarray:
        """The action that a policy takes in each row. It draws on the acting seat's stream."""
        runner, asker = self._runner, self._adviser(policy)
        step = runner.posed_again() if isinstance(asker, BatchAsker) else runner.started()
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
