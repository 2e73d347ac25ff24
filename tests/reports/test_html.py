"""The HTML report in a real browser."""

import pytest
from playwright.sync_api import expect

from scenario.reports.formats import RUN
from scenario.results.record import Location
from tests.support import records as samples
from tests.support.browser import chromium

expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(need):
    with chromium(need("chromium")) as opened:
        yield opened


@pytest.fixture
def show(browser, tmp_path):
    """Open a run's report. Any console message, dialog or other request fails the test."""
    path, trouble = tmp_path / "report.html", []

    def open_page(run, fragment="", **options):
        path.write_text(RUN.render("html", run), "utf-8")
        page = browser.new_page(**options)
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.on("request", lambda r: r.url == path.as_uri() or trouble.append(r.url))
        page.goto(path.as_uri() + fragment)
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    assert trouble == []


def expect_shown(page, *positions):
    shown = page.locator(".result:visible")
    expect(shown).to_have_count(len(positions))
    assert shown.evaluate_all("all => all.map(one => one.id)") == [f"r{n}" for n in positions]


def test_it_opens_on_the_grid_and_the_failures(show):
    page = show(samples.mixed_run())
    expect(page.locator("thead th")).to_have_text(["Capability", "CCC/apple", "ICCE/google"])
    expect(page.locator("tbody th small")).to_have_text(
        ["tc.close", "tc.share", "tc.open", "tc.revoke"]
    )
    expect(page.locator("tbody a")).to_have_text(["failed", "error", "passed", "passed", "skipped"])
    expect_shown(page, 1, 2, 0, 3, 4)
    expect(page.locator("#r1 mark.unmet")).to_be_visible()
    expect(page.locator("#r0 .step")).to_have_count(0)


def test_a_result_unfolds_to_its_whole_story(show):
    page = show(samples.mixed_run())
    page.click("#r0 > summary")
    result = page.locator("#r0")
    expect(result.locator("h3")).to_have_text(["Wake the reader.", "Send the frame."])
    expect(result.locator(".bytes")).to_have_text(["80 3c", "01 02 03 04 00 90 00"] * 2)
    expect(result.locator("mark")).to_have_text(["00", "00"])
    facts = ["The door obeys the key.", "The reader answers in time", "expected 0x00, actual 00"]
    for fact in [
        *facts,
        "1.5 ms",
        "ab" * 32,
        "rig1",
        "c0ffeec0ff",
        "open.yaml:11",
        "package.md:12",
    ]:
        expect(result).to_contain_text(fact)


def test_a_repeated_markdown_step_gets_its_heading_again(show):
    steps = (samples.step(1), samples.step(2, described=Location("keys/package.md", 13)))
    page = show(samples.run(samples.result(steps=steps)), "#r0")
    expect(page.locator("h3", has_text="Send the frame.")).to_have_count(2)


def test_a_failure_folds_the_steps_that_passed_out_of_its_way(show):
    steps = (samples.step(1, step=("Prepare.",)), samples.step(2, "failed"))
    page = show(samples.run(samples.result(outcome="failed", steps=steps)))
    expect(page.locator(".step.failed")).to_be_visible()
    expect(page.locator(".step.passed")).to_be_hidden()
    page.click("text=Unfold all")
    expect(page.locator(".step.passed")).to_be_visible()


def test_filter_by_outcome_and_text(show):
    page = show(samples.mixed_run())
    page.get_by_label("Passed").check()
    expect_shown(page, 0, 4)
    expect(page.locator("tbody tr:visible")).to_have_count(1)
    page.fill("[type=search]", "icce  WAKE")  # the second word is in a folded step
    expect_shown(page, 4)
    page.fill("[type=search]", "noscript")
    expect_shown(page)
    expect(page.get_by_role("status")).to_be_visible()


def test_a_cell_leads_to_its_result_through_any_filter(show):
    page = show(samples.mixed_run())
    page.fill("[type=search]", "icce")
    page.click("[href='#r0']")
    expect(page.locator("#r0 .step").first).to_be_in_viewport()


def test_a_matrix_cell_shows_its_worst_result(show):
    outcomes = ["passed", "failed", "passed"]
    results = (samples.result("a", o, combination={"N": str(n)}) for n, o in enumerate(outcomes))
    cell = show(samples.run(*results)).locator("tbody a")
    expect(cell).to_have_text("failed 2/3")
    expect(cell).to_have_attribute("href", "#r1")


def test_unfold_all_and_fold_all(show):
    page = show(samples.mixed_run())
    page.click("text=Unfold all")
    expect(page.locator(".step")).to_have_count(8)
    page.click("text=Fold all")
    expect(page.locator(".result[open]")).to_have_count(0)


@pytest.mark.parametrize("scripts", [True, False])
def test_markup_stays_text_with_and_without_scripts(show, scripts):
    page = show(samples.hostile_run(), java_script_enabled=scripts)
    expect(page.locator(".step")).to_have_count(3)
    assert page.locator("img").count() == 0
    assert '<img src=x onerror="alert(1)">[bold]&amp;' in page.locator("h3").first.text_content()


def test_markup_can_be_searched_for(show):
    page = show(samples.hostile_run())
    page.fill("[type=search]", '<img "alert(1)">[bold]&amp;')
    expect_shown(page, 0)


def test_it_fits_a_phone(show):
    page = show(samples.hostile_run(), viewport={"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_dark_follows_the_system_but_not_onto_paper(show):
    page = show(samples.mixed_run(), color_scheme="dark")
    expect(page.locator("#r1")).not_to_have_css("background-color", "rgb(255, 255, 255)")
    page.emulate_media(media="print")
    expect(page.locator("#r1")).to_have_css("background-color", "rgb(255, 255, 255)")
    expect(page.locator("nav")).to_be_hidden()


def test_print_unfolds_every_failure(show):
    page = show(samples.run(*(samples.result(f"c{n}", "failed") for n in range(12))))
    expect(page.locator(".result[open]")).to_have_count(10)
    page.pdf()
    expect(page.locator(".result[open]")).to_have_count(12)
