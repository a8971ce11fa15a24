"""Playing the training games, and keeping the learner's decisions."""

import time
from collections.abc import Callable

import numpy as np
import torch

from spoons_env.bots import Policy
from training import features
from training.config import TrainConfig
from training.learner.arena import Arena
from training.learner.buffer import ChainBuffer
from training.learner.league import LEARNER
from training.learner.policy import SpoonsPolicy


def _select(rows: np.ndarray, *tensors: torch.Tensor) -> list[torch.Tensor]:
    """Padded with repeats, because each new number of rows has its bfloat16 routines compiled."""
    index = torch.from_numpy(np.resize(rows, -(-len(rows) // 32) * 32)).to(tensors[0].device)
    return [tensor.index_select(0, index) for tensor in tensors]


class Collector:
    """It has its own copy of the policy, and two buffers, so that an update can run beside it."""

    def __init__(
        self, config: TrainConfig, arena: Arena, actor: SpoonsPolicy, teacher: Policy
    ) -> None:
        self._arena, self._actor, self._teacher = arena, actor, teacher
        self._device, spec = actor.device, actor.network.spec
        for frozen in arena.frozen.values():
            frozen.to(self._device)
        self._sees_hands = spec.hidden_critic or spec.beliefs
        width = features.SIZE + self._sees_hands * features.hidden_size(spec.beliefs) + 1
        row = torch.empty(width, dtype=actor.dtype, device=self._device)
        shape = config.rollout, config.num_envs, max(config.players)
        self._chains, self._spare = (ChainBuffer(*shape, row, config.gae_lambda) for _ in range(2))
        self.seconds = {"environment": 0.0, "inference": 0.0}

    def follow(self, policy: SpoonsPolicy) -> None:
        self._actor.network.load_state_dict(policy.network.state_dict())
        self._taught = policy.is_taught

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self._device, self._actor.dtype)

    def _choose(self) -> np.ndarray:
        """Everybody's actions for this step. The learner's go into the buffer."""
        arena, actor, step = self._arena, self._actor, self._arena.now
        inputs = self._tensor(features.public_features(step.observation))
        masks = torch.from_numpy(step.action_mask).to(self._device)
        actions = np.empty(arena.num_envs, np.int64)
        for player, frozen in arena.frozen.items():
            if len(rows := np.flatnonzero(arena.player == player)):
                with actor.arithmetic():
                    choice = frozen(*_select(rows, inputs, masks), sharpen=True).choice
                actions[rows] = choice.sample()[: len(rows)].cpu().numpy()
        parts = [inputs]
        if self._sees_hands:
            hidden = features.hidden_features(arena.games, step.seat, actor.network.spec.beliefs)
            parts.append(self._tensor(hidden))
        taught = arena.batch.suggest(self._teacher) if self._taught else -np.ones(arena.num_envs)
        inputs = torch.cat([*parts, self._tensor(taught[:, None])], 1)
        rows = np.flatnonzero(arena.player == LEARNER)
        if count := len(rows):
            if count < arena.num_envs:
                inputs, masks = _select(rows, inputs, masks)
            outputs = actor(inputs, False, masks)
            chosen, values, logs = (output[:count].cpu().numpy() for output in outputs)
            actions[rows] = chosen
            seats = step.seat[rows]
            self._chains.add(rows, seats, inputs[:count], masks[:count], chosen, logs, values)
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
