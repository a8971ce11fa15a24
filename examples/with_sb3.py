"""Stock `MaskablePPO` on the Gymnasium environment. It finds the masks by itself."""

import tempfile
from pathlib import Path

import gymnasium
from sb3_contrib import MaskablePPO

from training.evaluation import evaluate

# Short rounds that pay in points teach the basics quickly.
env = gymnasium.make(
    "spoons_env:Spoons-v0", opponents="random", reward="points", max_rounds=1, max_turns=24
)
model = MaskablePPO("MlpPolicy", env, batch_size=256, learning_rate=1e-3, seed=0).learn(30_000)

with tempfile.TemporaryDirectory() as folder:
    model.save(path := Path(folder, "model.zip"))
    result = evaluate(f"sb3:{path}", against="random", matches=400)
print(result)
assert result.win_rate_ci[0] > 0.25, "it did not learn to beat random"
