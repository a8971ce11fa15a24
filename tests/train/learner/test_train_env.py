"""The training games."""

import numpy as np
import pytest
import torch
from helpers import assert_same
from learners import collected, learner

from spoons_env import LAYOUT, Batch, Trajectories, actions, bots

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize(
    ("chosen", "other", "held", "turns", "expected"),
    [
        ("show 5H", "play 5H", 12, 200, False),
        ("show 5H", "play 5H", 13, 0, True),
        ("show 5H", "play 5H", 1, 201, True),
        ("draw", "play 8C", 13, 0, True),
        ("draw", "draw", 13, 201, False),
        ("play 5H", "show 5H", 13, 201, False),
    ],
)
def test_what_counts_as_stalling(chosen, other, held, turns, expected):
    env = learner(num_envs=1, network="mlp@width=8").env
    env.now.action_mask[:] = False
    env.now.action_mask[0, [actions.parse(chosen), actions.parse(other)]] = True
    env.now.observation[0, LAYOUT["hand_size"].start] = held / 8
    env.now.observation[0, LAYOUT["turns"].start] = turns / 1000
    env.arrive_at(env.now)
    assert len(env._stalls(torch.tensor([actions.parse(chosen)]))) == expected


def test_stalling_costs_only_in_the_last_part_of_a_run():
    def mean_return(progress):
        settings = {"num_envs": 8, "rollout": 800, "opponents": "random", "steps": 10_000}
        ppo = learner(**settings, stall_cost=100, stall_share=0.25)
        ppo.network.terms_out.bias.data.zero_()  # so that it often holds back
        ppo.log.add({"steps": int(progress * 10_000), "seconds": 0, "imitation": 0})
        return collected(ppo).advantages.mean()

    assert abs(mean_return(0.74)) < 1 and mean_return(0.75) < -3


@pytest.mark.parametrize("reward", ["shaped", "points", "win"])
def test_the_learner_is_paid_what_the_step_pays_and_counts_its_matches(reward):
    settings = {"players": (3, 5), "rules": "max_rounds=2", "opponents": "greedy"}
    env = learner(**settings, num_envs=32, network="mlp@width=8", reward=reward).env
    twin, expected = (
        Batch(32, 0, [None, *["greedy"] * 4], num_players=[3, 5], max_rounds=2, random_spoons=True),
        0,
    )
    step = twin.restore(env.batch.save())
    for _ in range(100):
        chosen, sizes = env.now.action_mask.byte().argmax(1), (step.seats >= 0).sum(axis=1)
        step, (rewards, ended) = twin.step(chosen), env.step(chosen, 0)
        assert_same(ended, step.done if reward == "win" else step.round_over)
        assert np.array_equal(rewards, step.rewards) == (
            reward == "win" or not step.round_over.any()
        )
        shares = (step.rewards[:, 0] * (sizes - 1) + 1) / sizes
        expected += np.array([np.ones(32), shares, 1 / sizes]) @ step.done
    assert env.results.tolist() == pytest.approx(expected, abs=1e-3) and expected[0] > 20


def test_a_step_that_is_added_again_is_refused():
    batch, trajectories = Batch(1, 0), Trajectories(1)
    step = batch.reset()
    with pytest.raises(ValueError, match="step = after"):
        for _ in range(2):
            chosen = batch.suggest("expert")
            trajectories.add(step, chosen, batch.step(chosen))


def test_the_opponents_are_numbered_in_the_order_given(round_run):
    opponents = ["greedy", "regulars", str(round_run), "self"]
    ppo = learner(num_envs=48, network="mlp@width=8", opponents=opponents, players=[3, 5])
    names = ["caller", "greedy", *bots.POOLS["regulars"], "caller"]  # as networks are called
    env, rows, seen = ppo.env, torch.arange(48), set()
    for _ in range(10):
        numbers = env.opponents(rows).tolist()
        for row, seats in enumerate(env.now.seats.tolist()):
            seated = env.batch.game(row).names
            for seat, number in zip(seats, numbers[row], strict=True):
                assert (seat < 0) == (number < 0)
                assert seat < 0 or seated[seat] == names[number]
                assert (number == 16) == (row % 4 == 2 and seat > 0)
            seen.update(numbers[row])
        env.step(env.batch.suggest("expert"), 0)
    assert {-1, 0, 1, 2, 15, 16} <= seen
