"""The parts of the learner, and the adapters for stock Stable-Baselines3."""

import random

import gymnasium
import numpy as np
import pytest
import torch
from helpers import assert_same, random_actions
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv

import training
from spoons_env import LAYOUT, Batch, Phase, actions, bots
from training.choice import Choice
from training.config import TrainConfig
from training.evaluation import evaluate
from training.features.hidden import hidden_features
from training.features.public import decisions
from training.learner import league
from training.learner.arena import Arena
from training.learner.buffer import ChainBuffer, Inputs
from training.learner.policy import SpoonsPolicy
from training.learner.run import Run, first_network
from training.learner.shaping import stalls

ID = "spoons_env:Spoons-v0"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def some_positions():
    batch = Batch(64, 0, num_players=[3, 4, 8])
    batch.reset()
    for _ in range(30):
        step = batch.step(batch.suggest("expert"))
    return batch, step


@pytest.mark.parametrize("players", [3, 8])
@pytest.mark.parametrize("etiquette", [False, True])
def test_the_librarys_own_check(players, etiquette):
    check_env(gymnasium.make(ID, num_players=players, etiquette=etiquette).unwrapped)


def test_spoons_vec_env_equals_dummy_vec_env():
    options = {"max_rounds": 1, "reward": "points"}
    ours = training.SpoonsVecEnv(3, seed=5, **options)
    theirs = DummyVecEnv([lambda: gymnasium.make(ID, **options)] * 3)
    theirs.seed(5)
    assert_same(ours.reset(), theirs.reset())
    rng, episodes = np.random.default_rng(0), 0
    for _ in range(150):
        assert_same(masks := ours.env_method("action_masks"), theirs.env_method("action_masks"))
        *mine, infos = ours.step(chosen := random_actions(masks, rng))
        *expected, expected_infos = theirs.step(chosen)
        assert_same(mine, expected)
        for info, other, reward in zip(infos, expected_infos, mine[1], strict=True):
            if episode := info.pop("episode", None):
                episodes += episode["r"] == pytest.approx(reward)
            assert_same({"TimeLimit.truncated": False} | info, other)
    assert episodes > 3


@pytest.mark.parametrize(
    "make",
    [
        lambda: gymnasium.make(ID, on_illegal="raise"),
        lambda: SubprocVecEnv([lambda: gymnasium.make(ID, on_illegal="raise")] * 2, "fork"),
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


def test_the_sparse_distribution_is_a_masked_softmax():
    torch.manual_seed(0)
    logits, mask = torch.randn(1, 131).expand(4000, -1), torch.rand(1, 131).expand(4000, -1) < 0.04
    choice = Choice(4000, *mask.nonzero(as_tuple=True), logits[mask])
    dense = torch.distributions.Categorical(logits=logits.masked_fill(~mask, -1e9))
    drawn = choice.sample()
    assert torch.allclose(choice.probabilities(), dense.probs, atol=1e-6)
    assert torch.allclose(choice.entropy(), dense.entropy(), atol=1e-5)
    assert torch.allclose(choice.log_probability(drawn), dense.log_prob(drawn), atol=1e-5)
    assert torch.equal(choice.likeliest(), dense.mode)
    assert torch.allclose(drawn.bincount(minlength=131) / 4000, dense.probs[0], atol=0.03)


def test_the_critic_sees_hidden_hands_and_the_actor_does_not():
    batch, step = some_positions()
    spaces = gymnasium.spaces.Box(0, 1), gymnasium.spaces.Discrete(131), lambda _: 0
    network = first_network(TrainConfig(critic="hidden"))
    policy = SpoonsPolicy(*spaces, network=network, belief_weight=0)
    public = decisions(step.observation, step.action_mask)
    hidden = hidden_features(batch._runner.games, np.arange(64), step.seat, beliefs=False)
    (_, values, logs), (_, other_values, other_logs) = (
        policy(Inputs(public, hands, None), True) for hands in (hidden, hidden[::-1].copy())
    )
    assert torch.equal(logs, other_logs) and not torch.allclose(values, other_values)


def test_the_network_treats_the_suits_alike():
    step, policy = some_positions()[1], training.load("baseline")
    blocks, order = 4 * LAYOUT["hand"].indices[1, 0], [2, 0, 3, 1]
    inputs = np.arange(step.observation.shape[1])
    inputs[:blocks] = inputs[:blocks].reshape(4, -1)[order].ravel()
    ids = np.arange(131)
    ids[:104], ids[105:109] = ids[:104].reshape(-1, 4)[:, order].ravel(), ids[105:109][order]
    swapped = bots.Choices(step.observation[:, inputs], step.action_mask[:, ids], None, None, None)
    assert np.allclose(policy.probabilities(swapped), policy.probabilities(step)[:, ids], atol=1e-3)


def test_advantages_follow_each_seats_own_chain_across_updates():
    buffer = ChainBuffer(8, games=1, seats=2, gae_lambda=0.5, device="cpu")
    step = Batch(1, 0).reset()
    public = decisions(step.observation, step.action_mask)

    def decide(seat, value):
        one = np.zeros(1, int)
        buffer.add(one, one + seat, Inputs(public, one + value, one), one, one, one + value)

    for seat, value in ((0, 1), (1, 10), (0, 2), (0, 4)):
        decide(seat, value)
    buffer.finish()  # seat 1's decision and seat 0's last are still open
    assert buffer.returns.tolist() == [2 + 0.5 * (4 - 2), 4]
    buffer, first = ChainBuffer(8, 1, 2, 0.5, "cpu"), buffer
    buffer.start_after(first)
    decide(1, 20)
    buffer.end_rounds(np.array([True]), np.array([[-8, 8]]))
    buffer.finish()
    assert buffer.returns.tolist() == [-8, 20 + 0.5 * (8 - 20), 8]
    (part,) = buffer.get(3)  # the inputs were carried over with their decisions
    assert part.observations.hidden.tolist() == part.old_values.tolist()


def test_a_cost_falls_on_its_decision_and_those_before_it():
    buffer, step = ChainBuffer(8, 1, 1, 0.5, "cpu"), Batch(1, 0).reset()
    zero = np.zeros(1, int)
    inputs = Inputs(decisions(step.observation, step.action_mask), zero, zero)
    for cost in (0, 2, 0, 8):
        buffer.add(zero, zero, inputs, zero, zero, zero, cost)
    buffer.end_rounds(np.array([True]), np.array([[16]]))
    buffer.finish()
    assert buffer.returns.tolist() == [0, -2 + 0.5 * 4, 0.5 * 8, 16 - 8]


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
    mask = np.zeros((1, 131), np.int8)
    mask[0, [actions.parse(chosen), actions.parse(other)]] = 1
    assert stalls(np.array([actions.parse(chosen)]), mask, held, turns).tolist() == [expected]


def test_stalling_costs_only_in_the_last_part_of_a_run(tmp_path):
    def mean_return(progress):
        settings = {"num_envs": 8, "rollout": 800, "threads": 1, "opponents": ("random",)}
        config = TrainConfig(steps=800, out=tmp_path, stall_cost=100, stall_share=0.25, **settings)
        model = Run(config, None).model
        model.network.terms_out.bias.data.zero_()  # so that it often holds back
        model.follow_schedules(progress)
        model.arena.reset()
        model._collector.follow(model.policy)
        return model._collector.collect(800, lambda: True).returns.mean()

    assert abs(mean_return(0.74)) < 1 and mean_return(0.75) < -3


def test_shaped_rewards_add_up_to_the_result_of_the_match():
    config = TrainConfig(num_envs=32, players=(3, 5))
    arena = Arena(config, [], [bots.make("greedy")], np.random.SeedSequence(0))
    arena.reset()
    returns, matches = np.zeros((32, 5)), 0
    for _ in range(300):
        size = (arena.now.seats >= 0).sum(axis=1)
        returns += arena.stakes.copy() * arena.step(arena.batch.suggest("expert"))[1]
        for game in np.flatnonzero(arena.now.done):
            n = size[game]
            above_fair_share = arena.now.rewards[game] * (n - 1) / n
            assert returns[game] == pytest.approx(above_fair_share, abs=1e-4)
            returns[game], matches = 0, matches + 1
    assert matches == arena.results[0] > 20


def test_the_race_is_played_at_random_unless_it_is_learned():
    step = some_positions()[1]
    racing = step.phase == list(Phase).index("spoons")
    free = step.action_mask[racing]
    for name in ("baseline", "champion"):
        chances = training.load(name).probabilities(step)[racing]
        assert len(free) and chances == pytest.approx(free / free.sum(axis=1, keepdims=True))


def test_a_league_seats_everybody_and_renews_its_snapshots_at_their_own_pace():
    config = TrainConfig(league=True, opponents=("expert", "greedy"))
    tables = league.lineups(config, np.random.default_rng(0))
    assert set(tables.ravel()) == set(range(1 + 3 + 2)) and (tables == 0).all(axis=1).any()
    snapshots, later = league.first_snapshots(first_network(config)), first_network(config)
    league.renew(snapshots, later, updates=league.SNAPSHOT_UPDATES[1])
    renewed = [torch.equal(past.table_in.weight, later.table_in.weight) for past in snapshots]
    assert renewed == [True, True, False]
