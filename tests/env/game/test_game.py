"""`Game`: set-ups, refusals, copies, events, and invariants over random games."""

import copy
import dataclasses
import pickle
import random
from collections import Counter

import numpy as np
import pytest
from helpers import do, in_every_phase, position, rest_of_deck, wander

from spoons_env import Game, IllegalAction, Rules, actions, bots, cards
from spoons_env.events import Kind
from tools import soak


@pytest.mark.parametrize("typed", ["TH", "th", "10h", "10♥", " 10 ♥\ufe0f ", "t♡", 34])
def test_a_card_reads_as_people_type_it(typed):
    assert actions.play(typed) == 8 * 4 + 2


@pytest.mark.parametrize("typed", ["", "1H", "HT", "THH", 52, -1, None, 1.0, True])
def test_anything_else_is_no_card(typed):
    with pytest.raises(ValueError, match="card"):
        actions.play(typed)


def test_the_action_ids():
    ids = actions.show("2C"), actions.DRAW, actions.suit("C"), actions.seat(0), actions.spoon(6)
    assert ids == (52, 104, 105, 109, 123)
    assert [actions.parse(actions.describe(a).upper()) for a in range(131)] == list(range(131))


@pytest.mark.parametrize(
    "option",
    [
        {"num_players": 2},
        {"num_players": 9},
        {"num_players": 4.0},
        {"etiquette": "no"},
        {"target_score": 0},
        {"target_score": 10**7},
        {"max_rounds": 0},
        {"max_turns": 10**5000},
        {"max_turns": True},
    ],
    ids=lambda option: next(iter(option)),
)
def test_a_wrong_rule_is_named(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        Rules(**option)


@pytest.mark.parametrize(
    ("set_up", "cause"),
    [
        ({"hands": [["2C"]] * 2}, "2 entries for 3 players"),
        ({"hands": [["2C"], [], ["3C"]]}, r"hands\[1\]"),
        ({"hands": [["2C"]] * 3}, "2C is named 3 times"),
        ({"hands": ["2C", "3C", "4C"]}, "must be a list"),
        ({"discard": []}, "discard"),
        ({"stock": ["ZZ"]}, "In stock: 'ZZ' is not a card"),
        ({"stock": rest_of_deck()[:83]}, "leaves 21 cards, but dealing the rest takes 22"),
        ({"dealer": 3}, "dealer"),
        ({"scores": [0, 500, 0]}, "target_score"),
        ({"seed": -1}, "seed"),
    ],
)
def test_an_impossible_set_up_is_refused(set_up, cause):
    with pytest.raises(ValueError, match=cause):
        Game(Rules(num_players=3), **set_up)


def test_parts_left_out_are_dealt_from_the_cards_not_named():
    table = Game(Rules(), 0, stock=["as", "AS", "10♥"]).reveal()
    assert table.stock[:3] == ("AS", "AS", "TH") and len(table.stock) == 104 - 28 - 1
    assert not rest_of_deck(*table.hands, table.stock, table.discard)


@pytest.mark.parametrize(
    ("seat", "action"),
    [(0, 0), (1, 104), (3, 104), (-1, 104), ("0", 104), (0, 131), (0, -1), (0, 104.0), (0, None)],
)
def test_a_refused_move_changes_nothing(seat, action):
    game = position("3C", "4C", "6D")
    before = pickle.dumps(game)
    with pytest.raises(IllegalAction):
        game.apply(seat, action)
    assert pickle.dumps(game) == before


@pytest.mark.parametrize("players", range(3, 9))
@pytest.mark.parametrize("etiquette", [False, True])
def test_random_games_keep_their_cards_have_moves_and_end(players, etiquette):
    rules = dict(num_players=players, etiquette=etiquette, reshuffle=players % 2 == 0)
    for game in wander(players, 20_000, target_score=150, max_turns=150, **rules):
        table = game.reveal()
        everything = [*table.stock, *table.discard, *(c for hand in table.hands for c in hand)]
        assert Counter(everything) == Counter(cards.NAMES * 2)
        assert tuple(s for s in range(players) if game.legal_actions(s)) == game.to_act
        assert game.to_act or game.winners
    assert game.is_over


def test_a_short_soak_finds_nothing():
    assert soak.check_invariants(decisions=200_000, seed=0) >= 200_000


def test_a_view_is_frozen_and_comparable():
    view = Game(Rules(), 3).view(1)
    assert view == Game(Rules(), 3).view(1) == pickle.loads(pickle.dumps(view))
    assert len({view, Game(Rules(), 3).view(1), Game(Rules(), 3).view(2)}) == 2
    with pytest.raises(dataclasses.FrozenInstanceError):
        view.hand = ()
    with pytest.raises(ValueError, match="read-only"):
        view.observation[0] = 1


@pytest.mark.parametrize(
    "duplicate", [Game.clone, copy.copy, copy.deepcopy, lambda g: pickle.loads(pickle.dumps(g))]
)
def test_a_copy_in_any_phase_plays_on_identically_and_independently(duplicate):
    def play_on(game):
        for _ in range(60):
            if game.to_act:
                game.apply(game.to_act[-1], game.legal_actions(game.to_act[-1])[0])
        return game.reveal(), game.history(0), game.record()

    for game in in_every_phase().values():
        before, twin = (game.reveal(), game.history(0)), duplicate(game)
        future = play_on(twin)
        assert (game.reveal(), game.history(0)) == before
        assert play_on(game) == future


def test_one_seed_gives_the_same_deals_whatever_is_played():
    def second_deal(name):
        game, bot, rng = (
            Game(Rules(target_score=5000), 5),
            bots.make(name),
            np.random.default_rng(0),
        )
        while game.view(0).round == 0:
            game.apply(game.to_act[0], bot.act(game.view(game.to_act[0]), rng))
        return game.reveal()

    assert second_deal("random") == second_deal("expert")


def test_global_random_state_is_left_alone():
    before = random.getstate(), np.random.get_state()[1].tolist()
    Game.from_view(Game().view(0))
    assert (random.getstate(), np.random.get_state()[1].tolist()) == before


def test_a_seat_sees_public_events_and_its_own_cards():
    game = do(position("KH 3C", "4C", "6D", stock="9S 9D"), "play KH", "seat +1")
    card = cards.card_id
    public = [(0, Kind.PLAY, card("KH"), 1), (0, Kind.TARGET, 1, 0), (1, Kind.PENALTY, 4, 2)]
    opening = [(2, Kind.ROUND_START, 0, 0), (2, Kind.DEALT, card("6D"), 1)]
    assert list(game.history(2)) == [*opening, (2, Kind.UPCARD, card("7H"), 1), *public]
    drawn = [(1, Kind.DREW, card("9S"), 1), (1, Kind.DREW, card("9D"), 1)]
    assert list(game.history(1)[-5:]) == public + drawn
    for seat in range(3):
        assert tuple(e for e in game.events() if e.is_seen_by(seat)) == game.history(seat)
