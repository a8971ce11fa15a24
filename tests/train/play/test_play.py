import io
import json
import os
import re
import socket
import sys
from unittest import mock
from urllib import request

import pexpect
import pytest
from helpers import DATA, ROOT
from PIL import Image

from spoons_env import Game, Rules, records
from training.play.web import server

needs_a_terminal = pytest.mark.skipif(sys.platform == "win32", reason="needs pexpect.spawn")


@needs_a_terminal
def test_a_round_in_a_real_terminal(tmp_path):
    args = ["-m", "training.play", "--rounds", "1", "--seed", "1", "--etiquette"]
    terminal = pexpect.spawn(sys.executable, args, cwd=tmp_path, encoding="utf-8", timeout=200)
    terminal.setwinsize(50, 400)
    terminal.expect_exact("\n> ")
    terminal.sendline("zz")
    terminal.expect("cannot read")
    while True:
        terminal.sendline("hint")
        if terminal.expect([r"(?:champion:|(?s:no hint.*?)table:) (.+?)(?: \d+%|,)", pexpect.EOF]):
            break
        terminal.sendline(re.sub(r"\x1b\[[0-9;]*m", "", terminal.match[1]))
    terminal.close()
    assert terminal.exitstatus == 0
    record = records.load(next(tmp_path.glob("spoons-*.json")))
    own = [
        number
        for number, (seat, words) in enumerate(record["actions"])
        if seat == 0 and not words.startswith("spoon")
    ]
    assert Game.replay(record).is_over and record["hints"] == own


@pytest.mark.parametrize("typed", ["", "help\nquit\n"])
def test_leaving_saves_the_record(command, monkeypatch, tmp_path, typed):
    monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
    args = ["--against", "expert", "--hint", "expert", "--seed", "0", "--record", "game.json"]
    assert command("play", *args)[0] == 0
    assert 0 in Game.replay(records.load(tmp_path / "game.json")).to_act
    assert "exists already" in command("play", *args)[2]


def test_watching_stepping_through_and_a_gif(command, monkeypatch, tmp_path):
    args = "--watch --against expert eager greedy --rounds 1 --seed 0 --record game.json"
    assert "wins the match" in command("play", *args.split())[1]
    monkeypatch.setattr(sys, "stdin", io.StringIO("\nhelp\n3\nend\n"))
    out = command("play", "--replay", "game.json")[1]
    assert out.count("Pile:") == 4 and "wins the match" in out
    assert out.count("Enter shows") == 2 and "gets spoon" in out
    assert command("play", "--replay", DATA / "records/set-up.json", "--gif", "g.gif")[0] == 0
    assert Image.open(tmp_path / "g.gif").n_frames > 3


def test_watching_with_no_delay_prints_only_the_result(command, tmp_path):
    flags = "--watch --delay 0 --against eager --seed 0 --record game.json"
    first, *standings, last = command("play", *flags.split())[1].splitlines()
    game = Game.replay(records.load(tmp_path / "game.json"))
    assert first.startswith(f"Rounds: {game.view(0).round + 1}.") and "wins the match" in last
    assert [int(line.split()[-2]) for line in standings] == sorted(game.view(0).scores)


WITHOUT_TRAIN = """
import runpy, webbrowser
from importlib.machinery import PathFinder
missing, find = {"torch", "scipy", "matplotlib", "choix", "sb3_contrib"}, PathFinder.find_spec
PathFinder.find_spec = lambda name, *rest: None if name in missing else find(name, *rest)
webbrowser.open = lambda url: print("opened", url, flush=True)
runpy.run_module("training.play", run_name="__main__", alter_sys=True)
"""


@needs_a_terminal
def test_the_server_opens_its_page_plays_master_without_torch_and_stops(tmp_path):
    flags = "--web --port 0 --against master --players 3 --seat 2 --seed 0"
    environment = os.environ | {"PYTHONPATH": str(ROOT), "DISPLAY": ":0"}
    args = ["-c", WITHOUT_TRAIN, *flags.split()]
    with pexpect.spawn(sys.executable, args, cwd=tmp_path, env=environment, timeout=250) as process:
        process.expect(r"opened (http://127\.0\.0\.1:\d+/)\s")
        url = process.match[1].decode()
        browser = request.build_opener(request.HTTPCookieProcessor(), request.ProxyHandler({}))
        assert b"<title>Spoons" in browser.open(url).read()
        menu = json.load(browser.open(f"{url}api/menu"))
        choices = {"after": None, "against": menu["against"], "rules": menu["rules"]}
        for route, body in (("start", choices), ("advance", {})):
            as_json = json.dumps(body).encode(), {"Content-Type": "application/json"}
            browser.open(request.Request(f"{url}api/{route}", *as_json)).close()
        process.sendintr()
        process.expect(pexpect.EOF)
    record = records.load(tmp_path / "spoons-games/match.json")
    assert process.exitstatus == 0 and b"Traceback" not in process.before
    assert record["names"] == ["master", "master", "human"] and record["actions"]
    assert record["rules"]["max_rounds"] == 1  # the short match that is offered first


@pytest.mark.parametrize(
    "flags",
    [["--replay", DATA / "records/set-up.json"], ["--watch", "--rounds", 1, "--against", "eager"]],
)
def test_a_replay_or_a_watched_match_is_served_as_its_page(command, flags):
    with mock.patch("training.play.web.server._run") as run:
        assert command("play", "--web", "--port", 0, *flags)[0] == 0
    assert "<title>Spoons replay" in run.call_args.args[0].test_client().get("/").text


@pytest.mark.parametrize(
    ("flags", "length"),
    [("--rounds 3", (3, 500)), ("--rules target_score=500", (None, 500))],
)
def test_the_start_screen_begins_with_a_length_that_was_typed(command, flags, length):
    with mock.patch("training.play.web.server.serve_table") as serve:
        assert command("play", "--web", "--port", 0, *flags.split())[0] == 0
    rules = serve.call_args.args[1].rules
    assert (rules.max_rounds, rules.target_score) == length


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_no_browser_is_started_without_a_display(command, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    flags = "--web", "--port", 0, "--replay", DATA / "records/set-up.json"
    with mock.patch("waitress.create_server"), mock.patch.object(server, "threading") as threading:
        assert command("play", *flags)[0] == 0 and not threading.Thread.called
        monkeypatch.setenv("DISPLAY", ":0")
        assert command("play", *flags)[0] == 0 and threading.Thread.called


@pytest.mark.parametrize(
    "url", ["hub.example/x", "ftp://hub.example", "https://", "http://a:b", "https://a/?key=1"]
)
def test_a_public_url_that_is_no_address_is_refused(command, url):
    status, _, err = command("play", "--web", "--port", 0, "--public-url", url)
    assert status == 2 and "--public-url must be" in err


def test_a_port_in_use_is_refused_with_the_remedy(command):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        status, _, err = command("play", "--web", "--port", taken.getsockname()[1])
    assert status == 2 and "--port 0" in err


def test_the_rules_go_into_the_record(command, tmp_path):
    args = "--watch --opponents eager --rules max_rounds=1 reshuffle=false num_players=3"
    assert command("play", *args.split(), "--record", "game.json")[0] == 0
    game = Game.replay(records.load(tmp_path / "game.json"))
    assert game.is_over and game.rules == Rules(3, reshuffle=False, max_rounds=1)


def test_a_terminal_without_the_suits_signs_gets_their_letters(command, monkeypatch):
    screen = io.TextIOWrapper(io.BytesIO(), "cp1252", write_through=True)
    monkeypatch.setattr(sys, "stdin", io.StringIO("end\n"))
    monkeypatch.setattr(sys, "stdout", screen)
    _, _, err = command("play", "--replay", DATA / "records/set-up.json", "--record", "new.json")
    shown = screen.buffer.getvalue().decode("cp1252")
    assert re.search(r"Pile: \w+[CDHS]", shown) and "?" not in shown and "\\u" not in shown
    assert "--record is ignored" in err


def test_a_policy_that_cannot_be_copied_is_named(command, monkeypatch, tmp_path):
    source = (
        "class Stuck:\n    reset = act = print\n    def __init__(self): self.it = (_ for _ in '')"
    )
    (tmp_path / "stuck.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    status, _, err = command("play", "--watch", "--against", "stuck:Stuck")
    assert status == 2 and "cannot be copied" in err
