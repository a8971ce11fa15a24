"""The update, beside the library's own, and all that `PPO` inherits."""

import copy
import threading

import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.callbacks import CheckpointCallback
from stable_baselines3.common.logger import Logger

import training
from training.learner.assembly import assemble
from training.learner.collection import Order
from training.learner.ppo import PPO
from training.learner.resolving import resolve
from training.learner.update import gradient_step

SMALL = {"num_envs": 8, "rollout": 256, "minibatch": 10_000, "imitation": 0, "device": "cpu"}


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


def test_it_takes_the_same_gradient_steps_as_stock_maskable_ppo():
    model = assemble(*resolve(SMALL | {"network": Stock, "learn_race": True, "gae_lambda": 0.9}))[0]
    model.collector.begin(Order(256, False, 0), model.network, 0)
    model.collector.fill(threading.Event())
    (batch,) = model.collector.take()[0].minibatches(np.random.default_rng(0), "cpu")
    size, noise = len(batch.actions), 0.2 * torch.randn(len(batch.actions))
    batch = batch._replace(log_probabilities=batch.log_probabilities + noise)  # so that it clips

    options = {"ent_coef": 0.3, "vf_coef": 0.7, "clip_range": 0.1, "learning_rate": 1e-3}
    sizes = {"n_steps": size, "batch_size": size, "n_epochs": 1, "device": "cpu"}
    stock = MaskablePPO("MlpPolicy", training.SpoonsVecEnv(1), **options, **sizes)
    stock.set_logger(Logger(None, []))
    for theirs, ours in zip(stock.policy.parameters(), model.network.parameters(), strict=True):
        theirs.data.copy_(ours)
    buffer, start = stock.rollout_buffer, copy.deepcopy(model.network)
    buffer.observations[:, 0], buffer.actions[:, 0, 0] = batch.choices.observation, batch.actions
    buffer.action_masks[:, 0], buffer.log_probs[:, 0] = (
        batch.choices.action_mask,
        batch.log_probabilities,
    )
    buffer.advantages[:, 0], buffer.returns[:, 0], buffer.full = (
        batch.advantages,
        batch.returns,
        True,
    )

    weights = {
        "entropy": 0.3,
        "race_entropy": 0.3,
        "value": 0.7,
        "imitation": 0,
        "call_imitation": 0,
    }
    for _ in range(3):
        stock.train()
        logged = gradient_step(model.network, model.policy.optimizer, batch, weights, 0.1)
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
        assert torch.allclose(theirs, ours, atol=2e-5) and (ours - first).abs().max() > 1e-3


@pytest.mark.parametrize("network", ["moves@width=8", "gru@width=8,history=0"])
def test_what_it_inherits_works(network, tmp_path):
    model = assemble(*resolve(SMALL | {"network": network}))[0].learn(300)
    env = training.SpoonsVecEnv(4, seed=0, max_rounds=1)
    assert len(evaluate_policy(model, env, 4, return_episode_rewards=True)[0]) == 4
    observation, masks = env.reset(), env.action_masks()
    actions = model.predict(observation, action_masks=masks, deterministic=True)[0]
    assert model.predict(observation[0], action_masks=masks[0], deterministic=True)[0] == actions[0]

    model.save(tmp_path / "model.zip")
    model.policy.save(tmp_path / "policy.pt")
    loaded = PPO.load(tmp_path / "model.zip")
    for twin in (loaded.policy, type(model.policy).load(tmp_path / "policy.pt")):
        assert np.array_equal(twin.parameters_to_vector(), model.policy.parameters_to_vector())
        assert (
            twin.predict(observation, action_masks=masks, deterministic=True)[0] == actions
        ).all()
    with pytest.raises(ValueError, match="MaskablePPO"):
        loaded.set_env(env)
    loaded.set_env(model.get_env())
    loaded.set_random_seed(3)
    assert loaded.learn(100, reset_num_timesteps=False).num_timesteps >= model.num_timesteps + 100
    assert not np.array_equal(loaded.policy.parameters_to_vector(), twin.parameters_to_vector())
    loaded.set_parameters(model.get_parameters())
    assert np.array_equal(loaded.policy.parameters_to_vector(), twin.parameters_to_vector())


def test_train_takes_either_kind_of_callback_and_leaves_torch_as_it_was(tmp_path):
    rows, before = [], (torch.get_rng_state(), torch.get_num_threads())
    options = SMALL | {"network": "mlp@width=8", "threads": 4, "progress": False}

    def watch(row):
        rows.append(row)
        return len(rows) < 3

    assert training.train(out=tmp_path / "run", callback=watch, **options) == tmp_path / "run"
    assert torch.equal(torch.get_rng_state(), before[0]) and torch.get_num_threads() == before[1]
    log = np.genfromtxt(tmp_path / "run/progress.csv", delimiter=",", names=True)
    names = (
        "policy_gradient_loss value_loss policy_entropy approx_kl clip_fraction explained_variance"
    )
    for name in names.split():
        assert log[name] == pytest.approx([row[name] for row in rows]) and len(rows) == 3
    saver = CheckpointCallback(1, str(tmp_path / "zips"))
    training.train(resume=tmp_path / "run", steps=1200, callback=saver)
    assert PPO.load(next((tmp_path / "zips").iterdir())).num_timesteps > rows[-1]["steps"]


@pytest.mark.parametrize("change", [{"gamma": 0.5}, {"clip_range": 0.001}, {"reward": "points"}])
def test_a_setting_changes_what_is_learned(change):
    settings = SMALL | {"network": "mlp@width=8", "epochs": 3}
    usual, again, changed = (
        assemble(*resolve(settings | each))[0].learn(256).policy.parameters_to_vector()
        for each in ({}, {}, change)
    )
    assert np.array_equal(usual, again) and not np.array_equal(usual, changed)
