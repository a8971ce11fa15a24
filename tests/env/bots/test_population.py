"""Each habit and quirk on a case worked out by hand, and the members' play held for good."""

import hashlib
import json

import gymnasium
import numpy as np
import pytest
from helpers import DATA, do, position

from spoons_env import Batch, Game, Rules, actions, bots
from spoons_env.bots.population import MEMBERS


def commonest(name, view, tries=60):
    bot, rng = bots.make(name), np.random.default_rng(0)
    return actions.describe(np.bincount([bot.act(view, rng) for _ in range(tries)]).argmax())


def after_a_race(*picks):
    """Seat 0 has the head start, so a seat that reaches for its spoon goes without."""
    game = Game(Rules(len(picks), race_only=True), 0, dealer=0)
    return do(game, *(f"spoon {pick}" for pick in picks))


# Seats 0 to 4 picked spoons 2, 0, 2, 3 and 1, so seat 2 lost.
@pytest.mark.parametrize(
    ("habit", "seat", "spoon"),
    [
        ("first", 0, 0),
        ("second", 0, 1),
        ("last", 0, 3),
        ("up", 3, 0),
        ("down", 1, 3),
        ("stay_or_up", 0, 2),
        ("stay_or_up", 2, 3),
        ("stay_or_down", 2, 1),
        ("up_or_stay", 0, 3),
        ("up_or_stay", 2, 2),
        ("copy_left", 4, 2),
        ("copy_right", 0, 1),
        ("avoid_left", 0, 1),
        ("avoid_right", 1, 1),
        ("quietest", 3, 0),
        ("busiest", 1, 2),
        ("avoid_loser", 1, 3),
    ],
)
def test_a_habit(habit, seat, spoon):
    name = next(name for name in MEMBERS if name.endswith(f".{habit}"))
    assert commonest(name, after_a_race(2, 0, 2, 3, 1).view(seat)) == f"spoon {spoon}"


def test_a_spoon_that_has_gone_gives_way_to_the_next():
    view = after_a_race(2, 2, 2, 2).view(1)
    assert view.spoons_left == (0, 1) and commonest("regulars.hoarder.last", view) == "spoon 0"


def test_an_avenger_strikes_back_where_expert_aims_at_the_shortest_hand():
    game = position("KH 3C 4C 5C 6C 7C", "KS 3D 4D", "9S", "3S 4S 5S", stock="6D 7D")
    view = do(game, "play KH", "seat +1", "play KS").view(1)
    assert commonest("regulars.avenger.down", view) == "seat +3"
    assert commonest("expert", view) == "seat +1"


def test_styles_differ_on_one_hand():
    view = position("8C 3H 2H 4S 5S 6S 9D", "3C 4C 5C 6C 7C 9C", "3D 4D 5D 6D 7D 9H").view(0)
    assert commonest("regulars.dumper.up", view) == "play 8C"
    assert commonest("regulars.attacker.first", view) == "play 2H"
    assert commonest("regulars.hoarder.stay_or_up", view) == "play 3H"


def test_the_pools_share_no_member_and_strangers_have_kinds_of_their_own():
    regulars, strangers = (
        {tuple(MEMBERS[n].values()) for n in pool} for pool in bots.POOLS.values()
    )
    assert len(regulars | strangers) == len(MEMBERS) >= 24
    for part in (1, 2):
        known, held_out = ({n.split(".")[part] for n in pool} for pool in bots.POOLS.values())
        assert len(held_out - known) >= 3


def test_a_pools_name_stands_wherever_a_bots_does():
    batch = Batch(200, 0, [None, "regulars", "strangers", bots.Pool({"regulars": 1})])
    batch.step(batch.reset().action_mask.argmax(axis=1))
    batch.step(batch.suggest("strangers"))
    _, first, second, third = map(set, zip(*(batch.game(i).names for i in range(200)), strict=True))
    assert first | third == set(bots.POOLS["regulars"]) and second == set(bots.POOLS["strangers"])
    envs = gymnasium.make_vec("Spoons-v0", 2, opponents="strangers")
    envs.reset(seed=0)
    assert envs.unwrapped.batch.game(0).names[1] in bots.POOLS["strangers"]
    with pytest.raises(ValueError, match="Did you mean 'regulars'"):
        bots.make("regular")


def fingerprint(name):
    batch = Batch(48, 7, [name] * 8, num_players=[3, 4, 8], etiquette=True, restart=False)
    batch.reset()
    return hashlib.sha256(batch.step(np.full(48, actions.PASS)).scores.tobytes()).hexdigest()[:16]


def test_every_member_plays_as_it_did():
    stored = json.loads((DATA / "population.json").read_text())
    assert {name: fingerprint(name) for name in MEMBERS} == stored
    assert len(set(stored.values())) == len(stored)
