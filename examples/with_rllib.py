"""RLlib's PPO on the AEC environment, with one masked policy shared by all the seats."""

import pettingzoo
import torch
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core.columns import Columns
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.env.wrappers.pettingzoo_env import PettingZooEnv
from ray.tune import register_env
from torch import nn

from spoons_env import NUM_ACTIONS
from training import cluster
from training.evaluation import evaluate


class Masked(TorchRLModule, ValueFunctionAPI):
    def setup(self):
        size = self.observation_space["observation"].shape[0]
        self.actor = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, NUM_ACTIONS))
        self.critic = nn.Sequential(nn.Linear(size, 64), nn.Tanh(), nn.Linear(64, 1))

    def _forward(self, batch, **kwargs):
        seen = batch[Columns.OBS]
        logits = self.actor(seen["observation"]).masked_fill(seen["action_mask"] == 0, -1e9)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def compute_values(self, batch, embeddings=None):
        return self.critic(batch[Columns.OBS]["observation"])[:, 0]

    @torch.no_grad()
    def probabilities(self, choices):  # the engine ignores weight on illegal actions
        return self.actor(torch.from_numpy(choices.observation)).double().softmax(1).numpy()


def make_env(_config):
    import spoons_env  # noqa: F401  (registers the environments, in every worker)

    # Short rounds that pay in points teach the basics quickly.
    options = {"reward": "points", "max_rounds": 1, "max_turns": 12, "on_illegal": "raise"}
    return PettingZooEnv(pettingzoo.make("aec", "spoons-v0", **options))


with cluster.connected("local"):  # a Ray on this machine that contacts no other
    register_env("spoons", make_env)
    config = (
        PPOConfig()
        .environment("spoons", disable_env_checking=True)  # its check ignores the mask
        .env_runners(num_env_runners=0, batch_mode="complete_episodes")
        .multi_agent(policies={"shared"}, policy_mapping_fn=lambda *_, **__: "shared")
        .rl_module(rl_module_spec=RLModuleSpec(Masked))
        .training(train_batch_size_per_learner=1000, minibatch_size=250, num_epochs=4, lr=2e-3)
        .debugging(seed=0)
    )
    algorithm = config.build_algo()
    for _ in range(10):
        algorithm.train()
    result = evaluate(algorithm.get_module("shared"), against="random", matches=400)
    algorithm.stop()
print(result)
assert result.win_rate_ci[0] > 0.25, "it did not learn to beat random"
