"""`Batch.branch`: a copy plays on as its row would, and new luck changes nothing that is known."""

import copy
import pickle
import threading
from collections import Counter

import numpy as np
import pytest
from helpers import DATA, assert_same, do, position

from spoons_env import Batch, Game, Rules, actions, bots

RIVALS = [None, "regulars", "strangers", bots.Switching(["eager", "expert"], every=1)]
CHOICE = ("observation", "action_mask", "seat", "phase", "first", "history", "history_total")


def under_way(steps=25, games=12, players=RIVALS, **options):
    batch = Batch(games, 3, players, **options)
    step = batch.reset()
    for _ in range(steps):
        step = batch.step(batch.suggest("expert"))
    return batch, step


def played(batch, steps=30, rows=slice(None), adviser="regulars"):
    seen = [vars(batch.step(batch.suggest(adviser))) for _ in range(steps)]
    seen.append({"lineups": batch.lineups(), "hands": batch.hands()})
    return [{name: array[rows] for name, array in each.items()} for each in seen]


@pytest.mark.parametrize("reward", ["win", "shaped"])
def test_a_copy_plays_on_as_its_row_does_into_later_episodes(reward):
    rules = [Rules(3), Rules(etiquette=True), Rules(race_only=True), Rules(reshuffle=False)] * 3
    options = {"rules": rules, "target_score": 150, "history": 5, "random_spoons": True}
    batch, step = under_way(reward=reward, **options)
    rows = [7, 0, 7, 2, 9, 4]
    branch, first = batch.branch(rows)
    assert_same(*([getattr(s, f)[r] for f in CHOICE] for s, r in ((first, ...), (step, rows))))
    assert len(branch) == 6 and not first.rewards.any() and not first.done.any()
    copies = played(branch, 150)
    assert_same(copies, played(batch, 150, rows))
    assert sum(each["done"] for each in copies[:-1]).all()
    branch.reset(start=[Game(branch.game(row).rules, 0) for row in range(6)])


def test_the_batch_is_left_as_it_was():
    batch, _ = under_way(history=4, records=True)
    before = batch.save()
    for seeds in (None, 1):
        played(batch.branch(np.arange(12) % 2 == 0, seeds)[0], adviser="random")
    assert batch.save() == before


def test_a_finished_game_stays_finished_and_pays_nothing_more():
    batch, step = under_way(15, restart=False, max_rounds=1)
    branch, first = batch.branch(range(12), seeds=0)
    assert 0 < step.done.sum() < 12
    assert_same((first.done, first.scores), (step.done, step.scores))
    assert not branch.step(branch.suggest("expert")).rewards[step.done].any()


def test_seeds_draw_only_the_unknown_anew_and_alike_where_they_are_equal():
    batch, step = under_way(history=8, target_score=150)
    branch, first = batch.branch([4, 4, 4], seeds=[5, 5, 6])
    assert_same(*([getattr(s, f)[r] for f in CHOICE] for s, r in ((first, ...), (step, [4] * 3))))
    assert_same(branch.lineups(), batch.lineups()[[4] * 3])
    real, *copies = (game.reveal() for game in [batch.game(4), *map(branch.game, range(3))])
    assert all((t.hands, sorted(t.stock)) == (real.hands, sorted(real.stock)) for t in copies)
    assert real.stock != copies[0].stock == copies[1].stock != copies[2].stock
    later = np.array([each["observation"] for each in played(branch, 150)[:-1]])
    assert (later[:, 0] == later[:, 1]).all() and (later[-1, 0] != later[-1, 2]).any()


def test_the_batchs_own_seed_does_not_bring_its_deals_back():
    batch, _ = under_way(0)
    branch, _ = batch.branch(range(12), seeds=3)
    seeds = [{each._runner.buffers.seed_of(row) for row in range(12)} for each in (batch, branch)]
    assert len(seeds[0] | seeds[1]) == 24


def test_each_card_of_the_stock_is_as_likely_to_come_next():
    batch = Batch(1, 0, rules=Rules(3))
    batch.reset(start=position("7C 7D", "3C", "4C", stock="5D 6D 6D 9S", bare=True))
    branch, _ = batch.branch([0] * 1000, seeds=np.arange(1000))
    tops = Counter(branch.game(row).reveal().stock[0] for row in range(1000))
    assert tops == pytest.approx({"5D": 250, "6D": 500, "9S": 250}, abs=50)


@pytest.mark.parametrize("reshuffle", [False, True])
def test_a_stock_that_was_turned_over_unshuffled_keeps_its_order(reshuffle):
    game = position("2C 3C", "7D 9C", "4C 5C", bare=True, reshuffle=reshuffle)
    batch = Batch(1, 0, rules=game.rules)
    batch.reset(start=do(game, "draw"))
    batch.restore(batch.save())

    def keeps_its_order():
        return batch.branch([0], 1)[0].game(0).reveal().stock == batch.game(0).reveal().stock

    assert keeps_its_order() != reshuffle
    while not batch.step(batch.suggest("expert")).round_over:
        pass
    assert not keeps_its_order()


def test_a_save_from_before_branches_shows_which_stocks_were_turned_over():
    batch = Batch(4, rules=Rules(8, reshuffle=False), records=True)
    batch.restore((DATA / "batch-2-unshuffled.npz").read_bytes())
    branch, _ = batch.branch(range(4), seeds=0)
    turned = []
    for row in range(4):
        kinds = [e.kind.name for e in batch.game(row).events()]
        turned.append([k for k in kinds if k in ("REFILL", "ROUND_START")][-1] == "REFILL")
        assert (branch.game(row).reveal().stock == batch.game(row).reveal().stock) == turned[-1]
    assert 0 < sum(turned) < 4


def twice_redrawn():
    batch, _ = under_way(20, games=3, records=True, history=4096)
    for seeds in (1, 2):
        batch, _ = batch.branch([1, 0, 2], seeds)
        for _ in range(15):
            step = batch.step(batch.suggest("expert"))
    return batch, step


def test_a_game_with_new_luck_keeps_its_past():
    batch, step = twice_redrawn()
    restored, started = (Batch(3, 9, RIVALS, records=True, history=4096) for _ in range(2))
    restored.restore(batch.save())
    started.reset(start=[pickle.loads(pickle.dumps(batch.game(row))) for row in range(3)])
    for each in (batch, restored, started):
        assert_same(each.points_by_round().clip(0).sum(axis=1), step.scores)
        for row, total in enumerate(step.history_total):
            assert_same(np.array(each.game(row).history(0)), step.history[row, -total:])
    assert_same(played(restored), played(batch))
    game = started.game(0)
    game.apply(0, game.legal_actions(0)[0])
    *_, last = game._positions()
    assert last.reveal() == game.reveal() and last.events() == game.events()
    with pytest.raises(ValueError, match="drawn anew"):
        game.record()


def test_a_stored_branch_opens():
    batch = Batch(2, players=RIVALS, records=True)
    step = batch.restore((DATA / "batch-3.npz").read_bytes())
    assert_same(batch.points_by_round().clip(0).sum(axis=1), step.scores)
    assert step.scores.tolist() == [[0, 5, 30, 95], [260, 165, 90, 110]]
    assert batch.game(1).names[1:3] == (
        "regulars.hoarder.stay_or_up",
        "strangers.miser.avoid_loser",
    )


class Moody:
    """Its play depends on every random number and every view that it has had."""

    def reset(self):
        self.mood = 0

    def act(self, view, rng):
        self.mood += int(rng.integers(1000)) + len(view.hand)
        plays = [action for action in view.legal_actions if action < 52] or view.legal_actions
        return plays[self.mood % len(plays)]


class BySlot:
    def __init__(self):
        self.seen = {}

    def probabilities(self, choices):
        for slot, first, mask in zip(choices.slot, choices.first, choices.action_mask, strict=True):
            self.seen[slot] = (0 if first else self.seen[slot]) + int(mask.sum())
        seen = np.array([self.seen[slot] for slot in choices.slot])
        return (1 + (np.arange(actions.NUM_ACTIONS) + seen[:, None]) % 7) ** 4.0


class Forking(BySlot):
    def fork(self):
        return Forking()


@pytest.mark.parametrize("kind", [Moody, BySlot, Forking, lambda: bots.make("master")])
@pytest.mark.parametrize("steps", [0, 12])
def test_players_keep_their_memories_and_share_none(kind, steps):
    player = kind()
    batch, _ = under_way(steps, 4, [None, player, player, "expert"])
    alone = copy.deepcopy(batch)
    branch, _ = batch.branch([3, 1, 1, 0, 2])
    for _ in range(4):  # in turns, so that a shared memory would show
        expected = played(alone, 5)
        assert_same(played(batch, 5), expected)
        rows = [{name: each[name][[3, 1, 1, 0, 2]] for name in each} for each in expected]
        assert_same(played(branch, 5), rows)


@pytest.mark.parametrize("kind", [Moody, Forking])
def test_a_memory_from_before_new_luck_is_made_again_after_a_restore(kind):
    players = [None, kind(), "expert", kind()]
    branch, _ = under_way(10, 3, players)[0].branch([2, 0], seeds=1)
    played(branch, 5)
    restored = Batch(2, 0, players)
    restored.restore(branch.save())
    assert_same(played(restored, 15), played(branch, 15))


def test_an_adviser_keeps_its_memory_without_being_shown_the_past_again():
    class Counted(Moody):
        calls = 0

        def act(self, view, rng):
            Counted.calls += 1
            return super().act(view, rng)

    batch, adviser = Batch(3, 0, RIVALS, records=True), Counted()
    batch.reset()
    played(batch, 10, adviser=adviser)
    assert_same(played(batch.branch([2])[0], 5, adviser=adviser), played(batch, 5, [2], adviser))
    assert Counted.calls == 3 * 15 + 5


def test_a_memory_that_cannot_be_kept_apart_is_refused():
    class Late(BySlot):
        reads = False

        def probabilities(self, choices):
            return choices.action_mask + 0.0 * (choices.slot[:, None] if self.reads else 0)

    late, locked = Late(), BySlot()
    locked.lock = threading.Lock()
    with pytest.raises(bots.PolicyError, match="A branch needs a copy"):
        under_way(3, 2, [None, locked, locked, locked])[0].branch([0])
    branch, _ = under_way(3, 2, [None, late, late, late])[0].branch([0])
    late.reads = True
    with pytest.raises(bots.PolicyError, match="Give it a fork"):
        played(branch)


@pytest.mark.parametrize(
    ("rows", "seeds", "message"),
    [
        *[
            (rows, None, "from 0 to 11")
            for rows in (3, [12], [-1], [0.5], [[0]], [True], "0", None)
        ],
        ([], None, "at least one"),
        ([False] * 12, None, "at least one"),
        ([0, 1], [1], "one for each of 2 games"),
        ([0, 1], [1, -1], "seed must be a whole number"),
        ([0, 1], np.array([0.5, 1]), "seed must be a whole number"),
    ],
)
def test_bad_arguments_are_refused(rows, seeds, message):
    with pytest.raises(ValueError, match=message):
        under_way(0)[0].branch(rows, seeds)


def test_a_batch_that_has_not_begun_is_refused():
    with pytest.raises(ValueError, match="Call reset"):
        Batch(2).branch([0])
