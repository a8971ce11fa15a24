"""The parts of the learner, and the adapters for stock Stable-Baselines3."""

import random
import threading

import gymnasium
import numpy as np
import pytest
import torch
from helpers import assert_same, position, random_actions
from sb3_contrib import MaskablePPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

import training
from spoons_env import LAYOUT, Batch, Phase, Rules, actions, bots
from training.evaluation import evaluate
from training.learner import league, rewards
from training.learner.assembly import assemble
from training.learner.collection import Order
from training.learner.resolving import resolve
from training.learner.settings import Settings
from training.learner.tables import Tables
from training.networks.distribution import Chances, MaskedCategorical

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
    choice = MaskedCategorical(logits, mask)
    dense = torch.distributions.Categorical(logits=logits.masked_fill(~mask, -1e9))
    chances = Chances(2 * logits.numpy(), mask.numpy(), np.full(4000, 2.0))
    drawn, logs = map(torch.from_numpy, chances.sample(np.random.default_rng(0)))
    assert np.allclose(chances.probabilities(), dense.probs, atol=1e-6)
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
    step = Batch(1, 0).reset()
    step.action_mask[:] = np.isin(np.arange(131), [actions.parse(chosen), actions.parse(other)])
    step.observation[0, [LAYOUT["hand_size"].start, LAYOUT["turns"].start]] = held / 8, turns / 1000
    found = rewards.stalls(step, np.arange(1), np.array([actions.parse(chosen)]), Rules())
    assert found.tolist() == [expected]


def test_stalling_costs_only_in_the_last_part_of_a_run():
    def mean_return(progress):
        settings = {"num_envs": 8, "rollout": 800, "opponents": "random"}
        model = assemble(*resolve(settings | {"stall_cost": 100, "stall_share": 0.25}))[0]
        model.network.terms_out.bias.data.zero_()  # so that it often holds back
        model.num_timesteps, model._total_timesteps = int(progress * 10_000), 10_000
        model._order_rollout(model._weights())
        model.collector.fill(threading.Event())
        return model.collector.take()[0].returns.mean()

    assert abs(mean_return(0.74)) < 1 and mean_return(0.75) < -3


@pytest.mark.parametrize(
    "rules",
    ["", "max_rounds=1", "max_rounds=3", "target_score=1", "target_score=777", "max_turns=2"],
)
def test_shaped_rewards_add_up_to_the_result_of_the_match(rules):
    settings = resolve({"num_envs": 32, "players": (3, 5), "rules": rules})[0]
    tables, rows, matches = Tables(settings, ["greedy"], None, 0), np.arange(32), 0
    tables.reset()

    def prospects():
        return rewards.prospects(rewards.standings(tables.now, rows, tables.rules), "fitted")

    chances = prospects()[0]
    for _ in range(600):
        size, stakes = (tables.now.seats >= 0).sum(axis=1), prospects()[1]
        tables.step(tables.batch.suggest("expert"))
        chances += stakes * tables.paid
        for game in np.flatnonzero(tables.now.done):
            n = size[game]
            share = (tables.now.rewards[game, :n] * (n - 1) + 1) / n
            assert chances[game, :n] == pytest.approx(share, abs=1e-4)
            chances[game], matches = prospects()[0][game], matches + 1
    assert matches == tables.results[0] > 20


def test_a_lead_is_worth_what_the_rules_leave_to_play_for():
    def leaders_chance(scores=(0, 90, 90), **rules):
        game = position("5H 6H", "9C", "3C", scores=scores, **rules)
        step = Batch(1, 0, rules=game.rules).reset(start=game)
        now = rewards.standings(step, np.arange(1), game.rules)
        return rewards.prospects(now, "fitted")[0][0, 0]

    # Luck is (6.487 + 10.641 / 3) * sqrt(10 + 16.403 + 43.37 / 3) = 64.14, so the lag is 1.4032.
    near_the_end = 1 / (1 + 2 * np.exp(-1.4032 * (1 + 0.393 * 1.4032)))
    assert leaders_chance(target_score=100) == pytest.approx(near_the_end, abs=1e-4)
    assert leaders_chance((400, 490, 490)) == pytest.approx(near_the_end, abs=1e-4)
    by_rounds = [leaders_chance(max_rounds=rounds) for rounds in (1, 3, 50, None)]
    assert by_rounds[0] > near_the_end > by_rounds[1] > by_rounds[2] == by_rounds[3]
    assert 1 / 3 < leaders_chance(target_score=10**6) < 0.34


@pytest.mark.parametrize("reward", ["win", "points"])
def test_the_plain_rewards_are_the_engines(reward):
    options = {"num_players": [3, 5], "max_rounds": 3, "max_turns": 20}
    ours, engines = Batch(32, 0, **options), Batch(32, 0, reward=reward, **options)
    step, paid = ours.reset(), 0
    engines.reset()
    for _ in range(200):
        chosen = ours.suggest("greedy")
        after, expected = ours.step(chosen), engines.step(chosen)
        given, ended = rewards.pay(step, after, Rules(max_rounds=3, max_turns=20), reward, "fitted")
        assert given == pytest.approx(expected.rewards, abs=1e-6)
        assert_same(ended, expected.done if reward == "win" else expected.round_over)
        step, paid = after, paid + ended.sum()
    assert paid > 20


def test_the_race_is_played_at_random_unless_it_is_learned():
    step = some_positions()[1]
    racing = step.phase == list(Phase).index("spoons")
    free = step.action_mask[racing]
    for name in ("baseline", "champion"):
        chances = training.load(name).probabilities(step)[racing]
        assert len(free) and chances == pytest.approx(free / free.sum(axis=1, keepdims=True))


def test_a_league_seats_everybody_and_renews_its_snapshots_at_their_own_pace():
    settings = {"league": True, "opponents": ("expert", "greedy")}
    tables = league.lineups(Settings(**settings), np.random.default_rng(0))
    assert set(tables.ravel()) == set(range(1 + 3 + 2)) and (tables == 0).all(axis=1).any()
    model = assemble(*resolve(settings | {"num_envs": 8}))[0]
    model.network.table_in.weight.data += 1
    model.collector.begin(Order(1, False, 0), model.network, league.SNAPSHOT_UPDATES[1])
    pasts = [past.network.table_in.weight for past in model.collector.snapshots]
    renewed = [torch.equal(past, model.network.table_in.weight) for past in pasts]
    assert renewed == [True, True, False]
