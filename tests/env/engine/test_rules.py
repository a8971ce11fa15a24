"""Each rule and ruling, on a position that a card player can check by hand."""

from collections import Counter

import pytest
from helpers import do, due, hoard, legal, position, sizes

from spoons_env import Game, Rules, actions
from spoons_env.events import Kind


@pytest.mark.parametrize(("players", "cards"), [(3, 7), (4, 7), (5, 6), (6, 6), (7, 5), (8, 5)])
def test_the_deal_depends_on_the_table(players, cards):
    view = Game(Rules(num_players=players), 0).view(0)
    assert view.hand_sizes == (cards,) * players
    assert (len(view.discard), view.stock_size) == (1, 104 - cards * players - 1)


def test_the_first_dealer_is_random():
    dealers = Counter(Game(Rules(), seed).view(0).dealer for seed in range(400))
    assert len(dealers) == 4 and min(dealers.values()) > 70


def test_the_deal_moves_clockwise_whatever_the_direction():
    game = do(position("5H", "3C", "QC 4D", dealer=2, discard="7C"), "play 3C")
    assert (game.view(0).round, game.view(0).dealer) == (1, 0)


@pytest.mark.parametrize("upcard", ["2H", "8H", "TH", "JH", "QH", "KH"])
def test_the_first_card_has_no_power(upcard):
    game = position("5H 3C", "4C", "6D", discard=upcard)
    assert due(game) == ("turn", (0,))
    assert (game.view(0).suit, game.view(0).direction, sizes(game)) == ("H", 1, (2, 1, 1))


def test_the_dealers_left_starts():
    assert due(position("5H", "4C", "6D", "9S", dealer=1)) == ("turn", (2,))


def test_a_dealers_queen_starts_the_right_and_reverses():
    game = position("5H 3C", "QC", "6D", "9S", dealer=1)
    assert due(game) == ("turn", (0,))
    assert do(game, "play 5H").to_act == (3,)


def test_a_dealer_shows_a_king_keeps_it_and_names_any_seat():
    game = position("5H", "4C", "KD KS 3C")
    assert legal(game) == ["show KD", "show KS"]
    assert legal(do(game, "show KS")) == ["seat +0", "seat +1", "seat +2"]
    assert due(do(game, "seat +0")) == ("turn", (2,))
    assert (sizes(game), game.view(0).shown[2], game.view(0).turns) == ((1, 1, 3), ("KS",), 0)


def test_with_king_and_queen_the_direction_is_set_first():
    game = do(position("5H", "4C", "6D", "KD QS"), "show KD", "seat +1")
    assert (game.to_act, game.view(0).direction) == ((2,), -1)


def test_matches_may_be_played_or_shown_and_an_eight_played():
    game = position("7C 3H 8S 9D", "4C", "6D")
    assert legal(game) == ["play 3H", "play 7C", "play 8S", "show 3H", "show 7C"]


def test_an_eight_that_does_not_match_need_not_be_shown():
    assert legal(position("8S 9D", "4C", "6D")) == ["play 8S", "draw"]
    assert legal(position("8H 9D", "4C", "6D")) == ["play 8H", "show 8H"]


def test_showing_keeps_the_card_and_draws_one():
    game = do(position("3H", "4C", "6D", stock="9S"), "show 3H")
    assert (game.view(0).hand, game.to_act, game.view(0).discard) == (("3H", "9S"), (1,), ("7H",))


def test_a_drawn_card_is_not_played_in_the_same_turn():
    game = position("3C", "4C", "6D", stock="9H")
    assert legal(game) == ["draw"]
    assert (do(game, "draw").view(0).hand, game.to_act) == (("3C", "9H"), (1,))


def test_with_nothing_to_draw_a_player_plays_or_passes():
    game = position("3C", "4H 8S 5D", hoard("3C", "4H 8S 5D", "7H", "9D"), "9D")
    assert legal(game) == ["pass"]
    assert legal(do(game, "pass")) == ["play 4H", "play 8S"]
    assert game.view(0).turns == 1


def test_a_king_makes_another_player_draw_two_and_lose_no_turn():
    game = do(position("KH 3C", "4C", "6D", stock="9S 9D"), "play KH")
    assert legal(game) == ["seat +1", "seat +2"]
    do(game, "seat +1")
    assert (game.view(1).hand, due(game)) == (("4C", "9D", "9S"), ("turn", (1,)))


def test_kings_in_a_run_raise_the_penalty_and_the_first_card_counts():
    game = position("KS 3C", "KD 4C", "6D", discard="KH")
    assert sizes(do(game, "play KS", "seat +2")) == (1, 2, 1 + 3)
    assert sizes(do(game, "play KD", "seat +1")) == (1, 1, 4 + 4)


def test_another_card_ends_a_run_of_kings():
    game = do(position("KH 3C", "4C", "6D", discard="KC KH 7H"), "play KH", "seat +1")
    assert sizes(game) == (1, 1 + 2, 1)


def test_a_refill_takes_the_kings_beneath_away():
    game = position("KS 3C", "KD 4C", "6D", discard="5D KH", bare=True)
    assert sizes(do(game, "play KS", "seat +2")) == (1, 2, 1 + 3)
    assert sizes(do(game, "play KD", "seat +1")) == (1, 1, 4 + 3)


def test_a_queen_reverses_and_seats_count_the_new_way():
    game = position("QH 3C", "4C", "KH 5S", "6H 9C")
    assert do(game, "play QH").to_act == (3,)
    assert sizes(do(game, "play 6H", "play KH", "seat +1")) == (1, 1 + 2, 1, 1)


def test_a_ten_gives_another_turn_which_may_be_a_draw():
    game = do(position("TH 3C", "4C", "6D"), "play TH")
    assert (due(game), legal(game)) == (("turn", (0,)), ["draw"])


def test_an_eight_names_the_suit_in_force():
    game = do(position("8S 3C", "4D 5S 8C", "6D"), "play 8S")
    assert legal(game) == ["name clubs", "name diamonds", "name hearts", "name spades"]
    assert legal(do(game, "name diamonds")) == ["play 4D", "play 8C", "show 4D", "show 8C"]
    assert game.view(2).suit == "D"


def race(players=4, seed=0):
    return do(
        position("JH 3C", *["4C", "4D", "4H", "4S", "5C"][: players - 1], seed=seed), "play JH"
    )


def test_a_jack_has_everybody_pick_one_of_the_spoons():
    game = race()
    assert due(game) == ("spoons", (0, 1, 2, 3))
    assert legal(game, 2) == ["spoon 0", "spoon 1", "spoon 2"]


def test_the_jacks_player_always_wins_their_spoon_and_the_loser_draws_one():
    for seed in range(20):
        game = do(race(seed=seed), "spoon 0", "spoon 1", "spoon 0", "spoon 2")
        assert (sizes(game), due(game)) == ((1, 1, 1 + 1, 1), ("turn", (1,)))


def test_the_others_pick_again_from_the_spoons_left():
    game = do(race(), *["spoon 1"] * 4)
    assert (due(game), legal(game)) == (("spoons", (1, 2, 3)), ["spoon 0", "spoon 2"])
    assert game.view(3).last_spoon == (1, 1, 1, 1)


def test_the_last_spoon_goes_by_a_fair_lot_with_no_pick():
    games = [do(race(3, seed), *["spoon 0"] * 3) for seed in range(300)]
    assert all(due(game) == ("turn", (1,)) for game in games)
    outcomes = Counter(sizes(game) for game in games)
    assert set(outcomes) == {(1, 2, 1), (1, 1, 2)} and min(outcomes.values()) > 120


def test_a_contested_spoon_goes_by_a_fair_lot():
    picks = "spoon 0", "spoon 1", "spoon 1", "spoon 2"
    outcomes = Counter(sizes(do(race(4, seed), *picks)) for seed in range(300))
    assert set(outcomes) == {(1, 2, 1, 1), (1, 1, 2, 1)} and min(outcomes.values()) > 120


def test_the_order_of_picks_changes_nothing():
    for seed in range(10):
        games = race(6, seed), race(6, seed)
        for game, order in zip(games, (range(6), range(5, -1, -1)), strict=True):
            for seat in order:
                game.apply(seat, actions.spoon(seat % 3))
        assert games[0].view(0) == games[1].view(0) and games[0].history(0) == games[1].history(0)


def test_a_two_must_be_answered_with_any_ace_or_two_but_no_eight():
    game = do(position("2H 3C", "AS 2C 8H 5H", "6D"), "play 2H")
    assert (due(game), legal(game)) == (("answer", (1,)), ["play 2C", "play AS"])
    assert due(do(game.clone(), "play AS")) == ("turn", (2,))
    assert due(do(game, "play 2C")) == ("answer", (2,))


def test_a_hunt_draws_until_an_answer_comes_and_then_plays_it():
    game = do(position("2H 3C", "8H", "6D", stock="9S 4D AC 2S"), "play 2H")
    assert legal(game) == ["draw"]
    do(game, "draw")
    assert (game.view(1).hand, due(game)) == (("4D", "8H", "9S", "AC"), ("answer", (1,)))
    assert legal(game) == ["play AC"]
    assert do(game, "play AC").view(0).turns == 3


def test_after_a_failed_hunt_the_demand_goes_to_the_next_holder():
    game = position("2H 3C", "5S", "6D", "AD 4C", stock="9S 4D", bare=True)
    do(game, "play 2H", "draw")
    assert (sizes(game), due(game), game.view(0).stock_size) == ((1, 3, 1, 2), ("answer", (3,)), 0)
    assert due(do(game, "play AD")) == ("turn", (0,))


def test_the_demand_travels_in_the_direction_of_play_as_far_as_the_twos_player():
    game = position("6D", "5S", "2H AC 3C", "QD", stock="9S", bare=True)
    assert due(do(game, "play 2H", "draw")) == ("answer", (2,))
    assert sizes(game) == (1, 2, 2, 1)


def test_a_demand_that_nobody_can_answer_lapses():
    game = do(position("2H 3C", "5S", "6H", "4C", stock="9S", bare=True), "play 2H", "draw")
    assert (due(game), legal(game)) == (("turn", (2,)), ["play 6H", "show 6H"])


def test_the_stock_is_refilled_for_a_hunt_that_starts_with_none():
    game = do(position("2H 3C", "5S", "6H", bare=True, reshuffle=False), "play 2H", "draw")
    assert game.view(1).hand == ("2C", "5S")  # the oldest discard
    assert game.view(1).discard == ("2H",)


def test_a_hunt_may_find_only_the_card_that_was_covered():
    game = position("2H 3C", "5S", hoard("2H 3C", "5S", "7H", "9D"), "9D")
    assert legal(do(game, "play 2H")) == ["draw"]
    assert (do(game, "draw").view(1).hand, due(game)) == (("5S", "7H"), ("answer", (2,)))


def test_a_hunt_is_due_even_with_nothing_to_draw():
    rest = hoard("2H 3C", "5S", "7H", "9D")
    game = do(position("2H 3C", "5S", rest, "9D", etiquette=True), "play 2H", "pass")
    do(game, "razz", "pass", "pass")  # the offender draws the only card there is
    assert (game.view(0).stock_size, game.view(0).discard, legal(game)) == (0, ("2H",), ["draw"])
    assert (do(game, "draw").view(1).hand, due(game)) == (("5S",), ("answer", (2,)))


def test_the_stock_is_refilled_only_when_a_card_must_be_drawn():
    game = do(position("3C", "4C", "6D", stock="9S", bare=True), "draw")
    assert (game.view(0).stock_size, len(game.view(0).discard)) == (0, 100)
    assert (do(game, "draw").view(0).stock_size, game.view(0).discard) == (98, ("7H",))


@pytest.mark.parametrize("reshuffle", [True, False])
def test_the_pile_is_shuffled_or_only_turned_over(reshuffle):
    game = position("3C", "4C", "6D", bare=True, reshuffle=reshuffle)
    pile = game.reveal().discard
    stock = do(game, "draw").reveal().stock
    assert (stock == pile[1:-1]) == (not reshuffle)
    assert not Counter(stock) - Counter(pile)


def test_a_refill_keeps_the_suit_that_was_named():
    game = do(position("8S 3C", "4C", "6D", bare=True), "play 8S", "name diamonds", "draw")
    assert legal(game) == ["play 6D", "show 6D"]


def test_a_penalty_is_drawn_as_far_as_the_cards_go():
    game = position("KH 3C", "5S", hoard("KH 3C", "5S", "7H", "9D"), "9D")
    assert do(game, "play KH", "seat +1").view(1).hand == ("5S", "7H")


def test_hands_score_their_cards():
    game = position("5H", "TC 8D KS QH JC", "AC 2D 3S 4S 5S 6S 7S 9S")
    assert do(game, "play 5H").view(0).scores == (0, 30 + 30 + 20 + 20 + 20, 10 + 10 + 6 * 5)


@pytest.mark.parametrize("last", ["KH", "QH", "JH", "TH", "8H", "2H"])
def test_the_last_cards_power_is_not_applied(last):
    game = do(position(last, "4C", "6D", max_rounds=1), f"play {last}")
    assert (game.is_over, sizes(game), game.view(0).scores) == (True, (0, 1, 1), (0, 5, 5))


@pytest.mark.parametrize(("before", "over"), [(494, False), (495, True)])
def test_the_match_ends_when_a_total_reaches_the_target(before, over):
    game = do(position("5H", "4C", "6D", scores=[90, before, 80]), "play 5H")
    assert (game.is_over, game.winners) == (over, (2,) if over else ())


def test_equal_totals_share_the_win():
    game = do(position("5H", "4C", "6D", scores=[85, 499, 80]), "play 5H")
    assert (game.winners, due(game), game.legal_actions(0)) == ((0, 2), ("over", ()), ())


def test_a_blocked_round_scores_every_hand():
    game = position("3C", "4H 9S", "TD", stock="AS", max_turns=2, max_rounds=1)
    assert not do(game, "draw").is_over
    assert do(game, "play 4H").view(0).scores == (5 + 10, 5, 30)
    assert Kind.BLOCKED in [event.kind for event in game.history(0)]


def test_a_round_is_blocked_only_when_a_turn_is_due():
    game = position("KH 3C", "4C", "6D", stock="AS TS", max_turns=1, max_rounds=1)
    assert due(do(game, "play KH")) == ("target", (0,))
    assert do(game, "seat +1").view(0).scores == (5, 5 + 10 + 30, 5)


def test_going_out_on_the_last_turn_is_not_a_block():
    game = do(position("5H", "4C", "6D", max_turns=1), "play 5H")
    assert Kind.BLOCKED not in [event.kind for event in game.history(0)]
    assert game.view(0).turns == 0
