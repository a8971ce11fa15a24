"""The server's routes. `static/api.js` is their other end."""

import secrets
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from flask import Flask, Response, abort, request, send_from_directory
from pydantic import BaseModel, NonNegativeInt, ValidationError
from werkzeug.exceptions import HTTPException

from spoons_env import Rules, bots
from spoons_env.render import ASSETS
from training._common.checks import PLAYERS
from training._common.messages import say
from training._common.rules import rule_options
from training.play.explaining import page_of
from training.play.web.address import Address
from training.play.web.guard import digest, guard, set_cookie
from training.play.web.lobby import Full, Lobby, Unplayable
from training.play.web.match import Match, Refused

Body = TypeVar("Body", bound=BaseModel)
MAX_REQUEST_BYTES = 16_384
_SIZES = range(PLAYERS[0], PLAYERS[1] + 1)


@dataclass(frozen=True)
class Defaults:
    """What the command line chose. The start screen begins with it."""

    rules: Rules
    against: list[str]
    seat: int
    delay: float
    explain: str | None


class _Start(BaseModel):
    after: int | None
    """The visitor's last match, as far as the page knows."""
    against: list[str]
    rules: dict[str, Any]


class _Place(BaseModel):
    """How far the page has come."""

    match: int | None = None
    since: NonNegativeInt | None = None
    move: int = -1


class _Play(_Place):
    words: str


def _body(kind: type[Body]) -> Body:
    try:
        return kind.model_validate_json(request.get_data() if request.is_json else b"")
    except ValidationError:
        abort(400, "The server cannot read that request. Reload the page.")


def _text(message: str, status: int) -> Response:
    return Response(message, status, mimetype="text/plain")


def _guarded_app(address: Address, secret: str) -> Flask:
    app = Flask(__name__)
    app.config["MAX_CONTENT_LENGTH"] = MAX_REQUEST_BYTES
    guard(app, address, secret)

    def in_private(public: str) -> Callable[[Exception], Response]:
        """An error may quote a hidden hand, or this machine's paths."""

        def answer(error: Exception) -> Response:
            say(f"Error: {error}")
            return _text(f"{public} The server's terminal says why.", 500)

        return answer

    app.register_error_handler(HTTPException, lambda error: _text(error.description, error.code))
    app.register_error_handler(Refused, lambda error: _text(str(error), 400))
    app.register_error_handler(Unplayable, lambda error: _text(str(error), 410))
    app.register_error_handler(Full, lambda error: _text(str(error), 503))
    app.register_error_handler(bots.PolicyError, in_private("An agent has failed."))
    app.register_error_handler(ValueError, in_private("The match cannot go on."))
    app.register_error_handler(OSError, in_private("The match could not be saved."))
    return app


def _replay_response(page: str) -> Response:
    # The page has a policy of its own, which allows its inline script.
    return Response(page, headers={"Content-Security-Policy": "frame-ancestors 'none'"})


def replay_app(page: str, address: Address, secret: str) -> Flask:
    app = _guarded_app(address, secret)
    app.add_url_rule("/", "replay", lambda: _replay_response(page))
    return app


def table_app(lobby: Lobby, defaults: Defaults, address: Address, secret: str) -> Flask:
    app = _guarded_app(address, secret)
    cookie = f"spoons-visitor-{digest(secret)[:8]}"

    def visitor() -> str:
        if cookie not in request.cookies:
            abort(403, "The table needs a cookie to know you by. Allow it, and reload the page.")
        return digest(request.cookies[cookie])

    def own_match() -> Match:
        return lobby.find(visitor()) or abort(404, "You have no match. Start a new one.")

    @app.get("/")
    def index() -> Response:
        response = app.send_static_file("index.html")
        set_cookie(response, cookie, request.cookies.get(cookie) or secrets.token_urlsafe(16))
        return response

    @app.get("/assets/<name>")
    def asset(name: str) -> Response:
        return send_from_directory(ASSETS, name)

    @app.get("/api/menu")
    def menu() -> dict[str, Any]:
        return {
            "agents": lobby.roster.menu(),
            "against": defaults.against,
            "rules": vars(defaults.rules),
            "delay": defaults.delay,
            "latest": lobby.latest_number(visitor()),
            "isRunning": lobby.is_running(visitor()),
            "usualHands": {size: Rules(size).cards_dealt for size in _SIZES},
        }

    @app.get("/api/pulse")
    def pulse() -> dict[str, Any]:
        match = lobby.peek(visitor())
        return {"match": match.number, "move": match.moves} if match else {}

    @app.post("/api/start")
    def start() -> dict[str, Any]:
        asked = _body(_Start)
        try:
            rules = replace(defaults.rules, **rule_options(asked.rules))
            lobby.roster.check(asked.against, rules)
        except ValueError as error:
            abort(400, str(error))
        agents: list[str | None] = [*asked.against]
        agents.insert(defaults.seat, None)  # or last, at a table that is too small for that seat
        match = lobby.start(visitor(), rules, agents, asked.after)
        with match.lock:
            return match.state(None)

    @app.post("/api/advance")
    def advance() -> dict[str, Any]:
        place, match = _body(_Place), own_match()
        with match.lock:
            match.advance()
            return match.state(place.since if place.match == match.number else None)

    @app.post("/api/play")
    def play() -> dict[str, Any]:
        asked, match = _body(_Play), own_match()
        with match.lock:
            if asked.match != match.number:
                return match.state(None)
            match.play(asked.move, asked.words)
            return match.state(asked.since)

    @app.post("/api/hint")
    def hint() -> dict[str, Any]:
        place, match = _body(_Place), own_match()
        with match.lock:
            return match.hint(place.move)

    @app.get("/api/review/<int:round_number>")
    def review(round_number: int) -> list[dict[str, Any]]:
        return own_match().review(round_number)

    @app.get("/replay")
    def replay() -> Response:
        match = own_match()
        if not match.game.is_over:
            abort(403, "The replay shows every hand, so it opens when the match is over.")
        agent = defaults.explain and lobby.roster.fitting(defaults.explain, match.game.rules)
        return _replay_response(page_of(match.game.record(), agent, [match.seat], match.mistakes()))

    return app
