"""The shaped reward, and spoons that the step picks."""

import numpy as np
import pytest
from helpers import assert_same, position

from spoons_env import LAYOUT, Batch, Phase, Rules, actions, features, spoons_v0

RACE = list(Phase).index("spoons")


def prospects(batch, rules):
    """From the public estimate, which shares no loop and no exponential with the step's."""
    views = [batch.game(row).view(0) for row in range(len(batch))]
    scores = np.array([(*view.scores, 0, 0)[:5] for view in views])
    to_go = rules.target_score - scores.max(axis=1)
    if rules.max_rounds:
        to_go = np.minimum(to_go, [35 * (rules.max_rounds - view.round - 1) for view in views])
    return features.prospects(scores, [len(view.scores) for view in views], to_go)


@pytest.mark.parametrize(
    "options",
    [{}, {"max_rounds": 1}, {"max_rounds": 3}, {"target_score": 1}, {"max_turns": 2}],
    ids=str,
)
def test_shaped_rewards_add_up_to_the_result_of_the_match(options):
    rules, matches = Rules(**options), 0
    batch = Batch(12, 0, [None, *["greedy"] * 4], reward="shaped", rules=rules, num_players=[3, 5])
    step = batch.reset()
    chances = prospects(batch, rules)[0]
    for _ in range(400):
        before, (now, stakes) = step, prospects(batch, rules)
        playing = before.action_mask[:, actions.PASS] == 0
        assert chances[playing] == pytest.approx(now[playing], abs=1e-4)
        step = batch.step(batch.suggest("expert"))
        assert not step.rewards[~step.round_over].any()
        assert_same(
            step.round_over & playing, (step.done | (step.scores.sum(1) > totals(before))) & playing
        )
        chances += stakes * step.rewards
        for game in np.flatnonzero(step.done):
            final = step.scores[game, : (before.seats[game] >= 0).sum()]
            share = (final == final.min()) / (final == final.min()).sum()
            assert not playing[game] or chances[game, : len(final)] == pytest.approx(
                share, abs=1e-4
            )
            chances[game], matches = prospects(batch, rules)[0][game], matches + 1
    assert matches > 5


def totals(step):
    """The sum of the scores in the match that each row's choice belongs to."""
    target = 10 ** (step.observation[:, LAYOUT["target_score"].indices] * 6.0)
    return np.rint(step.observation[:, LAYOUT["score"].indices].sum(axis=1) * target)


def test_a_shaped_reward_worked_out_by_hand():
    def reward(scores, **rules):
        """Seat 0 goes out, and the others score 10 each, which ends the match."""
        game = position("5H", "9C 3C", "4C 6C", scores=scores, **rules)
        batch = Batch(1, 0, rules=game.rules, reward="shaped")
        batch.reset(start=game)
        return batch.step([actions.play("5H")]).rewards[0]

    def expected(to_go):
        luck = (6.487 + 10.641 / 3) * np.sqrt(to_go + 16.403 + 43.37 / 3)
        odds = np.exp(-90 / luck * (1 + 0.393 * 90 / luck))
        chances = np.array([1, odds, odds]) / (1 + 2 * odds)
        return ([1, 0, 0] - chances) / ((chances * (1 - chances) + 0.03) * 80 / luck)

    assert expected(10)[0] == pytest.approx(0.820, abs=1e-3)
    assert reward((0, 90, 90), target_score=100) == pytest.approx(expected(10), abs=1e-5)
    assert reward((400, 490, 490)) == pytest.approx(expected(10), abs=1e-5)
    assert reward((0, 90, 90), max_rounds=1) == pytest.approx(expected(0), abs=1e-5)


def test_pettingzoo_pays_the_shaped_reward_that_a_batch_does():
    env, paid = spoons_v0.env(reward="shaped", max_rounds=4), []
    env.reset(seed=0)
    batch = Batch(1, 0, reward="shaped", restart=False, max_rounds=4)
    step, expected = batch.reset(start=env.game), []
    while not env.game.is_over:
        env.step(env.last()[0]["action_mask"].argmax())
        paid += [list(env.rewards.values())] * any(env.rewards.values())
    while not step.done[0]:
        step = batch.step(step.action_mask.argmax(axis=1))
        expected += step.rewards[step.round_over].tolist()
    assert len(paid) == 4 and np.allclose(paid, expected, atol=1e-6)


@pytest.mark.parametrize("mode", ["sampled", "greedy"])
def test_the_step_picks_random_spoons_for_the_seats_that_leave_them_to_it(mode):
    seats = [True, False, False, False]
    batch = Batch(900, 0, [None, None, "champion", "greedy"], random_spoons=seats, mode=mode)
    batch.reset(start=position("JH 5C", "9C 9D", "3C 3D", "4C 4D"))
    step = batch.step(np.full(900, actions.play("JH")))
    assert (step.phase == RACE).all() and (step.seat == 1).all()
    batch.step(np.full(900, actions.spoon(0)))
    picks = np.array([batch.game(row).view(0).last_spoon for row in range(900)])
    assert np.bincount(picks[:, 0]) / 900 == pytest.approx([1 / 3] * 3, abs=0.05)
    assert np.bincount(picks[:, 2]).min() > 150 and (picks[:, 1] == 0).all()
    with pytest.raises(ValueError, match="random_spoons must be"):
        Batch(2, random_spoons=[0, 1])
