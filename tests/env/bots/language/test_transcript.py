"""A transcript never changes a result, and loses nothing."""

import json
import pickle
import re
import sys
import threading

import numpy as np
import pytest
from helpers import DATA, ROOT, run_python
from talkers import RNG, VIEW, eight_choices, first_move, moves_of, scripted

from spoons_env import Batch, Game, Rules, actions, bots, play

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "calls.jsonl"


def keeping(ask, path, **options):
    return bots.TextAgent(ask, transcript=path, **{"name": "model"} | options)


def test_a_transcript_replays_a_model_that_never_answers_alike(path):
    rng = np.random.default_rng(0)

    def ask(prompt):
        return rng.choice(["?", *re.findall(r"^(?:play|seat|spoon|name) \S+$", prompt, re.M)])

    first = keeping(ask, path, retries=20)
    moves = moves_of(first)
    again = pickle.loads(pickle.dumps(keeping(int, path, retries=20)))
    assert moves_of(again) == moves and again.calls == 0
    assert again.replayed == first.calls == len(path.read_text().splitlines())
    assert again.unreadable == first.unreadable > 0


def test_the_calls_under_way_are_kept_when_one_fails(path):
    together = threading.Barrier(8, timeout=30)

    def ask(prompt):
        if together.wait() == 0:
            raise OSError("down")
        return first_move(prompt)

    with pytest.raises(bots.PolicyError, match="down"):
        eight_choices(keeping(ask, path, patience=0))
    again = keeping(first_move, path)
    eight_choices(again)
    assert (again.replayed, again.calls) == (7, 1)


def test_a_transcript_survives_a_kill(path):
    code = f"""
import os
from spoons_env import Game, Rules, bots, play
def ask(prompt):
    if agent.calls == 3:
        os._exit(9)
    return prompt.split("Legal moves:\\n")[1].splitlines()[0]
agent = bots.TextAgent(ask, transcript={str(path)!r}, name="model")
play(Game(Rules(max_rounds=1, max_turns=40), 1), [agent, *["expert"] * 3], 0)
"""
    assert run_python("-c", code, cwd=ROOT).returncode == 9
    again = keeping(first_move, path)
    assert moves_of(again) == moves_of(bots.TextAgent(first_move)) and again.replayed == 3


@pytest.mark.parametrize(("cut", "lost"), [(1, 0), (2, 1), (500, 1)])
def test_only_a_line_that_was_cut_off_is_asked_again(path, cut, lost):
    moves = moves_of(keeping(first_move, path))
    whole = path.read_bytes()
    path.write_bytes(whole[:-cut])
    again = keeping(first_move, path)
    assert moves_of(again) == moves and again.calls == lost and path.read_bytes() == whole


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("version", [1, 2])
def test_a_stored_transcript_answers_however_it_was_saved(path, encoding, newline, version):
    path.write_text((DATA / f"transcript-{version}.jsonl").read_text(), encoding, newline=newline)
    saved = path.read_bytes()
    agent = keeping(int, path, short=True, events=0, settings={"temperature": 1})
    assert path.read_bytes() == saved
    assert agent.act(VIEW, RNG) == actions.show("3H")
    assert (agent.replayed, agent.unreadable) == (2, 1)


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ('"model": "model"', '"model": "other"', "transcript of 'other', not of 'model'"),
        ('"format_version": 1', '"format_version": 3', "Upgrade"),
        ('"attempt": 0', "\0\0\0", "Line 1 .* delete that line"),
        ('"reply": "Move: show 3H"', '"reply": 3', "Line 2"),
        ('"prompt": "', '"prompt": null, "was": "', "Line 1"),
        ('{"format_version"', "my notes", "Line 1"),
    ],
)
def test_another_file_is_refused_and_left_as_it_is(path, old, new, why):
    path.write_text(text := (DATA / "transcript-1.jsonl").read_text().replace(old, new).strip())
    with pytest.raises(ValueError, match=why):
        keeping(first_move, path)
    assert path.read_text() == text


def test_a_transcript_needs_the_models_name(path):
    with pytest.raises(ValueError, match="needs the model's name"):
        bots.TextAgent(first_move, transcript=path)
    assert not path.exists()


def sampler(seed):
    rng = np.random.default_rng(seed)
    return lambda prompt: rng.choice(re.findall(r"^spoon \d$", prompt, re.M))


def races(agent):
    """Who loses 40 single races. Each deal is played twice, and most prompts are equal."""
    lineup = [agent, *["random"] * 3]
    rules = Rules(race_only=True, max_rounds=1)
    batch = Batch(40, [*range(20)] * 2, lineup, restart=False, rules=rules)
    batch.reset()
    return batch.step(np.full(40, actions.PASS)).races_lost.tolist()


def test_a_model_that_samples_plays_as_it_does_without_a_transcript(path):
    plain, first = bots.TextAgent(sampler(0), workers=1), keeping(sampler(0), path, workers=1)
    results = [races(plain), races(plain)]
    assert [races(first), races(first)] == results and results[0] != results[1]
    assert (first.calls, first.replayed) == (plain.calls, 0)
    again = keeping(int, path)
    assert [races(again), races(again)] == results and again.replayed == plain.calls


def test_an_agent_that_was_stopped_goes_on_from_its_transcript(path):
    def ask(prompt):
        prompts.append(prompt)
        if len(prompts) == 4:
            raise KeyboardInterrupt
        return first_move(prompt)

    prompts, agent = [], keeping(ask, path)
    with pytest.raises(KeyboardInterrupt):
        moves_of(agent)
    assert moves_of(agent) == moves_of(bots.TextAgent(first_move)) and agent.replayed == 3


def test_each_line_names_its_match_its_seat_and_the_move_that_was_made(path):
    replies = iter(["?"] * 3)
    agent = keeping(lambda prompt: next(replies, first_move(prompt)), path, retries=1)
    game = Game(Rules(max_rounds=1, max_turns=40), 2**64 - 1)
    moves = play(game, ["expert", "expert", agent, "expert"], 0)._moves
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert {(line["match"], line["seat"]) for line in lines} == {(str(2**64 - 1), 2)}
    told = [(line["attempt"], line["move"] is not None, line["random"]) for line in lines[:4]]
    assert told == [(0, False, False), (1, True, True), (0, False, False), (1, True, False)]
    for line in lines:
        if line["move"]:
            assert moves[line["moves_before"]] == (2, actions.parse(line["move"]))


def test_a_choice_that_was_left_with_empty_replies_is_asked_again(path):
    keeping(scripted("", None, " "), path).act(VIEW, RNG)
    mended = keeping(scripted("", "7c"), path)
    assert mended.act(VIEW, RNG) == actions.play("7C") and mended.calls == 2
    again = keeping(int, path)
    assert again.act(VIEW, RNG) == actions.play("7C") and again.replayed == 2


def test_replies_are_replayed_only_under_their_own_settings(path):
    keeping(scripted("7c"), path, settings={"temperature": 0, "stop": ("a",)}).act(VIEW, RNG)
    with pytest.warns(UserWarning, match="calls.jsonl were given under other settings"):
        hotter = keeping(scripted("3h"), path, settings={"temperature": 1})
    assert hotter.act(VIEW, RNG) == actions.play("3H")
    as_before = keeping(int, path, settings={"stop": ["a"], "temperature": 0.0})
    assert as_before.act(VIEW, RNG) == actions.play("7C")
    with pytest.raises(ValueError, match="settings must be a dict"):
        keeping(int, path, settings={"key": object()})


def test_replies_of_unknown_settings_are_not_replayed_in_silence(path):
    keeping(scripted("7c"), path).act(VIEW, RNG)
    with pytest.warns(UserWarning, match="calls.jsonl, which does not say under which settings"):
        keeping(int, path)


@pytest.mark.skipif(sys.platform == "win32", reason="It has no limit on a file's size.")
def test_a_full_disk_leaves_no_part_of_a_line(path):
    import resource

    agent, limits = keeping(first_move, path), resource.getrlimit(resource.RLIMIT_FSIZE)
    agent.act(VIEW, RNG)
    before = path.read_bytes()
    resource.setrlimit(resource.RLIMIT_FSIZE, (len(before) + 100, limits[1]))
    try:
        with pytest.raises(OSError, match=r"Could not write .*calls\.jsonl"):
            agent.act(VIEW, RNG)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before


@pytest.mark.parametrize("kept", [5, 200])
def test_a_call_that_was_written_after_part_of_another_answers(path, kept):
    first, second = (DATA / "transcript-1.jsonl").read_bytes().splitlines(keepends=True)
    path.write_bytes(first + second[:kept] + second)
    assert keeping(int, path, short=True, events=0).act(VIEW, RNG) == actions.show("3H")
