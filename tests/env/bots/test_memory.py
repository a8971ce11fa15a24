"""However a player is seated, asked, copied, saved or started, it plays as it would have."""

import copy
import pickle
from typing import ClassVar

import numpy as np
import pytest
from helpers import DATA, assert_same, position, wander

from spoons_env import Batch, Game, Rules, actions, bots, play

SHORT = {"max_rounds": 4}


class Stubborn:
    """Its moves hang on every choice that it has had, and on those that it drew at random."""

    def reset(self):
        self.sum = 0

    def act(self, view, rng):
        plays = [a for a in view.legal_actions if a < 52] or view.legal_actions
        self.sum += int(rng.integers(100)) + len(view.hand)
        return plays[self.sum % len(plays)]


class BySlot:
    """A recurrent policy that has no `fork`."""

    history = 2

    def __init__(self):
        self.sums = np.zeros(1000, int)

    def probabilities(self, choices):
        self.sums[choices.slot[choices.first]] = 0
        self.sums[choices.slot] += choices.action_mask.sum(axis=1) + choices.history_total
        order = (np.arange(1, 132) * (self.sums[choices.slot, None] % 7 + 1)) % 137 + 1
        order = (order + 200 * (np.arange(131) < 52)) * choices.action_mask
        return order == order.max(axis=1, keepdims=True)


PLAYERS = {
    "master": lambda: "master",
    "in a pool": lambda: bots.Pool({"master": 1, "regulars": 1}),
    "act": Stubborn,
    "by slot": BySlot,
}


def play_on(batch, steps):
    return [copy.deepcopy(vars(batch.step(batch.suggest("expert")))) for _ in range(steps)]


@pytest.mark.parametrize("player", PLAYERS)
@pytest.mark.parametrize("start", ["dealt", "game", "view"])
def test_a_restored_batch_goes_on_as_the_saved_one(player, start):
    def batch(seed):
        return Batch(5, seed, [None, PLAYERS[player](), "regulars", "expert"], **SHORT)

    *_, midway = wander(1, 30, **SHORT)
    first, second = batch(0), batch(1)
    first.reset(start={"dealt": None, "game": midway, "view": midway.view(0)}[start])
    play_on(first, 25)
    saved, twin = first.save(), pickle.loads(pickle.dumps(first))
    expected = play_on(first, 40)
    for each in (first, second):
        each.restore(saved)
        assert_same(play_on(each, 40), expected)
    assert_same(play_on(twin, 40), expected)


def test_a_saved_batch_of_version_2_opens_with_its_players_memories():
    batch = Batch(2, 9, [None, "master", "regulars", "expert"], **SHORT)
    batch.restore((DATA / "batch-2.npz").read_bytes())
    again = Batch(2, 0, [None, "master", "regulars", "expert"], **SHORT)
    again.reset()
    play_on(again, 20)
    assert_same(play_on(batch, 30), play_on(again, 30))


def test_a_view_gives_master_the_memory_that_a_seat_does():
    master, seated = bots.make("master"), bots.make("master")
    batch = Batch(1, 3, [None, "regulars", "regulars", "regulars"], 128, max_rounds=6)
    step, gaps = batch.reset(), []
    while not step.done[0]:
        view, values = batch.game(0).view(0), seated.values(step)
        expected = seated.probabilities(step)
        twin, choices = master.at([view])
        assert master.values(view) == values[0]
        assert np.array_equal(twin.probabilities(choices), expected)
        gaps.append(np.abs(master.fork().probabilities(without_events(choices)) - expected).max())
        step = batch.step([master.act(view, np.random.default_rng(0))])
    assert max(gaps) > 0.3  # so the memory matters


def without_events(choices):
    return bots.Choices(**vars(choices) | {"history": 0 * choices.history})


class Decided:
    """`master`, but it draws no lot between spoons that it likes equally."""

    def __init__(self):
        self.master = bots.make("master").fork()
        self.history = self.master.history

    def fork(self):
        return Decided()

    def probabilities(self, choices):
        return np.eye(131)[self.master.probabilities(choices).argmax(axis=1)]


def test_a_match_that_is_played_on_is_the_match_that_would_have_been():
    players = [Decided(), BySlot(), BySlot(), BySlot()]
    whole = play(Game(Rules(**SHORT), 5), players, 0, mode="greedy").record()
    for cut in (40, 150):
        part = Game.replay(whole | {"actions": whole["actions"][:cut]})
        assert play(part, players, 0, mode="greedy").record() == whole


@pytest.mark.parametrize(
    "adviser", [lambda: bots.make("master"), BySlot], ids=["master", "by slot"]
)
def test_advice_is_the_same_however_seldom_or_often_it_is_asked(adviser):
    always, seldom = (Batch(3, 2, history=128, mode="greedy", **SHORT) for _ in range(2))
    first, second = adviser(), adviser()
    always.reset(), seldom.reset()
    for number in range(200):
        advice, step = always.suggest(first), always._runner.repeat()
        if number % 37 == 20:
            sure = step.phase != 6  # equal spoons are drawn from
            assert all((seldom.suggest(second) == advice)[sure].all() for _ in range(2))
        always.step(advice), seldom.step(advice)


def test_where_the_past_is_unknown_a_memory_is_refused():
    batch = Batch(1, 0)
    batch.reset()
    play_on(batch, 30)
    game, rng = batch.game(0), np.random.default_rng(0)
    view, kept = game.view(game.to_act[0]), Game(seed=0)
    for ask in (
        lambda: bots.make("master").act(view, rng),
        lambda: bots.make("master").act(pickle.loads(pickle.dumps(kept.view(0))), rng),
        lambda: play(game, "master"),
        lambda: batch.suggest(Stubborn()),
        lambda: Batch(1, 0, [None, Stubborn(), None, None]).restore(batch.save()),
    ):
        with pytest.raises(ValueError, match="records=True"):
            ask()
    assert bots.make("champion").act(view, rng) in view.legal_actions


def test_a_view_keeps_its_own_past_while_the_game_and_its_copies_move_on():
    game = position("KH 7S 3C", "9H 4H", "2C 5D")
    game.apply(0, actions.play("KH"))
    view, twin, seen = game.view(0), game.clone(), game.history(0)
    game.apply(0, actions.seat(1))
    twin.apply(0, actions.seat(2))
    assert view.history() == seen and [each.hand for each in view.earlier()] == [("3C", "7S", "KH")]
    assert (game.history(0)[len(seen)].value, twin.history(0)[len(seen)].value) == (1, 2)
    assert Game.replay(twin.record()).events() == twin.events()


def test_positions_share_the_past_and_so_take_no_more_room_as_it_grows():
    record = play(Game(Rules(max_rounds=2), 0), "eager", 0).record()
    games = list(Game.positions(record))
    assert len({id(game._move_log) for game in games}) == 1
    assert games[9].record()["actions"] == record["actions"][:9]
    assert len(pickle.dumps(games[9])) < len(pickle.dumps(games[-1]))
    play(games[9], "greedy", 0)
    assert games[-1].record() == record


class Counting:
    asked: ClassVar[list[int]] = []

    def probabilities(self, choices):
        self.asked.append(len(choices.observation))
        return choices.action_mask


def test_a_policy_without_a_memory_is_not_shown_the_past():
    *_, midway = wander(1, 200)
    batch = Batch(1, 0, [Counting()] * 4, restart=False, records=True)
    batch.reset(start=midway)
    end = batch.game(0)
    later = list(zip(Game.positions(end.record()), end._moves, strict=False))[midway._moves_made :]
    assert sum(Counting.asked) == sum(len(g.legal_actions(seat)) > 1 for g, (seat, _) in later)


def test_each_row_may_have_a_start_of_its_own():
    small, large = Game(Rules(3), 1), Game(Rules(4), 2)
    starts = [small, large.view(large.to_act[0]), large, small]
    batch = Batch(4, 0, num_players=[3, 4], history=4)
    step = batch.reset(start=starts)
    assert [
        batch.game(row).reveal() == start.reveal() for row, start in enumerate([small, large])
    ] == [True, False]
    assert batch.game(2).record()["seed"] == 2 and (step.seats >= 0).sum(axis=1).tolist() == [
        3,
        4,
        4,
        3,
    ]
    with pytest.raises(ValueError, match="one for each of 4 games"):
        batch.reset(start=starts[:3])
    with pytest.raises(ValueError, match="its row"):
        Batch(2, rules=[small.rules, large.rules]).reset(start=[large, small])


def test_beliefs_weigh_a_sample_but_cannot_break_what_is_known():
    view, weights = position("3C 4C", "5C 6C", "7C 9C").view(0), np.ones((3, 52))
    weights[1] = np.arange(52) == actions.play("AS")
    weights[2, actions.play("3C")] = 0
    for seed in range(20):
        hands = Game.from_view(view.believing(weights), seed).reveal().hands
        assert hands[1] == ("AS", "AS") and "3C" not in hands[2]
    weights[2] = weights[1]  # there are only two of them
    assert Game.from_view(view.believing(weights), 0).view(0) == view
    with pytest.raises(ValueError, match="shape"):
        view.believing(weights[:2])
