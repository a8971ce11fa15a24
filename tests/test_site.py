"""The manual as a site, opened from disk in a real browser."""

import re
import shutil

import pytest
from helpers import ROOT, run_python

from spoons_env import View
from spoons_env.events import Kind


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    done = run_python("-m", "sphinx", "--quiet", "--fail-on-warning", "docs", folder, cwd=ROOT)
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture
def visit(browser, site):
    """Opens a page, and fails the test if a script breaks or it asks for anything off the disk."""
    faults, page = [], browser.new_page()

    def open_it(name, width=1280):
        page.set_viewport_size({"width": width, "height": 720})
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
        ("Two", "rules.html#two"),
        ("installation", "installation.html"),
        ("--gamma", "commands.html#gamma"),
        ("--learning-rate", "commands.html#learning-rate"),
        ("Python versions", "installation.html#python-versions"),
        ("licence", "licence.html"),
        ("changelog", "changelog.html"),
        ("Batch.step", "api.html#spoons_env.Batch.step"),
        ("house rules", "rules.html#house-rules"),
    ],
)
def test_the_search_box_is_in_view_and_finds_words_flags_and_names(visit, query, wanted):
    page = visit("evaluation.html")
    box = page.locator("input.sidebar-search")
    assert 0 < box.bounding_box()["y"] < 200
    box.fill(query)
    box.press("Enter")
    page.wait_for_selector("text=Search finished")
    links = [a.get_attribute("href") for a in page.locator("ul.search a").all()]
    assert any(link.startswith(wanted) for link in links[:3]), links


def test_every_link_within_the_site_leads_to_its_anchor(site):
    pages = {path.name: path.read_text("utf-8") for path in site.glob("*.html")}
    anchors = {name: set(re.findall(r'id="([^"]+)"', text)) for name, text in pages.items()}
    links = {
        (target or name, anchor)
        for name, text in pages.items()
        for target, anchor in re.findall(r'<a [^>]*href="([\w.-]*)#([^"]+)"', text)
    }
    assert ("api.html", "spoons_env.features.describe") in links
    assert [(name, anchor) for name, anchor in links if anchor not in anchors[name]] == []


@pytest.mark.slow
def test_a_dead_anchor_fails_the_build(tmp_path):
    shutil.copy(ROOT / "docs/rules.md", tmp_path)
    (tmp_path / "index.md").write_text("# A\n[b](rules.md#no-part) [c](api.md#spoons_env.no_name)")
    done = run_python("-m", "sphinx", "-W", "-c", "docs", tmp_path, tmp_path / "site", cwd=ROOT)
    assert done.returncode and "no-part" in done.stderr and "no_name" in done.stderr


def test_the_tutorial_is_a_page_with_its_outputs_and_plots(visit):
    page = visit("index.html")
    page.click("article a[href='tutorial.html']")
    page.wait_for_url("**/tutorial.html")
    assert "of 40,000" in page.text_content("article")
    assert page.evaluate("document.querySelector('article img').naturalWidth") > 500
    assert page.locator("a[download]", has_text="This notebook").count() == 1
    assert page.locator("iframe[srcdoc]").count() == 2


@pytest.mark.slow
def test_no_page_is_wider_than_a_phone(visit, site):
    too_wide = "document.documentElement.scrollWidth > innerWidth + 1"
    names = [path.name for path in site.glob("*.html")]
    assert len(names) > 20
    assert [name for name in names if visit(name, 375).evaluate(too_wide)] == []


@pytest.mark.parametrize(
    ("name", "row"), [("benchmark.html", "grandmaster"), ("environments.html", "last_spoon")]
)
def test_on_a_phone_a_long_table_keeps_its_header_and_each_rows_name(visit, name, row):
    table = visit(name, 375).locator("table.scrolling").filter(has_text=row).first
    table.evaluate("table => table.parentElement.scrollTo(300, 9000)")
    top = table.locator("..").bounding_box()["y"]
    assert 0 <= table.locator("tr", has_text=row).locator("td").first.bounding_box()["x"] < 40
    assert abs(table.locator("th").last.bounding_box()["y"] - top) < 3


def test_the_reference_results_fit_a_laptop_and_their_curves_can_be_enlarged(visit):
    page = visit("benchmark.html")
    box = page.locator(".table-wrapper.results").filter(has_text="informed picker")
    assert box.evaluate("box => box.scrollWidth <= box.clientWidth")
    assert box.locator("td.figure-with-interval strong").count() == 5
    assert page.locator("article a:has(img)").get_attribute("href").endswith("curves.png")


def test_the_api_reference_gives_values_arguments_results_and_errors(visit):
    page = visit("api.html")

    def entry(name):
        return page.locator(f'dl:has(> [id="spoons_env.{name}"])').text_content()

    for part in ("Parameters", "actions", "(n,)", "Returns", "(n, 532)", "Raises", "IllegalAction"):
        assert part in entry("Batch.step")
    assert "Returns" in entry("features.describe")
    assert "= 532" in entry("OBSERVATION_SIZE") and "How many" in entry("OBSERVATION_SIZE")
    assert "_bytes" not in entry("View")
    assert all(name in entry(f"View.{name}") for name in dir(View) if name[0] != "_")
    assert all(f"{kind.name} = {kind.value}" in entry(f"events.Kind.{kind.name}") for kind in Kind)
