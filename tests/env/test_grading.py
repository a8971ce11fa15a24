import pickle

import numpy as np
import pytest
from helpers import do, in_every_phase, position

from spoons_env import Batch, Game, Rules, actions, bots, features, grading, play
from spoons_env.actions import parse

PLAIN_DECK = "345679/CDHS/2"  # every card costs 5, and none has a power


def legal_values(view, **options):
    values = grading.move_values(view, **options)
    return {actions.describe(move): values[move] for move in np.flatnonzero(~np.isnan(values))}


@pytest.fixture(scope="module")
def views():
    """Seat 0's real choices in the later rounds of a match."""
    game = play(Game(Rules(max_rounds=3), seed=5), ["expert"] * 4, seed=5)
    return [view for view in game.view(0).earlier() if view.round and grading.applies(view)]


def test_going_out_wins_a_round_and_can_lose_a_match():
    hands = "5H", "4C 4D 9S", "6D"
    won = legal_values(position(*hands, max_rounds=1).view(0))
    assert won["play 5H"] == 1 and 0 < won["show 5H"] < 0.8
    lost = legal_values(position(*hands, scores=[335, 499, 300]).view(0))  # a card is at most 30
    assert lost["play 5H"] == 0 < lost["show 5H"]


def test_a_tie_is_worth_its_share():
    """Every card of this deck costs 5, so seat 1 ends level with seat 0."""
    rules = Rules(3, max_rounds=1, deck="3456/CDHS/1", hand_size=1)
    game = Game(rules, dealer=2, hands=[["5H"], ["4C"], ["6D"]], discard=["3H"], scores=[5, 0, 9])
    assert legal_values(game.view(0))["play 5H"] == 0.5


@pytest.mark.parametrize(("max_rounds", "to_go"), [(None, 295), (3, 35)])
def test_between_rounds_the_value_is_the_prospects(max_rounds, to_go):
    rules = Rules(3, max_rounds=max_rounds, deck="3456/CDHS/1", hand_size=1)
    hands = [["5H"], ["4C"], ["6D"]]
    game = Game(rules, dealer=2, hands=hands, discard=["3H"], scores=[100, 200, 50])
    chances, _ = features.prospects([[100, 205, 55]], [3], np.array([to_go]))
    assert legal_values(game.view(0))["play 5H"] == pytest.approx(chances[0, 0])


def test_every_legal_move_of_every_phase_has_a_value():
    for phase, game in in_every_phase().items():
        if phase != "over":
            view = game.view(game.to_act[0])
            values = grading.move_values(view, samples=4)
            assert values.shape == (131,) and np.array_equal(~np.isnan(values), view.action_mask)
            assert 0 <= np.nanmin(values) <= np.nanmax(values) <= 1


def test_a_slip_is_razzed():
    game = do(position("5H", "4C 4D", "6D 6C", etiquette=True, max_rounds=1), "play 5H")
    grades = grading.grade(game.view(0))
    assert grades.expert == grades.best == actions.CALL_RANK
    assert grades.values[actions.CALL_RANK] == 1 and grades.values[actions.PASS] < 0.8


def test_no_hidden_card_is_read():
    mine = "5H 7C KH"
    one = position(mine, "4C 9D 3S", "6D TS 3D").view(0)
    other = position(mine, "AH 8C 2H", "3S 3S 8D", seed=9).view(0)
    assert legal_values(one) == legal_values(other) != legal_values(one, seed=1)


def test_the_hands_are_drawn_by_the_filter_of_master(views):
    for view in views[::4]:
        twin, choices = bots.make("master").at([view])
        twin.probabilities(choices)
        believed = view.believing(features.beliefs(twin.memories)[0, :4])
        assert legal_values(view, samples=16) == legal_values(believed, samples=16)
    plain = view.believing(np.ones((4, 52)))
    assert legal_values(view, samples=16) != legal_values(plain, samples=16)


def test_a_gain_is_the_difference_from_experts_move(views):
    expert, rng = bots.make("expert"), np.random.default_rng(0)
    for view in views[::3]:
        grades = grading.grade(view, 3, samples=32)
        assert grades.expert == expert.act(view, rng)
        for move in view.legal_actions:
            difference = grades.values[move] - grades.values[grades.expert]
            assert grading.gain(view, move, 3, samples=32) == pytest.approx(difference)


def test_the_error_is_the_scatter_of_the_difference_between_seeds(views):
    view = views[0]
    move, other = view.legal_actions[:2]
    graded = [grading.grade(view, seed, samples=16) for seed in range(200)]
    scatter = np.std([each.values[move] - each.values[other] for each in graded])
    errors = np.array([each.error(move, other) for each in graded])
    assert np.sqrt((errors**2).mean()) == pytest.approx(scatter, rel=0.15)
    assert graded[0].error(move, move) == 0


def test_all_spoons_are_equal():
    view = do(position("JH 3C", "4C", "6D", "9S"), "play JH").view(1)
    assert not grading.applies(view) and grading.gain(view, parse("spoon 2")) == 0
    assert len(set(legal_values(view).values())) == 1


def test_what_cannot_be_graded_is_refused():
    game, race = position("5H 3C", "4C", "6D"), Game(Rules(race_only=True), seed=0)
    view = game.view(0)
    assert grading.applies(view) and grading.applies(view.rules)
    assert not any(map(grading.applies, (race.rules, race.view(0), game.view(1))))
    for words, call in {
        "race cannot be graded": lambda: grading.move_values(race.view(0)),
        "owes no choice": lambda: grading.move_values(game.view(1)),
        "must be a View": lambda: grading.move_values(game),
        "past is not known": lambda: grading.move_values(pickle.loads(pickle.dumps(view))),
        "samples must be": lambda: grading.move_values(view, samples=10**9),
        "seed must be": lambda: grading.move_values(view, -1),
        "may not take": lambda: grading.gain(view, parse("play 3C")),
    }.items():
        with pytest.raises(ValueError, match=words):
            call()


def test_a_match_gains_what_its_moves_gained():
    game = position("5H", "4C 4D 9S", "6D", max_rounds=1)
    view = game.view(0)
    do(game, "show 5H")
    assert grading.match_gain(game, 0) == pytest.approx(
        grading.gain(view, parse("show 5H")), abs=0.1
    )
    assert grading.match_gain(game, 0) < -0.1 and grading.match_gain(game, 1) == 0


def test_experts_own_match_gains_nothing():
    game = play(Game(Rules(deck=PLAIN_DECK, target_score=60), seed=1), ["expert"] * 4, seed=1)
    assert game.view(0).round > 1 and grading.match_gain(game, 0) == 0


def played(agent, matches, rules):
    """Matches with the agent in seat 0, and its share of each win."""
    players = [agent, *["expert"] * (rules.num_players - 1)]
    batch = Batch(matches, 0, players, restart=False, records=True, rules=rules, num_threads=1)
    batch.reset()
    won = batch.step(np.full(matches, actions.PASS)).rewards[:, : rules.num_players] >= 0
    return batch, won[:, 0] / won.sum(axis=1)


def assert_agree(graded, counted, within):
    """The means differ by under three standard errors, and those come to less than `within`."""
    error = np.sqrt(np.var(graded) / len(graded) + np.var(counted) / len(counted))
    assert abs(np.mean(graded) - np.mean(counted)) < 3 * error < within


def assert_graded_as_counted(agent, matches, rules, within):
    batch, shares = played(agent, 20 * matches, rules)
    gains = [grading.match_gain(batch.game(row), 0, row, samples=16) for row in range(matches)]
    assert_agree(np.add(gains, 1 / rules.num_players), shares, within)


@pytest.mark.parametrize(
    "rules",
    [
        Rules(deck=PLAIN_DECK, hand_size=3, target_score=30),
        Rules(deck=PLAIN_DECK, hand_size=3, max_rounds=3),
        Rules(3, deck="345J/CH/1", hand_size=2, target_score=60),
    ],
    ids=["target_score", "max_rounds", "short stock"],
)
def test_a_match_of_cheap_cards_is_graded_as_it_is_counted(rules):
    """The estimate between rounds expects far more points in a round than these decks give."""
    assert_graded_as_counted("random", 400, rules, within=0.07)


@pytest.mark.slow
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"powers": ""},
        {"deck": PLAIN_DECK},
        {"hand_size": 2},
        {"max_turns": 12},
        {"etiquette": True},
        {"reshuffle": False, "num_players": 8},
        {"num_players": 3},
    ],
    ids=str,
)
@pytest.mark.parametrize("length", [{"max_rounds": 1}, {"target_score": 100}], ids=str)
def test_every_rule_is_graded_as_it_is_counted(options, length):
    assert_graded_as_counted("greedy", 700, Rules(**options, **length), within=0.05)


def test_a_match_that_is_set_up_and_unfinished_is_graded_against_expert_in_that_seat():
    rules = Rules(3, deck=PLAIN_DECK, hand_size=2, target_score=30)
    expert, rng, graded, counted = bots.make("expert"), np.random.default_rng(0), [], []
    for seed in range(400):
        game = Game(rules, seed, scores=[0, 10, 10])
        usual = play(game.clone(), [expert] * 3, seed=seed)
        while not game.is_over and game.view(0).round == 0:
            view = game.view(game.to_act[0])
            game.apply(view.seat, expert.act(view, rng) if view.seat else view.legal_actions[-1])
        graded.append(grading.match_gain(game, 0, seed, samples=16))
        ends = play(game, [expert] * 3, seed=seed), usual
        own, experts = ((0 in end.winners) / len(end.winners) for end in ends)
        counted.append(own - experts)
    assert_agree(graded, counted, within=0.1)


def test_with_a_short_stock_the_true_hands_are_read_once_the_round_is_over():
    rules = Rules(3, max_rounds=1, deck="3456/CDHS/1", hand_size=1)
    games = [
        do(Game(rules, dealer=2, hands=hands, discard=["3H"], stock=["6S"]), "show 5H")
        for hands in ([["5H"], ["4H"], ["6D"]], [["5H"], ["4C"], ["6D"]])
    ]
    assert -1 < grading.match_gain(games[0], 0) == grading.match_gain(games[1], 0) < 0
    assert grading.match_gain(do(games[0], "play 4H"), 0) == -1  # a sure win for a sure loss


@pytest.mark.parametrize("reshuffle", [False, True])
def test_the_true_hands_are_read_after_the_pile_is_only_turned_over(reshuffle):
    rules = Rules(3, max_rounds=1, deck="3456/CDHS/2", hand_size=1, reshuffle=reshuffle)
    pile = [rank + suit for rank in "6543" for suit in "CDSH"] * 2
    for card in "5H", "4H", "6D":
        pile.remove(card)
    game = Game(rules, 0, dealer=1, hands=[["5H"], ["4H"], ["6D"]], discard=pile)
    do(game, "draw", "show 5H", "play 4H")
    assert (grading.match_gain(game, 0) == -1) is not reshuffle
