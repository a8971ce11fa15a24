from collections import Counter

import numpy as np
import pytest
from helpers import do, position

from spoons_env import Batch, Phase, actions, bots


def choices(bot, game, times=60):
    bot = bots.make(bot) if isinstance(bot, str) else bot
    view, rng = game.view(game.to_act[0]), np.random.default_rng(0)
    return Counter(actions.describe(bot.act(view, rng)) for _ in range(times))


def test_random_takes_any_legal_action_and_eager_any_play():
    game = position("5H 8S 9C", "4C", "6D")
    assert set(choices("random", game)) == {"play 5H", "play 8S", "show 5H"}
    assert set(choices("eager", game)) == {"play 5H", "play 8S"}


def test_greedy_follows_its_four_habits():
    game = position("5H KH 8S 3D 4D", "4C 5C", "6D", "9S 9D")
    assert set(choices("greedy", game)) == {"play 8S"}
    assert set(choices("greedy", do(game.clone(), "play 8S"))) == {"name diamonds"}
    assert set(choices("greedy", do(game, "play KH"))) == {"seat +2"}
    assert set(choices("greedy", do(position("JH 3C", "4C", "6D"), "play JH"))) == {"spoon 0"}


@pytest.mark.parametrize(
    ("hands", "move"),
    [
        (
            ("5H 8S 9C", "4C 4D 5C 5D 6C 6S 9S", "6D 7D 7C 7S 9D 9H 3S"),
            "play 5H",
        ),  # holds the Eight
        (("TH 5H", "4C", "6D"), "play TH"),  # chains the Ten to go out
    ],
)
def test_expert_follows_the_plain_rules_of_thumb(hands, move):
    assert set(choices("expert", position(*hands))) == {move}


def test_expert_aims_at_the_player_about_to_go_out_and_picks_spoons_at_random():
    game = do(position("KH 3C", "4C 5C 6C 7C 9C", "6D", "9S 9D 3S 4S 5S"), "play KH")
    assert set(choices("expert", game)) == {"seat +2"}
    assert min(choices("expert", do(position("JH 3C", "4C", "6D"), "play JH")).values()) > 15


def test_search_does_not_go_out_into_a_lost_match():
    game = position("5H", "4C 4D 9S", "6D", scores=[335, 499, 300])  # one card is at most 30
    assert choices("search", game, 5) == {"show 5H": 5}


def test_slip_and_attention_are_rates():
    batch = Batch(500, 0, etiquette=True)
    bot, step = bots.make("expert", slip=0.2, attention=0.7), batch.reset()
    wrong, chances = Counter(), Counter()
    for _ in range(200):
        chosen, right = batch.suggest(bot), batch.suggest("expert")
        for index, phase in enumerate(Phase):
            wrong[phase] += (chosen != right)[step.phase == index].sum()
            chances[phase] += (step.phase == index).sum()
        step = batch.step(chosen)
    rates = {phase: wrong[phase] / chances[phase] for phase in ("call", "suit", "reversal", "razz")}
    assert rates == pytest.approx(
        {"call": 0.2, "suit": 0.2, "reversal": 0.2, "razz": 0.3}, abs=0.04
    )


@pytest.mark.parametrize(
    ("bot", "against", "least"), [("eager", "random", 0.95), ("expert", "greedy", 0.5)]
)
def test_the_ladder_of_bots(bot, against, least):
    batch = Batch(600, 0, [bot, *[against] * 3])
    batch.reset()
    rewards = batch.step([actions.PASS] * 600).rewards
    assert (rewards[:, 0].mean() * 3 + 1) / 4 > least


@pytest.mark.parametrize("options", [{"slip": 2}, {"attention": "x"}, {"playouts": 5}])
def test_a_wrong_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        bots.make("expert", **options)


def test_a_bot_refuses_a_seat_that_owes_nothing():
    with pytest.raises(ValueError, match="to_act"):
        bots.make("expert").act(position("3C", "4C", "6D").view(1), np.random.default_rng())
