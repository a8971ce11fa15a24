"""Playing the training games, and keeping the learner's decisions."""

import time
from collections.abc import Callable

import numpy as np
import torch

from spoons_env.actions import CALL_RANK, FIRST_SPOON
from spoons_env.bots import Policy
from spoons_env.engine.state import SPOONS
from training.config import TrainConfig
from training.features.hidden import hidden_features
from training.features.public import decisions
from training.learner.arena import Arena
from training.learner.buffer import ChainBuffer, Inputs
from training.learner.league import LEARNER
from training.learner.policy import SpoonsPolicy


class Collector:
    """It has its own copy of the policy, and two buffers, so that an update can run beside it."""

    def __init__(
        self, config: TrainConfig, arena: Arena, actor: SpoonsPolicy, teacher: Policy
    ) -> None:
        self._arena, self._actor, self._teacher = arena, actor, teacher
        self._learns_race, self.stall_cost = config.learn_race, 0.0
        for frozen in arena.frozen.values():
            frozen.to(actor.device)
        shape = config.rollout, config.num_envs, max(config.players), config.gae_lambda
        self._chains, self._spare = (ChainBuffer(*shape, actor.device) for _ in range(2))
        self.seconds = {"environment": 0.0, "inference": 0.0}

    def follow(self, policy: SpoonsPolicy) -> None:
        self._actor.network.load_state_dict(policy.network.state_dict())
        self._taught = policy.is_taught

    def _inputs(self, rows: np.ndarray) -> Inputs:
        arena, step, spec = self._arena, self._arena.now, self._actor.network.spec
        hidden = np.zeros((len(rows), 0), np.float32)
        if spec.hidden_critic or spec.beliefs:
            hidden = hidden_features(arena.games, rows, step.seat, spec.beliefs)
        taught = arena.batch.suggest(self._teacher)[rows] if self._taught else -np.ones_like(rows)
        return Inputs(decisions(step.observation, step.action_mask, rows), hidden, taught)

    def _choose(self) -> np.ndarray:
        """Everybody's actions for this step. The learner's go into the buffer."""
        arena, actor, step = self._arena, self._actor, self._arena.now
        actions = np.empty(arena.num_envs, np.int64)
        learning = arena.player == LEARNER
        if not self._learns_race:
            racing = learning & (step.phase == SPOONS)
            free = step.action_mask[racing, FIRST_SPOON:CALL_RANK]
            actions[racing] = FIRST_SPOON + (free + torch.rand(free.shape).numpy()).argmax(axis=1)
            learning &= ~racing
        for player, frozen in arena.frozen.items():
            if len(rows := np.flatnonzero(arena.player == player)):
                posed = decisions(step.observation, step.action_mask, rows)
                actions[rows] = frozen(posed, sharpen=True).choice.sample().cpu().numpy()
        if len(rows := np.flatnonzero(learning)):
            inputs = self._inputs(rows)
            chosen, values, logs = (output.cpu().numpy() for output in actor(inputs))
            actions[rows] = chosen
            costs = self.stall_cost * arena.stalling(rows, chosen)
            self._chains.add(rows, step.seat[rows], inputs, chosen, logs, values, costs)
        return actions

    def collect(self, decisions: int, go_on: Callable[[], bool]) -> ChainBuffer | None:
        """A rollout that stays whole during the next call, or None if `go_on` said to stop."""
        self._chains, self._spare = self._spare, self._chains
        self._chains.start_after(self._spare)
        while self._chains.added < decisions or self._chains.closed < 2:
            if not go_on():
                return None
            started = time.perf_counter()
            with torch.inference_mode():
                actions = self._choose()
            chosen = time.perf_counter()
            rewards, over = self._arena.step(actions)[1:3]
            self._chains.end_rounds(over, rewards)
            self.seconds["inference"] += chosen - started
            self.seconds["environment"] += time.perf_counter() - chosen
        self._chains.finish()
        return self._chains
