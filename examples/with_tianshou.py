"""Tianshou's DQN on the Gymnasium environment. It looks for the mask in the observation."""

import gymnasium
import numpy as np
import torch
from tianshou.algorithm import DQN
from tianshou.algorithm.modelfree.dqn import DiscreteQLearningPolicy
from tianshou.algorithm.optim import AdamOptimizerFactory
from tianshou.data import Collector, VectorReplayBuffer
from tianshou.env import DummyVectorEnv
from tianshou.trainer import OffPolicyTrainerParams
from tianshou.utils.net.common import Net

from spoons_env import NUM_ACTIONS, OBSERVATION_SIZE
from training.evaluation import evaluate


def make():
    # Short rounds that pay in points teach the basics quickly.
    options = {"opponents": "random", "reward": "points", "max_rounds": 1, "max_turns": 24}
    env = gymnasium.make("spoons_env:Spoons-v0", on_illegal="raise", **options)
    space = {"obs": env.observation_space, "mask": gymnasium.spaces.MultiBinary(NUM_ACTIONS)}
    return gymnasium.wrappers.TransformObservation(
        env,
        lambda obs: {"obs": obs, "mask": env.unwrapped.action_masks() == 1},
        gymnasium.spaces.Dict(space),
    )


class Greedy:
    def probabilities(self, choices):
        q = network(choices.observation)[0].detach().numpy()
        return np.eye(NUM_ACTIONS)[np.where(choices.action_mask, q, -np.inf).argmax(axis=1)]


torch.manual_seed(0)
np.random.seed(0)
envs = DummyVectorEnv([make] * 16)
envs.seed(0)
network = Net(state_shape=OBSERVATION_SIZE, action_shape=NUM_ACTIONS, hidden_sizes=[64])
policy = DiscreteQLearningPolicy(model=network, action_space=envs.action_space[0], eps_training=0.3)
optimizer = AdamOptimizerFactory(lr=1e-3)
dqn = DQN(policy=policy, optim=optimizer, gamma=1, n_step_return_horizon=8, target_update_freq=100)
collector = Collector(dqn, envs, VectorReplayBuffer(20_000, len(envs)), exploration_noise=True)
dqn.run_training(
    OffPolicyTrainerParams(
        training_collector=collector,
        max_epochs=1,
        epoch_num_steps=50_000,
        collection_step_num_env_steps=64,
        update_step_num_gradient_steps_per_sample=1 / 32,
        batch_size=256,
        show_progress=False,
    )
)

result = evaluate(Greedy(), against="random", matches=400)
print(result)
assert result.win_rate_ci[0] > 0.25, "it did not learn to beat random"
