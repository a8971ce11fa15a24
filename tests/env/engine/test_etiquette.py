import pytest
from helpers import do, due, legal, position, sizes

from spoons_env import actions

CALLS = ["call rank", "call roller coaster", "call spoons", "call repeat", "pass"]


def polite(*hands, **options):
    return position(*hands, etiquette=True, **options)


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize(
    ("card", "right"),
    [("QH", CALLS[1]), ("JH", CALLS[2]), ("TH", CALLS[3]), ("5H", CALLS[0]), ("8C", CALLS[0])],
)
def test_only_a_wrong_call_opens_a_razz(card, right, call):
    game = do(polite(f"{card} 3C", "4C", "6D"), f"play {card}")
    assert (due(game), legal(game)) == (("call", (0,)), CALLS)
    assert (due(do(game, call)) == ("razz", (1, 2))) == (call != right)


@pytest.mark.parametrize(
    ("choices", "drawn"), [(("pass", "pass"), 0), (("pass", "razz"), 1), (("razz", "razz"), 1)]
)
def test_a_violation_costs_one_card_if_anybody_razzes(choices, drawn):
    game = do(polite("5H 3C", "4C", "6D"), "play 5H", "pass")
    assert (legal(game, 1), game.view(1).offender) == (["razz", "pass"], 0)
    do(game, *choices)
    assert (sizes(game), due(game), game.view(0).turns) == ((1 + drawn, 1, 1), ("turn", (1,)), 1)


def test_showing_needs_no_call():
    assert due(do(polite("5H", "4C", "6D"), "show 5H")) == ("turn", (1,))


def test_an_answer_is_called_too():
    game = do(polite("2H 3C", "AS 4C", "6D"), "play 2H", "call rank", "play AS")
    assert due(game) == ("call", (1,))


def test_a_silent_eight_keeps_its_own_suit():
    game = do(polite("8S 3C", "4S", "6D"), "play 8S", "call rank", "pass")
    assert due(game) == ("razz", (1, 2))
    do(game, "razz", "pass")
    assert (game.view(1).suit, sizes(game), due(game)) == ("S", (2, 1, 1), ("turn", (1,)))


def test_after_a_queen_the_old_next_player_may_jump_in():
    game = do(polite("QH 3C", "4C", "6D", "9S"), "play QH", "call roller coaster")
    assert (due(game), legal(game)) == (("reversal", (1,)), ["jump in", "pass"])
    assert due(do(game.clone(), "pass")) == ("turn", (3,))
    assert due(do(game, "jump in")) == ("razz", (0, 2, 3))
    do(game, "razz", "pass", "pass")
    assert (sizes(game), due(game)) == ((1, 2, 1, 1), ("turn", (3,)))
    assert game.view(0).discard == ("7H", "QH")


def test_a_razz_on_the_last_card_keeps_the_player_in_and_the_power_applies():
    game = do(polite("KH", "4C", "6D", max_rounds=1), "play KH", "pass")
    assert do(game.clone(), "pass", "pass").winners == (0,)
    assert due(do(game, "razz", "pass")) == ("target", (0,))


def test_kings_are_counted_when_the_target_is_named():
    game = polite("KS 3C", "4C", "6D", discard="KH", bare=True)
    do(game, "play KS", "pass", "razz", "pass", "seat +1")  # the razz's refill took the KH
    assert sizes(game) == (2, 1 + 2, 1)


def test_a_razz_is_secret_until_all_have_chosen():
    game = do(polite("5H 3C", "4C", "6D"), "play 5H", "pass")
    before = game.view(1), game.history(1)
    game.apply(2, actions.RAZZ)
    assert (game.view(1), game.history(1)) == before
