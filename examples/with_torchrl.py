"""TorchRL's PPO on both PettingZoo environments, with one network for all the seats."""

import pettingzoo
import torch
from tensordict.nn import TensorDictModule
from torchrl.envs import MarlGroupMapType, PettingZooWrapper
from torchrl.modules import MLP, MaskedCategorical, ProbabilisticActor
from torchrl.objectives import ClipPPOLoss
from torchrl.objectives.value.functional import generalized_advantage_estimate

from spoons_env import NUM_ACTIONS  # importing it also registers the environments
from training.evaluation import evaluate

SEEN, MASK, ACTION = ("observation", "observation"), "action_mask", "action"


class Learner:
    def __init__(self, size):
        self.network = MLP(size, NUM_ACTIONS, num_cells=[64])
        self.actor = ProbabilisticActor(
            TensorDictModule(self.network, [SEEN], ["logits"]),
            in_keys={"logits": "logits", "mask": MASK},
            out_keys=[ACTION],
            distribution_class=MaskedCategorical,
            return_log_prob=True,
        )
        self.critic = TensorDictModule(MLP(size, 1, num_cells=[64]), [SEEN], ["state_value"])
        self.loss = ClipPPOLoss(self.actor, self.critic, normalize_advantage=True)
        self.optimiser = torch.optim.Adam(self.loss.parameters(), 2e-3)

    def __call__(self, table):
        table["agents"] = self.actor(table["agents"])
        return table

    def learn(self, rollout):
        now, after = rollout["agents"], rollout["next", "agents"]
        with torch.no_grad():
            values = [self.critic(part)["state_value"] for part in (now, after)]
            now["advantage"], now["value_target"] = generalized_advantage_estimate(
                1.0, 1.0, *values, after["reward"], after["done"], time_dim=0
            )
        # Only a seat that is acting and has a real choice has anything to learn.
        choices = now[now["mask"] & (now[MASK].sum(-1) > 1)]
        for _ in range(8):
            losses = self.loss(choices)
            self.optimiser.zero_grad()
            (losses["loss_objective"] + losses["loss_critic"]).backward()
            self.optimiser.step()

    @torch.no_grad()
    def probabilities(self, choices):  # the engine ignores weight on illegal actions
        return self.network(torch.from_numpy(choices.observation)).double().softmax(1).numpy()


for kind in ("parallel", "aec"):
    torch.manual_seed(0)
    # Short rounds that pay in points teach the basics quickly.
    game = pettingzoo.make(
        kind, "spoons-v0", reward="points", max_rounds=1, max_turns=12, on_illegal="raise"
    )
    env = PettingZooWrapper(
        game, use_mask=True, group_map=MarlGroupMapType.ALL_IN_ONE_GROUP, seed=0
    )
    learner = Learner(game.observation_space("player_0")["observation"].shape[0])
    for _ in range(12):
        with torch.no_grad():
            rollout = env.rollout(500, learner, break_when_any_done=False, trust_policy=True)
        learner.learn(rollout)
    result = evaluate(learner, against="random", matches=400)
    print(kind, result)
    assert result.win_rate_ci[0] > 0.25, "it did not learn to beat random"
