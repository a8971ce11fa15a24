"""A table's server in this process, a visitor for it, and an audit of all that it sends."""

import json
import re
import threading
from collections import defaultdict
from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

from flask import request
from helpers import ROOT
from werkzeug.serving import WSGIRequestHandler, make_server

from spoons_env import Game, Rules, cards, records, render
from spoons_env.events import Kind
from training.play.web import lobby
from training.play.web.address import Address
from training.play.web.app import Defaults, table_app
from training.play.web.ledger import open_ledger
from training.play.web.roster import Roster

HOST = "127.0.0.1"


@contextmanager
def table(
    record,
    against=("expert",),
    places=8,
    seed=0,
    address=None,
    delay=0,
    seat=0,
    explain=None,
    **rules,
):
    """The app, as the command would make it."""
    defaults = Defaults(Rules(**rules), list(against), seat, delay, explain)
    with open_ledger(record) as ledger:
        visitors = lobby.Lobby(ledger, Roster(against, "expert"), places, seed)
        yield table_app(visitors, defaults, address or Address(HOST), ledger.secret)


class _Quiet(WSGIRequestHandler):
    def log(self, *_):
        pass


@contextmanager
def serving(app, port=0):
    """Yields the address of a real server. Unlike the command's, another thread can stop it."""
    server = make_server(HOST, port, app, threaded=True, request_handler=_Quiet)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    try:
        yield f"http://{HOST}:{server.port}/"
    finally:
        server.shutdown()


def dealing(game):
    """While this is in force, a new match is that game."""
    return mock.patch.object(lobby, "Game", lambda rules, seed: game)


def saved(path):
    return Game.replay(records.load(path))


class Visitor:
    """Asks what the page would ask, with no browser."""

    def __init__(self, app):
        self.client, self.state = app.test_client(), {}
        self.client.get("/").close()

    def at(self, app):
        """The same browser, after a restart of the server."""
        self.client.application = app
        return self

    def post(self, route, **body):
        state = self.state
        since = state["since"] + len(state["frames"]) if state else None
        place = {"match": state.get("match"), "move": state.get("move", -1), "since": since}
        return self.client.post(f"/api/{route}", json=place | body)

    def follow(self, route, **body):
        answer = self.post(route, **body)
        assert answer.status_code == 200, answer.text
        self.state = answer.json
        return self.follow("advance") if self.state["waiting"] else self.state

    def start(self, against=("expert",) * 3, **rules):
        return self.follow("start", after=self.state.get("match"), against=against, rules=rules)

    def play(self, words=None):
        return self.follow("play", words=words or self.state["legal"][0])

    def finish(self):
        while self.state["legal"]:
            self.play()


class Sent(NamedTuple):
    path: str
    headers: str
    body: bytes
    moves: int
    """How many the record held when this was sent."""


def listening(app, record):
    """A list that gets every response of the app."""
    sent = []

    @app.after_request
    def note(response):
        response.direct_passthrough = False
        moves = len(records.load(record)["actions"]) if record.exists() else 0
        sent.append(Sent(request.path, str(response.headers), response.get_data(), moves))
        return response

    return sent


_SEEN_IN = (Kind.DEALT, Kind.DREW, Kind.UPCARD, Kind.PLAY, Kind.SHOW)
_LETTERS = str.maketrans("♣♦♥♠", "CDHS")
_STATE_KEYS = (
    "match move seat names rules since frames results freshResult waiting legal labels objections "
    "kings"
)
_FRAME_KEYS = "phase due acts top pile stock suit way dealer round scores points race loser"


def _cards_in(thing):
    text = json.dumps(thing, ensure_ascii=False).translate(_LETTERS)
    return set(re.findall("[2-9TJQKA][CDHS]", re.sub("10(?=[CDHS])", "T", text)))


def _seen_by_round(events):
    seen, number = defaultdict(set), -1
    for event in events:
        number += event.kind == Kind.ROUND_START
        if event.kind in _SEEN_IN:
            seen[number].add(cards.NAMES[event.value])
    return seen


def _audit_frame(frame, seat, seen):
    keys = {re.sub(r"\d", "", key) for key in frame}
    assert keys == {*_FRAME_KEYS.split(), "played", "says", "news", "why", "hand", "shown"}
    if frame["points"]:  # the round is over, and its hands are turned over
        frame = {key: value for key, value in frame.items() if not key.startswith("hand")}
    assert _cards_in(frame) <= seen.get(frame["round"], {"JC"})  # the race alone lies on a Jack
    for other in set(range(len(frame["scores"]))) - {seat}:
        assert frame["points"] or frame[f"hand{other}"].rstrip("?") == frame[f"shown{other}"]
    assert all(isinstance(line, str) or line[0] == seat for line in frame["news"])


def audit(sent, game, seat):
    """Check that each response before the end held only what the seat knew when it was sent."""
    record = game.record()
    knew = [(each.view(seat), each.history(seat)) for each in Game.positions(record)]
    folders = render.ASSETS, ROOT / "training/play/web/static"
    files = {path.read_bytes() for folder in folders for path in folder.iterdir()}
    for path, headers, body, moves in sent:
        assert str(record["seed"]) not in headers + body.decode(), path
        if body in files or (path == "/replay" and moves == len(record["actions"])):
            continue
        view, events = knew[moves]
        seen = _seen_by_round(events)
        answer = json.loads(body) if "application/json" in headers else body.decode()
        if isinstance(answer, dict) and "frames" in answer:
            assert set(answer) == set(_STATE_KEYS.split())
            assert len(answer.pop("results")) == view.round + (view.phase == "over")
            for frame in answer.pop("frames"):
                _audit_frame(frame, seat, seen)
        if path.startswith("/api/review/"):
            assert _cards_in(answer) <= seen[int(path.rpartition("/")[2])]
        else:
            assert _cards_in(answer) <= {*view.hand, view.discard[-1]}, path
