"""`spoons-text-v0`."""

import copy
import pickle
import re
from collections import Counter

import numpy as np
import pettingzoo
import pytest
from helpers import ROOT
from pettingzoo.test import api_test, render_test, seed_test

from spoons_env import Game, IllegalAction, actions
from spoons_env.text import Prompt

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
# Seat 0 goes out with its Ten and then its Three, and any other move gives the others a turn.
SURE_WIN = {"hands": [["TH", "3H"], ["4H"], ["5H"], ["6H"]], "discard": ["7H"], "dealer": 3}


def make(**options):
    return pettingzoo.make("aec", "spoons-text-v0", **options)


@pytest.mark.parametrize(
    "options",
    [{"etiquette": True, "num_players": 5}, {"task": "race"}, {"reward": "graded", "short": True}],
)
def test_the_librarys_own_checks(options):
    api_test(make(**options), num_cycles=5)
    seed_test(lambda: make(**options), num_cycles=3)


def test_it_renders(monkeypatch):
    monkeypatch.setitem(make().metadata, "render_modes", ["ansi"])
    render_test(make)


@pytest.mark.parametrize("reward", ["win", "points", "shaped"])
@pytest.mark.parametrize("rules", [{"max_turns": 2}, {"etiquette": True, "max_turns": 20}])
def test_it_is_the_game_of_numbers_without_its_forced_moves(reward, rules):
    options = {"reward": reward, "max_rounds": 12 if rules["max_turns"] == 2 else 2, **rules}
    words, numbers = make(**options), pettingzoo.make("aec", "spoons-v0", **options)
    words.reset(seed=5)
    told, paid, points = Counter(), Counter(words.rewards), {}
    for agent in words.agent_iter():
        prompt, earned, ended, _, info = words.last()
        assert prompt == Prompt()(words.game.view(words.possible_agents.index(agent)))
        assert ended or info["action_mask"].sum() > 1
        told[agent] += earned
        points[agent] = points.get(agent, 0) + info["round_points"]
        words.action_space(agent).seed(len(prompt))
        words.step(
            None if ended else "Move: " + words.action_space(agent).sample(info["action_mask"])
        )
        paid.update(words.rewards)
    numbers.reset(seed=5)
    expected = Counter()
    for _, move in Game.replay(words.game.record())._moves:
        numbers.step(move)
        expected.update(numbers.rewards)
    assert all(numbers.terminations.values()) and any(expected.values())
    assert told == pytest.approx(expected) and paid == pytest.approx(expected)
    assert all(np.array_equal(each, words.game.view(0).scores) for each in points.values())


@pytest.mark.parametrize(
    ("options", "opening", "picks"),
    [
        ({"task": "race"}, [], ["spoon 0", "spoon 2"]),
        ({}, ["play JH"], ["spoon 0", "spoon 1"]),
        ({"etiquette": True}, ["play 3H", "pass"], ["razz", "pass"]),
    ],
)
def test_no_prompt_shows_another_seats_secret_pick(options, opening, picks):
    set_up = SURE_WIN | {"hands": [["JH", "3H", "9C"], ["4H"], ["5H"], ["6H"]]}
    seen = []
    for pick in picks:
        env = make(**options)
        env.reset(seed=0, options=set_up if opening else None)
        for reply in opening:
            env.step(reply)
        picker = env.agent_selection
        env.step(pick)
        assert not env.infos[picker]["illegal_action"] and env.agent_selection != picker
        seen.append([env.observe(agent) for agent in env.agents if agent != picker])
    assert seen[0] == seen[1]


def test_the_graded_reward_goes_to_the_seat_that_moved():
    env = make(task="round", reward="graded")
    env.reset(seed=0, options=SURE_WIN)
    paid = {}
    for reply in "play TH", "play 3H", "What?":
        twin = copy.deepcopy(env)
        twin.step(reply)
        paid[reply], *others = twin.rewards.values()
        assert others == [0, 0, 0]
    assert paid["play TH"] == 0 and -1 < paid["play 3H"] < -0.5 and paid["What?"] == -1
    env.step("play TH")
    env.step("play 3H")
    assert all(env.terminations.values()) and not any(env.rewards.values())


def test_an_unreadable_reply_is_an_illegal_action():
    forfeits, warns, raises = (make(on_illegal=mode) for mode in ("forfeit", "warn", "raise"))
    for env in forfeits, warns, raises:
        env.reset(seed=0, options=SURE_WIN)
    forfeits.step("I give up")
    assert forfeits.rewards["player_0"] < 0 and all(forfeits.terminations.values())
    warns.step("I give up")
    assert warns.infos["player_0"]["illegal_action"] and not any(warns.terminations.values())
    with pytest.raises(IllegalAction, match="I give up"):
        raises.step("I give up")
    with pytest.raises(ValueError, match="must be text"):
        raises.step(actions.DRAW)
    assert raises.game.record()["actions"] == []


def test_a_pickled_environment_gives_the_same_prompts():
    env = make()
    env.reset(seed=0, options=SURE_WIN)
    env.step("play TH")
    prompt, *_ = env.last()
    assert "plays TH" in prompt and pickle.loads(pickle.dumps(env)).last()[0] == prompt


@pytest.mark.parametrize(
    ("options", "why"),
    [({"task": "race", "reward": "graded"}, "race"), ({"task": "tables"}, "num_players")],
)
def test_bad_options_are_refused_at_once(options, why):
    with pytest.raises(ValueError, match=why):
        make(**options)


def test_the_manuals_self_play_gives_each_seat_its_turns_and_its_return():
    page = (ROOT / "docs/language-training.md").read_text("utf-8")
    code = re.search(r"```python\n(# selfplay.py.*?)```", page, re.DOTALL)[1]
    exec(code, sample := {})
    sizes = []

    def generate(prompts):
        sizes.append(len(prompts))
        return [
            min(each.split("Legal moves:\n")[1].split("\n\n")[0].split("\n")) for each in prompts
        ]

    turns, returns = sample["self_play"](generate, range(3), task="round")
    assert sizes[0] == 3 and sum(sizes) == sum(map(len, turns.values())) and len(returns) == 12
    for seed in range(3):
        paid = sorted(returns[seed, f"player_{seat}"] for seat in range(4))
        assert paid == pytest.approx([-1 / 3] * 3 + [1])
