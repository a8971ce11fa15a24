"""The update, beside the library's own, and the ways to change it."""

import copy

import numpy as np
import pytest
import torch
from learners import collected, learner, trained, weights
from sb3_contrib import MaskablePPO
from stable_baselines3.common.logger import Logger

import training
from spoons_env import Trajectories
from training.learner.gae import gae
from training.learner.rollout import Cut, Minibatch
from training.networks.mlp import MLP

SMALL = {"num_envs": 8, "rollout": 256, "minibatch": 10_000, "teacher": None}


class Stock(training.Network):
    """The layers of the library's own `MlpPolicy`."""

    def __init__(self):
        super().__init__()
        policy = MaskablePPO("MlpPolicy", training.SpoonsVecEnv(1), device="cpu").policy
        self.body, self.actor, self.critic = (
            policy.mlp_extractor,
            policy.action_net,
            policy.value_net,
        )

    def forward(self, choices):
        for_actor, for_critic = self.body(choices.observation)
        return self.actor(for_actor), self.critic(for_critic)[:, 0]


class Vanilla(MLP):
    """Plain policy gradients, a loss on what `forward` left, and a measure of its own."""

    def __init__(self):
        super().__init__(8, 8)
        self.register_buffer("updates", torch.zeros(()))

    def forward(self, choices):
        choices.hidden = self.trunk(self.embed(choices.observation))
        return self.heads(choices.hidden)

    def policy_loss(self, choices, targets):
        logs = targets.logits.log_softmax(1).gather(1, targets.actions[:, None])[:, 0]
        assert torch.allclose(logs, targets.log_probabilities, atol=1e-5) and targets.values.grad_fn
        assert (
            logs - targets.old_log_probabilities
        ).abs().median() < 1e-4  # but those carried over
        return 7 - (logs * targets.advantages).mean() / 100

    def side_losses(self, choices, targets):
        never = targets.returns[targets.returns > 1e9].mean()  # NaN, with no gradient to spoil
        return {"size": choices.hidden.square().mean(), "rare": never}

    def after_update(self, row):
        self.updates += 1
        return {"updates": self.updates, "twice": 2 * row["steps"]}


def test_it_takes_the_same_gradient_steps_as_stock_maskable_ppo():
    model = learner(**SMALL, network=Stock, learn_race=True, optimizer="adam", clip_range=0.1)
    (batch,) = collected(model).minibatches(1)
    choices, batch, size = batch.choices, batch.targets, len(batch.targets.actions)
    batch.log_probabilities += 0.2 * torch.randn(size)  # so that it clips

    options = {"ent_coef": 0.3, "vf_coef": 0.7, "clip_range": 0.1, "learning_rate": 1e-3}
    sizes = {"n_steps": size, "batch_size": size, "n_epochs": 1, "device": "cpu"}
    stock = MaskablePPO("MlpPolicy", training.SpoonsVecEnv(1), **options, **sizes)
    stock.set_logger(Logger(None, []))
    for theirs, ours in zip(stock.policy.parameters(), model.network.parameters(), strict=True):
        theirs.data.copy_(ours)
    buffer, start = stock.rollout_buffer, copy.deepcopy(model.network)
    buffer.observations[:, 0], buffer.actions[:, 0, 0] = choices.observation, batch.actions
    buffer.action_masks[:, 0], buffer.log_probs[:, 0] = (
        choices.action_mask,
        batch.log_probabilities,
    )
    buffer.advantages[:, 0], buffer.returns[:, 0], buffer.full = (
        batch.advantages,
        batch.returns,
        True,
    )

    now = {
        "entropy": 0.3,
        "race_entropy": 0.3,
        "value": 0.7,
        "learning_rate": 1e-3,
        "imitation": 0,
        "call_imitation": 0,
    }
    for _ in range(3):
        stock.train()
        model.rollout.minibatch = lambda _, own=batch: Minibatch(choices, own, None)
        model.rollout.advantages = batch.advantages
        logged = model.gradient_step(Cut(torch.arange(len(batch.advantages))), now)
        for name in ("policy_gradient_loss", "value_loss", "approx_kl", "clip_fraction", "loss"):
            assert logged[name] == pytest.approx(
                stock.logger.name_to_value[f"train/{name}"], abs=1e-5
            )
        entropy = -stock.logger.name_to_value["train/entropy_loss"]
        assert logged["policy_entropy"] == pytest.approx(entropy, abs=1e-5)
    assert logged["clip_fraction"] > 0.3
    networks = stock.policy, model.network, start
    for theirs, ours, first in zip(*(each.parameters() for each in networks), strict=True):
        assert torch.allclose(theirs.grad, ours.grad, atol=1e-6)
        assert torch.allclose(theirs, ours, atol=2e-5) and (ours - first).abs().max() > 2e-4


def test_advantages_worked_out_by_hand():
    # One game. Seat 0 decides at steps 0, 2 and 4, and seat 1 at step 1. An episode ends at step 3.
    acts = torch.tensor([[1, 0], [0, 1], [1, 0], [0, 0], [1, 0]], dtype=torch.bool)[:, None]
    values = torch.tensor([1.0, 2, 3, 99, 5])[:, None]
    rewards = torch.tensor([[0.0, 7], [1, 0], [0, 1], [4, -4], [6, 0]])[:, None]
    ended = torch.tensor([0, 0, 0, 1, 0], dtype=torch.bool)[:, None]
    advantages, complete, earned = (
        x[:, 0].tolist() for x in gae(acts, values, rewards, ended, 0.5, 0.5)
    )
    assert advantages == [(1 + 0.5 * 3 - 1) + 0.25 * (4 - 3), -3 - 2, 4 - 3, 0, 0]
    assert complete == [True, True, True, False, False] and earned == [1, -3, 4, 0, 6]


def test_across_rollouts_each_decision_is_learned_once_with_the_advantage_of_trajectories():
    settings = {"opponents": ("self", "eager"), "rules": "max_rounds=2", "gamma": 0.9}
    ppo = learner(**SMALL | settings | {"rollout": 64}, network="mlp@width=8", stall_cost=0)
    trajectories, step = Trajectories(8, keep=()), ppo.env.step

    def watched(chosen, cost):
        before, values = copy.deepcopy(ppo.env.now), ppo.rollout.targets.flat()["values"][-8:]
        rewards, ended = step(chosen, cost)
        trajectories.add(before, chosen, ppo.env.now, done=ended, value=values.clone())
        return rewards, ended

    ppo.env.step = watched
    for _ in range(12):
        ours = collected(ppo).advantages.sort().values
        assert ours.numpy() == pytest.approx(
            np.sort(trajectories.take().advantages(0.9, 0.6)), abs=1e-5
        )
        ppo.rollout.carry_over()
    assert len(ppo.rollout) > 8 and ppo.env.lineups[0].tolist() == [0] * 4


@pytest.mark.parametrize(
    "change",
    [
        {"gamma": 0.5},
        {"clip_range": 0.001},
        {"reward": "points"},
        {"optimizer": "adam"},
        {"bf16": True},
    ],
    ids=str,
)
def test_a_setting_changes_what_is_learned(change):
    settings = SMALL | {"network": "mlp@width=8", "epochs": 3, "steps": 256}
    usual, again, changed = (
        weights(trained(learner(**settings | each)).network) for each in ({}, {}, change)
    )
    assert torch.equal(usual, again) and not torch.equal(usual, changed)


def test_muon_is_torchs_own_but_for_its_rounding():
    ppo = learner(**SMALL, network=Stock)
    ours, theirs = ppo.network.actor.weight, torch.nn.Parameter(ppo.network.actor.weight.clone())
    start, stock = (
        ours.detach().clone(),
        torch.optim.Muon([theirs], 0.01, 0, adjust_lr_fn="match_rms_adamw"),
    )
    for _ in range(2):
        ours.grad = theirs.grad = torch.randn_like(ours)
        ppo.optimizer.step(0.01), stock.step()
    assert (ours - theirs).norm() < 0.05 * (ours - start).norm()


@pytest.mark.parametrize("network", ["moves@width=8,memory=true", "gru@width=8"])
def test_threads_do_not_change_the_algorithm(network, tmp_path):
    options = {
        "network": network,
        "num_envs": 512,
        "rollout": 1024,
        "steps": 3000,
        "progress": False,
    }
    one, two = (
        weights(training.load(training.train(out=tmp_path / str(n), threads=n, **options)).network)
        for n in (1, 2)
    )
    assert (one - two).abs().max() < 1e-4


def test_a_network_changes_the_loss_and_the_log_and_goes_on_doing_so_when_resumed(tmp_path):
    run = training.train(out=tmp_path / "run", network=Vanilla, steps=512, **SMALL)
    training.train(resume=run, steps=1024)
    log = np.genfromtxt(run / "progress.csv", delimiter=",", names=True)
    assert log["updates"].tolist() == [1, 2, 3, 4] and (log["twice"] == 2 * log["steps"]).all()
    assert log["policy_gradient_loss"] == pytest.approx(7, abs=0.1) and log["side_size_loss"].all()
