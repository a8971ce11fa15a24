"""The replay page, in a real browser."""

import html
import json
import re

import numpy as np
import pytest
from helpers import DATA, do, position

import training
from spoons_env import Game, Rules, actions, bots, play, records, render
from training.play.explaining import opinions

HOSTILE = ["</script><script>throw 1</script>", "<img src=x onerror=alert(1)>", "@1 /*js*/ $& <!--"]


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, and fails the test if its script breaks or it asks for anything."""
    faults, page = [], browser.new_page()

    def open_it(text, width=1280):
        (tmp_path / "page.html").write_text(text, "utf-8")
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((tmp_path / "page.html").as_uri())
        return page

    page.on("pageerror", lambda each: faults.append(each))
    page.on("dialog", lambda each: faults.append(each))
    page.on("request", lambda each: each.url.endswith("page.html") or faults.append(each))
    yield open_it
    page.close()
    assert faults == []


@pytest.fixture(scope="module")
def match():
    return play(Game(Rules(8, etiquette=True), 1), "regulars", 1)


def hand(page, seat):
    cards = page.locator(".seat").nth(seat).locator(".card").all_text_contents()
    return [card.replace("\n", "") for card in cards]


def test_a_race_step_by_step_and_as_one_seat_knew_it(show):
    game = position("JH 2C 10S", "7C 9D", "4S 5S", "6S 3D", stock="AD KD")
    do(game, "play JH", *["spoon 1"] * 4, "spoon 0", "spoon 2", "spoon 0")
    (loser,) = (seat for seat in range(4) if "AD" in game.reveal().hands[seat])
    page = show(render.replay_page(game))
    assert page.text_content("#position") == "3 of 3" and "A♦" in hand(page, loser)
    waves = [
        [c.split("spoon")[1][2:] for c in w.locator("> div").all_text_contents()]
        for w in page.locator(".wave").all()
    ]
    assert waves == [["", "0 ✓123", ""], ["1 ✓3" if loser == 3 else "13 ✓", "", "2 ✓"]]
    page.select_option("#viewer", "0")
    assert hand(page, loser) == ["", "", ""] and "A♦" not in page.inner_text("main")
    page.keyboard.press("Home")
    assert hand(page, 0) == ["2♣", "10♠", "J♥"] and "7♣" not in page.inner_text("main")
    page.click("#next")
    assert page.locator("#news p").last.text_content() == "0seat 0 plays J♥."


def test_keys_buttons_and_the_slider_move_through_a_whole_match(show, match):
    page = show(render.replay_page(match))

    for key, expected in (("ArrowRight", 1), ("ArrowRight", 2), ("ArrowLeft", 1), ("PageUp", 0)):
        page.keyboard.press(key)
        assert at(page) == expected
    page.click("#next-round")
    assert page.input_value("#round") == "1" and "scores" in page.text_content("#news")
    page.select_option("#round", "3")
    before = at(page)
    page.clock.install()
    page.keyboard.press("Space")
    page.clock.run_for(2200)
    page.click("#play")
    assert at(page) >= before + 3 and page.text_content("#play") == "Play"
    page.fill("#slider", "77")
    assert at(page) == 77
    page.keyboard.press("End")
    assert page.locator(".facts b").all_text_contents() == [
        f"{n} points" for n in match.view(0).scores
    ]
    assert sorted(hand(page, 5)) == sorted(map(render.card_text, match.reveal().hands[5]))


@pytest.mark.parametrize("size", [3, 8])
def test_names_stay_text_and_the_page_fits_a_phone(show, size):
    game = play(Game(Rules(size, max_rounds=1), 0), "greedy", 0)
    game.names = names = [*HOSTILE, *["W" * 200] * (size - 3)]
    page = show(render.replay_page(game, HOSTILE[1], opinions(game.record(), "expert")), 340)
    page.keyboard.press("End")
    assert page.locator(".seat > .who").all_text_contents() == [
        f"{i}{n}" for i, n in enumerate(names)
    ]
    assert page.locator("img").count() == 0
    assert page.evaluate("document.documentElement.scrollWidth") <= 340


def test_the_command_explains_a_record(show, command, tmp_path):
    record = play(Game(Rules(max_rounds=1), 2), ["champion", *["eager"] * 3], 0).record()
    records.save(record, tmp_path / "game.json")
    flags = "--replay game.json --html game.html --explain champion"
    assert command("play", *flags.split())[:2] == (0, "")
    page = show((tmp_path / "game.html").read_text("utf-8"))
    page.keyboard.press("d")
    assert "eager" in page.text_content("#choices") and page.locator(".disagrees").count() == 1
    shares = [float(x) for x in re.findall(r"([\d.]+)%", page.inner_text("#choices"))]
    assert sum(shares) == pytest.approx(100, abs=0.5) and shares == sorted(shares)[::-1]
    assert len(page.get_attribute("#plot polyline", "points").split()) > 5
    page.select_option("#viewer", "0")
    assert page.text_content("#tally") == "0 disagreements"  # with its own moves


WIDTHS = pytest.mark.parametrize("width", [1280, 375])


@pytest.fixture(scope="module")
def explained():
    game = play(Game(Rules(5, max_rounds=3), 3), "greedy", 3)
    game.names = [f"runs/a-very-long-name-for-a-run/{'x' * 80}/seed-{n}" for n in range(5)]
    found = opinions(game.record(), "champion")
    # As if it disagreed with every pick, of which several are made at once.
    found = {
        n: o._replace(disagrees=o.disagrees or o.probabilities[actions.spoon(1)] > 0)
        for n, o in found.items()
    }
    return game, found, render.replay_page(game, "champion", found)


def at(page):
    return int(page.text_content("#position").split()[0])


def test_back_returns_to_one_seats_view(show, explained):
    page = show(explained[2])
    page.keyboard.press("ArrowRight")
    page.select_option("#viewer", "2")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector(".seat")
    assert page.input_value("#viewer") == "2" and at(page) == 1
    assert [all(hand(page, seat)) for seat in range(5)] == [seat == 2 for seat in range(5)]


@WIDTHS
def test_a_round_ends_with_its_last_card_its_hands_and_their_points(show, width):
    game = do(position("3H", "KS 4C", "TD"), "play 3H")
    page = show(render.replay_page(game), width)
    page.keyboard.press("ArrowLeft")
    assert page.text_content(".due") == "Round 1 is over" and page.input_value("#round") == "0"
    assert [hand(page, seat) for seat in range(3)] == [[], ["4♣", "K♠"], ["10♦"]]
    assert page.locator(".scored").all_text_contents() == [f"+{n} this round" for n in (0, 25, 30)]
    assert "3\n♥" in page.locator(".piles .card").all_text_contents()
    page.keyboard.press("ArrowRight")
    assert page.locator(".scored").count() == 0 and len(hand(page, 0)) == 7


@WIDTHS
def test_the_heading_counts_every_disagreement_and_its_button_stays_put(show, explained, width):
    page, count = show(explained[2], width), sum(each.disagrees for each in explained[1].values())
    heading, stops = map(int, re.findall(r"\d+", page.text_content("#tally")))
    assert heading == count > stops
    seen = page.evaluate(
        """(stops) => Array.from({ length: stops }, (_, n) => {
          const button = document.getElementById("next-mark");
          const count = () => document.querySelectorAll(".disagrees").length;
          if (n || !count()) button.click();
          const { x, y } = button.getBoundingClientRect();
          return [count(), `${x} ${y}`];
        })""",
        stops,
    )
    assert sum(n for n, _ in seen) == count and len({place for _, place in seen}) == 1


@WIDTHS
def test_each_race_is_marked_under_its_own_round_and_is_on_the_screen(show, width):
    game = play(Game(Rules(race_only=True, max_rounds=3), 0), "random", 0)
    page = show(render.replay_page(game), width)
    assert (
        page.locator("#marks .race").count() == 3 and page.text_content("#race-tally") == "3 races"
    )
    for number, lost in enumerate(e for e in game.events() if e.kind.name == "RACE_LOST"):
        page.click("#next-race")
        won = {int(text[0]) for text in page.locator(".wave .won").all_text_contents()}
        assert page.input_value("#round") == str(number) and won == {0, 1, 2, 3} - {lost.actor}
        box = page.locator("#race").bounding_box()
        assert box["y"] + box["height"] < 800
        assert page.evaluate(
            "[...document.querySelectorAll('.wave .badge')]"
            ".every((b) => getComputedStyle(b).opacity == 1)"
        )
        page.keyboard.press("ArrowRight")
        assert page.is_hidden("#race") or number == 2


@WIDTHS
def test_the_value_plot_the_space_key_and_long_names(show, explained, width):
    page = show(explained[2], width)
    assert page.locator("#plot .round").all_text_contents() == ["1", "2", "3"]
    for number in (2, 0, 1):
        label, plot = (page.locator(each) for each in (f"#plot .round >> nth={number}", "#plot"))
        plot.scroll_into_view_if_needed()
        page.mouse.click(label.bounding_box()["x"], plot.bounding_box()["y"] + 40)
        assert page.input_value("#round") == str(number) and "(value" in page.text_content(
            "#choices"
        )
    page.click("#back")
    before = at(page)
    for label in ("Pause", "Play"):
        page.keyboard.press("Space")
        assert page.text_content("#play") == label and at(page) >= before
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert page.locator(".seat > .who").first.bounding_box()["height"] < 25


def test_a_game_shows_itself_in_a_notebook(show):
    game = Game.from_view(Game(seed=0).view(0), 0)  # which has no record
    frame = show(game._repr_html_()).frame_locator("iframe")
    assert frame.locator(".seat .card").count() == 28
    assert html.escape(render.replay_page(game)) in game._repr_html_()


def test_even_the_longest_match_is_small(show):
    game = play(Game(Rules(8, etiquette=True), 1), "random", 1)
    opinion = render.Opinion([1 / 3] * actions.NUM_ACTIONS, -0.123, True)
    text = render.replay_page(
        game, "x", dict.fromkeys(range(len(game.record()["actions"])), opinion)
    )
    assert len(text) < 1_000_000 and '"frames"' not in text
    page = show(text)
    page.wait_for_selector(".seat")
    page.keyboard.press("End")
    assert page.text_content(".facts b") == f"{game.view(0).scores[0]} points"


def test_explanations_and_hints_are_not_sharpened():
    record = records.load(DATA / "records/four.json")
    record["actions"] = record["actions"][:40]
    found, soft = opinions(record, "champion"), training.load("champion@temperature=1")
    for number, game in enumerate(Game.positions(record)):
        if number in found:
            seat = record["actions"][number][0]
            expected = bots.Player(soft, np.random.default_rng(0)).probabilities(game.view(seat))
            assert np.allclose(found[number].probabilities, expected)
    assert sum(max(each.probabilities) < 0.99 for each in found.values()) > len(found) / 3


def test_evaluate_keeps_the_records_of_the_matches_that_it_counted(command, tmp_path):
    flags = "greedy --against regulars --matches 12 --json --save-games kept/games"
    (result,) = json.loads(command("evaluate", *flags.split())[1])["results"]
    games = {path.name: Game.replay(records.load(path)) for path in tmp_path.glob("kept/games/*")}
    assert len(games) == 12 and games["row1-deals2-seat3.json"].names[3] == "greedy"
    wins = [
        (game.names.index("greedy") in game.winners) / len(game.winners) for game in games.values()
    ]
    assert np.mean(wins) == pytest.approx(result["win_rate"])
    assert sum(game.view(0).round + 1 for game in games.values()) == result["rounds"]
    assert "has files in it" in command("evaluate", *flags.split())[2]
