"""A position in words, and the prompt that is built on it."""

import hashlib
import pickle
import re
from collections import Counter

import pytest
from helpers import do, in_every_phase, position, wander

from spoons_env import Batch, Game, Rules, actions, bots, play
from spoons_env.text import Prompt


def legal_in(prompt):
    return prompt.split("Legal moves:\n")[1].split("\n\n")[0].splitlines()


def greedy_from_the_prompt(prompt):
    moves = sorted(legal_in(prompt), key=actions.parse)
    points = dict(re.findall(r"(\w) (\d+)[,.]", prompt.split("rank:")[1]))
    hand = re.search(r"Your hand: (.*)", prompt)[1].split()
    held = {seat: int(n) for seat, n in re.findall(r"^(seat \+\d): (\d+) card", prompt, re.M)}
    if plays := [move for move in moves if move.startswith("play")]:
        return "I think so.\nMove: " + max(plays, key=lambda move: int(points[move[-2]]))
    if moves[0].startswith("name"):
        return max(moves, key=lambda move: sum(card[1] == move[5].upper() for card in hand))
    return min(moves, key=held.get) if "Phase: target" in prompt else moves[0]


@pytest.mark.parametrize("size", [3, 6])
def test_a_function_that_follows_greedys_rules_from_the_prompt_makes_its_moves(size):
    agent, rules = bots.TextAgent(greedy_from_the_prompt), Rules(size, max_rounds=3)
    ours, theirs = (play(Game(rules, 1), player, 0) for player in (agent, "greedy"))
    assert ours.record()["actions"] == theirs.record()["actions"]
    assert agent.calls > 50 and agent.unreadable == agent.unanswered == 0


def test_the_text_has_every_fact_of_the_observation_and_no_hidden_one():
    observations = {}
    for seed in range(4):
        for game in wander(seed, 250, etiquette=True, num_players=3 + seed):
            view = game.view(seed % 3)
            assert (
                observations.setdefault(view.text(), view.observation.tobytes())
                == view.observation.tobytes()
            )
            assert Game.from_view(view, 0).view(view.seat).text() == view.text()
    options = [{}, {"reshuffle": False}, {"target_score": 9}, {"max_turns": 9}, {"max_rounds": 9}]
    assert len({Game(Rules(**each), 0).view(0).text() for each in options}) == len(options)


def test_seats_and_cards_are_written_as_the_moves_write_them():
    game = do(position("QH 3C", "4C 5C", "KH TS 6C", "9H 9D", stock="2S 2D"), "play QH", "show 9H")
    prompt = bots.TextAgent(str).prompt(do(game, "play KH").view(2))
    assert (
        "seat +3: 3 cards, 0 points; dealer; has shown 9H; lacks rank Q but for 1 drawn since"
        in prompt
    )
    assert "Your hand: 6C TS" in prompt and "Seat +2 plays QH." in prompt and "2S" not in prompt
    assert sorted(legal_in(prompt)) == ["seat +1", "seat +2", "seat +3"]
    assert not re.search(r"[♣♦♥♠]|[sS]eat \d", prompt)


def first_prompt(**rules):
    game = Game(Rules(**rules), 0)
    return Prompt()(game.view(game.to_act[0]))


def test_the_short_form():
    view = position("7C 3H", "4C", "5C 6C 9D", scores=[5, 0, 40]).view(0)
    prompt = Prompt(short=True, events=0)
    position_part, moves, question = prompt(view).split("\n\n")
    assert position_part.splitlines() == [
        "Phase: turn",
        "Points from seat +0 on: 5 0 40",
        "Cards from seat +0 on: 2 1 3",
        "Your hand: 3H 7C",
        "Top card: 7H",
        "Suit in force: hearts",
    ]
    assert sorted(moves.splitlines()[1:]) == ["play 3H", "play 7C", "show 3H", "show 7C"]
    assert question == "Reply with one."
    assert (prompt.version, Prompt().version) == ("v1 short events=0", "v1")


def test_a_change_of_wording_takes_a_new_version():
    games = [*in_every_phase().values(), [*wander(0, 20, race_only=True)][-1]]
    prompts = [Prompt(short=short)(game.view(0)) for game in games for short in (False, True)]
    digest = hashlib.sha256("".join(prompts).encode()).hexdigest()[:12]
    assert (Prompt().version, digest) == ("v1", "cd92ba828474")


def test_games_that_differ_in_a_rule_have_different_rules_in_their_prompts():
    decks = ["3456789/CDHS/2", "3456789/CDH/2", "3456789/CDH/1", "345679/CDH/2"]
    options = [{}, {"etiquette": True}, {"hand_size": 3}, {"powers": "KQ"}, {"powers": ""}]
    options += [{"race_only": True}, *({"deck": deck, "hand_size": 3} for deck in decks)]
    assert len({first_prompt(**each).split("\n\n")[0] for each in options}) == len(options)


@pytest.mark.parametrize(
    ("rules", "absent"),
    [
        ({}, "tiquette|razz|Spoons on the table"),
        ({"race_only": True}, r"Top card|hand|[Pp]ile|stock|Suit|King|[Tt]urn|\d cards"),
        ({"powers": "", "etiquette": True}, "King|Eight|race|spoon|roller|repeat|jump|name a suit"),
        ({"deck": "234567/CH/2", "hand_size": 2}, r"\b[AKQJT89]\b(?! card| round)|spades|King"),
    ],
)
def test_it_states_no_rule_that_is_not_in_force(rules, absent):
    assert re.findall(absent, first_prompt(**rules)) == []


def test_the_order_of_the_moves_favours_none_and_the_view_alone_fixes_it():
    firsts = Counter()
    for seed in range(600):
        view = position("7C 3H", "4C", "5C", scores=[seed % 30, seed // 30, 0]).view(0)
        moves = legal_in(Prompt()(view))
        firsts[moves[0]] += 1
        if seed < 20:
            for same in Game.from_view(view, seed).view(0), pickle.loads(pickle.dumps(view)):
                assert legal_in(Prompt(events=0)(same)) == moves
    assert len(firsts) == 4 and all(115 < count < 185 for count in firsts.values())


def test_a_view_without_its_past_is_refused_unless_no_events_are_told():
    batch = Batch(1, 0)
    seat = int(batch.reset().seat[0])
    view = Game(Rules(), 0).view(0)
    pickled, sampled = pickle.loads(pickle.dumps(view)), Game.from_view(view, 0).view(0)
    for pastless in pickled, sampled, batch.game(0).view(seat):
        with pytest.raises(ValueError, match=r"records=True.*events=0"):
            Prompt()(pastless)
    assert Prompt(events=0)(pickled) == Prompt(events=0)(sampled) == Prompt(events=0)(view)


def test_the_race_has_each_pick_of_the_latest_races():
    game = Game(Rules(race_only=True, target_score=10_000), 0)
    for _ in range(30):
        do(game, "spoon 2", "spoon 0", "spoon 1", "spoon 1")
    do(game, "spoon 0", "spoon 0", "spoon 0", "spoon 0")
    seat = game.to_act[0]
    heading, *races = Prompt()(game.view(seat)).split("\n\n")[1].splitlines()
    picks = " ".join("2011"[(seat + place) % 4] for place in range(4))
    assert heading.startswith("Latest races") and len(races) == 24
    assert {race.partition(",")[0] for race in races[:-1]} == {picks}
    assert {race[-12:] for race in races[:-1]} == {f"seat +{(n - seat) % 4} lost" for n in (2, 3)}
    assert races[-1] == "0 0 0 0, so far in this race"
    do(game, "spoon 1", "spoon 2", "spoon 2")
    assert Prompt()(game.view(0)).count("0>") == 3
