"""The parts of the learner, and the adapters for stock Stable-Baselines3."""

import random

import gymnasium
import numpy as np
import pytest
import torch
from helpers import assert_same, random_actions
from learners import collected, learner, weights
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

import training
from spoons_env import LAYOUT, Batch, Phase, actions, bots
from training.evaluation import evaluate
from training.learner.opponents import lineups
from training.learner.settings import Settings
from training.networks.distribution import Categorical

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
            assert_same(info, other)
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


def test_the_sparse_distribution_is_a_masked_softmax():
    torch.manual_seed(0)
    logits, mask = torch.randn(1, 131).expand(4000, -1), torch.rand(1, 131).expand(4000, -1) < 0.04
    choice = Categorical(2 * logits, mask, torch.full((4000,), 2.0))
    dense = torch.distributions.Categorical(logits=logits.masked_fill(~mask, -1e9))
    drawn, logs = choice.sample(torch.rand(4000))
    assert torch.allclose(choice.probabilities(), dense.probs, atol=1e-6)
    for end, legal in zip((0, 1 - 2**-24), mask[0].nonzero()[[0, -1]], strict=True):
        assert (choice.sample(torch.full((4000,), end))[0] == legal).all()
    assert torch.allclose(choice.entropy(), dense.entropy(), atol=1e-5)
    for each in (choice.log_probability(drawn), logs):
        assert torch.allclose(each, dense.log_prob(drawn), atol=1e-5)
    assert torch.allclose(drawn.bincount(minlength=131) / 4000, dense.probs[0], atol=0.03)


def test_the_network_treats_the_suits_alike():
    step, policy = some_positions()[1], training.load("baseline")
    blocks, order = 4 * LAYOUT["hand"].indices[1, 0], [2, 0, 3, 1]
    inputs = np.arange(step.observation.shape[1])
    inputs[:blocks] = inputs[:blocks].reshape(4, -1)[order].ravel()
    ids = np.arange(131)
    ids[:104], ids[105:109] = ids[:104].reshape(-1, 4)[:, order].ravel(), ids[105:109][order]
    swapped = bots.Choices(step.observation[:, inputs], step.action_mask[:, ids], None, None, None)
    assert np.allclose(policy.probabilities(swapped), policy.probabilities(step)[:, ids], atol=1e-3)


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


def test_the_race_is_played_at_random_unless_it_is_learned():
    step = some_positions()[1]
    racing = step.phase == list(Phase).index("spoons")
    free = step.action_mask[racing]
    for name in ("baseline", "champion"):
        chances = training.load(name).probabilities(step)[racing]
        assert len(free) and chances == pytest.approx(free / free.sum(axis=1, keepdims=True))


def test_a_league_seats_everybody_and_renews_its_snapshots_at_their_own_pace():
    settings = {"league": True, "opponents": ("expert", "greedy")}
    tables = lineups(Settings(**settings), 1024, np.random.default_rng(0))
    assert set(tables.ravel()) == set(range(1 + 3 + 2)) and (tables == 0).all(axis=1).any()
    ppo = learner(**settings, num_envs=8, rollout=8)
    for _ in range(80):
        ppo.log.add({"steps": 1, "seconds": 0, "imitation": 0})
    next(ppo.network.parameters()).data += 0.01  # as if it had learned since the start
    collected(ppo)
    pasts = [weights(ppo.players.policies[number].network) for number in (1, 2, 3)]
    assert [torch.equal(past, weights(ppo.network)) for past in pasts] == [True, True, False]


def test_self_mixes_with_other_opponents(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "self").mkdir()
    ppo = learner(opponents=("self", "expert"), num_envs=4, network="mlp@width=8")
    assert ppo.env.lineups.tolist() == [[0, 0, 0, 0], [0, 2, 2, 2]] * 2
