"""`bots.Player` asks any policy at a `Game`, with the memory that it would have had."""

import numpy as np
import pytest
from helpers import position

from spoons_env import Game, Rules, actions, bots, play


class Summing:
    """Its move hangs on every choice that it has had."""

    def reset(self):
        self.sum = 0

    def act(self, view, rng):
        self.sum += len(view.hand)
        return view.legal_actions[self.sum % len(view.legal_actions)]


class SummingBySlot:
    def __init__(self):
        self.sums = np.full(8, 99)

    def probabilities(self, choices):
        self.sums[choices.slot[choices.first]] = 0
        self.sums[choices.slot] += choices.action_mask.sum(axis=1)
        return np.arange(1, 132) * self.sums[choices.slot, None] % 137 + 1


def player(policy):
    return bots.Player(policy, np.random.default_rng(0))


@pytest.fixture(scope="module")
def views():
    record = play(Game(Rules(max_rounds=3), 1), "expert", 0).record()
    return [game.view(1) for game in Game.positions(record) if len(game.legal_actions(1)) > 1]


@pytest.mark.parametrize("policy", [lambda: "master", Summing, SummingBySlot])
def test_it_answers_the_same_whichever_choices_it_was_asked_before(policy, views):
    always, seldom = player(policy()), player(policy())
    expected = [always.probabilities(view) for view in views]
    for number in (7, 7, 8, len(views) - 1, 3, 0):
        assert np.array_equal(seldom.probabilities(views[number]), expected[number])


def test_it_gives_a_network_the_memory_that_its_own_methods_do(views):
    master, asked = bots.make("master"), player("master")
    twin, choices = master.at([views[-1]])
    assert np.allclose(asked.probabilities(views[-1]), twin.probabilities(choices)[0])
    assert asked.choose(views[-1]) in views[-1].legal_actions


def test_an_illegal_choice_and_a_seat_without_one_are_refused():
    class Razzing:
        def act(self, view, rng):
            return actions.RAZZ

    game = position("KH 3H", "4C", "6D")
    with pytest.raises(bots.PolicyError, match=r"'Razzing' failed.*may not take"):
        player(Razzing()).choose(game.view(0))
    with pytest.raises(ValueError, match="to_act"):
        player("expert").choose(game.view(1))
