"""Moves as people type them."""

import pytest
from helpers import do, position

from spoons_env import actions
from spoons_env.text import parse_move, short_move_text

HAND = "KH TH 8S 3C"


@pytest.mark.parametrize(
    ("before", "typed", "move"),
    [
        ([], "kh", "play KH"),
        ([], " 10♥ ", "play TH"),
        ([], "Show  K H", "show KH"),
        (["play 8S"], "d", "name diamonds"),
        (["play 8S"], "Hearts!", "name hearts"),
        (["play KH"], "2", "seat +2"),
    ],
)
def test_moves_are_read_as_people_type_them(before, typed, move):
    view = do(position(HAND, "4C", "6D"), *before).view(0)
    assert parse_move(view, typed) == actions.parse(move)
    assert all(parse_move(view, short_move_text(view, a)) == a for a in view.legal_actions)


def test_a_seat_is_named_by_its_number_whatever_the_direction():
    view = do(position("4C", "KH 3C", "QD"), "play KH").view(1)
    assert parse_move(view, "seat 0") == actions.seat(1)


@pytest.mark.parametrize(
    ("typed", "why"),
    [
        ("5d", "do not hold 5♦"),
        ("3c", "neither the rank of 7♥ nor the suit in force, hearts"),
        ("draw", "must show it"),
        ("pass", "neither play nor draw"),
        ("razz", "not possible now"),
        ("[red]", "cannot read"),
    ],
)
def test_an_illegal_move_is_explained(typed, why):
    with pytest.raises(ValueError, match=why):
        parse_move(position(HAND, "4C", "6D").view(0), typed)
