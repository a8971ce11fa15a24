"""A language model as a player: failing servers, `async`, batches and the transcript."""

import asyncio
import io
import json
import pickle
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.error import HTTPError

import numpy as np
import openai
import pytest
from helpers import DATA, ROOT, position, run_python

from spoons_env import Batch, Game, Rules, actions, bots, play
from spoons_env.bots.language import asking

RNG = np.random.default_rng(0)
VIEW = position("7C 3H", "4C", "5C").view(0)


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(asking, "_FIRST_WAIT", 0.001)


def first_move(prompt):
    return prompt.split("Legal moves:\n")[1].splitlines()[0]


def scripted(*script):
    """A function that gives these replies, or raises these errors. It keeps its prompts."""

    def ask(prompt):
        ask.prompts.append(prompt)
        if isinstance(reply := script[len(ask.prompts) - 1], Exception):
            raise reply
        return reply

    ask.prompts = []
    return ask


def moves_of(agent):
    game = play(Game(Rules(max_rounds=1, max_turns=40), 1), [agent, *["expert"] * 3], 0)
    return game.record()["actions"]


def eight_choices(agent):
    batch = Batch(8, 0)
    batch.reset()
    return batch.suggest(agent).tolist()


def test_an_unreadable_reply_is_asked_again_and_then_counted():
    ask = scripted("hm", "7c", "?", None, "no")
    agent = bots.TextAgent(ask)
    assert agent.act(VIEW, RNG) == actions.play("7C")
    with pytest.warns(UserWarning, match="no readable move"):
        assert agent.act(VIEW, RNG) in VIEW.legal_actions
    assert (agent.calls, agent.unreadable, agent.unanswered) == (5, 4, 1)
    assert ["last reply" in prompt for prompt in ask.prompts] == [False, True, False, True, True]


def test_an_outage_is_waited_out_with_ever_longer_waits(monkeypatch):
    waits = []
    monkeypatch.setattr(asking.tenacity, "sleep_using_event", lambda _: waits.append)
    agent = bots.TextAgent(scripted(*[OSError("429")] * 6, "7c"), retries=0)
    assert agent.act(VIEW, RNG) == actions.play("7C")
    assert (agent.calls, agent.unreadable, agent.unanswered) == (1, 0, 0)
    assert len(waits) == 6 and waits == sorted(waits) and waits[-1] > 16 * waits[0]


def test_a_server_that_stays_down_stops_the_play_with_its_own_error():
    agent = bots.TextAgent(scripted("7c", *[OSError("overloaded")] * 99), patience=0.02)
    agent.act(VIEW, RNG)
    with pytest.raises(bots.PolicyError, match="overloaded"):
        moves_of(agent)
    assert agent.unanswered == 0


@pytest.mark.parametrize(
    ("reply", "error"),
    [
        (NameError("a bug"), NameError),
        (7, TypeError),
        (HTTPError("", 401, "Unauthorized", {}, io.BytesIO()), HTTPError),
    ],
)
def test_a_bug_or_a_dead_key_is_not_waited_for(reply, error):
    ask = scripted(reply, "7c")
    with pytest.raises(error):
        bots.TextAgent(ask).act(VIEW, RNG)
    assert len(ask.prompts) == 1


def test_a_batch_has_its_calls_under_way_at_once():
    together = threading.Barrier(8, timeout=30)  # which only 8 calls at once can pass

    def ask(prompt):
        together.wait()
        return first_move(prompt)

    assert eight_choices(bots.TextAgent(ask)) == eight_choices(bots.TextAgent(first_move))


def test_async_calls_share_one_event_loop():
    together, loops = asyncio.Barrier(8), set()

    async def ask(prompt):
        loops.add(asyncio.get_running_loop())
        await asyncio.wait_for(together.wait(), 30)
        return first_move(prompt)

    async def in_a_notebook():
        return eight_choices(bots.TextAgent(ask))

    expected = eight_choices(bots.TextAgent(first_move))
    assert eight_choices(bots.TextAgent(ask)) == asyncio.run(in_a_notebook()) == expected
    assert len(loops) == 1


def test_a_local_model_gets_many_prompts_in_one_call():
    sizes = []

    def ask(prompts):
        sizes.append(len(prompts))
        return [first_move(prompt) for prompt in prompts]

    expected = eight_choices(bots.TextAgent(first_move))
    assert eight_choices(bots.TextAgent(ask, batch_size=5)) == expected and sizes == [5, 3]
    with pytest.raises(bots.PolicyError, match="a reply for each of its 8 prompts"):
        eight_choices(bots.TextAgent(lambda prompts: ["draw"], batch_size=8))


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
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_stored_transcript_answers_however_it_was_saved(path, encoding, newline):
    path.write_text((DATA / "transcript-1.jsonl").read_text(), encoding, newline=newline)
    agent = keeping(int, path, short=True, events=0)
    assert agent.act(VIEW, RNG) == actions.show("3H")
    assert (agent.replayed, agent.unreadable) == (2, 1)


@pytest.mark.parametrize(
    ("old", "new", "why"),
    [
        ('"model": "model"', '"model": "other"', "transcript of 'other', not of 'model'"),
        ('"format_version": 1', '"format_version": 2', "Upgrade"),
        ('"attempt": 0', "\0\0\0", "Line 1 .* delete that line"),
        ('"reply": "Move: show 3H"', '"reply": 3', "Line 2"),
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


@pytest.fixture
def server():
    """A mock of a chat server. It gives the statuses in `server.failures`, and then moves."""

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"  # so that the client keeps its connections

        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = "Move: " + first_move(request["messages"][-1]["content"])
            status = mock.failures.pop(0) if mock.failures else 200
            answer = {"choices": [{"message": {"role": "assistant", "content": reply}}]}
            refusal = {"error": {"message": "The key is dead"}}
            body = json.dumps(answer if status == 200 else refusal).encode()
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.failures = []
        threading.Thread(target=mock.serve_forever, args=[0.01], daemon=True).start()
        yield mock
        mock.shutdown()


def test_the_manuals_client_plays_through_an_outage_and_stops_at_a_dead_key(
    server, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    page = (ROOT / "docs/language-models.md").read_text("utf-8")
    code = re.search(r"```python\n(# talker.py.*?)```", page, re.DOTALL)[1]
    assert "127.0.0.1:8000" in code
    exec(code.replace("127.0.0.1:8000", f"127.0.0.1:{server.server_port}"), sample := {})
    server.failures += [429, 503, 429, 429]
    assert moves_of(sample["agent"]) == moves_of(bots.TextAgent(first_move))
    assert server.failures == [] and sample["agent"].unreadable == 0
    server.failures += [401, 401]
    with pytest.raises(openai.AuthenticationError, match="The key is dead"):
        sample["agent"].act(VIEW, RNG)
    assert server.failures == [401]
