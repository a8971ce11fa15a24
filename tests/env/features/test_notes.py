"""A seat's notes on its rivals, and `master`, which plays by them."""

import copy
import hashlib
import pickle
from dataclasses import replace

import numpy as np
import pytest
from helpers import DATA, assert_same
from numpy.lib.recfunctions import structured_to_unstructured

from spoons_env import LAYOUT, Batch, Game, Phase, Rules, actions, bots, cards, features
from spoons_env.bots import Choices
from spoons_env.events import Kind
from spoons_env.features import POSITION, RECALLED_MOVE, belief_filter
from spoons_env.features.notes import _NOTES

RACE, HELD = list(Phase).index(Phase.SPOONS), LAYOUT["hand_size"].indices


def blank(rows):
    return np.zeros((rows, features.NOTES_SIZE), np.float32)


def choices_of(step):
    arrays = step.seats, step.history, step.history_total
    slots = np.arange(len(step.seat))
    return Choices(step.observation, step.action_mask, slots, step.first, *arrays)


def recalled(game):
    step = Batch(1, 0, rules=game.rules, history=128).reset(start=game)
    return features.recall(choices_of(step), blank(1))


def followed(opponent, steps, games=64, **rules):
    """Each step of seat 0, with its features, the hands and the notes."""
    batch, notes = Batch(games, 0, [None, *[opponent] * 3], 128, **rules), blank(games)
    step = batch.reset()
    for _ in range(steps):
        notes[step.first] = 0
        yield step, features.recall(choices_of(step), notes), batch.hands(), notes
        step = batch.step(batch.suggest("expert"))


def test_the_fitted_likelihoods_are_those_that_checkpoints_were_trained_with():
    assert hashlib.sha256(belief_filter.FILE.read_bytes()).hexdigest()[:16] == "ae6c3ce27213c639"


def masters_play():
    seats = [None, *["regulars"] * 7]
    batch = Batch(6, 0, seats, 128, num_players=[3, 4, 8], etiquette=True)
    master, step, rows = bots.make("master"), batch.reset(), []
    for _ in range(200):
        rows.append(master.probabilities(step))
        step = batch.step(batch.suggest("expert"))
    return np.array(rows)


def test_master_gives_the_probabilities_that_it_did():
    stored = np.load(DATA / "master.npz")["probabilities"]
    assert stored[..., actions.FIRST_SPOON : actions.CALL_RANK].any()
    assert np.abs(masters_play() - stored).max() < 1e-3


def test_stored_notes_mean_what_they_did():
    *_, (*_, notes) = followed("regulars", 150, games=2)
    stored = np.load(DATA / "master.npz")["notes"].view(_NOTES)
    now, stored = (structured_to_unstructured(each) for each in (notes.view(_NOTES), stored))
    assert now == pytest.approx(stored, rel=1e-3, abs=1e-6)


def test_a_habit_counts_by_bayes_rule_once_its_odds_are_ten_to_one():
    def crowding(game):
        moves = recalled(game).moves
        return sum(moves[:, RECALLED_MOVE[f"{role}.rivals"].indices] for role in ("meets", "bumps"))

    game = Game(Rules(3, race_only=True, target_score=10_000), seed=0)
    for _ in range(7):
        assert crowding(game) == pytest.approx([0, 0], abs=1e-6)
        for seat, spoon in enumerate([1, 0, 0]):
            game.apply(seat, actions.spoon(spoon))
    # Each habit began at odds of 0.03, and a hit makes it 1.9 times as likely with lapses of 0.1,
    # or 1.5 with 0.5. "Always spoon 0" has 7 hits. Four that go by the last race have 6: one for
    # each seat, and one for the quietest spoon. Five name the other spoon, and are at the floor.
    hits = np.array([1.9, 1.5]) ** 7 + 4 * np.array([1.9, 1.5]) ** 6
    missed = 5 * 0.02
    # "Stay until you lose" goes by the lots: seats 2, 2, 1, 2, 2, 1 and 2 lost. So it has four hits
    # for seat 1, and names spoon 0; and two for seat 2, once from the floor, and names spoon 1.
    staying = {+1: [1.9**4 * 0.1**2, 1.5**4 * 0.5**2], -1: [0.02 * 1.9, 1.5**2 * 0.5**4]}
    lean = 0
    for side, stays in staying.items():
        whole = 1 + 0.03 * (hits + missed + stays).sum()
        lean += 0.03 * (hits - missed + side * np.array(stays)) @ [0.9, 0.5] / whole
    assert crowding(game) == pytest.approx([lean, -lean], abs=1e-6)


def test_master_picks_evenly_among_copies_of_itself_so_they_cannot_read_it():
    batch = Batch(32, 0, [None, *["master"] * 3], 128, race_only=True, target_score=10_000)
    master, step, likeliest = bots.make("master"), batch.reset(), []
    for _ in range(60):
        chances = master.probabilities(step)
        likeliest += list(chances.max(axis=1) * step.action_mask.sum(axis=1))
        step = batch.step(batch.suggest("random"))
    assert np.mean(np.array(likeliest) > 1.01) < 0.05


@pytest.mark.parametrize("habit", bots.POOLS["regulars"])
def test_master_soon_reads_each_regulars_habit_but_finds_none_in_a_random_picker(habit):
    rules = Rules(race_only=True, max_rounds=40, target_score=10_000)
    batch = Batch(40, 0, ["master", "expert", habit, habit], rules=rules, restart=False)
    batch.reset()
    lost = batch.step(np.full(40, actions.PASS)).races_lost.sum(axis=0)
    lead = (lost[1] - lost[0]) / lost.sum()  # over the expert, which picks at random
    assert abs(lead) < 0.04 if habit.endswith("random") else lead > 0.04


def test_the_notes_tell_a_hands_points_better_than_the_observation_does():
    errors = []
    for step, found, hands, _ in followed("expert", 60):
        rivals = np.take_along_axis(hands @ np.array(cards.POINTS), step.seats[:, 1:4], axis=1)
        plain = features.describe(step.observation, step.action_mask)
        guesses = [x.positions[:, POSITION["players.points"].indices[1:4]] for x in (found, plain)]
        errors.append(
            [np.square(50 * (each + 1) - rivals.clip(max=300)).mean() for each in guesses]
        )
    with_notes, without = np.mean(errors, axis=0)
    assert with_notes < 0.8 * without


def dealt(hands, **setup):
    return Game(Rules(3), 0, hands=hands, discard=["7H"], **setup)


def two_turns(*rivals):
    game = dealt([["3H", "4S", "5D"], *rivals], dealer=0)
    for seat in (1, 2):
        game.apply(seat, game.legal_actions(seat)[0])
    return game


def test_a_rival_who_played_a_low_card_hardly_had_a_king_to_play():
    found = recalled(two_turns(["6H", "9C", "9D"], ["5H", "9S", "6C"]))
    kings = found.moves[0, RECALLED_MOVE["their_powers.matching"].indices[:2, 5]] / 4
    at_random = 2 * 2 / 98  # two cards, and two Kings of hearts among those unseen
    assert (kings < at_random / 2).all() and kings.all()


def test_hidden_cards_change_nothing():
    first = two_turns(["6H", "9C", "9D"], ["5H", "9S", "6C"])
    other = two_turns(["6H", "8C", "AH"], ["5H", "TS", "KH"])
    assert_same(recalled(first), recalled(other))


def test_events_count_once_however_they_arrive():
    for step, found, _, notes in followed("regulars", 12, etiquette=True):
        assert_same(features.recall(choices_of(step), notes), found)
        whole = step.history_total <= 128
        at_once = features.recall(choices_of(step), blank(64))
        assert whole.any() and np.array_equal(at_once.positions[whole], found.positions[whole])


def test_after_missing_events_it_goes_by_the_observation_until_the_next_deal():
    *_, (step, _, _, _) = followed("expert", 8)
    late = replace(choices_of(step), history=0 * step.history, history_total=np.full(64, 999))
    plain = features.describe(step.observation, step.action_mask)
    found, cards_only = features.recall(late, blank(64)), step.phase != RACE
    assert np.array_equal(found.positions, plain.positions) and cards_only.any()
    moves = [
        x.moves[cards_only.repeat(x.move_counts), : plain.moves.shape[1]] for x in (found, plain)
    ]
    assert np.array_equal(*moves)


def test_with_a_pile_that_was_set_up_it_goes_by_the_observation():
    game = Game(Rules(), 0, discard=["3H", "4H", "5H", "6H"])
    step = Batch(1, 0, history=128).reset(start=game)
    plain = features.describe(step.observation, step.action_mask)
    notes = blank(1)
    assert np.array_equal(features.recall(choices_of(step), notes).positions, plain.positions)
    assert not notes.view(_NOTES)["beliefs"]["in_sync"].any()


@pytest.mark.parametrize("opponent", ["random", "regulars"])
def test_the_notes_keep_count_through_hunts_refills_and_razzes(opponent):
    refills = 0
    for step, _, _, notes in followed(opponent, 150, games=16, etiquette=True):
        known = notes.view(_NOTES)[:, 0]["beliefs"]
        stock = step.observation[:, LAYOUT["stock_size"].indices] * LAYOUT["stock_size"].scale
        assert known["in_sync"].all() and np.array_equal(known["in_stock"], np.rint(stock))
        refills += (step.history[:, :, 1] == Kind.REFILL).any()
    assert refills


def test_the_card_that_needs_a_refill_comes_from_the_old_pile():
    known = np.zeros(1, _NOTES)
    events = [(0, Kind.ROUND_START, 0, 0), (0, Kind.DEALT, 51, 1), (0, Kind.UPCARD, 8, 1)]
    events += [(1, Kind.PENALTY, 0, 100), (1, Kind.PLAY, 12, 1), (2, Kind.PENALTY, 0, 1)]
    events += [(-1, Kind.REFILL, 0, 1)]
    step = Batch(1, 0, history=128, num_players=3).reset()
    step.history[0, -7:], step.history_total[:] = events, 7
    step.observation[0, HELD[:3]] = np.array([1, 100, 2])[step.seats[0, :3]] / 8
    step.observation[0, LAYOUT["shown_by"].indices] = 0
    step.observation[0, LAYOUT["stock_size"].indices] = 0
    features.recall(choices_of(step), known.view(np.float32)[None])
    newest = known["beliefs"]["likelihood_ratios"][0, 2, 0] * known["beliefs"]["outside"][0]
    assert newest[8] == pytest.approx(1, abs=0.01)  # the first card of the pile, and not its top


def test_a_dealer_who_showed_no_king_can_hold_one_only_among_the_cards_drawn_since():
    hands = [["3H", "4H", "5D"], ["6H", "9C", "9D"], ["5C", "9S", "6C"]]
    game = dealt(hands, dealer=1, stock=["4C", "4D"])
    for seat, action in ((2, actions.DRAW), (0, actions.play("3H")), (1, actions.show("6H"))):
        game.apply(seat, action)
    game.apply(2, actions.DRAW)
    no_king = (recalled(game).positions[0, POSITION["table.next_lacks_king"].indices] + 1) / 2
    assert 0.85 < no_king < 0.95  # one card, and 8 Kings among about 95 unseen


def test_any_events_and_notes_are_safe_and_misshapen_ones_are_refused():
    step, rng = Batch(64, 0, history=128, num_players=[3, 8]).reset(), np.random.default_rng(0)
    good, notes = choices_of(step), blank(64)
    for turn, highest in enumerate((9, 28, 60, 2**15), 1):
        events = rng.integers(-highest // 4, highest, step.history.shape)
        junk = replace(good, history=events, history_total=np.full(64, 100 * turn))
        assert np.isfinite(features.recall(junk, notes).moves).all()
    damaged = rng.integers(-300, 300, (64, features.NOTES_SIZE // 2)).view(np.float32)
    assert len(features.recall(good, damaged).positions) == 64
    for choices, given, cause in (
        (good, blank(63), "one for every slot"),
        (good, notes[:, 1:], "contiguous float32"),
        (replace(good, history=None), notes, "history=128"),
        (replace(good, history=step.history[:, 1:]), notes, "history=128"),
        (replace(good, seats=step.seats[1:]), notes, "as they come"),
    ):
        with pytest.raises(ValueError, match=cause):
            features.recall(choices, given)


def test_each_seat_of_master_has_its_own_memory_which_a_copy_keeps():
    def steps(batch):
        return [vars(batch.step(batch.suggest("expert"))) for _ in range(40)]

    def table(games):
        batch = Batch(games, list(range(games)), [None, *["master"] * 3], target_score=60)
        batch.reset()
        return batch

    many = table(9)
    assert_same([{k: v[:1] for k, v in step.items()} for step in steps(many)], steps(table(1)))
    twins = copy.deepcopy(many), pickle.loads(pickle.dumps(many))
    assert_same([steps(many)] * 2, [steps(twin) for twin in twins])


def test_master_can_choose_from_a_view_alone():
    game, master, rng = Game(Rules(max_rounds=1), 0), bots.make("master"), np.random.default_rng(0)
    while not game.is_over:
        game.apply(seat := game.to_act[0], master.act(game.view(seat), rng))
    assert game.view(0).turns < 200
