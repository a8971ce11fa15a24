"""The replay page, in a real browser."""

import html
import json
import re

import numpy as np
import pytest
from helpers import DATA, do, position
from playwright.sync_api import expect

import training
from spoons_env import Game, Rules, actions, bots, play, records, render
from training.play.explaining import opinions

HOSTILE = ["</script><script>throw 1</script>", "<img src=x onerror=alert(1)>", "@1 /*js*/ $& <!--"]


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, and fails the test if its script breaks or it asks for anything."""
    faults, page = [], browser.new_page(reduced_motion="reduce")

    def open_it(text, width=1280, height=800):
        (tmp_path / "page.html").write_text(text, "utf-8")
        page.set_viewport_size({"width": width, "height": height})
        page.goto((tmp_path / "page.html").as_uri())
        page.wait_for_selector(".seat, iframe")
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
    """The seat's cards, with None for one that is face down."""
    is_near = page.locator(f".near [data-seat='{seat}']").count()
    cards = page.locator("#hand .card" if is_near else f"[data-seat='{seat}'] .chip")
    return cards.evaluate_all("(cards) => cards.map((card) => card.dataset.card ?? null)")


def totals(page):
    return [
        page.text_content(f"[data-seat='{n}'] .total") for n in range(page.locator(".seat").count())
    ]


def is_in_view(page, selector):
    """Whether all of it is on the screen, below the controls."""
    box, controls = (page.locator(each).first.bounding_box() for each in (selector, "#controls"))
    return controls["height"] - 1 <= box["y"] <= page.viewport_size["height"] - box["height"] + 1


def test_a_race_step_by_step_and_as_one_seat_knew_it(show):
    game = position("JH 2C 10S", "7C 9D", "4S 5S", "6S 3D", stock="AD KD")
    do(game, "play JH", *["spoon 1"] * 4, "spoon 0", "spoon 2", "spoon 0")
    (loser,) = (seat for seat in range(4) if "AD" in game.reveal().hands[seat])
    page = show(render.replay_page(game))
    page.keyboard.press("End")
    assert page.text_content("#position") == "3 of 3" and "AD" in hand(page, loser)
    assert page.locator(".won").all_text_contents() == [str(4 - loser), "0", "2"]
    assert page.locator(".beaten").all_text_contents() == [str(loser), "123", ""]
    page.select_option("#viewer", "0")
    assert hand(page, loser) == [None] * 3 and "A♦" not in page.inner_text("main")
    page.keyboard.press("Home")
    assert hand(page, 0) == ["2C", "TS", "JH"] and "7♣" not in page.inner_text("main")
    page.click("#next")
    assert page.locator("#news p").first.text_content() == "0seat 0 plays J♥."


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
    for control in ("#next-race", "#next-round", "#open-rules"):
        page.click("#play")
        page.click(control)
        paused_at = at(page)
        page.clock.run_for(2200)
        assert at(page) == paused_at and page.text_content("#play") == "Play"
    page.click("#rules .close")
    page.fill("#slider", "77")
    assert at(page) == 77
    page.keyboard.press("End")
    assert totals(page) == [f"{n} pts" for n in match.view(0).scores]
    assert sorted(hand(page, 5)) == sorted(match.reveal().hands[5])


@pytest.mark.parametrize("size", [pytest.param(3, marks=pytest.mark.slow), 8])
def test_names_stay_text_and_the_page_fits_a_phone(show, size):
    game = play(Game(Rules(size, max_rounds=1), 0), "greedy", 0)
    game.names = names = [*HOSTILE, *["W" * 200] * (size - 3)]
    page = show(render.replay_page(game, HOSTILE[1], opinions(game.record(), "expert")), 340)
    page.keyboard.press("End")
    shown = sorted(page.locator(".seat > .who").all_text_contents())
    assert shown[:3] == [f"{seat}{name}" for seat, name in enumerate(HOSTILE)]
    assert all(text.endswith(name) for text, name in zip(shown, names, strict=True))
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
    assert page.text_content("#mark-tally") == "0 disagreements"  # with its own moves


WIDTHS = pytest.mark.parametrize("width", [pytest.param(1280, marks=pytest.mark.slow), 375])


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


@pytest.mark.slow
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
    page.keyboard.press("ArrowRight")
    assert page.text_content("#due") == "Round 1 is over" and page.input_value("#round") == "0"
    assert [hand(page, seat) for seat in range(3)] == [[], ["4C", "KS"], ["TD"]]
    assert page.locator(".scored").all_text_contents() == ["+25", "+30", "+0"]
    assert page.locator(".heap .card").last.get_attribute("data-card") == "3H"
    page.keyboard.press("ArrowRight")
    assert page.locator(".scored").count() == 0 and len(hand(page, 0)) == 7


@pytest.mark.slow
@WIDTHS
def test_the_heading_counts_every_disagreement_and_its_button_stays_put(show, explained, width):
    page, count = show(explained[2], width), sum(each.disagrees for each in explained[1].values())
    stops = page.locator("#marks .mark").evaluate_all(
        "(all) => new Set(all.map((n) => n.x1.baseVal.value)).size"
    )
    assert page.text_content("#mark-tally") == f"{count} disagreements" and count > stops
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


@pytest.mark.slow
@WIDTHS
def test_each_race_is_marked_under_its_own_round_and_is_on_the_screen(show, width):
    game = play(Game(Rules(race_only=True, max_rounds=3), 0), "random", 0)
    page = show(render.replay_page(game), width)
    assert (
        page.locator("#marks .race").count() == 3 and page.text_content("#race-tally") == "3 races"
    )
    for number, lost in enumerate(e for e in game.events() if e.kind.name == "RACE_LOST"):
        page.click("#next-race")
        won = {int(text[0]) for text in page.locator(".won").all_text_contents()}
        assert page.input_value("#round") == str(number) and won == {0, 1, 2, 3} - {lost.actor}
        assert is_in_view(page, "#race")
        page.keyboard.press("ArrowRight")
        assert page.is_hidden(".result") or number == 2


@pytest.mark.slow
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


def test_the_page_says_which_rules_are_in_force_and_what_wins(show):
    rules = Rules(etiquette=True, powers="KQJ2", hand_size=4, target_score=200)
    page = show(render.replay_page(Game(rules, 0)))
    assert page.locator("#in-force span").all_text_contents() == [
        "The lowest score wins, once a player has 200",
        "Etiquette: calls and razzes",
        "Tens and Eights have no power",
        "Hands of 4 cards",
    ]
    page.click("#open-rules")
    assert page.locator("#sheet .powers b").all_text_contents() == ["King", "Queen", "Jack", "Two"]
    assert page.locator("#sheet .steps li").last.text_content() == (
        "Mind your manners. Call each card that you play: “Roller coaster!” for a Queen, “Spoons!” "
        "for a Jack and its rank for any other. Do not play on after a reversal. Whoever slips "
        "draws 1 if somebody razzes them."
    )
    page = show(render.replay_page(Game(Rules(race_only=True), 0)))
    assert "The race alone: its loser scores 100" in page.inner_text("#in-force")


def test_a_reload_keeps_the_place_only_in_the_same_match(show, explained, tmp_path):
    page = show(render.replay_page(play(Game(Rules(max_rounds=1), 0), "greedy", 0)))
    page.keyboard.press("End")
    page.select_option("#viewer", "2")
    end = page.text_content("#position")
    page.reload()
    expect(page.locator("#position")).to_have_text(end)
    (tmp_path / "page.html").write_text(explained[2], "utf-8")
    page.reload()
    expect(page.locator("#position")).to_have_text(re.compile("^0 of"))
    count = sum(each.disagrees for each in explained[1].values())
    assert page.input_value("#viewer") == "-1" and hand(page, 3)[0]
    assert page.text_content("#mark-tally") == f"{count} disagreements"


@pytest.mark.parametrize("size", [(1366, 657), (375, 667)], ids=str)
def test_the_next_race_or_disagreement_is_in_view_under_a_small_header(show, size):
    game = play(Game(Rules(8, etiquette=True, max_rounds=1), 1), "regulars", 1)
    page = show(render.replay_page(game, "expert", opinions(game.record(), "expert")), *size)
    assert page.locator("#controls").bounding_box()["height"] < 0.15 * size[1]
    for lost in [event for event in game.events() if event.kind.name == "RACE_LOST"][:3]:
        page.click("#next-race")
        result = page.text_content(".result")
        assert re.fullmatch(rf"No spoon for {lost.actor}(\w+ )?{game.names[lost.actor]}", result)
        assert is_in_view(page, "#race") and page.locator(".bubble").count() == 0
        page.click("#next-mark")
        assert is_in_view(page, ".disagrees") and is_in_view(page, ".move.made")
        assert is_in_view(page, ".heap")
        expect(page.locator("#this-round" if size[0] < 900 else "#round")).to_be_in_viewport()
        page.keyboard.press("Shift+R")
    page.locator("#story").scroll_into_view_if_needed()
    news, newest = (page.locator(each).first.bounding_box() for each in ("#news", "#news p"))
    assert newest["y"] == news["y"]
    assert page.text_content("#agent") == "expert's choices in 20 tries"
    page.keyboard.press("d")
    assert "never chose this move in 20 tries" in page.inner_text("#opinion")
    assert not re.search("%|network|value", page.inner_text("#opinion")) and page.is_hidden(
        "#value"
    )


def test_a_game_shows_itself_in_a_notebook(show):
    game = Game.from_view(Game(seed=0).view(0), 0)  # which has no record
    frame = show(game._repr_html_()).frame_locator("iframe")
    expect(frame.locator("#hand .card, .seat .chip")).to_have_count(28)
    assert html.escape(render.replay_page(game)) in game._repr_html_()


@pytest.mark.slow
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
    assert totals(page)[0] == f"{game.view(0).scores[0]} pts"


def test_a_bot_does_not_disagree_with_its_own_random_spoons():
    game = play(Game(Rules(8, race_only=True, max_rounds=12), 0), "expert", 0)
    found, moves = opinions(game.record(), "expert"), game.record()["actions"]
    assert any(each.probabilities[actions.parse(moves[n][1])] == 0 for n, each in found.items())
    assert not any(each.disagrees for each in found.values())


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
