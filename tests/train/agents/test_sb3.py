"""Models of stock `MaskablePPO`, as agents."""

import random
import sys

import gymnasium
import numpy as np
import pytest
import torch
from helpers import assert_same
from learners import some_positions
from sb3_contrib import MaskablePPO
from stable_baselines3.common.vec_env import SubprocVecEnv, VecNormalize

import training
from training.agents.spec import parse_agent
from training.evaluation import evaluate
from training.evaluation.entrants import enter

ID = "spoons_env:Spoons-v0"
START = "fork" if sys.platform == "linux" else "spawn"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make(ID, on_illegal="raise"),
        lambda: SubprocVecEnv([lambda: gymnasium.make(ID, on_illegal="raise")] * 2, START),
        lambda: training.SpoonsVecEnv(4),
    ],
    ids=["single", "subprocesses", "ours"],
)
def test_stock_maskable_ppo_trains_and_its_model_is_an_agent(make, tmp_path):
    model = MaskablePPO("MlpPolicy", make(), n_steps=64, n_epochs=1, seed=0).learn(128)
    model.save(tmp_path / "model.zip")
    model.env.close()
    before = random.getstate(), np.random.get_state()[1], torch.get_rng_state().numpy()
    policy, step = training.load(f"sb3:{tmp_path / 'model.zip'}"), some_positions()[1]
    training.load("baseline")
    assert_same(
        (random.getstate(), np.random.get_state()[1], torch.get_rng_state().numpy()), before
    )
    expected = model.predict(step.observation, action_masks=step.action_mask, deterministic=True)[0]
    assert_same(policy.probabilities(step).argmax(axis=1), expected)
    assert evaluate(policy, matches=4, max_rounds=1).matches == 4


@pytest.mark.parametrize(
    "wrap",
    [
        lambda: gymnasium.wrappers.RescaleObservation(
            gymnasium.make(ID), np.float32(-1), np.float32(1)
        ),
        lambda: gymnasium.wrappers.TransformObservation(gymnasium.make(ID), lambda o: o / 2, None),
        lambda: VecNormalize(training.SpoonsVecEnv(2)),
    ],
    ids=["rescaled", "halved", "normalised"],
)
def test_a_stock_model_that_saw_other_inputs_is_refused(wrap, tmp_path):
    MaskablePPO("MlpPolicy", wrap(), n_steps=32, batch_size=32).learn(32).save(tmp_path / "m.zip")
    with pytest.raises(ValueError, match="rescaled or normalised"):
        training.load(f"sb3:{tmp_path / 'm.zip'}")


def test_stock_models_are_one_method_only_if_their_settings_are_alike(tmp_path):
    def model(name, seed, **settings):
        settings = {"n_steps": 16, "batch_size": 16, "n_epochs": 1} | settings
        stock = MaskablePPO("MlpPolicy", training.SpoonsVecEnv(1), seed=seed, **settings)
        stock.learn(16).save(tmp_path / f"{name}.zip")
        return parse_agent(f"sb3:{tmp_path / name}.zip")

    runs = [model("a", 0), model("b", 1), model("again", 1), model("c", 0, gamma=0.5)]
    runs += [model("d", 0, learning_rate=lambda left: 3e-4 * left)]
    runs += [model("e", 0, policy_kwargs={"activation_fn": torch.nn.ReLU})]
    with pytest.warns(UserWarning, match="again.zip has the settings and the seed of"):
        kept = enter(runs, distinct=True)
    methods = [each.method for each in kept]
    assert [each.spec for each in kept] == runs[:2] + runs[3:]
    assert methods[0] == methods[1] and len(set(methods)) == len(kept) - 1
    assert "gamma=0.5" in methods[2] and "activation_fn=ReLU" in methods[4]
