"""What the table says of moves and of surprises."""

import pytest
from helpers import do, position

from spoons_env import Game, render


def reasons(game, seat=0):
    """Those of each frame, as that seat is told them."""
    film = render.Film(seat)
    for now in Game.positions(game.record()):
        film.add(now)
    return [frame["why"] for frame in film.frames]


def test_the_surprises_of_a_deal_are_explained_until_the_first_turn():
    game = position("3H 4H", "5C 6C", "QS KS", discard="2H")
    deal = [
        "As the first card, 2♥ has no power.",
        "The dealer holds a Queen, so play starts reversed.",
    ]
    king = [*deal, "A dealer with a King shows it, and names who starts."]
    assert reasons(do(game, "show KS", "seat +2", "play 3H")) == [deal, king, king, []]


def test_a_plain_card_needs_no_reason():
    game = position("KH", "5C", "QS KS", discard="2H", powers="J", max_rounds=1)
    assert reasons(do(game, "play KH")) == [[], []]


def test_a_lost_spoon_is_put_down_to_the_jack_or_to_the_lot():
    game = do(position("JH 3C", "5C", "6C", "6D"), "play JH", *["spoon 0"] * 2, *["spoon 1"] * 2)
    held = game.view(0).spoon_held
    by_lot = 2 if held[3] == 1 else 3
    last = "The last spoon always goes by lot."
    assert [reasons(game, seat)[-1] for seat in (0, 1, by_lot)] == [
        [],
        ["Picks are secret. Yours tied, and the spoon went to the Jack's player.", last],
        ["Picks are secret. Yours tied, and the spoon went by lot.", last],
    ]


@pytest.mark.parametrize(
    ("moves", "labels"),
    [
        ([], ["Play 2♥", "Play 6♥", "Show 2♥ and draw", "Show 6♥ and draw"]),
        (["play 6H"], ["Say nothing", "Six!", "Roller coaster!", "Spoons!", "Repeat!"]),
        (["play 6H", "pass"], ["Let it go", "Razz!"]),
        (["play 2H", "call rank"], ["Hunt"]),
    ],
)
def test_a_move_is_named_as_its_button_is(moves, labels):
    game = do(position("2H 6H", "5C", "6C", etiquette=True), *moves)
    view = game.view(game.to_act[0])
    assert sorted(render.move_label(view, move) for move in view.legal_actions) == sorted(labels)
