"""sb3-contrib's `MaskablePPO`, tuned for a task of the benchmark. `round` takes a minute.

python examples/with_sb3.py [TASK]
"""

import sys
import tempfile
from pathlib import Path

import torch
from sb3_contrib import MaskablePPO
from stable_baselines3.common.utils import LinearSchedule

import training
from spoons_env.tasks import TASKS

GAMES, STEPS_A_GAME = 512, 16
TEMPERATURE = 0.1  # sharpens the finished policy, as training.ppo does


def new_model(task_name, seed):
    task = TASKS[task_name]
    # A win comes too seldom to learn from. Each round's change in the chance to win does not.
    options = task.options | {"reward": "shaped", "episode": "round"}
    return MaskablePPO(
        "MlpPolicy",
        training.SpoonsVecEnv(GAMES, opponents=task.opponents, **options),
        n_steps=STEPS_A_GAME,
        batch_size=1024,
        n_epochs=2 if task_name == "round" else 1,  # a long run has fresh games enough
        gamma=1.0,
        gae_lambda=0.7,
        learning_rate=LinearSchedule(3e-3, 1e-5, end_fraction=1),
        ent_coef=0.01,
        policy_kwargs={"net_arch": [128], "activation_fn": torch.nn.ReLU},
        seed=seed * GAMES,  # game i gets this seed plus i, so runs share no deals
        device="cpu",
    )


if __name__ == "__main__":
    name = sys.argv[1] if sys.argv[1:] else "round"
    # The library ends with a whole rollout, which must not pass the budget.
    model = new_model(name, seed=0).learn(TASKS[name].steps - GAMES * STEPS_A_GAME)
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "model.zip"))
        result = training.score(f"sb3:{path}@temperature={TEMPERATURE}", name)
    low, high = result.score_ci
    print(f"It wins {result.score:.1%} ({low:.1%} to {high:.1%}) of {result.matches:,} matches.")
    assert low > (0.2 if name == "round" else 0.1), "it did not learn the game"
