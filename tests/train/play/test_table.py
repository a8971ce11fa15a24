"""The table, played by clicks in a real browser."""

import json
import re
import threading
from contextlib import ExitStack
from unittest import mock

import pytest
from helpers import position, rest_of_deck
from playwright.sync_api import expect
from tables import audit, dealing, listening, saved, serving, table
from waitress import wasyncore
from werkzeug.exceptions import NotFound
from werkzeug.middleware.http_proxy import ProxyMiddleware

from spoons_env import Phase, Rules, actions, records, text
from training.play.web import roster, server
from training.play.web.address import Address

SIZES = {1280: 720, 375: 667}
WIDTHS = pytest.mark.parametrize("width", SIZES)
OFFERED = """() => document.querySelector("[data-move], #scores[open]") && JSON.stringify(
  [...document.querySelectorAll("[data-move]")].map((control) => control.dataset.move))"""


@pytest.fixture
def record(tmp_path):
    return tmp_path / "match.json"


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def visit(browser, stack):
    """Opens a tab of one browser, and fails the test if a script breaks."""
    faults, context = [], browser.new_context(reduced_motion="reduce")

    def open_tab(url, width=1280, height=None):
        page = context.new_page()
        page.on("pageerror", lambda each: faults.append(each))
        page.on("dialog", lambda each: faults.append(each))
        page.set_viewport_size({"width": width, "height": height or SIZES[width]})
        page.goto(url)
        return page

    yield open_tab
    context.close()
    assert faults == []


@pytest.fixture
def seated(visit, stack, record):
    """Deals that game, and returns the page at the visitor's first move."""

    def sit(game, *size, against="eager", delay=0):
        app = stack.enter_context(table(record, [against], delay=delay, **vars(game.rules)))
        stack.enter_context(dealing(game))
        page = visit(stack.enter_context(serving(app)), *size)
        page.click("#deal")
        offered(page)
        return page

    return sit


def offered(page):
    """The moves that have a control, once the page asks for one or shows the scores."""
    found = page.wait_for_function(OFFERED)  # in one call, which is what the time goes on
    return sorted(set(json.loads(str(found))))


def click(page, move, **options):
    """Near the corner, which is all that shows of a card in a crowded hand."""
    control = page.locator(f'[data-move="{move}"]').last
    control.click(position={"x": 10, "y": 14}, **options)


def made(record):
    return [words for seat, words in saved(record).record()["actions"] if seat == 0]


def legal_words(view):
    if view.phase in (Phase.TARGET, Phase.NAME_STARTER):
        return sorted(text.short_move_text(view, action) for action in view.legal_actions)
    return sorted(map(actions.describe, view.legal_actions))


def play_by_clicks(page, record):
    """Plays to the end, trying each kind of move once. Returns the (phase, move) pairs."""
    tried = []
    while True:
        moves = offered(page)
        if not moves:
            page.wait_for_selector(".pending", state="detached")
            if page.is_visible("#again"):
                return tried
            page.click("#go-on")
            continue
        view = saved(record).view(0)
        legal = legal_words(view)
        kinds = {move.split()[0] for phase, move in tried if phase == view.phase}
        # One of several matches is shown by a second click.
        assert set(moves) <= set(legal) and all(m.startswith("show") for m in {*legal} - {*moves})
        move = min(
            legal,
            key=lambda move: (
                move.split()[0] in kinds,
                not move.startswith("play"),
                move not in ("call rank", "name hearts"),
                move != "pass",
            ),
        )
        if move not in moves:
            page.click("#show")
        click(page, move)
        tried.append((view.phase, move))


@WIDTHS
def test_a_match_through_every_phase_leaks_nothing(visit, stack, record, width):
    hands = "KH JH 8H", "2H 2S 5D", "QH QS 6D"
    game = position(*hands, dealer=0, seed=10**12 + 516, etiquette=True, max_rounds=1)
    app = stack.enter_context(table(record, ["random", "eager"], **vars(game.rules)))
    sent = listening(app, record)
    page = visit(stack.enter_context(serving(app)), width)
    with dealing(game):
        page.click("#deal")
        tried = play_by_clicks(page, record)
    assert {phase for phase, _ in tried} == set(Phase) - {Phase.OVER}
    assert (Phase.ANSWER, "draw") in tried
    assert any(phase == Phase.TURN and move.startswith("show") for phase, move in tried)
    game = saved(record)
    totals = page.locator("#standings td:last-child").all_text_contents()
    assert game.is_over and totals == [str(total) for total in sorted(game.view(0).scores)]
    assert len(made(record)) == len(tried)
    audit(sent, game, 0)


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize(("width", "size", "etiquette"), [(1280, 4, False), (375, 8, True)])
def test_a_match_to_500_against_master(visit, stack, record, width, size, etiquette):
    app = stack.enter_context(table(record, seed=10**12 + width))
    sent = listening(app, record)
    page = visit(stack.enter_context(serving(app)), width)
    page.emulate_media(reduced_motion="no-preference")
    page.check(f"[name=size][value='{size}']")
    page.select_option("#everybody", "master")
    page.set_checked("[name=etiquette]", etiquette)
    page.click("#deal")
    play_by_clicks(page, record)
    game = saved(record)
    assert game.is_over and game.rules == Rules(size, etiquette)
    audit(sent, game, 0)


def test_the_start_screen_sets_the_match_and_teaches_its_rules(visit, stack, record):
    app = stack.enter_context(table(record, ["champion"]))
    page = visit(stack.enter_context(serving(app)), 375)
    expect(page.locator("#how .powers li")).to_have_count(6)
    page.check("[name=size][value='3']")
    page.click("#each summary")
    page.select_option("#opponents select >> nth=1", "greedy")
    page.select_option("#length", label="3 rounds")
    page.click("#house summary")
    page.uncheck("[name=powers][value='8']")
    expect(page.locator("#how")).to_contain_text("Eights have no power")
    expect(page.locator("#house #stand-in")).to_contain_text("champion can play only with the")
    page.select_option("[name=deck]", label="One deck")
    page.fill("[name=hand_size]", "18")
    page.click("#house summary")
    page.click("#deal")
    expect(page.locator("#hand-fault")).to_be_in_viewport()
    assert (
        page.text_content("#hand-fault")
        == "With 3 players and 52 cards, each can be dealt 1 to 17."
    )
    page.select_option("[name=deck]", label="Two decks, from Seven up")
    page.dblclick("#deal")
    expect(page.locator("#in-force")).to_contain_text("Hands of 18 cards")
    game, deck = saved(record), "789TJQKA/CDHS/2"
    assert game.rules == Rules(3, max_rounds=3, powers="KQJT2", hand_size=18, deck=deck)
    assert list(game.names) == ["human", "expert", "greedy"]
    assert len(list(record.parent.glob("*.json"))) == 1


def test_objections_the_hint_the_keyboard_and_a_double_click(seated, record):
    page = seated(position("TH TS 8C 5C JD", "4D 5D 6S", "4S 5S 6S"))
    page.click(".slot:has([data-card='5C'])", position={"x": 10, "y": 14})
    expect(page.locator("#prompt")).to_contain_text("5♣")
    assert page.get_attribute("#prompt", "class") == "objection" and made(record) == []
    assert page.get_attribute("#hand [data-card='TH']", "aria-label") == "Ten of hearts"
    click(page, "play TH", click_count=2)
    assert "play TS" in offered(page) and made(record) == ["play TH"]
    page.keyboard.press("h")
    expect(page.locator("#prompt")).to_have_text(
        re.compile(r"strongly expert .*: Play \w+[♣♠] 100%")
    )
    expect(page.locator(".hinted")).to_be_focused()
    while page.evaluate("document.activeElement.dataset.move") != "play 8C":
        page.keyboard.press("ArrowRight")
    page.keyboard.press("Enter")
    expect(page.locator("[data-move='name clubs']")).to_be_focused()
    page.keyboard.press("ArrowRight")
    page.keyboard.press("Space")
    offered(page)
    assert made(record) == ["play TH", "play 8C", "name diamonds"]


def test_a_reload_a_second_tab_and_a_restart_go_on_with_the_match(visit, record):
    game = position("TH TS TC TD 5C", "4D 5D", "4S 5S")
    with table(record, num_players=3) as app, serving(app) as url, dealing(game):
        first = visit(url)
        first.click("#deal")
        click(first, "play TH")
        before = offered(first)
        first.reload()
        second = visit(url)
        assert offered(first) == offered(second) == before
        click(second, "play TS")
        expect(first.locator("#hand .card")).to_have_count(3)
        second.close()
    expect(first.locator("#trouble")).to_contain_text("not answering")
    click(first, "play TC")  # which nobody hears
    with table(record) as app, serving(app, int(re.findall(r"\d+", url)[-1])):
        click(first, "play TD")
        expect(first.locator("#hand .card")).to_have_count(2)
        expect(first.locator("#trouble")).to_be_hidden()
    assert made(record) == ["play TH", "play TS", "play TD"]


def test_the_pace_can_change_and_a_new_match_stops_the_old_one(seated, record):
    page = seated(position("3H 9H 9C", "4H 5D 5S", "6H 4S 4C"), delay=3600)
    click(page, "play 3H")
    expect(page.locator(".heap .card").last).to_have_attribute("data-card", "3H")
    assert len(saved(record).record()["actions"]) == 3 and page.locator("[data-move]").count() == 0
    page.click("#new-match")
    page.click("#resume")
    page.select_option("#pace", label="Instant")
    click(page, "play 9H")
    offered(page)
    page.select_option("#pace", "3600")
    click(page, "draw" if "draw" in offered(page) else "play 9C")
    page.click("#new-match")
    page.click("#deal")
    page.click("#give-up")
    page.select_option("#pace", label="Instant")
    assert offered(page) == ["play 3H", "play 9H"] and page.is_hidden("#trouble")


@pytest.mark.slow
def test_a_secret_pick_is_answered_without_a_pause(seated):
    page = seated(position("JH 9C", "4H 5D", "6H 4S"), delay=3600)
    click(page, "play JH")
    click(page, "spoon 0")
    expect(page.locator("[data-spoon='0'] .won")).to_have_text("0")


def test_a_review_after_each_round_and_the_replay_marks_the_same_move(seated, visit, record):
    game = position("6H", "3H 4H", "5H 9D", stock="KC", target_score=10)
    page = seated(game)
    page.click("#hint")
    page.wait_for_selector(".hinted")
    click(page, "show 6H")
    while offered(page):
        click(page, offered(page)[0])
    expect(page.locator("#review .verdict").first).to_contain_text(
        "Chosen: Show 6♥ and drawBetter: Play 6♥"
    )
    expect(page.locator("#review")).to_contain_text(re.compile("with expert in.*You had a hint"))
    reviewed = page.locator("#review .verdict").all_text_contents()
    replay = visit(page.url + page.get_attribute("#replay", "href"))
    expect(replay.locator("#cost-tally")).to_contain_text(f"{len(reviewed)} costly move")
    assert replay.text_content("#costs .verdict") == reviewed[0]
    replay.select_option("#viewer", "1")
    assert replay.text_content("#cost-tally") == "Not reviewed"


def test_a_rounds_result_turns_the_hands_over_and_outlasts_a_reload(seated):
    page = seated(position("KH", "KS 4C", "TD"))
    click(page, "play KH")
    page.wait_for_selector("#scores[open]")
    page.reload()
    expect(page.locator("#review")).to_contain_text("None: no other move")
    assert page.locator("#standings td:last-child").all_text_contents() == ["0", "25", "30"]
    assert page.text_content("#standings caption") == "As a last card, K♥ has no power."
    for place in ("#standings", "#table"):
        cards = page.locator(f"{place} .chip").evaluate_all(
            "(all) => all.map((n) => n.dataset.card)"
        )
        assert cards == ["4C", "KS", "TD"]
    page.click("#go-on")
    expect(page.locator("#round")).to_have_text("Round 2")
    page.reload()
    assert offered(page) and page.is_hidden("#scores")


def test_the_prompt_offers_an_eight_and_a_hint_to_show_leaves_the_cards_playable(seated, record):
    page = seated(position("TH 8S 3H 4H", "4D 5D", "4S 5S", discard="2H"))
    assert page.text_content("#prompt") == (
        "As the first card, 2♥ has no power. "
        "Your turn: play hearts, another Two, or your wild Eight."
    )
    with mock.patch.object(roster.Agent, "hinted_moves", return_value=[(actions.show("3H"), 1)]):
        page.click("#hint")
        expect(page.locator("#prompt")).to_contain_text("Show 3♥ and draw 100%")
    click(page, "play TH")
    offered(page)
    assert made(record) == ["play TH"]


@pytest.mark.slow
def test_with_no_match_the_prompt_offers_the_eight_and_the_draw(seated):
    page = seated(position("5S 8H", "4D 5D", "4S 5S", discard="6D"))
    assert (
        page.text_content("#prompt") == "You have no match. Play your wild Eight, or draw a card."
    )
    names = page.locator(".seat bdi").all_text_contents()
    assert names == ["Orange eager", "Green eager", "You"]


@pytest.mark.slow
def test_a_win_looks_like_one(seated):
    page = seated(position("3H", "KS 4C", "TD", max_rounds=1))
    click(page, "play 3H")
    expect(page.locator("#scores-title")).to_have_text("You win!")
    expect(page.locator("#scores")).to_have_css("border-top-color", "rgb(247, 201, 85)")


def test_back_returns_to_the_table_and_deal_asks_before_it_ends_a_match(visit, stack, record):
    url = stack.enter_context(serving(stack.enter_context(table(record))))
    old_tab, page = visit(url, 375), visit(url, 375)
    old_tab.check("[name=size][value='5']")
    page.click("#deal")
    before = offered(page)
    for button, cover in (("#open-rules", "#rules"), ("#new-match", "#start")):
        page.click(button)
        page.go_back()
        expect(page.locator(cover)).to_be_hidden()
    page.click("#new-match")
    page.click("#deal")
    page.click("#keep")
    assert offered(page) == before and len(list(record.parent.glob("*.json"))) == 1
    old_tab.click("#deal")
    old_tab.click("#give-up")
    expect(old_tab.locator(".seat")).to_have_count(5)


@pytest.mark.slow
@pytest.mark.parametrize("strips", [True, False])
def test_a_visitor_plays_through_a_proxy(visit, stack, record, strips):
    """The proxy has a path of its own, which it may take off, and names the server as the host."""
    listener = stack.enter_context(server.listen("127.0.0.1", 0))
    path, target = "/user/me/8104/", f"http://127.0.0.1:{listener.getsockname()[1]}/"
    options = {path: {"target": target, "remove_prefix": strips}}
    public = stack.enter_context(serving(ProxyMiddleware(NotFound(), options))) + path[1:]
    address = Address("127.0.0.1", public)
    app = stack.enter_context(table(record, address=address))
    behind = server.create(app, listener, address)
    threading.Thread(target=behind.run, daemon=True).start()
    stack.callback(behind.trigger.pull_trigger, lambda: wasyncore.close_all(behind._map))
    page = visit(public)
    expect(page.locator("body")).to_contain_text("This table is private")
    page.goto(address.url(0, records.load(record.with_suffix(".visitors"))["secret"]))
    page.click("#deal")
    assert offered(page)
    assert {cookie["path"] for cookie in page.context.cookies()} == {path.rstrip("/")}


def crowded():
    """Eight players with totals over 100, of whom the visitor has 25 cards."""
    own = "JH " + " ".join(f"{rank}{suit}" for rank in "3456QK" for suit in "CDHS")
    hands = [own] + [" ".join(rest_of_deck(own.split(), ["7H"])[n::7][:5]) for n in range(7)]
    return position(*hands, dealer=7, scores=[340] * 8, etiquette=True)


IS_IN_VIEW = """(node) => {
  const { x, y, right, bottom } = node.getBoundingClientRect();
  const isOnScreen = x >= 0 && y >= 0 && right <= innerWidth && bottom <= innerHeight;
  return isOnScreen && node.parentNode.contains(document.elementFromPoint(x + 8, y + 12));
}"""


OTHER_SCREENS = [
    pytest.param(size, marks=pytest.mark.slow) for size in [(375, 553), (667, 375), (1280, 600)]
]


@pytest.mark.parametrize("size", [(375, 667), *OTHER_SCREENS], ids=str)
def test_25_cards_and_the_pile_stay_in_view_at_a_table_of_eight(seated, size):
    page = seated(crowded(), *size)
    for move in ("play JH", "call spoons", "spoon 6"):
        offered(page)
        parts = page.locator("#hand .card, .heap .card:last-child, #bar button, .spoon.offered")
        hidden = parts.evaluate_all(f"(all) => all.filter((n) => !({IS_IN_VIEW})(n)).length")
        own, hand = (page.locator(each).bounding_box() for each in (".near .seat", "#hand"))
        assert own["y"] + own["height"] <= hand["y"] + 1 or own["x"] + own["width"] <= hand["x"]
        assert hidden == 0 and page.locator("#hand .card").count() >= 24
        click(page, move)


def test_names_stay_text(seated, tmp_path, monkeypatch):
    (tmp_path / "named.py").write_text(
        "class Named:\n"
        "    def __init__(self, name): pass\n"
        "    def act(self, view, rng): return view.legal_actions[0]\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    name = "named:Named@name=<img src onerror>"
    page = seated(position("3H 9C", "4H", "6H", max_rounds=1), 375, against=name)
    click(page, "play 3H")
    expect(page.locator("#standings")).to_contain_text(name)
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
