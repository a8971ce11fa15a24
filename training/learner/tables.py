"""The training games, in which the learner may hold several seats."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from spoons_env import Batch, Rules, Step
from spoons_env.bots import Policy, make
from training._cli.rules import rule_options
from training.agents.policies import NetworkPolicy
from training.evaluation.matches import members, shares_of_the_win
from training.learner import league, rewards
from training.learner.batch_env import BatchVecEnv
from training.learner.settings import Settings

TRAINING = 1  # keeps these seeds apart from the evaluator's
RESULTS = ("matches", "wins", "fair_wins")


class Tables(BatchVecEnv):
    """Each row is a choice for the learner or for another network, and `player` says whose.

    Torch's networks are not seated in the batch, which would ask them again and again for ever
    fewer games. As rows, each costs one pass a step.
    """

    def __init__(
        self, settings: Settings, opponents: Sequence[Policy], teacher: Policy, history: int
    ) -> None:
        super().__init__(settings.num_envs)
        self._settings, self.teacher = settings, teacher
        self.rules = Rules(**rule_options(settings.rules))
        rng = np.random.default_rng([TRAINING, settings.seed])
        self._lineups = league.lineups(settings, rng)
        first = 1 + league.snapshot_count(settings)
        self.networks = {
            player: each.fork()
            for player, each in enumerate(opponents, first)
            if isinstance(each, NetworkPolicy)
        }
        seated = [None] * first + [None if isinstance(o, NetworkPolicy) else o for o in opponents]
        polite = replace(self.rules, etiquette=settings.etiquette)
        teachers = [make(each) if isinstance(each, str) else each for each in members([teacher])]
        readers = [*teachers, *self.networks.values()]
        self.batch = Batch(
            self.num_envs,
            int(rng.integers(2**63)),
            [[seated[player] for player in lineup] for lineup in self._lineups.tolist()],
            max(history, *(getattr(each, "history", 0) or 0 for each in readers)),
            rules=[
                polite if draw < settings.etiquette_share else self.rules
                for draw in rng.random(self.num_envs)
            ],
            num_players=settings.players,
        )
        self._measured = (self._lineups[:, 1:] >= first).all(axis=1)
        self.results = np.zeros(len(RESULTS))
        """Of matches that the learner played alone against `--opponents`."""

    def show(self, step: Step) -> np.ndarray:
        self.now = step
        self.player = self._lineups[np.arange(self.num_envs), step.seat]
        return step.observation

    def reset(self) -> np.ndarray:
        seed = self._seeds[0]
        self._reset_seeds()
        return self.show(self.batch.reset(seed))

    def play(self, actions: np.ndarray) -> np.ndarray:
        """Returns which episodes ended, and leaves every seat's reward in `paid`."""
        step, after, settings = self.now, self.batch.step(actions), self._settings
        self.paid, ended = rewards.pay(
            step, after, self.rules, settings.reward, settings.win_chance
        )
        races_count = self.rules.race_only  # each as a match, which all but its loser win
        rows = np.flatnonzero((after.round_over if races_count else after.done) & self._measured)
        sizes = (step.seats[rows] >= 0).sum(axis=1)
        if races_count:
            self.results += len(rows), (after.races_lost[rows, 0] == 0).sum(), (1 - 1 / sizes).sum()
        elif len(rows):
            seated = np.arange(after.rewards.shape[1]) < sizes[:, None]
            wins = shares_of_the_win(after.rewards[rows], seated)[:, 0]
            self.results += len(rows), wins.sum(), (1 / sizes).sum()
        self.show(after)
        return ended

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        """With the rewards of seat 0, which is always the learner's."""
        ended = self.play(self._actions)
        return self.now.observation, self.paid[:, 0].copy(), ended, [{} for _ in ended]

    def hands(self, rows: np.ndarray) -> np.ndarray:
        """Card counts for each of the observation's players."""
        seats = self.now.seats[rows]
        return self.batch.hands()[rows[:, None], seats] * (seats >= 0)[:, :, None]

    def action_masks(self) -> np.ndarray:
        return self.now.action_mask.copy()
