"""The compiled `moves` beside torch's."""

import numpy as np
import pytest
import torch
from learners import ALL_OPTIONS, collected, learner, settings_of

import training
from spoons_env import Batch, actions, bots
from training.agents.network_spec import NetworkSpec
from training.agents.policies import NetworkPolicy
from training.evaluation import evaluate
from training.networks import calling
from training.networks.moves import Moves


@pytest.fixture(scope="module")
def positions():
    batch = Batch(251, 0, num_players=[3, 4, 5, 8], etiquette=True)
    batch.reset()
    return [batch.step(batch.suggest("eager")) for _ in range(300)][::30]


@pytest.mark.parametrize("name", ["baseline", "champion", "champion@temperature=1"])
def test_the_probabilities_are_torchs(name, positions):
    ours = training.load(name)
    theirs = NetworkPolicy(ours.network, name, ours.temperature, True)
    assert isinstance(ours, bots.CompiledNetwork)
    for step in positions:
        assert np.abs(ours.probabilities(step) - theirs.probabilities(step)).max() < 1e-4


@pytest.mark.parametrize(
    "options",
    [
        {"width": 1, "depth": 1, "head_width": 2},
        {"width": 333, "depth": 4, "head_width": 7, "critic": "hidden", "belief_weight": 1},
        {"width": 8, "head_width": 600, "player_weights": "separate"},
    ],
)
def test_any_size_of_it_gives_torchs_logits_and_values(options, positions):
    torch.manual_seed(0)
    name = ALL_OPTIONS if options.keys() & {"critic", "player_weights"} else "moves"
    network = NetworkSpec.of(name).with_options(options).build()
    with torch.no_grad():
        for weights in network.parameters():
            weights += 0.03 * torch.randn_like(weights)
        for count, step in zip((1, 2, 3, 7, 251), positions, strict=False):
            choices = calling.prepared(network, calling.visible(network, step, slice(count)))
            for ours, theirs in zip(network.frozen()(choices), network(choices), strict=True):
                assert torch.allclose(ours, theirs, atol=1e-4) and theirs.any()


class LikesToDraw(Moves):
    def forward(self, choices):
        logits, values = super().forward(choices)
        return logits + 50 * (torch.arange(actions.NUM_ACTIONS) >= actions.show(0)), values


def test_a_subclass_plays_with_its_own_forward(tmp_path):
    def share_of_plays(chosen, masks):
        could_play = masks[:, : actions.show(0)].any(1) & masks[:, actions.show(0) :].any(1)
        assert could_play.sum() > 20
        return float((chosen[could_play] < actions.show(0)).sum() / could_play.sum())

    options = {"num_envs": 16, "rollout": 128, "steps": 128, "teacher": None, "learning_rate": 0}
    for network, plays in ((Moves, True), (LikesToDraw, False)):
        rollout = collected(learner(network=network, **options))
        share = share_of_plays(
            rollout.targets.flat()["actions"], rollout.choices.flat()["action_mask"]
        )
        assert share > 0.8 if plays else share == 0
    policy = training.load(training.train(network=LikesToDraw, out=tmp_path, **options))
    batch = Batch(64, 0)
    masks = batch.reset().action_mask
    assert share_of_plays(batch.suggest(policy), masks) == 0


@pytest.mark.parametrize("baseline", [bots.make("baseline"), bots.Pool({"baseline": 1})])
def test_a_shipped_network_is_known_to_lack_the_calls_however_it_is_seated(baseline):
    with pytest.warns(UserWarning, match="baseline was trained without etiquette"):
        evaluate("greedy", baseline, matches=4, max_rounds=1, etiquette=True)


def test_with_a_memory_it_follows_whole_matches_as_torch_does():
    ours = training.load("master@temperature=1")
    theirs = NetworkPolicy(ours.network, "master", 1, True)
    batch = Batch(12, 0, history=128, num_players=[3, 4, 8], etiquette=True, target_score=40)
    step, matches = batch.reset(), 0
    for _ in range(250):
        values, chances = ours.values(step), ours.probabilities(step)
        assert np.abs(chances - theirs.probabilities(step)).max() < 1e-4
        for again in (ours.values(step), theirs.values(step)):
            assert np.abs(again - values).max() < 1e-4
        step = batch.step(batch.suggest("regulars"))
        matches += step.done.sum()
    assert matches > 6


def test_a_memory_can_be_added_to_a_checkpoint_but_not_taken_away():
    spec = settings_of({"init": "champion", "network": "moves@memory=true"}).network
    weights = training.load("champion").network.state_dict()
    grown, own = spec.with_weights(weights).move_in.weight, weights["move_in.weight"]
    assert torch.equal(grown[:, : own.shape[1]], own) and grown[:, own.shape[1] :].abs().max() == 0
    given = {"init": "master", "network": "moves@memory=false", "learn_race": True}
    with pytest.raises(ValueError, match="need memory=True, not memory=False"):
        settings_of(given)


def test_a_teacher_with_a_memory_gets_its_events_even_in_a_pool(tmp_path, monkeypatch):
    (tmp_path / "staff.py").write_text(
        "from spoons_env import bots\npool = bots.Pool({'master': 1})"
    )
    monkeypatch.syspath_prepend(tmp_path)
    env = learner(num_envs=4, teacher="staff:pool").env
    assert env.now.action_mask[range(4), env.batch.suggest(env.teacher)].all()
