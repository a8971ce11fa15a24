"""Training, by our learner and by stock `MaskablePPO` with the same network and settings."""

from typing import Any

import gymnasium
import numpy as np
import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import DummyVecEnv

from training import agents, features
from training.config import TrainConfig
from training.learner.algorithm import TurnBasedPPO, pick_dtype
from training.learner.arena import Arena
from training.learner.policy import SpoonsPolicy
from training.learner.run import first_network, keep_freed_memory
from training.speed.peers import Work

CONFIG = TrainConfig(device="cpu")


class _FromObservations(SpoonsPolicy):
    """The single environment gives no hidden hands, so the critic gets zeros for them."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.make_optimizer()

    def _think(self, inputs: torch.Tensor, masks: Any) -> Any:
        public = torch.from_numpy(features.public_features(inputs.numpy())).to(self.dtype)
        hidden = features.hidden_size(self.network.spec.beliefs)
        return super()._think(torch.nn.functional.pad(public, (0, hidden + 1)), masks)

    def predict_values(self, obs: Any) -> torch.Tensor:
        return self._think(obs, torch.eye(1, 131).expand(len(obs), -1))[1]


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
        "dtype": pick_dtype(CONFIG.precision, torch.device("cpu")),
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
