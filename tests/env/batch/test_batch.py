import copy
import pickle
from typing import ClassVar

import numpy as np
import pytest
from helpers import assert_same, random_actions

from spoons_env import Batch, Phase, actions, bots, cards
from spoons_env.bots import PolicyError


def trace(batch, steps=60, choose=lambda step: step.action_mask.argmax(axis=1)):
    seen = [batch.reset()]
    for _ in range(steps):
        seen.append(batch.step(choose(seen[-1])))
    return [vars(step) for step in seen]


class Lowest:
    def act(self, view, rng):
        return view.legal_actions[0]


class LowestInRows:
    def probabilities(self, choices):
        return np.eye(131)[choices.action_mask.argmax(axis=1)]


def test_each_row_shows_what_its_game_shows():
    batch = Batch(12, 0, num_players=[3, 5, 8], etiquette=True, target_score=60)
    step, rng, sizes = batch.reset(), np.random.default_rng(0), set()
    for _ in range(150):
        hands = batch.hands()
        for row in range(12):
            game = batch.game(row)
            view, count = game.view(step.seat[row]), game.rules.num_players
            assert_same(
                (view.observation, view.action_mask), (step.observation[row], step.action_mask[row])
            )
            assert len(view.legal_actions) > 1 and list(Phase)[step.phase[row]] == view.phase
            order = [(view.seat + k * view.direction) % count for k in range(count)]
            assert step.seats[row].tolist() == order + [-1] * (8 - count)
            held = [tuple(np.repeat(cards.NAMES, counts)) for counts in hands[row]]
            assert held == [*game.reveal().hands, *[()] * (8 - count)]
            sizes.add(count)
        step = batch.step(random_actions(step.action_mask, rng))
    assert sizes == {3, 5, 8}


def test_a_large_batch_streams_the_same_observations():
    few, many = trace(Batch(9, 0), 5), trace(Batch(2048, 0, num_threads=2), 5)
    assert_same(few, [{name: array[:9] for name, array in step.items()} for step in many])


def test_a_game_depends_on_neither_its_neighbours_nor_the_threads():
    options = dict(seed=3, players=[None, "expert", "random", None], history=5, target_score=50)
    few, many = trace(Batch(3, **options)), trace(Batch(200, num_threads=3, **options))
    assert_same(few, [{name: array[:3] for name, array in step.items()} for step in many])
    assert_same(many, trace(Batch(200, **options)))


@pytest.mark.parametrize("reward", ["win", "points"])
@pytest.mark.parametrize("max_turns", [1, 3, 1000])
def test_the_steps_of_an_episode_add_up_to_its_result(reward, max_turns):
    batch = Batch(
        64, 1, [None, *["greedy"] * 3], reward=reward, target_score=130, max_turns=max_turns
    )
    step, finished = batch.reset(), 0
    points, returns = np.zeros((2, 64, 4))
    for _ in range(200):
        step = batch.step(step.action_mask.argmax(axis=1))
        points, returns = points + step.round_points, returns + step.rewards
        assert_same(points, step.scores)
        assert_same(step.round_over, step.round_points.any(axis=1))
        assert max_turns > 1 or np.array_equal(step.blocked, step.rounds)
        for row in np.flatnonzero(step.done):
            final = points[row]
            share = (final == final.min()) / (final == final.min()).sum()
            by_points = ((final.sum() - final) / 3 - final) / 100
            expected = (4 * share - 1) / 3 if reward == "win" else by_points
            assert returns[row] == pytest.approx(expected, abs=1e-5)
            points[row] = returns[row] = 0
            finished += 1
    assert finished > 100


def test_a_game_with_no_choice_for_the_caller_gets_one_step_of_pass():
    batch = Batch(5, 0, ["expert"] * 4)
    step = batch.reset()
    assert step.action_mask.nonzero()[1].tolist() == [actions.PASS] * 5 and not step.done.any()
    step = batch.step(batch.suggest("expert"))
    assert step.done.all() and (step.scores.max(axis=1) >= 500).all() and step.races_lost.any()


def test_first_marks_each_seats_first_choice_of_an_episode():
    batch = Batch(1, 0, max_rounds=1)
    step, asked = batch.reset(), set()
    for _ in range(400):
        asked = set() if step.done[0] else asked
        assert step.first[0] == (step.seat[0] not in asked)
        asked.add(step.seat[0])
        step = batch.step(step.action_mask.argmax(axis=1))


@pytest.mark.parametrize(
    "spoil",
    [
        lambda a: a[:-1],
        lambda a: a[:, None],
        lambda a: a.astype(float),
        lambda a: a > 0,
        lambda a: None,
        lambda a: [*a[:-1], [1]],
        lambda a: [*a[:-1], 2**70],
        lambda a: [*a[:-1], 131],
        lambda a: [*a[:-1], -1],
        lambda a: [*a[:-1], actions.RAZZ],
        lambda a: a.astype(np.uint64) + np.uint64(2**63),
    ],
)
def test_refused_actions_leave_the_whole_batch_as_it_was(spoil):
    batch, twin = Batch(4, 0), Batch(4, 0)
    good = batch.reset().action_mask.argmax(axis=1)
    with pytest.raises(ValueError, match=r"whole number|Game 3: Seat \d may not"):
        batch.step(spoil(good))
    twin.reset()
    assert_same(vars(batch.step(good.astype(np.uint8))), vars(twin.step(good)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"num_games": 0}, "number of games"),
        ({"num_games": 10**9}, "number of games"),
        ({"num_games": 10**6, "history": 4096}, "less history"),
        ({"num_players": []}, "table sizes"),
        ({"num_players": [4, 9]}, "num_players"),
        ({"players": [None]}, "1 entries for a table of 4"),
        ({"players": [None, "expret", None, None]}, "Did you mean 'expert'"),
        ({"players": [None, Lowest, None, None]}, "instance"),
        ({"players": [None, 3, None, None]}, "not a policy"),
        ({"etiquete": True}, "Did you mean 'etiquette'"),
    ],
)
def test_a_wrong_option_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        Batch(**{"num_games": 2} | options)


def test_nothing_reaches_the_engine_before_a_reset():
    batch = Batch(1)
    for use in (lambda: batch.step([0]), batch.hands, lambda: batch.game(0)):
        with pytest.raises(ValueError, match="reset"):
            use()


@pytest.mark.parametrize("policy", [Lowest(), LowestInRows()])
def test_both_kinds_of_policy_play_as_the_caller_would(policy):
    def results(batch):
        steps = trace(batch, 300)
        return [
            next(s["scores"][row].tolist() for s in steps if s["done"][row]) for row in range(6)
        ]

    seated = Batch(6, 2, [policy, None, policy, "expert"], max_rounds=1)
    assert results(seated) == results(Batch(6, 2, [None, None, None, "expert"], max_rounds=1))


@pytest.mark.parametrize("bot", ["eager", "expert", bots.make("search", playouts=8)])
def test_following_suggestions_is_the_same_as_seating_the_bot(bot):
    seated = Batch(4, 0, [bot] * 4, max_rounds=2, etiquette=True)
    seated.reset()
    expected = seated.step([actions.PASS] * 4).scores
    batch, finals = Batch(4, 0, max_rounds=2, etiquette=True), {}
    batch.reset()
    while len(finals) < 4:
        step = batch.step(batch.suggest(bot))
        finals = {row: step.scores[row] for row in np.flatnonzero(step.done)} | finals
    assert_same([finals[row] for row in range(4)], list(expected))


def test_a_policy_with_a_memory_has_a_copy_for_each_seat_reset_for_each_episode():
    class Remembering(Lowest):
        resets: ClassVar = []

        def reset(self):
            self.resets.append(id(self))
            self.seat, self.turns = None, 0

        def act(self, view, rng):
            assert self.seat in (None, view.seat) and self.turns <= view.turns
            self.seat, self.turns = view.seat, view.turns
            return super().act(view, rng)

    policy = Remembering()
    trace(Batch(3, 0, [None, policy, policy], num_players=3, max_rounds=1), 100)
    assert len(set(policy.resets)) == 3 * 2 < len(policy.resets)


def test_probabilities_are_sampled_or_the_likeliest_is_taken():
    class Leaning:
        def probabilities(self, choices):
            return np.tile(np.arange(131) >= 52, (len(choices.slot), 1)) * 3.0 + 1

    def share_of_plays(mode):
        batch = Batch(3000, 0, mode=mode)
        mask = batch.reset().action_mask
        even = mask[:, :52].sum(axis=1) == mask[:, 52:].sum(axis=1)
        return (batch.suggest(Leaning())[even] < 52).mean()

    assert share_of_plays("greedy") == 0
    assert share_of_plays("sampled") == pytest.approx(1 / 5, abs=0.04)


@pytest.mark.parametrize(
    ("method", "answer", "cause"),
    [
        ("act", lambda view, rng: 1 / 0, "ZeroDivisionError"),
        ("act", lambda view, rng: actions.RAZZ, "illegal action"),
        ("act", lambda view, rng: "draw", "whole number"),
        ("probabilities", lambda choices: np.ones(3), "shape"),
        ("probabilities", lambda choices: 1 - choices.action_mask, "illegal"),
        ("probabilities", lambda choices: choices.action_mask * np.nan, "not finite"),
    ],
)
def test_a_faulty_policy_is_named_with_its_seed_and_position(method, answer, cause):
    policy = type("Faulty", (), {method: staticmethod(answer)})()
    with pytest.raises(PolicyError, match=rf"(?s)'Faulty'.*{cause}.*seed: \d+. Position: View"):
        Batch(2, 0, [policy] * 4).reset()


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda b: pickle.loads(pickle.dumps(b))])
def test_a_copy_of_a_batch_plays_on_alike(duplicate):
    batch = Batch(130, 0, [None, "expert", Lowest(), None], history=3, num_threads=2)
    chosen = batch.reset().action_mask.argmax(axis=1)
    assert_same(vars(duplicate(batch).step(chosen)), vars(batch.step(chosen)))


def test_a_kept_view_of_a_step_is_never_written_again():
    batch = Batch(600, 0)
    step = batch.reset()
    kept, expected = step.observation[5, :65], step.observation[5, :65].copy()
    for _ in range(20):
        step = batch.step(step.action_mask.argmax(axis=1))
        assert not np.shares_memory(kept, step.observation)
    assert_same(kept, expected)


def test_a_caller_may_scribble_on_a_step():
    batch = Batch(4, 0)
    step = batch.reset()
    expected = step.action_mask.argmax(axis=1)
    step.action_mask[:] = 0
    assert_same(batch.suggest(LowestInRows()), expected)
