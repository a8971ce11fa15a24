"""Line-ups, pools, seeds and rules for each game; starts; saving; and playing one game."""

import io
import random

import gymnasium
import numpy as np
import pytest
from helpers import DATA, assert_same, damaged, do, in_every_phase, position, random_actions

from spoons_env import Batch, Game, Rules, bots, play, records

SHORT = {"max_rounds": 1, "max_turns": 20}


class Noting:
    """Plays at random, and notes each seat's episodes."""

    def __init__(self, history=0):
        self.history, self.slots, self.asked = history, [], []

    def probabilities(self, choices):
        self.slots += choices.slot[choices.first].tolist()
        self.asked.append(choices)
        return choices.action_mask


def run(batch, count):
    return [vars(batch.step(batch.suggest("eager"))) for _ in range(count)]


def from_the_deal(batch, count):
    batch.reset()
    return run(batch, count)


def test_each_game_has_its_own_seed_rules_and_line_up():
    seeds, rules = [5, 9, 5], [Rules(3, **SHORT), Rules(5, etiquette=True), Rules(3, **SHORT)]
    lineups = [[None, "greedy", "eager"], ["expert", None, None, "eager", None], [None] * 3]
    together = Batch(3, seeds, lineups, rules=rules)
    seen = from_the_deal(together, 60)
    for row in range(3):
        alone = Batch(1, [seeds[row]], lineups[row], rules=rules[row])
        for ours, theirs in zip(seen, from_the_deal(alone, 60), strict=True):
            assert_same(ours["observation"][row], theirs["observation"][0])
        assert together.game(row).rules == rules[row]
    twins = Batch(2, [7, 7])
    assert_same(*twins.reset().observation)


def test_a_pool_draws_by_weight_for_each_seat_and_keeps_its_member_for_the_episode():
    common, rare = Noting(), Noting()
    pool = bots.Pool({common: 3, rare: 1, "expert": 0})
    batch = Batch(500, 0, [None, pool, pool, pool], restart=False, **SHORT)
    draws = []
    for _ in range(2):
        step = batch.reset()
        while not step.done.all():
            step = batch.step(batch.suggest("eager"))
        assert not set(common.slots) & set(rare.slots)
        assert len(rare.slots) / len(common.slots + rare.slots) == pytest.approx(0.25, abs=0.04)
        draws.append(set(rare.slots))
        common.slots, rare.slots = [], []
    assert len(draws[0] & draws[1]) / len(draws[0]) == pytest.approx(0.25, abs=0.08)
    assert len({slot // 4 for slot in draws[0]}) > 0.7 * len(draws[0])  # not whole tables


def test_the_line_ups_and_the_points_by_round_are_those_of_each_game():
    players = [None, "regulars", "greedy", "regulars"]
    batch = Batch(6, 0, players, num_players=[3, 4], restart=False, records=True, max_rounds=3)
    batch.reset()
    for _ in range(30):
        batch.step(batch.suggest("expert"))
    names, points = np.array([*batch.policy_names, "caller"]), batch.points_by_round()
    assert len(np.unique((points >= 0).sum(axis=(1, 2)))) > 1
    for row, lineup in enumerate(batch.lineups()):
        game = batch.game(row)
        size = game.rules.num_players
        assert tuple(names[lineup[:size]]) == game.names
        assert tuple(points[row, :, :size].clip(0).sum(axis=0)) == game.view(0).scores
    unrecorded = Batch(2, 0)
    unrecorded.reset()
    with pytest.raises(ValueError, match="records=True"):
        unrecorded.points_by_round()


def test_a_pool_stands_wherever_a_policy_does():
    pool, only = bots.Pool({"expert": 3, "random": 1}), bots.Pool({bots.Pool({"greedy": 2}): 5})
    batch = Batch(64, 0)
    batch.reset()
    assert_same(batch.suggest(only), batch.suggest("greedy"))
    modes = ("vector_entry_point", "sync")
    pair = [gymnasium.make_vec("Spoons-v0", 4, mode, opponents=pool, **SHORT) for mode in modes]
    ours, theirs = (envs.reset(seed=0, options={"dealer": 0}) for envs in pair)
    for _ in range(40):
        assert_same(ours, theirs)
        chosen = ours[-1]["action_mask"].argmax(axis=1)
        ours, theirs = (envs.step(chosen) for envs in pair)


def test_without_restarts_each_game_is_played_once_and_paid_once():
    batch, again = (
        Batch(40, 3, [None, *["eager"] * 3], restart=r, max_rounds=2) for r in (False, True)
    )
    step, total, expected = batch.reset(), 0, np.zeros((40, 4))
    again.reset()
    while not step.done.all():
        over, step = step.done, batch.step(np.where(step.done, -7, batch.suggest("greedy")))
        expected[~over] += again.step(again.suggest("greedy")).rewards[~over]
        total += step.rewards
        assert (step.done >= over).all() and not step.rounds[over].any()
    assert_same(total, expected)
    assert [list(batch.game(row).view(0).scores) for row in range(40)] == step.scores.tolist()


def test_every_row_starts_from_a_game_and_plays_on_as_it_would():
    game = do(position("KH 5C 6C", "9C 9H", "3C 5D"), "play KH")
    batch, before = Batch(16, 0, history=6, num_players=3), game.record()
    step = batch.reset(start=game)
    assert_same(step.observation, [game.view(0).observation] * 16)
    assert_same(step.history, [game.history(0)[-6:]] * 16)
    assert all(batch.game(row).reveal() == game.reveal() for row in range(16))
    assert len(set(batch.suggest("random"))) == 2 and game.record() == before
    ends = Batch(2, 0, ["greedy"] * 3, restart=False, num_players=3).reset(start=game).scores
    while not game.is_over:
        game.apply(
            game.to_act[0],
            bots.make("greedy").act(game.view(game.to_act[0]), np.random.default_rng()),
        )
    assert ends.tolist() == [list(game.view(0).scores)] * 2


def test_each_row_is_its_own_sample_of_a_view_and_knows_no_more():
    games = [position("KH 5H 6C", other, "3C 5D") for other in ("9C 9H", "2D AS")]
    batches = [Batch(32, 1, num_players=3) for _ in games]
    for batch, game in zip(batches, games, strict=True):
        batch.reset(start=game.view(0))
        assert all(batch.game(row).view(0) == game.view(0) for row in range(32))
    assert_same(*(batch.hands() for batch in batches))
    assert len(np.unique(batches[0].hands(), axis=0)) == 32


def test_a_batch_starts_and_is_restored_in_every_phase():
    for phase, game in in_every_phase().items():
        for start in (game, game.view(0)) if phase != "over" else ():
            batch = Batch(4, 0, rules=game.rules)
            step = batch.reset(start=start)
            assert_same(batch.restore(batch.save()).observation, step.observation)


def mixed_batch(seed=0, **options):
    players = [None, bots.Pool({"eager": 1, "expert": 1}), None, "random", None]
    return Batch(6, seed, players, 5, num_players=[3, 5], etiquette=True, **SHORT, **options)


@pytest.mark.parametrize("restart", [True, False])
def test_a_restored_batch_goes_on_exactly(restart):
    batch, other = mixed_batch(restart=restart), mixed_batch(99, restart=restart)
    step = batch.reset()
    for _ in range(30):
        again = other.restore(batch.save())
        for name in ("observation", "action_mask", "seat", "first", "history", "history_total"):
            assert_same(getattr(again, name), getattr(step, name))
        assert_same(seen := run(batch, 3), run(other, 3))
        step = type(step)(**seen[-1])


def test_a_stored_batch_of_version_1_goes_on_as_it_did():
    batch, stored = mixed_batch(), mixed_batch(99)
    from_the_deal(batch, 25)
    stored.restore((DATA / "batch-1.npz").read_bytes())
    assert_same(run(stored, 40), run(batch, 40))


def test_a_policy_is_told_to_begin_again_after_a_restore():
    batch = Batch(8, 0, [None, *[policy := Noting()] * 3])
    from_the_deal(batch, 5)
    policy.slots, policy.asked = [], []
    batch.restore(batch.save())
    run(batch, 5)
    assert sorted(policy.slots) == sorted({slot for c in policy.asked for slot in c.slot}) != []


def test_damaged_or_forged_bytes_are_refused_or_play_safely():
    batch, rng, refused = mixed_batch(), random.Random(0), 0
    from_the_deal(batch, 25)
    good = batch.save()
    arrays = dict(np.load(io.BytesIO(good)))
    for number in range(400):
        name = rng.choice([name for name in arrays if name != "format" and arrays[name].size])
        forged, file = arrays[name].copy(), io.BytesIO()
        forged.flat[rng.randrange(forged.size)] = np.array(
            rng.choice([-1, 0, 1, 2, 6, 9, 120])
        ).astype(forged.dtype)
        np.savez(file, **arrays | {name: forged})
        before = batch.hands()
        try:
            step = batch.restore(damaged(good, rng) if number % 10 == 0 else file.getvalue())
        except ValueError:
            assert_same(batch.hands(), before)
            refused += 1
            continue
        for _ in range(20):
            step = batch.step(random_actions(step.action_mask, np.random.default_rng(number)))
    assert 150 < refused < 350


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda b: b.reset(1, start="game"), "a Game or a View"),
        (lambda b: b.reset(1, start=Game(Rules(8))), "rules=start.rules"),
        (lambda b: b.reset(start=Game(Rules(max_rounds=1)).view(0)), "rules=start.rules"),
        (lambda b: b.reset(start=play(Game(), "eager")), "is over"),
        (lambda b: b.reset([1, 2]), "one for each of 3 games"),
        (lambda b: b.reset([1, 2, -3]), "seed must be"),
        (lambda b: b.restore("file.npz"), "Give the bytes"),
        (lambda b: b.restore(b"junk"), "not a whole, saved Batch"),
        (lambda b: b.restore((DATA / "batch-1.npz").read_bytes()), "same arguments"),
        (lambda b: Batch(3, players=[[None] * 4] * 2), "2 line-ups for 3 games"),
        (lambda b: Batch(2, players=[[None] * 4, [None] * 3]), "3 entries"),
        (lambda b: Batch(2, players=[[None] * 4, "expert"]), "must be a list"),
        (lambda b: Batch(3, rules=[Rules()] * 2), "one for each of the 3 games"),
        (lambda b: Batch(3, restart="no"), "True or False"),
        (lambda b: bots.Pool({}), "members"),
        (lambda b: bots.Pool(["expert"]), "takes weights"),
        (lambda b: bots.Pool({"exprt": 1}), "Did you mean 'expert'"),
        (lambda b: bots.Pool({"expert": float("nan")}), "weight of 'expert'"),
        (lambda b: bots.Pool({"expert": 0}), "all 0"),
        (lambda b: play(Game(), ["expert", None, "eager", "eager"]), "every seat"),
        (lambda b: play(Game(), ["expert"]), "1 entries"),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(mistake, message):
    batch, twin = Batch(3, 0), Batch(3, 0)
    batch.reset(), twin.reset()
    with pytest.raises(ValueError, match=message):
        mistake(batch)
    assert_same(run(batch, 3), run(twin, 3))
    assert_same(vars(batch.reset()), vars(twin.reset()))


def test_one_game_is_played_to_its_end_with_its_history_and_its_record():
    def played(seed):
        game = do(position("KH 5C 6C", "9C 9H", "3C 5D", max_rounds=2, max_turns=30), "play KH")
        return play(game, [reader, "eager", bots.Pool({"expert": 1})], seed)

    reader = Noting(history=200)
    game = played(0)
    first = reader.asked[0]
    assert_same(
        first.history[0, -first.history_total[0] :], game.history(0)[: first.history_total[0]]
    )
    assert game.is_over and Game.replay(game.record()).winners == game.winners
    assert played(0).record() == game.record() != played(1).record()


def test_a_records_positions_are_games_of_their_own():
    record = records.load(DATA / "records/four.json")
    games = list(Game.positions(record))
    assert len(games) == len(record["actions"]) + 1
    for number in (0, 7, len(games) - 1):
        expected = Game.replay(record | {"actions": record["actions"][:number]})
        assert games[number].reveal() == expected.reveal()
        assert games[number].events() == expected.events()
    with pytest.raises(ValueError, match="Move 2"):
        Game.positions(record | {"actions": [record["actions"][0], [0, "razz"]]})
