"""The table's server: what it keeps, what it tells, and whom it answers."""

import json
import re
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from datetime import UTC, datetime
from unittest import mock

import numpy as np
import pytest
from helpers import DATA, ROOT, position
from tables import Visitor, audit, dealing, listening, saved, table

from spoons_env import OBSERVATION_SIZE, Game, Rules, actions, bots, grading, records, render
from training.play import reviewing
from training.play.web import lobby, match, roster, server
from training.play.web.address import Address

SEED = 10**15 + 7  # which no other number in an answer looks like


@pytest.fixture
def app(tmp_path):
    with table(tmp_path, max_rounds=1) as app:
        yield app


def test_each_move_is_saved_and_a_repeated_request_makes_none(app, tmp_path):
    visitor = Visitor(app)
    first = visitor.start()
    assert visitor.post("start", after=None, against=["expert"] * 3, rules={}).json["match"] == 0
    stale = visitor.post("start", after=None, against=["eager"] * 3, rules={})
    assert stale.status_code == 400 and "Another tab" in stale.text
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: visitor.post("play", words=first["legal"][0]), range(4)))
    made = records.load(tmp_path / "match.json")["actions"]
    assert made[first["move"] :] == [[0, first["legal"][0]]]
    assert visitor.follow("advance")["move"] == len(
        saved(tmp_path / "match.json").record()["actions"]
    )
    assert [path.name for path in tmp_path.glob("*.json")] == ["match.json"]


def test_restarts_change_nothing_in_a_match(tmp_path):
    against = ["master", "regulars", "random"]
    with table(tmp_path / "steady", max_rounds=1) as app:
        steady = Visitor(app)
        steady.start(against)
        steady.finish()
    with table(tmp_path / "restarted", max_rounds=1) as app:
        visitor = Visitor(app)
        visitor.start(against)
    for moves in (2, 3, 1000):
        with table(tmp_path / "restarted") as app:
            visitor.at(app)
            for _ in range(moves):
                if visitor.state["legal"]:
                    visitor.play()
    first, second = (saved(tmp_path / name / "match.json") for name in ("steady", "restarted"))
    assert first.is_over and first.record()["actions"] == second.record()["actions"]


def test_a_stored_folder_of_the_first_version_goes_on(tmp_path):
    shutil.copytree(DATA / "table-1", tmp_path / "games")
    with table(tmp_path / "games") as app:
        visitor = Visitor(app)
        (name,) = (cookie.key for cookie in visitor.client._cookies.values())
        visitor.client.set_cookie(name, "a-visitor")
        assert visitor.follow("advance")["move"] == 2
        visitor.finish()
    record = records.load(tmp_path / "games/match.json")
    assert Game.replay(record).is_over and "visitor" in record
    assert not {"started", "hints"} & record.keys()  # which nobody knows


def test_a_record_says_who_played_when_and_with_which_hints(tmp_path):
    before = datetime.now(UTC).replace(microsecond=0)
    with table(tmp_path) as app:
        first, second = Visitor(app), Visitor(app)
        hinted = first.start()["move"]
        first.post("hint")
        assert records.load(tmp_path / "match.json")["hints"] == [hinted]
        second.start()
    with table(tmp_path) as app:
        first.at(app).play()
        first.start()
    one, other, again = (records.load(tmp_path / f"match{n}.json") for n in ("", "-2", "-3"))
    assert one["visitor"] == again["visitor"] != other["visitor"]
    assert one["visitor"] not in (tmp_path / "match.visitors").read_text()
    assert (one["hints"], one["actions"][hinted][0], again["hints"]) == ([hinted], 0, [])
    assert before <= datetime.fromisoformat(one["started"]) <= datetime.now(UTC)


@pytest.mark.parametrize("restarts", [False, True])
def test_the_only_place_is_kept_until_the_match_ends_and_the_review_after_it(tmp_path, restarts):
    with ExitStack() as stack:

        def serve():
            stack.close()
            return stack.enter_context(table(tmp_path, places=1, max_rounds=1, max_turns=8))

        first = Visitor(app := serve())
        first.start()
        app = serve() if restarts else app
        second = Visitor(app)
        assert second.post("start", after=None, against=["eager"] * 3, rules={}).status_code == 503
        first.at(app).finish()
        second.start()
        first.at(serve() if restarts else app)
        for path in ("/api/review/0", "/replay"):
            assert first.client.get(path).status_code == 200
        assert first.follow("advance", since=None)["frames"][-1]["phase"] == "over"


def test_visitors_have_their_own_matches_up_to_the_limit(tmp_path, monkeypatch):
    with table(tmp_path, places=2, max_rounds=1) as app:
        first, second, third = (Visitor(app) for _ in range(3))
        assert first.start()["frames"] != second.start()["frames"]
        assert third.post("advance").status_code == 404
        refusal = third.post("start", after=None, against=["expert"] * 3, rules={})
        assert refusal.status_code == 503 and "the limit is 2" in refusal.text
        monkeypatch.setattr(lobby, "IDLE_SECONDS", -1)
        third.start()
        first.finish()  # who lost their place, but not their match
    assert [saved(tmp_path / f"match{n}.json").is_over for n in ("", "-2", "-3")] == [1, 0, 0]


def test_a_full_disk_loses_no_move_and_tells_no_path(app, tmp_path):
    visitor = Visitor(app)
    state = visitor.start()
    with mock.patch.object(records, "save", side_effect=OSError(28, f"No space in {tmp_path}")):
        answer = visitor.post("play", words=state["legal"][0])
    assert answer.status_code == 500 and str(tmp_path) not in answer.text
    visitor.follow("advance")
    assert records.load(tmp_path / "match.json")["actions"][state["move"]] == [0, state["legal"][0]]


def test_a_damaged_record_is_left_as_it_is(tmp_path, capsys):
    with table(tmp_path) as app:
        visitor = Visitor(app)
        visitor.start()
    (tmp_path / "match.json").write_text("{")
    with table(tmp_path) as app:
        assert visitor.at(app).post("advance").status_code == 410
        assert "match.json cannot go on" in capsys.readouterr().err
        assert visitor.start()["match"] == 1
    assert (tmp_path / "match.json").read_text() == "{"


def test_files_that_are_not_the_servers_own_are_refused(tmp_path):
    (tmp_path / "game.json").write_text("{}")
    (tmp_path / "other.visitors").write_text('{"version": 2}')
    with table(tmp_path):
        for name, cause in ("game.json", "exists"), ("other.json", "later"), ("", "Another server"):
            with pytest.raises(ValueError, match=cause), table(tmp_path / name):
                pass


@pytest.mark.parametrize(
    ("seat", "rules"),
    [(0, {"num_players": 8, "etiquette": True}), (3, {}), (2, {"race_only": True})],
    ids=str,
)
def test_nothing_hidden_is_sent_in_a_match(tmp_path, seat, rules):
    with table(tmp_path, seed=SEED, seat=seat, max_rounds=2, max_turns=60, **rules) as app:
        sent, visitor = listening(app, tmp_path / "match.json"), Visitor(app)
        visitor.start(["regulars"] * (Rules(**rules).num_players - 1))
        assert set(visitor.state["names"]) == {"You", "regulars"}  # a member's name tells its ways
        assert visitor.client.get("/replay").status_code == 403
        assert visitor.client.get("/api/review/0").status_code == 400
        while visitor.state["legal"]:
            assert visitor.post("hint").status_code == 200
            visitor.play()
    audit(sent, saved(tmp_path / "match.json"), seat)


def test_the_audit_finds_an_open_hand(app, tmp_path):
    sent = listening(app, tmp_path / "match.json")
    with mock.patch.object(match, "Film", lambda seat: render.Film()):
        Visitor(app).start()
    with pytest.raises(AssertionError):
        audit(sent, saved(tmp_path / "match.json"), 0)


def told(folder, game, script, moves):
    """All that the visitor in the last seat is told, while the others follow a script."""
    script = map(actions.parse, script)
    scripted = mock.patch.object(roster.Agent, "choose", lambda *_: next(script))
    with table(folder, seat=2, num_players=3) as app, dealing(game), scripted:
        sent, visitor = listening(app, folder / "match.json"), Visitor(app)
        with mock.patch.object(match, "_SECONDS_AN_ANSWER", -1):  # an answer for every move
            visitor.start(["expert"] * 2)
            for words in moves:
                visitor.post("hint")
                visitor.play(words)
        visitor.post("hint")
        visitor.client.get("/api/pulse")
        visitor.client.get("/api/review/0")
    return [each.body for each in sent]


def test_other_hidden_cards_seeds_picks_and_razzes_change_no_byte(tmp_path):
    def twin(name, hidden, stock, seed, *script, moves=(), **rules):
        game = position(f"JH {hidden}", hidden, "9H 3C", stock=stock, seed=seed, **rules)
        return told(tmp_path / name, game, ["play JH", *script], moves)

    first = twin("a", "4C 5C", "AD", 1, "spoon 0", "spoon 0")
    assert first == twin("b", "KD 8S", "TS", 2, "spoon 1", "spoon 0")
    assert "Picks are secret, so there is no hint" in json.loads(first[-3])["instead"]
    first = twin("c", "4C 5C", "AD", 1, "pass", "razz", etiquette=True)
    assert first == twin("d", "KD 8S", "TS", 2, "pass", "pass", etiquette=True)


def test_an_error_that_quotes_a_hand_stays_in_the_terminal(app, capsys):
    visitor = Visitor(app)
    illegal = mock.patch.object(roster.Agent, "choose", return_value=actions.DRAW)
    with dealing(position("4H", "KH 5C", "6D", "6S", dealer=0)), illegal:
        visitor.post("start", after=None, against=["eager"] * 3, rules={})
        answer = visitor.post("advance")
    assert answer.status_code == 500 and "KH" not in answer.text and "KH" in capsys.readouterr().err


def test_a_review_reads_no_hidden_card(tmp_path):
    def twin(name, hidden, seed):
        game = position("3H 4H", f"5H {hidden}", "6H", stock="9C", seed=seed, max_rounds=1)
        return told(tmp_path / name, game, ["play 3H", "play 5H", "play 4H"], ["show 6H"])

    first = twin("a", "4C", 1)
    assert json.loads(first[-1])[0]["better"] == "Play 6♥"
    assert first[-1] == twin("b", "9S", 2)[-1]


def test_an_agent_that_fails_does_not_show_its_hand(app, tmp_path, capsys):
    visitor = Visitor(app)
    with mock.patch.object(type(bots.make("expert")), "act", side_effect=KeyError("my cards")):
        visitor.state = visitor.post("start", after=None, against=["expert"] * 3, rules={}).json
        while (answer := visitor.post("play", words=[*visitor.state["legal"], ""][0])).is_json:
            if not (answer := visitor.post("advance")).is_json:
                break
            visitor.state = answer.json
    assert answer.text == "An agent has failed. The server's terminal says why."
    assert "my cards" in capsys.readouterr().err
    visitor.follow("advance")
    visitor.finish()


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "elsewhere.example"},
        {"Host": "localhost.elsewhere.example:8104"},
        {"Origin": "http://elsewhere.example"},
        {"Origin": "http://localhost:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
    ids=str,
)
def test_other_names_and_other_sites_are_refused(app, tmp_path, headers):
    client = Visitor(app).client
    body = {"after": None, "against": ["expert"] * 3, "rules": {}}
    assert client.post("/api/start", json=body, headers=headers).status_code == 403
    assert client.get("/api/menu", headers=headers).status_code == 403
    assert not list(tmp_path.glob("*.json"))


def test_a_link_from_another_site_opens_the_table(app):
    link = {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"}
    assert (
        "frame-ancestors 'none'"
        in app.test_client().get("/", headers=link).headers["Content-Security-Policy"]
    )
    assert (
        app.test_client().get("/", headers=link | {"Sec-Fetch-Dest": "iframe"}).status_code == 403
    )


@pytest.mark.parametrize("host", ["0.0.0.0", "table.example"])
def test_off_loopback_the_secret_is_needed(tmp_path, host):
    with table(tmp_path, address=Address(host)) as app:  # which listens nowhere
        client, secret = app.test_client(), records.load(tmp_path / "match.visitors")["secret"]
        for path in ("/", "/?key=wrong", "/?key=é", "/api/menu", "/static/main.js", "/replay"):
            assert client.get(path).status_code == 403
        assert Address(host).url(1, secret).endswith(f":1/?key={secret}")
        assert client.get(f"/?key={secret}").status_code == 200
        assert client.get("/api/menu").status_code == 200
        assert client.get("/api/menu", headers={"Host": "elsewhere.example"}).status_code == 403


@pytest.mark.parametrize("name", ["lab_pc", "LAB_PC.local", "lab_pc.uni.example", "192.0.2.7"])
def test_a_machine_goes_by_each_of_its_names(tmp_path, monkeypatch, name):
    monkeypatch.setattr(socket, "gethostname", lambda: "lab_pc")
    monkeypatch.setattr(socket, "getfqdn", lambda: "lab_pc.uni.example")
    with table(tmp_path, address=Address("0.0.0.0")) as app:  # which listens nowhere
        key = {"key": records.load(tmp_path / "match.visitors")["secret"]}
        client = app.test_client(use_cookies=False)
        for host, status in ((name, 200), ("elsewhere.example", 403)):
            headers = {"Host": f"{host}:8104", "Origin": f"http://{host}:8104"}
            assert client.get("/", query_string=key, headers=headers).status_code == status


@pytest.mark.parametrize("host", ["hub.example", "localhost:8104"])  # as a proxy passes it on
def test_behind_a_proxy_the_public_page_is_answered_if_it_has_the_secret(tmp_path, host):
    address = Address("127.0.0.1", "https://Hub.example:443/user/me/proxy/8104")
    with table(tmp_path, address=address) as app:
        client, secret = app.test_client(), records.load(tmp_path / "match.visitors")["secret"]
        assert address.url(1, secret) == f"https://hub.example/user/me/proxy/8104/?key={secret}"
        assert client.get("/", f"http://{host}").status_code == 403
        page = client.get(f"/?key={secret}", f"http://{host}")
        assert page.status_code == 200 and "Path" not in str(page.headers.getlist("Set-Cookie"))
        body = {"after": None, "against": ["expert"] * 3, "rules": {}}
        for origin, status in (("https://elsewhere.example", 403), ("https://hub.example", 200)):
            answer = client.post(
                "/api/start", f"http://{host}", json=body, headers={"Origin": origin}
            )
            assert answer.status_code == status


def test_every_address_of_ipv6_takes_in_ipv4(monkeypatch):
    monkeypatch.setattr(socket, "has_dualstack_ipv6", lambda: True)
    with mock.patch.object(socket, "create_server") as create:
        for host in ("::", "::1", "0.0.0.0"):
            server.listen(host, 0)
            assert create.call_args.kwargs["dualstack_ipv6"] == (host == "::")


def test_a_page_chooses_only_among_the_servers_agents(tmp_path):
    with table(tmp_path, against=["search@playouts=8"]) as app:
        visitor = Visitor(app)
        names = [agent["name"] for agent in visitor.client.get("/api/menu").json["agents"]]
        assert names == [*bots.NAMES, *bots.SHIPPED, *bots.POOLS, "search@playouts=8"]
        for name in ("os:getcwd", "search@playouts=9", str(ROOT / "checkpoints/master")):
            answer = visitor.post("start", after=None, against=[name] * 3, rules={})
            assert answer.status_code == 400 and "has no agent" in answer.text
        assert not list(tmp_path.glob("*.json"))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({"against": ["expert"]}, "needs 3 opponents"),
        ({"against": "expert"}, "cannot read"),
        ({"rules": {"hand_size": 34}}, "hand"),
        ({"rules": {"num_players": "four"}}, "num_players"),
        ({"rules": {"powers": [1]}}, "powers"),
        ({"rules": {"jokers": 2}}, "no rule option"),
        ({"rules": {"powers": "K"}, "against": ["master"] * 3}, "master"),
    ],
    ids=str,
)
def test_a_bad_start_is_refused_with_its_cause(app, body, cause):
    usual = {"after": None, "against": ["expert"] * 3, "rules": {}}
    answer = Visitor(app).post("start", **usual | body)
    assert answer.status_code == 400 and cause in answer.text


def test_an_illegal_move_is_refused_with_its_reason(app):
    visitor = Visitor(app)
    with dealing(position("4H 5C", "6C", "6D", "6S")):
        state = visitor.start()
    assert state["legal"] == ["play 4H", "show 4H"]
    assert visitor.post("play", words="play 5C").text == state["objections"]["play 5C"]
    assert visitor.post("play", words="spoon 9").status_code == 400
    assert visitor.follow("advance")["move"] == 0


def test_a_review_names_a_clear_mistake_and_is_silent_on_noise():
    def review(hand, words):
        game = position(hand, "4C 5D", "6C 3D", max_rounds=1)
        move = reviewing.Move.at(0, game, 0, actions.parse(words))
        return move.view, reviewing.costliest([move])

    view, [(_, mistake)] = review("4H", "show 4H")
    values = grading.move_values(view, samples=4096)
    assert mistake.better == actions.parse("play 4H")
    assert mistake.cost == pytest.approx(1 - values[actions.parse("show 4H")], abs=0.05)
    assert review("4H", "play 4H")[1] == []
    for words in ("play 7C", "play 7S"):  # which differ only in their suits' names
        assert review("7C 7S 9D", words)[1] == []


@pytest.mark.parametrize(
    ("scores", "of"), [([0, 0, 0], "match"), ([470, 0, 0], "round"), ([0, 470, 470], "round")]
)
def test_a_blunder_in_a_match_that_is_decided_is_measured_by_its_round(scores, of):
    game = position("4H", "4C 5D", "6C 3D", scores=scores)
    move = reviewing.Move.at(0, game, 0, actions.parse("show 4H"))
    [(_, mistake)] = reviewing.costliest([move])
    assert (mistake.better, mistake.of) == (actions.parse("play 4H"), of)
    if of == "round":  # which going out would have won
        alone = position("4H", "4C 5D", "6C 3D", max_rounds=1).view(0)
        chance = grading.move_values(alone, samples=4096)[move.action]
        assert mistake.cost == pytest.approx(1 - chance, abs=0.05)


def test_expert_stands_in_for_a_network_that_cannot_explain_the_house_rules(tmp_path):
    with table(tmp_path, explain="champion", max_rounds=1, max_turns=10) as app:
        visitor = Visitor(app)
        for powers, agent in (("KQJT82", "champion"), ("K", "expert")):
            visitor.start(powers=powers)
            visitor.finish()
            assert f'"agent":"{agent}"' in visitor.client.get("/replay").text


def test_the_manual_makes_a_data_set(tmp_path, monkeypatch):
    with table(tmp_path / "spoons-games", max_rounds=1, seat=1) as app:
        for rules in ({}, {"race_only": True}):
            visitor = Visitor(app)
            visitor.start(**rules)
            visitor.finish()
        visitor.start()
    monkeypatch.chdir(tmp_path)
    manual = (ROOT / "docs/people.md").read_text("utf-8")
    for code in re.findall(r"```python\n(.*?)```", manual, re.DOTALL):
        exec(code, {})
    data = np.load("people.npz")
    assert data["observation"].shape == (len(data["action"]), OBSERVATION_SIZE)
    assert (
        len(data["action"]) > 5
        and data["mask"][np.arange(len(data["action"])), data["action"]].all()
    )
