"""An offline dataset of `expert`'s play, written and read back by Minari, with its masks."""

import os
import tempfile

import gymnasium
import minari
import numpy as np

from spoons_env import bots

with tempfile.TemporaryDirectory() as folder:
    os.environ["MINARI_DATASETS_PATH"] = folder  # leave this out to keep the dataset
    game = gymnasium.make("spoons_env:Spoons-v0", max_rounds=1, on_illegal="raise")
    env = minari.DataCollector(game, record_infos=True)
    expert, rng = bots.make("expert"), np.random.default_rng(0)
    for seed in range(50):
        env.reset(seed=seed)
        over = False
        while not over:
            over = env.step(expert.act(env.unwrapped.game.view(0), rng))[2]
    env.create_dataset("spoons/expert-v0", algorithm_name="expert", description="One round each")

    dataset = minari.load_dataset("spoons/expert-v0")
    for episode in dataset:
        masks = episode.infos["action_mask"][:-1]  # the last belongs to the final observation
        assert masks[np.arange(len(masks)), episode.actions].all(), "an action was not legal"
    again = dataset.recover_environment().reset(seed=0)[0]
    assert np.array_equal(again, dataset[0].observations[0]), "the environment was not recovered"
    print(f"{dataset.total_episodes} episodes, {dataset.total_steps} steps")
