"""`MaskablePPO`, with its own loss and update, collecting from an `Arena`."""

import time
from typing import Any

import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import FloatSchedule

from spoons_env.bots import Policy
from training import features
from training.config import TrainConfig
from training.learner.arena import Arena
from training.learner.buffer import ChainBuffer
from training.learner.league import LEARNER
from training.learner.policy import SpoonsPolicy
from training.network import Network

PARTS = ("environment", "inference", "update")


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except Exception:  # each missing backend raises another kind
        raise ValueError(f"The device {name!r} cannot be used here. Try --device cpu.") from None
    return device


def pick_dtype(precision: str, device: torch.device) -> torch.dtype:
    if precision != "auto":
        return getattr(torch, precision)
    # Emulated bfloat16 is slower than float32, so ask for the instructions themselves.
    native = getattr(torch.cpu, "_is_avx512_bf16_supported", lambda: False)
    return torch.bfloat16 if device.type == "cpu" and native() else torch.float32


def _select(rows: np.ndarray, *tensors: torch.Tensor) -> list[torch.Tensor]:
    """Padded with repeats, because each new number of rows has its bfloat16 routines compiled."""
    index = torch.from_numpy(np.resize(rows, -(-len(rows) // 32) * 32)).to(tensors[0].device)
    return [tensor.index_select(0, index) for tensor in tensors]


class TurnBasedPPO(MaskablePPO):
    policy: SpoonsPolicy

    def __init__(
        self, config: TrainConfig, arena: Arena, network: Network, teacher: Policy
    ) -> None:
        self.config, self.arena, self.network, self.teacher = config, arena, network, teacher
        self.seconds = dict.fromkeys(PARTS, 0.0)
        super().__init__(
            SpoonsPolicy,
            arena,
            batch_size=config.minibatch,
            n_epochs=config.epochs,
            gamma=1.0,
            ent_coef=1.0,
            vf_coef=config.value_weight,
            device=pick_device(config.device),
        )

    def _setup_model(self) -> None:
        config, spec = self.config, self.network.spec
        self._setup_lr_schedule()
        self.clip_range = FloatSchedule(self.clip_range)
        self.policy = SpoonsPolicy(
            self.observation_space,
            self.action_space,
            self.lr_schedule,
            network=self.network,
            dtype=pick_dtype(config.precision, self.device),
            belief_weight=config.belief_weight,
        ).to(self.device)
        self.policy.make_optimizer()
        self.policy.race_entropy = config.race_entropy
        # Calls are imitated throughout: by rewards alone, a short run settles on the commonest.
        self.policy.call_imitation = config.imitation * config.etiquette
        for frozen in self.arena.frozen.values():
            frozen.to(self.device)
        self._sees_hands = spec.hidden_critic or spec.beliefs
        width = features.SIZE + self._sees_hands * features.hidden_size(spec.beliefs) + 1
        row = torch.empty(width, dtype=self.policy.dtype, device=self.device)
        self.chains = ChainBuffer(
            config.rollout, config.num_envs, max(config.players), row, config.gae_lambda
        )
        self.rollout_buffer = self.chains  # type: ignore[assignment]

    def follow_schedules(self, progress: float) -> None:
        config = self.config
        rate = config.learning_rate + progress * (config.final_learning_rate - config.learning_rate)
        self.lr_schedule = FloatSchedule(rate)
        self.policy.entropy = config.entropy + progress * (config.final_entropy - config.entropy)

        if config.init is None:
            # Steeply at first, then with a long tail that steadies what the rewards change.
            self.policy.imitation = (
                config.imitation * max(1 - progress / config.imitation_share, 0) ** 4
            )

    def _tensor(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device, self.policy.dtype)

    def _choose(self) -> np.ndarray:
        """Everybody's actions for this step. The learner's go into the buffer."""
        arena, step = self.arena, self.arena.now
        inputs = self._tensor(features.public_features(step.observation))
        masks = torch.from_numpy(step.action_mask).to(self.device)
        actions = np.empty(self.n_envs, np.int64)
        for player, frozen in arena.frozen.items():
            if len(rows := np.flatnonzero(arena.player == player)):
                with self.policy.arithmetic():
                    choice = frozen(*_select(rows, inputs, masks), sharpen=True).choice
                actions[rows] = choice.sample()[: len(rows)].cpu().numpy()
        parts = [inputs]
        if self._sees_hands:
            hidden = features.hidden_features(arena.games, step.seat, self.network.spec.beliefs)
            parts.append(self._tensor(hidden))
        taught = (
            arena.batch.suggest(self.teacher) if self.policy.is_taught else -np.ones(self.n_envs)
        )
        inputs = torch.cat([*parts, self._tensor(taught[:, None])], 1)
        rows = np.flatnonzero(arena.player == LEARNER)
        if count := len(rows):
            if count < self.n_envs:
                inputs, masks = _select(rows, inputs, masks)
            outputs = self.policy(inputs, False, masks)
            chosen, values, logs = (output[:count].cpu().numpy() for output in outputs)
            actions[rows] = chosen
            seats = step.seat[rows]
            self.chains.add(rows, seats, inputs[:count], masks[:count], chosen, logs, values)
            self.num_timesteps += count
        return actions

    def collect_rollouts(  # type: ignore[override]
        self, env: Arena, callback: BaseCallback, *_: Any
    ) -> bool:
        self.chains.reset()
        callback.on_rollout_start()
        goal = min(self.num_timesteps + self.config.rollout, self._total_timesteps)
        while self.num_timesteps < goal or self.chains.closed < 2:
            if not callback.on_step():
                return False
            started = time.perf_counter()
            with torch.no_grad():
                actions = self._choose()
            chosen = time.perf_counter()
            rewards, over = env.step(actions)[1:3]
            self.chains.end_rounds(over, rewards)
            self.seconds["inference"] += chosen - started
            self.seconds["environment"] += time.perf_counter() - chosen
        self.chains.finish()
        callback.on_rollout_end()
        return True

    def train(self) -> None:
        started = time.perf_counter()
        super().train()
        self.seconds["update"] += time.perf_counter() - started
