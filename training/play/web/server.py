"""Starting the server: its socket, its address, and the browser."""

import gc
import logging
import mimetypes
import os
import secrets
import socket
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Any

import waitress
from flask import Flask

from spoons_env import Game, Rules, bots, grading
from training._common.machine import torch_threads
from training._common.messages import say
from training.play.web.address import Address
from training.play.web.app import MAX_REQUEST_BYTES, Defaults, replay_app, table_app
from training.play.web.ledger import open_ledger
from training.play.web.lobby import Lobby
from training.play.web.roster import Roster

_THREADS, _CONNECTIONS = 16, 500


def listen(host: str, port: int) -> socket.socket:
    if not host:
        raise ValueError("--host is empty. Name an address of this machine, or leave it out.")
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with_ipv4 = host == "::" and socket.has_dualstack_ipv6()
    try:
        return socket.create_server((host, port), family=family, dualstack_ipv6=with_ipv4)
    except OSError as error:
        raise ValueError(
            f"Cannot listen on {host}, port {port}: {error.strerror}. --host must be an address of "
            "this machine, and --port 0 takes a free port."
        ) from None


def _has_a_browser() -> bool:
    """With no display, `webbrowser` would start one that takes over this terminal."""
    named = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
    return named or sys.platform in ("win32", "darwin")


def create(app: Flask, listener: socket.socket, address: Address) -> Any:
    mimetypes.add_type("text/javascript", ".js")  # Windows' registry may say otherwise
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    return waitress.create_server(
        app,
        sockets=[listener],
        threads=_THREADS,
        connection_limit=_CONNECTIONS,
        max_request_body_size=MAX_REQUEST_BYTES,
        url_prefix=address.prefix,
    )


def _run(app: Flask, listener: socket.socket, address: Address, secret: str) -> None:
    server = create(app, listener, address)
    url = address.url(listener.getsockname()[1], secret)
    print(url, flush=True)
    say("Open that address in a browser. Ctrl-C stops the server.")
    if _has_a_browser():  # on a thread, because some do not return until they are closed
        threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
    server.run()


def serve_replay(page: str, listener: socket.socket, address: Address) -> None:
    secret = secrets.token_urlsafe(16)
    _run(replay_app(page, address, secret), listener, address, secret)


def _warm_up(roster: Roster, defaults: Defaults) -> None:
    """Compile now what the first match needs, and refuse an agent that cannot play it."""
    roster.check(defaults.against, defaults.rules)
    game = Game(Rules(), 0, dealer=3, hands=[["5H", "6H"], ["4C"], ["4D"], ["4S"]], discard=["7H"])
    view = game.view(0)
    # Only the built-in agents, because asking any other may cost money.
    for name in (*bots.NAMES, *bots.SHIPPED):
        roster.opponent(name, seed=0, seat=0).choose(view, move=0)
    grading.grade(view, samples=2)


def serve_table(
    roster: Roster,
    defaults: Defaults,
    listener: socket.socket,
    address: Address,
    record: Path,
    places: int,
    seed: int | None,
) -> None:
    with torch_threads(1):
        _warm_up(roster, defaults)
        gc.freeze()  # or a full collection, over all that the compiler left, would delay a move
        with open_ledger(record) as ledger:
            lobby = Lobby(ledger, roster, places, seed)
            app = table_app(lobby, defaults, address, ledger.secret)
            say(f"Each move is saved in {record}. Up to {places} visitors can play at a time.")
            _run(app, listener, address, ledger.secret)
