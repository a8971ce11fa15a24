"""The training tables, where a round is an episode and the learner may hold several seats."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from spoons_env import Batch, Step
from spoons_env.batch.runner import Runner
from spoons_env.bots import Policy
from spoons_env.engine.state import GAME
from training.config import TrainConfig
from training.learner import league
from training.learner.shaping import prospects, stalls
from training.matches import shares_of_the_win
from training.network import Network
from training.policies import NetworkPolicy
from training.vec_env import BatchVecEnv


class Arena(BatchVecEnv):
    """Its rewards have a column for each seat, and `player` says who must choose in each row.

    Frozen networks are not seated in the batch, which would ask them again and again for ever
    fewer games. Their choices come out as rows, like the learner's, and cost one pass a step.
    """

    def __init__(
        self,
        config: TrainConfig,
        snapshots: Sequence[Network],
        opponents: Sequence[Policy],
        seed: np.random.SeedSequence,
    ) -> None:
        super().__init__(config.num_envs)
        rng = np.random.default_rng(seed)
        self._estimate = config.win_chance
        self._lineups = league.lineups(config, rng)
        rivals = [
            *snapshots,
            *(o.network if isinstance(o, NetworkPolicy) else o for o in opponents),
        ]
        self.frozen = {i: net for i, net in enumerate(rivals, 1) if isinstance(net, Network)}
        seated: list[Any] = [None, *(None if isinstance(r, Network) else r for r in rivals)]
        runner = Runner(config.num_envs, {"num_players": config.players})
        runner.seat(seated, self._lineups)
        runner.seed_all(int(rng.integers(2**63)))
        if config.etiquette:
            polite = rng.random(config.num_envs) < config.etiquette_share
            runner.games.view(GAME)["public"]["rules"]["etiquette"] = polite
        self.batch, self.games = Batch._over(runner), runner.games
        self._width = runner.width
        self._measured: Any = (self._lineups[:, 1:] > len(snapshots)).all(axis=1)
        self.results = np.zeros(3)
        """Matches finished alone against `--opponents`, their wins, and their fair share."""

    def _take(self, step: Step) -> np.ndarray:
        self.now = step
        self.player = self._lineups[np.arange(self.num_envs), step.seat]
        return step.observation

    def _begin_rounds(self, step: Step, rows: np.ndarray) -> None:
        self._seated[rows] = seated = step.seats[rows, : self._width] >= 0
        scores = self.games.view(GAME)["public"]["scores"][rows, : self._width]  # 0 in a new match
        self._chance[rows], self.stakes[rows] = prospects(scores, seated, self._estimate)

    def reset(self) -> np.ndarray:
        self._seated = np.zeros(self._lineups.shape, bool)
        self._chance, self.stakes = np.zeros((2, *self._lineups.shape))
        step = self.batch.reset()
        self._begin_rounds(step, np.arange(self.num_envs))
        return self._take(step)

    def step_wait(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, list[dict[str, Any]]]:
        step = self.batch.step(self._actions)
        rewards = np.zeros(self._lineups.shape, np.float32)
        if len(rows := np.flatnonzero(step.round_over)):
            seated, done, scores = self._seated[rows], step.done[rows], step.scores[rows]
            share = shares_of_the_win(step.rewards[rows], seated)
            chance = np.where(done[:, None], share, prospects(scores, seated, self._estimate)[0])
            rewards[rows] = (chance - self._chance[rows]) / self.stakes[rows]
            counted = done & self._measured[rows]
            self.results += counted.sum(), counted @ share[:, 0], counted @ (1 / seated.sum(axis=1))
            self._begin_rounds(step, rows)
        return self._take(step), rewards, step.round_over, []

    def stalling(self, rows: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Which of these rows' actions, not yet taken, would stall."""
        public, step = self.games.view(GAME)["public"], self.now
        held = public["hand_sizes"][rows, step.seat[rows]]
        return stalls(actions, step.action_mask[rows], held, public["turns"][rows])

    def action_masks(self) -> np.ndarray:
        return self.now.action_mask
