"""The manual as a site, opened from disk in a real browser."""

import pytest
from helpers import ROOT, run_python


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    done = run_python("-m", "mkdocs", "build", "--site-dir", folder, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def visit(browser, site):
    """Opens a page, and fails the test if a script breaks or it asks for anything off the disk."""
    faults, page = [], browser.new_page()

    def open_it(name, width=1280):
        page.set_viewport_size({"width": width, "height": 800})
        page.goto((site / name).as_uri())
        return page

    page.on("pageerror", lambda each: faults.append(each))
    page.on("request", lambda each: each.url.startswith("http") and faults.append(each.url))
    yield open_it
    page.close()
    assert faults == []


@pytest.mark.parametrize(
    ("query", "wanted"),
    [
        ("--explain", "playing.html"),
        ("mine:Mine", "networks.html"),
        ("Batch.step", "api.html#spoons_env.Batch.step"),
        ("house rules", "rules.html"),
    ],
)
def test_the_search_box_finds_words_flags_and_names(visit, query, wanted):
    page = visit("index.html")
    page.fill("[role=search] input[name=q]", query)
    page.keyboard.press("Enter")
    page.wait_for_selector("#mkdocs-search-results article")
    links = [a.get_attribute("href") for a in page.locator("#mkdocs-search-results a").all()]
    assert any(link.startswith(wanted) for link in links[:3]), links
    page.fill("#mkdocs-search-query", "<img src=x> (")
    assert "No page" in page.text_content("#mkdocs-search-results")


def test_the_tutorial_is_a_page_with_its_outputs_and_plots(visit):
    page = visit("index.html")
    page.click("[role=main] a[href='tutorial.html']")
    page.wait_for_selector("h1#tutorial")
    assert "of 40,000" in page.text_content("[role=main]")
    assert page.evaluate("document.querySelector('[role=main] img').naturalWidth") > 500
    assert page.locator("iframe[srcdoc]").count() == 2


@pytest.mark.parametrize("width", [1280, 375])
def test_no_table_is_cut_off_and_no_page_is_wider_than_the_screen(visit, site, width):
    """On a phone, a wide table scrolls by itself."""
    overflow = """(wide) => [document.documentElement, ...document.querySelectorAll(wide)]
        .filter((each) => each.scrollWidth > each.clientWidth + 1)
        .map((each) => each.innerText.slice(0, 60))"""
    parts = ".wy-nav-content" + ", .wy-table-responsive, table" * (width > 375)
    found = {
        path.name: visit(path.name, width).evaluate(overflow, parts)
        for path in site.glob("*.html")
        if path.stem != "404"
    }
    assert len(found) > 15 and {name: cut for name, cut in found.items() if cut} == {}


def test_the_api_reference_gives_arguments_shapes_results_and_errors(visit):
    entry = (
        visit("api.html")
        .locator("div.doc-function")
        .filter(has_text="Play an action in each game")
        .last
    )
    for part in ("Parameters", "actions", "(n,)", "Returns", "(n, 532)", "Raises", "IllegalAction"):
        assert part in entry.text_content()
