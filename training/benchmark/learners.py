"""Training, by our learner and by stock `MaskablePPO` with the same network and settings."""

from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from spoons_env.actions import NUM_ACTIONS, PASS
from training import agents
from training.config import TrainConfig
from training.features.hidden import hidden_size
from training.features.public import decisions
from training.learner.algorithm import TurnBasedPPO
from training.learner.arena import Arena
from training.learner.buffer import Inputs
from training.learner.policy import SpoonsPolicy
from training.learner.run import first_network, keep_freed_memory
from training.speed.peers import Work

CONFIG = TrainConfig(device="cpu", learn_race=True)  # as stock MaskablePPO must


class _FromObservations(SpoonsPolicy):
    """The single environment gives no hidden hands, so the critic gets zeros for them."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.make_optimizer()

    def _inputs(self, obs: Any, masks: Any) -> Inputs:
        hidden = np.zeros((len(obs), hidden_size(self.network.spec.beliefs)), np.float32)
        return Inputs(decisions(obs.numpy(), np.asarray(masks)), hidden, np.zeros(0))

    def forward(self, obs: Any, deterministic: bool = False, action_masks: Any = None) -> Any:
        return super().forward(self._inputs(obs, action_masks), deterministic)

    def evaluate_actions(self, obs: Any, actions: torch.Tensor, action_masks: Any = None) -> Any:
        return super().evaluate_actions(self._inputs(obs, action_masks), actions)

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self.forward(obs, True, np.eye(1, NUM_ACTIONS, PASS).repeat(len(obs), axis=0))[1]


def rollouts(model: MaskablePPO) -> Work:
    torch.set_num_threads(1)
    keep_freed_memory()

    def work() -> int:
        before = model.num_timesteps
        model.learn(CONFIG.rollout, reset_num_timesteps=False)
        return model.num_timesteps - before

    return work


def our_model() -> TurnBasedPPO:
    arena = Arena(CONFIG, [], [agents.load("expert")], np.random.SeedSequence(0))
    model = TurnBasedPPO(CONFIG, arena, first_network(CONFIG), agents.load(CONFIG.teacher))
    model.follow_schedules(0.5)
    return model


def stock() -> Work:
    envs = DummyVecEnv([lambda: gymnasium.make("spoons_env:Spoons-v0")] * CONFIG.num_envs)
    policy = {
        "network": first_network(CONFIG),
        "belief_weight": CONFIG.belief_weight,
    }
    model = MaskablePPO(
        _FromObservations,
        envs,
        n_steps=CONFIG.rollout // CONFIG.num_envs,
        batch_size=CONFIG.minibatch,
        n_epochs=CONFIG.epochs,
        policy_kwargs=policy,
        device="cpu",
    )
    return rollouts(model)
