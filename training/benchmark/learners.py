"""Training, by our learner and by stock `MaskablePPO` with the same network and settings."""

from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.vec_env import DummyVecEnv

from spoons_env.actions import NUM_ACTIONS, PASS
from training._common.machine import keep_freed_memory
from training.benchmark.worker import Work
from training.learner.loop import PPO
from training.learner.team import Team
from training.networks import Inputs, Network, calling
from training.networks.distribution import Categorical
from training.runs.build import build_learner
from training.runs.cast import checked_cast
from training.runs.merge import merge, read_typed
from training.runs.settings import validate

# Stock MaskablePPO must learn the race, has no teacher, and uses Adam.
SETTINGS = {"device": "cpu", "learn_race": True, "teacher": None, "optimizer": "adam"}


class StockPolicy(MaskableActorCriticPolicy):
    """One of our networks in the hands of the library's own algorithm."""

    def __init__(self, *args: Any, network: Network, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.network = network
        self.optimizer = torch.optim.Adam(network.parameters(), eps=1e-5, fused=True)

    def _build(self, lr_schedule: Any) -> None:
        """The network is given."""

    def _ask(self, obs: Any, masks: Any) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
        seen = Inputs({"observation": obs, "action_mask": np.asarray(masks) != 0})
        inputs = calling.prepared(self.network, seen)
        logits, values = self.network(inputs)
        return logits, values, inputs.action_mask

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        logits, values, mask = self._ask(obs, action_masks)
        actions, log_probabilities = Categorical(logits, mask).sample(torch.rand(len(obs)))
        return actions, values, log_probabilities

    def evaluate_actions(self, obs: Any, actions: torch.Tensor, action_masks: Any = None) -> Any:
        logits, values, mask = self._ask(obs, action_masks)
        policy = Categorical(logits, mask)
        return values, policy.log_probability(actions), policy.entropy()

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self._ask(obs, np.eye(1, NUM_ACTIONS, PASS).repeat(len(obs), axis=0))[1]


def our_model() -> PPO:
    torch.set_num_threads(1)
    keep_freed_memory()
    settings = validate(merge(read_typed(SETTINGS)))
    return build_learner(settings, checked_cast(settings), Team(torch.device("cpu")))


def rollouts(ppo: PPO) -> Work:
    def work() -> int:
        before = ppo.steps
        ppo.iterate()
        return ppo.steps - before

    return work


def stock() -> Work:
    settings = validate(merge(read_typed(SETTINGS)))
    model = MaskablePPO(
        StockPolicy,
        DummyVecEnv([lambda: gymnasium.make("spoons_env:Spoons-v0")] * settings.num_envs),
        n_steps=settings.rollout // settings.num_envs,
        batch_size=settings.minibatch,
        n_epochs=settings.epochs,
        policy_kwargs={"network": settings.network.build()},
        device="cpu",
    )

    def work() -> int:
        before = model.num_timesteps
        model.learn(settings.rollout, reset_num_timesteps=False)
        return model.num_timesteps - before

    return work
