"""`MaskablePPO`, with its own loss and update, collecting from an `Arena`."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.utils import FloatSchedule

from spoons_env.bots import Policy
from training.config import TrainConfig
from training.learner.arena import Arena
from training.learner.buffer import ChainBuffer
from training.learner.collector import Collector
from training.learner.policy import SpoonsPolicy
from training.network import Network, with_weights


def pick_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except Exception:  # each missing backend raises another kind
        raise ValueError(f"The device {name!r} cannot be used here. Try --device cpu.") from None
    return device


class TurnBasedPPO(MaskablePPO):
    """With `overlap`, each update runs while the next rollout is played by the weights before it.

    Torch's own threads gain little on operations this small.
    """

    policy: SpoonsPolicy

    def __init__(
        self,
        config: TrainConfig,
        arena: Arena,
        network: Network,
        teacher: Policy,
        overlap: bool = False,
    ) -> None:
        self.config, self.arena, self.network, self.teacher = config, arena, network, teacher
        threads = (torch.get_num_threads(),)  # a new thread does not inherit it
        self._updater = (
            ThreadPoolExecutor(1, "update", torch.set_num_threads, threads) if overlap else None
        )
        self._ahead: ChainBuffer | None = None
        self._update_seconds = 0.0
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

    @property
    def seconds(self) -> dict[str, float]:
        return self._collector.seconds | {"update": self._update_seconds}

    def _policy_of(self, network: Network) -> SpoonsPolicy:
        return SpoonsPolicy(
            self.observation_space,
            self.action_space,
            self.lr_schedule,
            network=network,
            belief_weight=self.config.belief_weight,
        ).to(self.device)

    def _setup_model(self) -> None:
        config = self.config
        self.rollout_buffer = None  # type: ignore[assignment]
        self._setup_lr_schedule()
        self.clip_range = FloatSchedule(self.clip_range)
        self.policy = self._policy_of(self.network)
        self.policy.make_optimizer()
        self.policy.race_entropy = config.race_entropy
        # Calls are imitated throughout: by rewards alone, a short run settles on the commonest.
        self.policy.call_imitation = config.imitation * config.etiquette
        actor = self._policy_of(with_weights(self.network.spec, self.network.state_dict()))
        self._collector = Collector(config, self.arena, actor, self.teacher)

    def follow_schedules(self, progress: float) -> None:
        config = self.config
        rate = config.learning_rate + progress * (config.final_learning_rate - config.learning_rate)
        self.lr_schedule = FloatSchedule(rate)
        self.policy.entropy = config.entropy + progress * (config.final_entropy - config.entropy)
        self._collector.stall_cost = config.stall_cost * (progress >= 1 - config.stall_share)

        if config.init is None:
            # Steeply at first, then with a long tail that steadies what the rewards change.
            self.policy.imitation = (
                config.imitation * max(1 - progress / config.imitation_share, 0) ** 4
            )

    def _collect(self) -> ChainBuffer | None:
        left = self._total_timesteps - self.num_timesteps
        return self._collector.collect(min(self.config.rollout, left), self._go_on)

    def collect_rollouts(  # type: ignore[override]
        self, env: Arena, callback: BaseCallback, *_: Any
    ) -> bool:
        callback.on_rollout_start()
        self._go_on = callback.on_step
        if not self._go_on():  # the rollout ahead may have been cut short, and cannot be built on
            return False
        self._collector.follow(self.policy)
        rollout, self._ahead = self._ahead or self._collect(), None
        if rollout is None:
            return False
        self.rollout_buffer = rollout  # type: ignore[assignment]
        self.num_timesteps += rollout.added
        callback.on_rollout_end()
        return True

    def _update(self) -> None:
        started = time.perf_counter()
        super().train()
        self._update_seconds += time.perf_counter() - started

    def train(self) -> None:
        if self._updater is None or self.num_timesteps >= self._total_timesteps:
            self._update()
            return
        update = self._updater.submit(self._update)
        try:
            self._ahead = self._collect()
        finally:
            update.result()
