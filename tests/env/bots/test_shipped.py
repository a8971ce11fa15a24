"""The shipped networks, as the base install has them. `tests/train` compares them with torch."""

import copy
import pickle

import gymnasium
import numpy as np
import pytest
import safetensors.numpy
from helpers import assert_same, run_python

from spoons_env import Batch, Game, Rules, bots, features, play

TABLES = {"num_players": [3, 4, 8], "etiquette": True, "target_score": 60}


class Relay:
    """The same probabilities, by the way that any user's policy is asked."""

    def __init__(self, network):
        self.network = network

    def probabilities(self, choices):
        return self.network.probabilities(choices)


def weights():
    return safetensors.numpy.load_file(bots.SHIPPED["baseline"] / "policy.safetensors")


def steps(opponent, games=50, **options):
    batch = Batch(games, list(range(games)), [None, *[opponent] * 7], **TABLES, **options)
    batch.reset()
    return [vars(batch.step(batch.suggest("expert"))) for _ in range(40)]


def test_they_are_opponents_by_name_without_torch():
    code = """
import sys, gymnasium
from spoons_env import bots
pool = bots.Pool({"champion": 1, "baseline": 1})
for opponents in ("champion", "master", "grandmaster", ["baseline", pool, "expert"]):
    for make in (gymnasium.make, gymnasium.make_vec):
        env = make("Spoons-v0", opponents=opponents)
        env.step(env.reset(seed=0)[1]["action_mask"].argmax(-1))
print({"torch", "training"} & set(sys.modules))
"""
    done = run_python("-c", code)
    assert done.stdout == "set()\n", done.stderr


@pytest.mark.parametrize("mode", ["sampled", "greedy"])
def test_the_fast_path_plays_the_very_games_that_the_plain_one_does(mode):
    assert_same(steps("champion", mode=mode), steps(Relay(bots.make("champion")), mode=mode))


def test_a_game_does_not_depend_on_its_batch_or_on_the_threads():
    many, few = steps("baseline", 300, num_threads=3), steps("baseline", 1)
    assert_same([{k: v[:1] for k, v in step.items()} for step in many], few)
    assert_same(many, steps("baseline", 300))


def test_a_network_that_learned_the_race_is_asked_for_its_spoons():
    habit = weights()
    habit["terms_out.bias"][-14] = 50  # the first spoon's
    for learned, expected in ((True, {0}), (False, {0, 1, 2})):
        network, picks = bots.CompiledNetwork(habit, 0.1, learned), set()
        for seed in range(20):
            game = Game(Rules(max_turns=1), seed, dealer=3, hands=HANDS, discard=["7H"])
            game.apply(0, game.legal_actions(0)[0])
            moves = play(game, network, seed).record()["actions"]
            picks.add(int(moves[1][1].removeprefix("spoon ")))
        assert picks == expected


HANDS = [["JH", "3C"], ["4C"], ["5C"], ["6C"]]


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_of_an_environment_plays_on_alike(duplicate):
    env = gymnasium.make("spoons_env:Spoons-v0", opponents="champion")
    action = env.reset(seed=0)[1]["action_mask"].argmax()
    assert_same(duplicate(env).step(action), env.step(action))


def test_changing_one_leaves_the_next_as_it_was_shipped():
    bots.make("champion").temperature = 1
    assert bots.make("champion").temperature == 0.1
    with pytest.raises(ValueError, match="no slip"):
        bots.make("champion", slip=0.1)


@pytest.mark.parametrize("name", weights())
def test_weights_that_do_not_fit_are_refused(name):
    whole = weights()
    for junk in (whole[name][:-1], whole[name][..., None], whole[name] * np.nan, None):
        with pytest.raises(ValueError, match="not the weights of a moves network"):
            bots.CompiledNetwork(whole | {name: junk})


def test_inputs_that_do_not_fit_are_refused_and_any_mask_is_safe():
    network, step = bots.make("baseline"), Batch(300, 0).reset()
    found = features.describe(step.observation, step.action_mask)
    for name, array in found._asdict().items():
        for junk in (array[1:], array[:, None], *([array + 131] if array.ndim == 1 else [])):
            with pytest.raises(ValueError, match="do not fit together"):
                network.outputs(found._replace(**{name: junk}))
    step.action_mask[:], step.action_mask[0] = 1, 0
    assert network.probabilities(step).sum(axis=1) == pytest.approx([0] + [1] * 299, abs=1e-5)
    step.observation[-1] -= 1
    with pytest.raises(ValueError, match="outside its space"):
        network.probabilities(step)
