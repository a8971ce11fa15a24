"""`Member` and `Switching`: what they play, what they are called, and what they are made of."""

import pickle

import gymnasium
import numpy as np
import pytest
from helpers import position

from spoons_env import Batch, Rules, actions, bots
from spoons_env.bots import Member, Switching

FIRST, SECOND, LAST = (Member(habit=habit) for habit in ("first", "second", "last"))


def final_scores(policy):
    batch = Batch(32, 7, [policy] * 8, num_players=[3, 4, 8], etiquette=True, restart=False)
    batch.reset()
    return batch.step(np.full(32, actions.PASS)).scores.tobytes()


def choice(bot, view):
    return actions.describe(bot.act(view, np.random.default_rng(0)))


def test_a_member_without_arguments_is_expert():
    assert final_scores(Member()) == final_scores("expert") != final_scores(Member(habit="up"))


def test_a_member_can_be_any_of_the_population():
    own = Member("attacker", "copy_left", 0.1, blend="planner", slip=0.1, attention=0.9)
    assert final_scores(own) == final_scores("regulars.attacker.copy_left")
    written_out = Member(dict(bots.STYLES["dumper"]), "up", 0.05, slip=0.05)
    assert final_scores(written_out) == final_scores("regulars.dumper.up")


def test_changes_are_added_to_the_weights_of_expert_by_table_size():
    hands = "8C 3H 2H 4S 5S 6S 9D", "3C 4C 5C 6C 7C 9C", "3D 4D 5D 6D 7D 9H"
    view = position(*hands).view(0)
    assert choice(Member({"hold:8": -100}), view) == "play 8C"
    assert choice(Member({"hold:8": 100, "hold:2": 100}), view) == "play 3H"
    assert choice(Member({"hold:8": (-100, 100)}), view) == "play 8C"
    assert choice(Member({"hold:8": (100, -100)}), view) != "play 8C"


def test_a_member_lapses_at_its_rate():
    batch = Batch(6000, 0, race_only=True)
    batch.reset()
    strayed = batch.suggest(Member(habit="first", lapse=0.3)) != actions.spoon(0)
    assert strayed.mean() == pytest.approx(0.3 * 2 / 3, abs=0.02)


@pytest.mark.parametrize(
    ("bot", "spoons"),
    [
        (Switching([FIRST, LAST], every=2), "002200220022"),
        (Switching([LAST, "greedy", SECOND]), "222220000011"),
        (Switching([Switching([FIRST, SECOND], every=1), LAST], every=3), "010222010222"),
        (Switching([LAST, *[Switching([SECOND, FIRST], every=1)] * 2], every=2), "221010221010"),
    ],
)
def test_switching_goes_by_the_round_in_a_batch_and_at_a_game(bot, spoons):
    rules = Rules(race_only=True, max_rounds=12, target_score=10**6)
    players = [Switching([SECOND, FIRST]), bot, "expert", Switching([LAST, SECOND])]
    batch = Batch(1, 0, players, rules=rules, restart=False, records=True)
    batch.reset()
    played = batch.game(0)
    openings = [view for view in played.view(1).earlier() if len(view.spoons_left) == 3]
    assert "".join(choice(bot, view)[-1] for view in openings) == spoons
    picks = []
    for event in played.events():
        if event.kind.name == "ROUND_START":
            picks.append([])
        elif event.kind.name == "PICK" and event.actor == 1:
            picks[-1].append(event.value)
    assert "".join(str(first) for first, *_ in picks) == spoons


def test_a_large_pool_draws_each_member_by_its_weight():
    members = [Member({"hold:8": number + 1}) for number in range(50)]
    pool = bots.Pool({member: 1 + 9 * (member is members[-1]) for member in members})
    batch = Batch(3000, 0, [None, pool, pool, "expert"])
    batch.reset()
    counts = np.bincount(batch.lineups()[:, 1:3].ravel())
    assert counts / 6000 == pytest.approx([*[1 / 59] * 49, 10 / 59], abs=0.01) and counts.all()
    assert len(pool.name) < 40 and pool.name != bots.Pool(dict.fromkeys(members, 1)).name


def various():
    slipping = bots.make("expert", slip=0.1)
    return [
        bots.make("expert"),
        bots.make("regulars.avenger.down", slip=0.5),
        Member("hoarder", "last"),
        Member("hoarder", "last", 0.1),
        Member("hoarder", "last", blend="dumper"),
        Member("hoarder", "last", blend={"hold:2": (9, -9)}, attention=0.5),
        Member({"hold:8": -9}, "last"),
        Member({"hold:8": -20}, "last", name="it's mine"),
        Switching(["expert", "greedy"]),
        Switching([slipping, "greedy"]),
        Switching(["expert", "greedy"], every=2),
        Switching([Switching(["greedy", LAST], every=1), "expert"], every=2, name="twice"),
    ]


def test_names_tell_bots_apart_and_a_repr_or_a_pickle_rebuilds_them():
    made = various()
    assert len({bot.name for bot in made}) == len({final_scores(bot) for bot in made}) == len(made)
    assert made[3].name == "hoarder.last(lapse=0.1)"
    assert made[9].name == "switching(expert(slip=0.1), greedy, every=5)"
    for bot in made:
        for twin in (eval(repr(bot)), pickle.loads(pickle.dumps(bot))):
            assert isinstance(twin, bots.Bot) and twin.name == bot.name
            assert final_scores(twin) == final_scores(bot)
    typed_otherwise = Member({"hold:2": [2, 2], "hold:K": 0, "hold:8": np.float32(1)})
    assert typed_otherwise.name == Member({"hold:8": 1, "hold:2": 2}).name


def test_they_are_seated_by_an_environment_and_restored_with_a_batch():
    pool = bots.Pool(dict.fromkeys(various(), 1))
    env = gymnasium.make("spoons_env:Spoons-v0", opponents=various()[-1])
    env.reset(seed=0)
    batch, twin = (Batch(40, seed, [None, pool, pool, pool]) for seed in (0, 1))
    batch.reset()
    twin.restore(batch.save())
    for _ in range(150):
        ours, theirs = (each.step(each.suggest(pool)) for each in (batch, twin))
    assert np.array_equal(ours.observation, theirs.observation)


def test_only_the_strangers_are_held_out():
    assert {"bully", "miser", "switcher", "joker"} == bots.HELD_OUT & set(bots.STYLES)
    assert {"busiest", "up_or_stay", "avoid_loser"} == bots.HELD_OUT & set(bots.HABITS)
    for pool, names in bots.POOLS.items():
        assert {bots.make(name).held_out for name in names} == {pool == "strangers"}
    for style in ["expert", *bots.STYLES]:
        assert Member(style).styles == {style} - {"expert"}
        for habit in bots.HABITS:
            assert Member(style, habit).held_out == bool({style, habit} & bots.HELD_OUT)


def test_a_held_out_part_is_found_however_it_is_given():
    bully, miser = dict(bots.STYLES["bully"]), bots.STYLES["miser"]
    blend = dict(bots.STYLES["attacker"])
    blend |= {rule: blend.get(rule, 0) + by / 2 for rule, by in miser.items()}
    for bot, styles in [
        (Member(bully), {"bully"}),
        (Member(bully | {"run_out": 1}), {"bully"}),
        (Member(blend), {"attacker", "miser"}),
        (Member({"hold:T": 1}, blend=miser), {"miser"}),
        (Switching(["expert", Switching([Member("dumper"), Member(bully)])]), {"dumper", "bully"}),
        (Switching(["expert", "strangers.noisy.up"]), {"noisy", "blocker"}),
    ]:
        assert bot.held_out and bot.styles == styles
    plain = Switching([FIRST, "expert", Member({"hold:T": 4}, "up")])
    assert not plain.held_out and not plain.styles and plain.habits == {"first", "up"}


class Contrary(Member):
    def act(self, view, rng):
        return view.legal_actions[-1]


def test_a_subclass_with_its_own_act_is_asked():
    batch = Batch(4, 0, race_only=True)
    batch.reset()
    assert set(batch.suggest(Contrary(habit="first"))) == {actions.spoon(2)}


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Member("horder"), "Did you mean 'hoarder'"),
        (lambda: Member(["hoarder"]), "style must be a name from bots.STYLES, or changes"),
        (lambda: Member({"aim_at_leeder": 1}), "Did you mean 'aim_at_leader'"),
        (lambda: Member({"hold:8": float("nan")}), "The change to hold:8 must be a number"),
        (lambda: Member({"hold:8": [1, 2, 3]}), "The change to hold:8 must be a number"),
        (lambda: Member(habit="lats"), "Did you mean 'last'"),
        (lambda: Member(lapse=5), "lapse must be a number from 0 to 1"),
        (lambda: Member(blend="noisy"), "give it as style"),
        (lambda: Member(name=3), "name must be one line"),
        (lambda: Switching("expert"), "must be a list"),
        (lambda: Switching([]), "number of Switching's bots"),
        (lambda: Switching(["expert"], every=0), "every must be a whole number"),
        (lambda: Switching(["expert", "regulars"]), "'regulars' is a pool"),
        (lambda: Switching(["search"]), "other than search"),
        (lambda: Switching([Contrary()]), "goes by view.round"),
    ],
)
def test_bad_arguments_are_refused(build, message):
    with pytest.raises(ValueError, match=message):
        build()
