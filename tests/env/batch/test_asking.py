"""The views and generators that a batch makes in bulk are those that would be made one by one."""

import copy
import pickle

import numpy as np

from spoons_env import Batch, Game
from spoons_env.batch.policies.generators import generators


def test_a_generator_is_numpys_own_for_that_seed():
    edges = np.array([0, 1, 2**32 - 1, 2**32, 2**63, 2**64 - 1], np.uint64)
    seeds = np.append(edges, np.random.default_rng(0).integers(2**64, size=200, dtype=np.uint64))
    for seed, ours in zip(seeds.tolist(), generators(seeds), strict=True):
        assert ours.bit_generator.state == np.random.default_rng(seed).bit_generator.state


def test_a_generator_spawns_and_is_copied_as_numpys_is():
    def draws(rng):
        children = [*rng.spawn(2), *rng.spawn(1)]
        twins = [copy.deepcopy(rng), pickle.loads(pickle.dumps(rng))]
        numbers = [each.random() for each in (*children, *twins, twins[1].spawn(1)[0], rng)]
        seed = rng.bit_generator.seed_seq
        return numbers, seed.entropy, seed.generate_state(3).tolist()

    assert draws(*generators(np.array([7], np.uint64))) == draws(np.random.default_rng(7))


def test_a_policy_is_shown_the_view_that_the_game_gives_and_may_keep_it():
    class Keeping:
        def __init__(self):
            self.views = []

        def act(self, view, rng):
            self.views.append(view)
            return view.legal_actions[0]

    keepers = [Keeping(), Keeping()]
    batch = Batch(2, 0, [[each] * 4 for each in keepers], max_rounds=2, restart=False, records=True)
    batch.reset()
    for row, keeper in enumerate(keepers):
        games = Game.positions(batch.game(row).record())
        views = [game.view(game.to_act[0]) for game in games if game.to_act]
        expected = [view for view in views if len(view.legal_actions) > 1]
        assert keeper.views == expected and len(expected) > 20
        for ours, theirs in zip(keeper.views, expected, strict=True):
            assert (ours.legal_actions, ours.history()) == (theirs.legal_actions, theirs.history())
