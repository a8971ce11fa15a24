"""The network's inputs, against cases worked by hand and against the engine."""

import random

import numpy as np
import pytest
from helpers import assert_same, do, position

from spoons_env import Batch, Game, Rules, actions, cards, features


def posed(game):
    view = game.view(game.to_act[0])
    return features.describe(view.observation[None], view.action_mask[None])


def moves(game):
    made = posed(game)
    return {
        actions.describe(action): {k: move[part.indices] for k, part in features.MOVE.items()}
        for action, move in zip(made.actions.tolist(), made.moves[made.move_of], strict=True)
    }


def test_the_tables_name_every_column_once():
    made = posed(position("TH 5H 7C", "9C 4D", "3C 5D"))
    for table, rows in ((features.POSITION, made.positions), (features.MOVE, made.moves)):
        columns = np.concatenate([part.indices.ravel() for part in table.values()])
        assert sorted(columns) == list(range(rows.shape[1]))


def test_a_move_describes_the_hand_that_it_leaves():
    left = moves(position("TH 5H 7C", "9C 4D", "3C 5D"))
    assert list(left) == ["play 5H", "play 7C", "play TH", "show 5H", "show 7C", "show TH"]
    assert left["play 7C"]["hand.cards"] == 2 / 4 - 1
    assert left["play 7C"]["hand.points"] == pytest.approx(35 / 50 - 1)
    assert [move["hand.turns"][1] for move in left.values()] == [0, 1, 0, 0, 0, 0]
    # Of 100 unseen cards, 23 hearts and 6 other Tens let the Ten and the Five go in one turn.
    assert left["play 7C"]["hand.ways_out"] == pytest.approx(3 * 29 / 100)
    assert_same(left["show 5H"], left["show TH"])


def can_go_out(game):
    for card in [action for action in game.legal_actions(0) if action < actions.FIRST_SHOW]:
        after = game.clone()
        after.apply(0, card)
        if after.view(0).round or (card // 4 == cards.TEN and can_go_out(after)):
            return True
    return False


def test_going_out_in_one_turn_agrees_with_the_engine():
    rng, deck = random.Random(0), [rank + suit for rank in "TT58" for suit in "CDH"]
    found = []
    for _ in range(120):
        hand, top = rng.sample(deck, rng.randint(1, 4)), rng.choice(["5C", "7H", "TS"])
        game = position(" ".join(hand), "9C 4D", "3C 6D", discard=top)
        found.append(can_go_out(game))
        assert (
            posed(game).positions[0, features.POSITION["table.can_go_out"].indices] == found[-1]
        ), (hand, top)
    assert 15 < sum(found) < 105


@pytest.mark.parametrize(("scores", "sign"), [([300, 400, 495], 1), ([400, 300, 495], -1)])
def test_going_out_is_a_loss_if_it_hands_a_rival_the_match(scores, sign):
    move = moves(position("5H", "9C 4D", "3C 5D", scores=scores))["play 5H"]
    assert np.sign(move["outlook.gain_soon"]) == sign


def test_a_king_is_seen_to_stop_a_player_with_one_card():
    aims = moves(do(position("KH 5C 6C", "9C", "3C 5D"), "play KH"))
    assert aims["seat +1"]["outlook.ends_soon"] == 0 < aims["seat +2"]["outlook.ends_soon"]


def test_the_chance_to_win_and_the_stakes():
    chances, stakes = features.prospects(
        [[0, 0, 0, 0], [400, 450, 450, 0]], [4, 3], np.array([500, 50])
    )
    # Luck is (6.487 + 10.641 / 3) * sqrt(50 + 16.403 + 43.37 / 3) = 90.23, so the lag is 0.5542.
    weight = np.exp(-0.5542 * (1 + 0.393 * 0.5542))
    assert chances[0].tolist() == [0.25] * 4
    assert chances[1] == pytest.approx(
        np.array([1, weight, weight, 0]) / (1 + 2 * weight), abs=1e-4
    )
    assert stakes[1, 0] == pytest.approx((0.25 + 0.03) * 80 / 90.23, abs=1e-4)


def test_a_decision_is_the_same_whatever_is_beside_it():
    batch, rows = Batch(64, 0, num_players=[3, 5, 8], etiquette=True), np.array([9, 2, 63, 2, 0])
    step = batch.reset()
    for _ in range(60):
        step = batch.step(batch.suggest("expert"))
        whole = features.describe(step.observation, step.action_mask)
        by_row = np.split(whole.moves, whole.move_counts.cumsum())
        for row in rows:
            alone = features.describe(step.observation[[row]], step.action_mask[[row]])
            assert_same((alone.positions[0], alone.moves), (whole.positions[row], by_row[row]))
        assert max(abs(whole.positions).max(), abs(whole.moves).max()) < 16


def test_a_critic_is_told_who_could_go_out():
    view, hands = position("TH 5S 7C", "9H", "3C").view(0), np.zeros((1, 8, 52))
    for place, hand in enumerate(["TH 5S 7C", "9H", "3C"]):
        hands[0, place, [cards.card_id(card) for card in hand.split()]] = 1
    found = features.describe_hands(view.observation[None], hands)[0]
    assert found[:, features.HIDDEN_HAND["can_go_out"].indices].tolist() == [0, 1, *[0] * 6]


def test_what_is_no_observation_is_refused():
    step = Batch(2, 0).reset()
    for wrong in (step.observation - 1, step.observation * np.nan, step.observation[:, 1:]):
        with pytest.raises(ValueError, match="observation"):
            features.describe(wrong, step.action_mask)


@pytest.mark.parametrize("network", ["champion", "master"])
def test_one_round_is_played_alike_under_either_spelling(network):
    def points(**rules):
        batch = Batch(64, 0, [network] * 4, restart=False, **rules)
        batch.reset()
        return batch.step(np.full(64, actions.PASS)).round_points

    assert np.array_equal(points(max_rounds=1), points(target_score=1))


def test_the_rounds_left_are_read_as_points_to_go():
    def described(scores, **rules):
        view = Game(Rules(**rules), 0, dealer=0, scores=scores).view(1)
        return features.describe(view.observation[None], view.action_mask[None]).positions

    early, unlimited = [0, 30, 15, 50], described([0, 30, 15, 50])
    # In the last round the highest total is read as 499, and each round before takes 60 from that.
    assert np.allclose(described(early, max_rounds=1), described([449, 479, 464, 499]), atol=1e-3)
    assert np.allclose(described(early, max_rounds=3), described([329, 359, 344, 379]), atol=1e-3)
    assert np.array_equal(described(early, max_rounds=9), unlimited)
    with features.without_round_limit():
        assert np.array_equal(described(early, max_rounds=1), unlimited)
