"""The published site and the page of coverage, in real browsers."""

import re
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.browser import firefox
from tests.support.published import FILES


@pytest.fixture
def site(tree, cli):
    folder = tree(FILES) / "site"
    cli("run", "--project", "home")
    cli("publish", folder)
    return folder


def test_a_test_reads_as_its_markdown_renders(site, visit):
    page = visit(site / "index.html")
    page.click("main >> text=The lamp")
    assert page.get_by_alt_text("the diagram").evaluate("image => image.naturalWidth") == 1
    expect(page.get_by_role("link", name="a photo")).to_be_visible()
    expect(page.locator(".listing li", has_text="Dim it").locator(".badge")).to_have_text("pending")
    page.click("main >> text=Switch it")
    expect(page.locator("h1 strong")).to_have_text("on")
    expect(page.locator(".prose li li")).to_have_text("to the mains")
    expect(page.locator(".values li")).to_have_text(["110", "230 in Europe"])
    expect(page.locator(".steps > li > span")).to_have_text(
        ["Call press() with button and LONG_PRESS.", 'Read <b onclick="alert(1)">the</b> meter.']
    )
    expect(page.locator(".steps td em")).to_have_text("Full")
    expect(page.locator(".steps pre")).to_have_text(
        ["# not a heading", "<script>alert(2)</script>"]
    )
    expect(page.locator(".steps")).to_contain_text("Warning: It is hot.")
    expect(page.locator(".prose h3")).to_have_text("Background")
    expect(page.get_by_role("link", name="the rules")).to_have_attribute(
        "href", "https://example.com/rules"
    )
    page.click("text=dimming")
    expect(page.locator("h1")).to_have_text("Dim it pending")
    expect(page.locator("#contents [aria-current]")).to_have_text("Dim it pending")


def test_search_answers_as_one_types(site, visit):
    page = visit(site / "index.html")
    page.keyboard.type("/long_pr")
    expect(page.locator("#found b")).to_have_text(["Switch it on"])
    expect(page.locator("#found mark")).to_have_text(["LONG_PR"])
    for text, titles in [("req-10 knob", ["Dim it"]), ("((", []), ("<b onclick", ["Switch it on"])]:
        page.fill("[type=search]", text)
        expect(page.locator("#found b")).to_have_text(titles)
    page.fill("[type=search]", "blades")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Spin up")
    expect(page.locator(".values li")).to_have_text(["low", "high"])


def test_a_requirement_leads_to_the_result_that_proves_it(site, visit):
    page = visit(site / "index.html")
    page.click("#top >> text=Requirements")
    expect(page.locator(".group")).to_have_text(["REQ-9 verified", "REQ-10 not verified"])
    page.get_by_title("CCC/apple [VOLTS=230]: passed").first.click()
    expect(page.locator(".addressed")).to_contain_text("run 1, project home")
    expect(page.locator(".addressed").get_by_text("230 volts").last).to_be_in_viewport()


def test_the_site_can_be_read_without_scripts(site, visit):
    page = visit(site / "index.html", java_script_enabled=False)
    page.click("#top >> text=Coverage")
    page.click("text=Switch it")
    page.click("#e0 > summary")
    expect(page.locator("#e0 .bytes").first).to_be_visible()


def test_every_page_fits_a_phone_and_the_contents_fold_away(site, visit):
    page = visit(site / "index.html", viewport={"width": 360, "height": 740})
    for path in site.rglob("*.html"):
        page.goto(path.as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360, path
    expect(page.locator("#contents")).to_be_hidden()
    page.get_by_role("button", name="Contents").click()
    expect(page.locator("#contents")).to_be_visible()


@pytest.mark.parametrize("by", ["capability", "requirement"])
def test_a_cell_of_coverage_names_its_project_and_leads_to_its_evidence(site, visit, cli, by):
    cli("run", "--project", "shop", "lamp/switch")
    cli("coverage", "--by", by, "--format", "html", "-o", site / "c.html")
    page = visit(site / "c.html")
    expect(page.locator("header dt")).to_have_text(["Project", "Date"])
    cell = page.locator("td", has=page.locator("a.failed")).first
    expect(cell).to_have_text(re.compile(r"2 of 4 failed\s*under shop"))
    expect(cell.locator(".badge")).to_have_attribute("title", re.compile("exited with 3"))
    cell.locator(".badge").click()
    expect(page.locator(".addressed")).to_contain_text("run 2, project shop")
    expect(page.locator(".addressed .step.failed")).to_be_in_viewport()


def test_the_shipped_suite_s_coverage_fits_and_no_id_breaks_in_a_word(tree, cli, visit):
    root = tree({"scenario.toml": ""})
    shutil.copytree(
        Path(__file__).parents[2] / "suites",
        root,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns(".*"),
    )
    cli("coverage", "--format", "html", "-o", "c.html")
    page = visit(root / "c.html", viewport={"width": 1280, "height": 800})
    assert page.locator(".grid").evaluate("grid => grid.scrollWidth <= grid.clientWidth")
    page.set_viewport_size({"width": 360, "height": 740})
    lines = page.locator("tbody th small span").evaluate_all(
        "all => all.map(one => one.getClientRects().length)"
    )
    assert set(lines) == {1}


@pytest.mark.filterwarnings("ignore::DeprecationWarning:mozrunner")
def test_the_main_paths_in_firefox(site, cli, need, tmp_path_factory):
    cli("run", "--project", "shop", "--html", site / "run.html")
    with firefox(need("firefox-esr"), tmp_path_factory.mktemp("firefox")) as browser:

        def find(selector):  # this waits for the element
            return browser.find_element("css selector", selector)

        browser.navigate((site / "index.html").as_uri())
        find("[type=search]").send_keys("filaments")
        find("#found a").click()
        assert find(".steps td em").text == "Full"
        assert find("#contents [aria-current]").text == "Switch it on"
        find(".targets a").click()
        assert "110 volts" in find(".addressed .story").text

        browser.navigate((site / "run.html").as_uri())
        find("[value=failed]").click()
        find("[type=search]").send_keys("VOLTS=230")
        browser.navigate((site / "coverage.html").as_uri())
        browser.go_back()
        assert find("#filtered").text == 'Filtered by failed, "VOLTS=230": 1 of 5 shown.'
        find("td > a.failed").click()
        assert "exited with 3" in find(".addressed .step.failed").text
