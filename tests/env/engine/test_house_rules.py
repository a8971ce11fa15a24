"""`powers`, `hand_size` and `deck`."""

from collections import Counter

import numpy as np
import pytest
from helpers import DATA, assert_same, do, due, legal, position, sizes, wander

from spoons_env import Batch, Game, Rules, actions, bots, play, records
from spoons_env.cards import RANKS, SUITS

HOUSES = [
    {"powers": ""},
    {"powers": "KT2", "etiquette": True},
    {"powers": "QJ8", "hand_size": 12},
    {"hand_size": 1, "num_players": 8},
    {"deck": "28TJQKA/CDHS/1", "hand_size": 4, "etiquette": True},
    {"deck": "23JK/CH/2", "hand_size": 5, "num_players": 3, "reshuffle": False},
]


def without(rank):
    return "KQJT82".replace(rank, "")


@pytest.mark.parametrize("rank", "KQJT82")
def test_a_rank_without_its_power_only_passes_the_turn(rank):
    hands = f"{rank}H 3S", "4C 5C", "6C 9C"
    plain, usual = (do(position(*hands, powers=p), f"play {rank}H") for p in (without(rank), rank))
    assert due(plain) == ("turn", (1,)) != due(usual)
    assert sizes(plain) == (1, 2, 2) and plain.view(0).direction == 1 and plain.view(0).kings == 0


def test_a_plain_eight_is_not_wild_and_a_plain_card_is_called_by_its_rank():
    assert legal(position("8S 3C", "4C", "5C", powers="K")) == ["draw"]
    game = do(position("JH 3C", "4C", "5C", powers="K", etiquette=True), "play JH")
    assert due(do(game.clone(), "call rank")) == ("turn", (1,))
    assert due(do(game, "call spoons")) == ("razz", (1, 2))


def test_a_dealers_plain_king_and_queen_do_nothing_and_tell_nothing():
    game = position("3C 4C", "5C 6C", "KS QS", powers="J")
    assert due(game) == ("turn", (0,)) and game.view(0).rank_gaps[2] == {}
    assert position("3C 4C", "5C 6C", "9S 9D", powers="J").view(0) == game.view(0)


def test_a_plain_card_keeps_its_points():
    game = do(position("3H", "TS KS", "8C", powers="", max_rounds=1), "play 3H")
    assert game.view(0).scores == (0, 50, 30)


def test_the_deal_follows_the_hand_size_and_the_deck():
    game = Game(Rules(3, hand_size=2, deck="3J/CD/2"), 0)
    table = game.reveal()
    assert sizes(game) == (2, 2, 2) and len(table.stock) == 1
    assert sorted(sum(table.hands, table.stock + table.discard)) == sorted(
        ["3C", "3D", "JC", "JD"] * 2
    )


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ({"powers": "2 10 k"}, {"powers": "KT2"}),
        ({"powers": 28}, {"powers": "82"}),
        ({"powers": ["J", "Q"]}, {"powers": "QJ"}),
        ({"powers": "None"}, {"powers": ""}),
        ({"deck": " a,k,q,j,10,9,8,7 / ♥♠♦♣ / 1"}, {"deck": "789TJQKA/CDHS/1"}),
    ],
)
def test_house_rules_are_read_as_they_are_typed(typed, plain):
    assert Rules(**typed) == Rules(**plain) and plain.items() <= vars(Rules(**typed)).items()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"powers": "KA"}, "powers must"),
        ({"powers": "KK"}, "powers must"),
        ({"powers": True}, "powers must"),
        ({"deck": "345"}, "deck must"),
        ({"deck": "345/CD/3"}, "deck must"),
        ({"hand_size": 0}, "hand_size must"),
        ({"hand_size": 26}, "takes 105 cards"),
        ({"deck": "2345678/CDHS/1"}, "takes 29 cards, but the deck 2345678/CDHS/1 has 28"),
        ({"powers": "J", "race_only": True}, "no cards are dealt"),
    ],
)
def test_what_cannot_be_played_is_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        Rules(**options)


def test_a_set_up_keeps_to_the_deck():
    for hands, cause in (("7C", "3C", "3D"), "has none"), (("3C", "3C", "4C"), "has only one"):
        with pytest.raises(ValueError, match=cause):
            position(*hands, discard="5C", deck="3456/CD/1", hand_size=1)


@pytest.mark.parametrize("house", HOUSES, ids=str)
def test_the_cards_the_memory_the_samples_and_the_bots_stay_right(house):
    ranks, suits, copies = Rules(**house).deck.split("/")
    deck, rng = (
        Counter([r + s for r in ranks for s in suits] * int(copies)),
        np.random.default_rng(0),
    )
    players = [bots.make(name) for name in ("expert", "greedy", "regulars.avenger.down")]
    for number, game in enumerate(g for seed in range(3) for g in wander(seed, 150, **house)):
        table, view = game.reveal(), game.view((*game.to_act, 0)[0])
        sample = Game.from_view(view, number)
        assert sample.view(view.seat) == view
        for each in (table, sample.reveal()):
            assert Counter(sum(each.hands, each.stock + each.discard)) == deck
            for seat, hand in enumerate(each.hands):
                gaps = view.suit_gaps[seat] | view.rank_gaps[seat]
                assert all(sum(kind in card for card in hand) <= n for kind, n in gaps.items())
                assert set(view.shown[seat]) <= set(hand) and set(gaps) <= set(RANKS + SUITS)
        assert game.is_over or all(p.act(view, rng) in view.legal_actions for p in players)


@pytest.mark.parametrize("house", HOUSES, ids=str)
def test_a_batch_its_save_and_its_record_keep_the_rules(house):
    first, second = (Batch(8, seed, records=True, **house) for seed in (0, 1))
    first.reset()
    for _ in range(60):
        first.step(first.suggest("expert"))
    second.restore(first.save())
    assert_same(
        vars(first.step(first.suggest("eager"))), vars(second.step(second.suggest("eager")))
    )
    game = Game.replay(second.game(3).record())
    assert game.rules == Rules(**house) and game.reveal() == first.game(3).reveal()
    with pytest.raises(ValueError, match="other rules"):
        Batch(8, num_players=game.rules.num_players, etiquette=game.rules.etiquette).restore(
            first.save()
        )


def test_expert_does_not_save_an_eight_that_is_not_wild():
    hands, rng = ("8H 3H 4S 5S 6D", "9C 9D 9S 4C 4D", "5C 6C 6S 7C 7D"), np.random.default_rng(0)
    chosen = [bots.make("expert").act(position(*hands, powers=p).view(0), rng) for p in ("8", "")]
    assert [*map(actions.describe, chosen)] == ["play 3H", "play 8H"]


def test_a_record_of_version_3_opens():
    game = Game.replay(records.load(DATA / "record-version-3.json"))
    assert game.rules.house_rules == ("powers", "hand_size", "deck") and game.is_over


@pytest.mark.parametrize("house", [{"powers": "KQ"}, {"deck": "23456789TJQKA/CDHS/1"}], ids=str)
def test_a_shipped_network_is_refused_where_it_would_misread_the_cards(house):
    game, batch = Game(Rules(**house), 0), Batch(1, **house)
    batch.reset()
    for ask in (
        lambda: play(game, bots.Pool({"champion": 1, "expert": 1})),
        lambda: batch.suggest("baseline"),
        lambda: bots.make("master").act(game.view(game.to_act[0]), np.random.default_rng(0)),
    ):
        with pytest.raises(ValueError, match="usual powers and deck"):
            ask()
    assert play(Game(Rules(hand_size=3, max_rounds=1), 0), "champion").is_over
