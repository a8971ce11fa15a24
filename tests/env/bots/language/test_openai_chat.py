"""`OpenAIChat` and the real client, against a stand-in for a provider."""

import json
import pickle
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import openai
import pytest
from helpers import ROOT
from talkers import RNG, VIEW, first_move, moves_of

from spoons_env import actions, bots
from spoons_env.bots.language import pacing

pytestmark = pytest.mark.filterwarnings("ignore:A call to the model")


def said(content, finish_reason="stop"):
    message = {"role": "assistant", "content": content}
    return 200, {"choices": [{"message": message, "finish_reason": finish_reason}]}


def error(status, code, message="Sorry"):
    return status, {"error": {"code": code, "message": message}}


class Provider(BaseHTTPRequestHandler):
    """It gives the answers in its server's `script`, and after those the first legal move."""

    protocol_version = "HTTP/1.1"  # so that the client keeps its connections
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request)
        usual = said("Move: " + first_move(request["messages"][-1]["content"]))
        status, answer = self.server.script.pop(0) if self.server.script else usual
        body = (answer if isinstance(answer, str) else json.dumps(answer)).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Retry-After", self.server.retry_after)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(pacing, "_FIRST_WAIT", 0.001)
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.script, server.requests, server.retry_after = [], [], "0"
        server.url = f"http://127.0.0.1:{server.server_port}/v1"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def agent_for(server, **options):
    return bots.TextAgent(bots.OpenAIChat("model", base_url=server.url), **options)


def test_the_manuals_agent_plays_through_all_that_waiting_mends(server, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = (ROOT / "docs/language-models.md").read_text("utf-8")
    code = re.search(r"```python\n(# talker.py.*?)```", page, re.DOTALL)[1]
    assert "127.0.0.1:8000" in code
    exec(code.replace("127.0.0.1:8000", f"127.0.0.1:{server.server_port}"), sample := {})
    server.script += [error(429, "rate_limit_exceeded"), (503, "<html>"), (200, "<html>")]
    server.script += [error(200, 502), error(200, "overloaded"), (200, {"choices": []})]
    server.script += [said("Move: draw", "error")]
    assert moves_of(sample["agent"]) == moves_of(bots.TextAgent(first_move))
    assert server.script == [] and sample["agent"].unreadable == 0


@pytest.mark.parametrize(
    "answer",
    [
        error(401, "invalid_api_key"),
        error(200, 401),
        error(429, "insufficient_quota"),
        error(200, "insufficient_quota"),
        error(400, "context_length_exceeded"),
        error(422, None),
    ],
)
def test_what_waiting_cannot_mend_stops_it_at_once(server, answer):
    server.script += [answer]
    with pytest.raises(openai.APIStatusError, match="Sorry"):
        agent_for(server).act(VIEW, RNG)
    assert len(server.requests) == 1


def test_the_clients_errors_carry_retry_after(server):
    server.script, server.retry_after = [error(429, None)], "86400"
    with pytest.raises(TimeoutError, match="86,400 seconds"):
        agent_for(server).act(VIEW, RNG)


@pytest.mark.parametrize(
    ("answer", "why"),
    [
        (said("Hm.\nMove: play 3H", "length"), "cut off"),
        (said(None, "length"), "cut off"),
        (said("Move: play 3H", "content_filter"), "filter"),
        (error(400, "content_filter"), "filter"),
        (error(403, 403, "Your input was flagged"), "filter"),
    ],
)
def test_a_reply_that_was_cut_off_or_refused_is_asked_again(server, answer, why):
    server.script += [answer, said([{"type": "thinking"}, {"type": "text", "text": "7C"}])]
    agent = agent_for(server)
    with pytest.warns(UserWarning, match=why):
        assert agent.act(VIEW, RNG) == actions.play("7C")
    assert (agent.calls, agent.unreadable) == (2, 1)


@pytest.mark.filterwarnings("ignore:.*other settings")
def test_its_settings_are_sent_and_kept_but_no_key_is_kept(server, tmp_path):
    path, keys = tmp_path / "calls.jsonl", {"api_key": "sk-123", "extra_headers": {"a": "sk-123"}}
    for temperature in 0, 1, 0:
        ask = bots.OpenAIChat("model", base_url=server.url, temperature=temperature, **keys)
        agent = bots.TextAgent(ask, transcript=path, name="model")
        agent.act(VIEW, RNG)
    assert [request["temperature"] for request in server.requests] == [0, 1]
    assert "sk-123" not in path.read_text()


def test_it_can_be_pickled_after_use(server):
    agent = agent_for(server)
    assert agent.act(VIEW, RNG) == pickle.loads(pickle.dumps(agent)).act(VIEW, RNG)


def test_mistakes_are_named_before_any_call(server):
    with pytest.raises(ValueError, match="base_url must be like"):
        bots.OpenAIChat("model", base_url=server.url.removeprefix("http://"))
    with pytest.raises(ValueError, match="Leave out stream"):
        bots.OpenAIChat("model", base_url=server.url, stream=True)
    with pytest.raises(TypeError, match="temprature"):
        bots.TextAgent(bots.OpenAIChat("model", base_url=server.url, temprature=0)).act(VIEW, RNG)
    assert server.requests == []
