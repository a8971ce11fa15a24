"""`reader` notes the waves as they happened, at any table, and learns a habit from them."""

import numpy as np
import pytest
import torch

import training
from spoons_env import Batch, bots
from spoons_env.events import Kind
from training.agents.policies import NetworkPolicy
from training.evaluation import evaluate
from training.networks.reader import LAST_PICK, LOST, RACED, SEATS, Reader


def waves_of(game):
    """By wave, newest first, and by seat."""
    waves, last = [np.zeros((SEATS, 3))], None
    for event in game.events():
        if event.kind == Kind.PICK:
            if last != Kind.PICK:
                waves.append(waves[-1].copy())
                waves[-1][:, RACED] = 0
            waves[-1][event.actor, [LAST_PICK, RACED]] = event.value + 1, 1
        if event.kind == Kind.RACE_LOST:
            waves[-1][:, LOST] = np.arange(SEATS) == event.actor
        last = event.kind
    return np.array(waves[::-1])


@pytest.mark.parametrize("race_only", [False, True])
def test_its_notes_are_the_waves_of_its_own_game(race_only):
    policy = NetworkPolicy(Reader(4, 4, waves=6, habit_width=4).eval(), "", 1, True)
    players = [None, *["regulars"] * 7]
    batch = Batch(9, 0, players, 64, num_players=[3, 4, 8], race_only=race_only, records=True)
    step = batch.reset()
    for _ in range(40):
        assert np.isfinite(policy.probabilities(step)).all()
        if _ < 39:
            step = batch.step(batch.suggest("expert"))
    noted = policy.notes[torch.as_tensor(step.slot), 1:].view(9, 6, SEATS, 3).numpy()
    for row, own in enumerate(noted):
        expected = waves_of(batch.game(row))[:6]
        assert np.array_equal(own[: len(expected)], expected)
    assert noted[:, 3].any()


def test_a_short_run_learns_to_avoid_rivals_with_a_habit(tmp_path):
    rivals = bots.Pool({bots.Member(habit=habit): 1 for habit in ("up", "down")})
    rules = {"race_only": True, "max_rounds": 20, "target_score": 10_000}
    sizes = {"num_envs": 64, "rollout": 512, "minibatch": 256, "steps": 25_000, "threads": 1}
    network = "reader@width=4,suit_width=4,waves=8,habit_width=24"
    settings = {"opponents": rivals, "rules": rules, "reward": "points", "learning_rate": 0.01}
    run = training.train(network=network, **settings, **sizes, out=tmp_path, progress=False)
    kept, cleared = (evaluate(f"{run}{o}", rivals, matches=200) for o in ("", "@forget=round"))
    assert kept.races_lost_ci[1] < cleared.races_lost_ci[0]
