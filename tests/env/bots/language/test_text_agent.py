"""A language model as a player: failing servers, `async` and batches."""

import asyncio
import io
import json
import math
import threading
from urllib.error import HTTPError

import pytest
from helpers import ROOT, run_python
from talkers import RNG, VIEW, eight_choices, first_move, moves_of, scripted

from spoons_env import actions, bots
from spoons_env.bots.language import pacing

pytestmark = pytest.mark.filterwarnings("ignore:A call to the model")


@pytest.fixture
def short_waits(monkeypatch):
    monkeypatch.setattr(pacing, "_FIRST_WAIT", 0.001)


def refusal(status, retry_after=None):
    headers = {} if retry_after is None else {"Retry-After": retry_after}
    return HTTPError("", status, "Refused", headers, io.BytesIO())


def test_an_unreadable_reply_is_asked_again_and_then_counted():
    ask = scripted("hm", "7c", "?", None, "no")
    agent = bots.TextAgent(ask)
    assert agent.act(VIEW, RNG) == actions.play("7C")
    with pytest.warns(UserWarning, match="no readable move"):
        assert agent.act(VIEW, RNG) in VIEW.legal_actions
    assert (agent.calls, agent.unreadable, agent.unanswered) == (5, 4, 1)
    assert ["last reply" in prompt for prompt in ask.prompts] == [False, True, False, True, True]


@pytest.mark.parametrize(
    "error", [OSError("reset"), refusal(429), refusal(503), json.JSONDecodeError("", "<html>", 0)]
)
def test_an_outage_is_waited_out(short_waits, error):
    agent = bots.TextAgent(scripted(*[error] * 3, "7c"), retries=0)
    with pytest.warns(UserWarning, match="tried again until none has succeeded for 60 seconds"):
        assert agent.act(VIEW, RNG) == actions.play("7C")
    assert (agent.calls, agent.unreadable, agent.unanswered) == (1, 0, 0)


def test_the_pauses_grow_until_patience_runs_out():
    pace, now, tries = pacing.Pace(16, patience=60), 0, []
    with pytest.raises(HTTPError):
        for _ in range(20):
            tries.append(now)
            pace.failed(refusal(503), began=now, now=now)
            now = pace.resume_at
    assert tries == [0, 0.5, 1.5, 3.5, 7.5, 15.5, 30.5, 45.5, 60]


def test_calls_that_fail_together_share_one_pause_and_come_back_one_by_one():
    pace = pacing.Pace(16, patience=60)
    for _ in range(16):
        pace.failed(refusal(429), began=0, now=1)
    assert (pace.resume_at, pace.width) == (1.5, 1)
    pace.succeeded()
    assert pace.width == 2


def test_any_success_renews_the_patience_and_a_slow_failure_does_not_spend_it():
    pace = pacing.Pace(16, patience=60)
    pace.failed(refusal(504), began=0, now=100)
    pace.failed(refusal(504), began=0, now=200)
    pace.succeeded()
    pace.failed(refusal(504), began=200, now=300)
    with pytest.raises(HTTPError):
        pace.failed(refusal(504), began=301, now=360)


@pytest.mark.parametrize(
    ("asked", "waited"),
    [("7", 7), ("90.5", 90.5), ("Thu, 01 Jan 1970 00:00:30 GMT", 20), ("soon", 0.5), ("nan", 0.5)],
)
def test_retry_after_is_honoured(asked, waited, monkeypatch):
    monkeypatch.setattr(pacing.time, "time", lambda: 10)
    pace = pacing.Pace(16, patience=60)
    pace.failed(refusal(429, asked), began=0, now=0)
    assert pace.resume_at == waited


def test_a_wait_of_hours_takes_that_much_patience():
    with pytest.raises(TimeoutError, match="a wait of 86,400 seconds"):
        pacing.Pace(16, patience=60).failed(refusal(429, "86400"), began=0, now=0)
    patient = pacing.Pace(16, patience=math.inf)
    patient.failed(refusal(429, "86400"), began=0, now=0)
    assert patient.resume_at == 86400


def test_a_stalled_call_does_not_outlast_ctrl_c():
    code = """
import signal, threading
from spoons_env import Game, bots
def ask(prompt):
    signal.raise_signal(signal.SIGINT)
    threading.Event().wait()
game = Game(seed=0)
while len(game.legal_actions(seat := game.to_act[0])) == 1:
    game.apply(seat, *game.legal_actions(seat))
try:
    bots.TextAgent(ask).act(game.view(seat), None)
except KeyboardInterrupt:
    print("Stopped.")
"""
    done = run_python("-c", code, cwd=ROOT)
    assert (done.returncode, done.stdout, done.stderr) == (0, "Stopped.\n", "")


def test_an_error_cancels_the_async_calls_that_have_stalled(monkeypatch):
    monkeypatch.setattr("spoons_env.bots.language.asking._GRACE", 0.05)
    together, cancelled = asyncio.Barrier(8), threading.Semaphore(0)

    async def ask(prompt):
        if await together.wait() == 0:
            raise refusal(401)
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.release()

    with pytest.raises(bots.PolicyError, match="401"):
        eight_choices(bots.TextAgent(ask))
    assert all(cancelled.acquire(timeout=30) for _ in range(7))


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
        (KeyError("choices"), KeyError),
        *((refusal(status), HTTPError) for status in (401, 413, 422)),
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
