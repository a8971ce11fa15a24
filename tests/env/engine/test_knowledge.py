"""What a seat knows: the public memory, the observation, and samples of what it does not."""

import numpy as np
import pytest
from helpers import do, hoard, position, rest_of_deck, wander

from spoons_env import LAYOUT, Game, actions, bots
from spoons_env.envs.spaces import observation_space
from spoons_env.render.picture import table_picture
from spoons_env.text.table import table_text


def fact(view, name):
    return view.observation[LAYOUT[name].indices] * LAYOUT[name].scale


def test_a_draw_shows_gaps_which_fade_with_later_draws():
    game = do(position("3C 4D 5D", "9H 9S", "6H 6S", stock="JS QC"), "draw")
    assert (game.view(1).suit_gaps[0], game.view(1).rank_gaps[0]) == ({"H": 1}, {"7": 1})
    assert do(game, "play 9H", "play 6H", "draw").view(1).rank_gaps[0] == {"6": 1, "7": 2}


def test_playing_the_card_just_drawn_closes_the_gap_again():
    game = do(position("3C 4D", "9H 9S", "6H 6S", stock="5H"), "draw", "play 9H", "play 6H")
    assert do(game, "play 5H").view(1).suit_gaps[0] == {"H": 0}


def test_a_shown_card_is_remembered_until_it_is_played():
    game = do(position("5H", "9H 9S", "6H 6S"), "show 5H", "play 9H", "play 6H")
    assert game.view(1).shown == (("5H",), (), ())
    assert do(game, "play 5H").view(1).shown == ((), (), ())


def test_the_opening_tells_of_the_dealers_queen_and_king():
    view = position("5H", "4C", "QD 3C").view(0)
    assert (view.holds_queen, view.rank_gaps[2]) == ((False, False, True), {"K": 0})


def test_a_travelling_demand_tells_who_has_an_answer():
    game = position("2H 3C", "5S", "6D", "AD 4C", stock="9S", bare=True)
    view = do(game, "play 2H", "draw").view(0)
    assert view.rank_gaps[1] == view.rank_gaps[2] == {"2": 0, "A": 0}
    assert view.holds_answer == (False, False, False, True)


def test_the_layout_covers_the_observation_once_with_four_like_blocks():
    places = np.concatenate([part.indices.ravel() for part in LAYOUT.values()])
    assert sorted(places) == list(range(observation_space().shape[0]))
    assert set(np.diff(LAYOUT["hand"].indices, axis=0).ravel()) == {LAYOUT["hand"].indices[1, 0]}


@pytest.mark.parametrize("players", [3, 5, 8])
def test_every_listed_fact_can_be_read_back_from_the_observation(players):
    def one_hot(values, options):
        return [[value == option for option in options] for value in values]

    def gaps(known, names):
        return [[1 / (1 + row[name]) if name in row else 0 for name in names] for row in known]

    def grid(names):
        return [[names.count(rank + suit) for rank in "23456789TJQKA"] for suit in "CDHS"]

    rules = dict(num_players=players, etiquette=players > 3, reshuffle=players < 8, max_rounds=3)
    for step, game in enumerate(wander(1, 900, target_score=900, max_turns=300, **rules)):
        view = game.view(step % players)
        order = [(view.seat + place * view.direction) % players for place in range(players)]
        racing = [view.phase == "spoons" and held is None for held in view.spoon_held]
        table = {
            "hand": grid(view.hand),
            "pile": grid(view.discard),
            "shown_by": sum(0.5**k * np.array(grid(view.shown[s])) for k, s in enumerate(order)),
            "top_suit": one_hot(view.discard[-1][1], "CDHS")[0],
            "top_rank": one_hot(view.discard[-1][0], "23456789TJQKA")[0],
            "suit_in_force": one_hot(view.suit, "CDHS")[0],
            "phase": one_hot([view.phase], type(view.phase))[0],
            "kings": view.kings,
            "stock_size": view.stock_size,
            "turns": view.turns / 300,
            "spoons_left": [spoon in view.spoons_left for spoon in range(7)],
            "clockwise": view.direction == 1,
            "etiquette": players > 3,
            "reshuffle": players < 8,
            "target_score": np.log10(900),
            "max_turns": np.log10(300),
            "rounds_left": 1 / (3 - view.round),
        }
        by_seat = {
            "present": [1] * players,
            "hand_size": view.hand_sizes,
            "score": np.array(view.scores) / 900,
            "dealer": one_hot([view.dealer], range(players))[0],
            "on_turn": one_hot([None if game.is_over else view.player], range(players))[0],
            "racing": racing,
            "offender": one_hot([view.offender], range(players))[0],
            "holds_queen": view.holds_queen,
            "holds_answer": view.holds_answer,
            "rank_gap": gaps(view.rank_gaps, "23456789TJQKA"),
            "last_spoon": one_hot(view.last_spoon, range(7)),
            "suit_gap": gaps(view.suit_gaps, "CDHS"),
            "last_suit": one_hot(view.last_suit, "CDHS"),
            "shown": [np.sum(grid(shown), axis=1) for shown in view.shown],
        }
        assert table.keys() | by_seat.keys() == LAYOUT.keys()
        for name, expected in table.items():
            assert np.allclose(fact(view, name), expected), name
        for name, expected in by_seat.items():
            got = fact(view, name)
            got = got.T if name in ("suit_gap", "last_suit", "shown") else got
            assert np.allclose(got[:players], np.array(expected)[order]), name
            assert not got[players:].any(), name


def test_the_observation_stays_in_bounds_at_the_extremes():
    rest = hoard("5H", "4C", "7H", "9D")
    game = position("5H", "4C", rest, "9D", target_score=1, max_turns=10**6)
    assert game.view(2).observation in observation_space()
    assert do(game, "play 5H").view(2).observation in observation_space()


def assert_memory_holds(view, table):
    for seat, hand in enumerate(table.hands):
        ranks = [card[0] for card in hand]
        assert set(view.shown[seat]) <= set(hand)
        assert "Q" in ranks or not view.holds_queen[seat]
        assert "A" in ranks or "2" in ranks or not view.holds_answer[seat]
        for kind, drawn in (view.suit_gaps[seat] | view.rank_gaps[seat]).items():
            assert sum(kind in card for card in hand) <= drawn


@pytest.mark.parametrize("players", range(3, 9))
def test_samples_fit_the_memory_and_change_nothing_that_the_seat_sees(players):
    redealt = 0
    for step, game in enumerate(wander(players, 700, num_players=players, etiquette=players > 5)):
        view = game.view(step % players)
        sample = Game.from_view(view, step)
        again, table = sample.view(view.seat), sample.reveal()
        assert again == view and table_text(again) == table_text(view)
        assert not rest_of_deck(*table.hands, table.stock, table.discard)
        assert tuple(map(len, table.hands)) == view.hand_sizes
        assert set(game.to_act) <= set(sample.to_act)
        assert all(sample.legal_actions(seat) for seat in sample.to_act)
        assert_memory_holds(view, game.reveal())
        assert_memory_holds(view, table)
        redealt += table.hands != game.reveal().hands
    assert redealt > step * 0.9


def test_games_that_differ_only_in_hidden_cards_look_and_are_searched_alike():
    mine = "5H 7C KH 8S 2H"
    one, other = position(mine, "4C 9D", "6D TS"), position(mine, "AH 8C", "3S 3S", seed=9)
    assert one.view(0) == other.view(0) and one.history(0) == other.history(0)
    assert np.array_equal(one.view(0).observation, other.view(0).observation)
    assert np.array_equal(table_picture(one.view(0)), table_picture(other.view(0)))
    search = bots.make("search", playouts=64)
    picks = [
        [search.act(game.view(0), np.random.default_rng(seed)) for seed in range(30)]
        for game in (one, other)
    ]
    assert picks[0] == picks[1] and len(set(picks[0])) > 1


def test_a_sample_is_found_where_only_one_deal_fits():
    # Seat 0 passes, so it has no heart, Seven or Eight; and seat 2 holds nearly everything else.
    game = position("3C 4D", "5H 7C", hoard("3C 4D", "5H 7C", "7H", "9H"), "9H")
    view = do(game, "pass").view(2)
    hands = {Game.from_view(view, seed).reveal().hands[0] for seed in range(30)}
    assert hands == {("3C", "4D")}


def test_samples_are_even_where_nothing_is_known():
    view = position("3C", "4C 5C 6C 7C", "6D").view(0)
    held = [card for seed in range(1500) for card in Game.from_view(view, seed).reveal().hands[1]]
    share = sum(card[1] == "S" for card in held) / len(held)
    assert share == pytest.approx(26 / 102, abs=0.02)


def test_a_pick_is_secret_until_its_wave_is_complete():
    start = do(position("JH 3C", "4C", "6D", "9S"), "play JH")
    games = [do(start.clone(), f"spoon {spoon}") for spoon in (0, 2)]
    for seat in range(4):
        assert games[0].view(seat) == games[1].view(seat)
        assert np.array_equal(games[0].view(seat).observation, start.view(seat).observation)
        assert games[0].history(seat) == start.history(seat)
    assert games[0].view(1) == start.view(1)


def test_in_a_sample_only_the_other_seats_owe_their_picks_again():
    game = do(position("JH 3C", "4C", "6D"), "play JH", "spoon 1", "spoon 0")
    sample = Game.from_view(game.view(0), 0)
    assert sample.to_act == (1, 2)
    for seat in (1, 2):
        sample.apply(seat, actions.spoon(0))
    assert sample.view(0).last_spoon == (1, 0, 0)
