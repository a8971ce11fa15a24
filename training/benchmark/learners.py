"""Training, by our learner and by stock `MaskablePPO` with the same network and settings."""

from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import DummyVecEnv

from spoons_env.actions import NUM_ACTIONS, PASS
from spoons_env.bots import Choices
from training.benchmark.worker import Work
from training.learner.assembly import assemble
from training.learner.ppo import PPO
from training.learner.process import keep_freed_memory
from training.learner.resolving import resolve
from training.networks import Inputs, Network, calling
from training.networks.distribution import Chances, MaskedCategorical

# Stock MaskablePPO must learn the race, and has no teacher.
SETTINGS: dict[str, Any] = {"device": "cpu", "learn_race": True, "imitation": 0}


class StockPolicy(MaskableActorCriticPolicy):
    """One of our networks in the hands of the library's own algorithm."""

    def __init__(self, *args: Any, network: Network, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.network, self._rng = network, np.random.default_rng(0)
        self.optimizer = torch.optim.Adam(network.parameters(), eps=1e-5, fused=True)

    def _build(self, lr_schedule: Any) -> None:
        """The network is given."""

    def _ask(self, obs: Any, masks: Any) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        choices = Choices(obs.numpy(), np.asarray(masks), *[None] * 3)  # type: ignore[arg-type]
        inputs = Inputs(calling.prepared(self.network, choices, np.arange(len(obs))))
        logits, values = self.network(inputs)
        return logits, values, inputs.action_mask

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        logits, values, mask = self._ask(obs, action_masks)
        drawn = Chances(logits.numpy(), mask.numpy(), np.ones(len(obs))).sample(self._rng)
        actions, log_probabilities = map(torch.from_numpy, drawn)
        return actions, values, log_probabilities

    def evaluate_actions(self, obs: Any, actions: torch.Tensor, action_masks: Any = None) -> Any:
        logits, values, mask = self._ask(obs, action_masks)
        policy = MaskedCategorical(logits, mask)
        return values, policy.log_probability(actions), policy.entropy()

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self._ask(obs, np.eye(1, NUM_ACTIONS, PASS).repeat(len(obs), axis=0))[1]


def rollouts(model: BaseAlgorithm) -> Work:
    torch.set_num_threads(1)
    keep_freed_memory()
    steps = resolve(SETTINGS)[0].rollout

    def work() -> int:
        before = model.num_timesteps
        model.learn(steps, reset_num_timesteps=False)
        return model.num_timesteps - before

    return work


def our_model() -> PPO:
    return assemble(*resolve(SETTINGS))[0]


def stock() -> Work:
    settings, blueprint = resolve(SETTINGS)
    model = MaskablePPO(
        StockPolicy,
        DummyVecEnv([lambda: gymnasium.make("spoons_env:Spoons-v0")] * settings.num_envs),
        n_steps=settings.rollout // settings.num_envs,
        batch_size=settings.minibatch,
        n_epochs=settings.epochs,
        policy_kwargs={"network": blueprint.build()},
        device="cpu",
    )
    return rollouts(model)
