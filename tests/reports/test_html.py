"""The HTML report in a real browser."""

import re

import pytest
from msgspec.structs import replace
from playwright.sync_api import expect

from scenario.core.position import Position
from scenario.reports.formats import RUN
from scenario.results.record import Expectation, RecordedBytes, ReplyRecord
from tests.support import records as samples


@pytest.fixture
def show(visit, tmp_path):
    def open_report(run, rest="", **options):
        (path := tmp_path / "report.html").write_text(RUN.render("html", run), "utf-8")
        return visit(path, rest, **options)

    return open_report


def failing(*steps, **fields):
    return samples.run(samples.result(outcome="failed", steps=steps, **fields))


def matrix(*outcomes):
    return samples.run(
        *(samples.result("a", o, combination={"N": str(n)}) for n, o in enumerate(outcomes))
    )


def wide_run(targets=14, capabilities=30):
    return samples.run(
        *(
            samples.result(
                f"c{row}", "failed" if row == 9 else "passed", f"PROTOCOL{n}/device/maker"
            )
            for row in range(capabilities)
            for n in range(targets)
        )
    )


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
    steps = (samples.step(1), samples.step(2, described=Position("keys/package.md", 13)))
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
    expect(page.get_by_role("status")).to_have_text('Filtered by passed, "noscript": 0 of 5 shown.')


def test_a_cell_leads_to_its_result_through_any_filter(show):
    page = show(samples.mixed_run())
    page.fill("[type=search]", "icce")
    page.click("[href='#r0']")
    expect(page.locator("#r0 .step").first).to_be_in_viewport()
    page.go_back()
    expect(page.locator("[type=search]")).to_have_value("icce")
    expect_shown(page, 4)


def test_one_target_is_picked_or_typed_and_the_counts_follow(show):
    cases = [("passed", "CCC/google"), ("failed", "CCC/google/acme"), ("passed", "ICCC/google")]
    page = show(samples.run(*(samples.result("a", *case) for case in cases)))
    page.get_by_label("Target", exact=True).select_option("CCC/google")
    expect_shown(page, 0)
    expect(page.locator(".chip")).to_have_text(["All 1", "Passed 1", "Failed 0"])
    page.get_by_label("Target", exact=True).select_option("")
    expect(page.locator(".chip")).to_have_text(["All 3", "Passed 2", "Failed 1"])
    page.fill("[type=search]", "CCC/google")
    expect_shown(page, 0)


def test_back_and_a_link_restore_the_filter_and_the_list(show):
    page = show(samples.mixed_run())
    page.get_by_label("Passed").check()
    page.fill("[type=search]", "icce")
    address = page.evaluate("location.href")
    for come_back in (page.go_back, lambda: page.goto(address)):
        page.goto("about:blank")
        come_back()
        expect(page.locator("[type=search]")).to_have_value("icce")
        expect(page.get_by_label("Passed")).to_be_checked()
        expect_shown(page, 4)


@pytest.mark.parametrize(
    ("text", "shown"), [("0x62", [0]), ("0x6201", [0]), ("6201", [0]), ("0x20", []), ("0x90", [1])]
)
def test_hex_finds_whole_bytes(show, text, shown):
    results = [
        samples.result("a", steps=(samples.step(data=data, expectations=()),))
        for data in (b"\x62\x01", b"\x90")
    ]
    page = show(samples.run(*results))
    page.fill("[type=search]", text)
    expect_shown(page, *shown)


@pytest.mark.parametrize(
    ("outcomes", "text"),
    [
        (["failed", "passed", "failed"], "2 of 3 failed"),
        (["passed", "skipped", "passed"], "2 of 3 passed"),
        (["passed"] * 3, "all 3 passed"),
    ],
)
def test_a_matrix_cell_counts_what_it_names(show, outcomes, text):
    expect(show(matrix(*outcomes)).locator("td > a")).to_have_text(text)


def test_each_result_of_a_matrix_has_a_link_and_the_address_follows(show):
    page = show(matrix("passed", "failed", "passed"))
    page.click("td > a")
    expect(page).to_have_url(re.compile("#r1$"))
    page.get_by_title("CCC/apple [N=2]: passed").click()
    expect(page.locator("#r2 .step").first).to_be_in_viewport()
    page.click("#r0 > summary")
    expect(page).to_have_url(re.compile("#r0$"))
    expect(page.locator(".addressed")).to_have_id("r0")
    page.click("#r0 > summary")
    expect(page).to_have_url(re.compile("html$"))


def test_a_timeout_is_no_wrong_value(show):
    missing = Expectation(0, "reply.hex[8:10]", "equals", "0x00", None, False, "past the end")
    step = samples.step(1, "failed", reply=ReplyRecord(timed_out=True), expectations=(missing,))
    page = show(failing(replace(step, reason="no reply within 2000 ms")))
    expect(page.locator("td > a, #r0 .badge")).to_have_text(["timed out"] * 2)
    expect(page.locator(".step dd").first).to_have_text("no reply within 2000 ms")
    expect(page.locator(".unmet")).to_have_count(0)


def test_a_failed_cleanup_has_the_cross_to_itself(show):
    page = show(failing(samples.step(1), samples.step(2, "failed", kind="cleanup")))
    expect(page.locator("summary.passed h3")).to_have_text("Send the frame.")
    expect(page.locator("summary.failed h3")).to_have_text("Cleanup")


@pytest.mark.parametrize("stream", ["output", "stderr"])
def test_the_offending_line_of_a_long_log_is_in_sight(show, stream):
    log = "all is well\n" * 3000 + "usb 1-1: ERROR in the hub\n" + "all is well\n" * 3000
    judged = Expectation(0, "reply.text", "not_contains", "ERROR", log[:10_000], False)
    reply = ReplyRecord(**{stream: RecordedBytes(log.encode())})
    page = show(
        failing(samples.step(1, "failed", command="shell", reply=reply, expectations=(judged,))),
        "#r0",
    )
    expect(page.locator("mark.unmet")).to_have_text("ERROR")
    expect(page.locator("mark.unmet")).to_be_in_viewport()
    expect(page.locator("#r0")).to_contain_text("usb 1-1: ERROR in the hub")


def test_two_long_values_are_shown_where_they_differ(show):
    expected, actual = ("x" * 3000 + word + "y" * 3000 for word in ("LOCKED", "OPEN"))
    judged = Expectation(0, "reply.text", "equals", expected, actual, False)
    page = show(failing(samples.step(1, "failed", expectations=(judged,))))
    expect(page.locator("dt.unmet + dd")).to_have_text(re.compile("xLOCKEDy.*xOPENy"))
    expect(page.locator(".same")).to_have_text(re.compile(r"^\.\.\.x+$"))


def test_the_keys_reach_a_failure_at_once_and_walk_the_grid(show):
    page = show(wide_run(3))
    for key in ("Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#r27 > summary")).to_be_focused()
    page.keyboard.press("Shift+Tab")
    expect(page.locator(".grid")).to_be_focused()
    for key in ("ArrowRight", "ArrowRight", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.locator("[href='#r1']")).to_be_focused()


def test_focus_never_hides_under_the_bar(show):
    page = show(wide_run(1, 60), "#r59", viewport={"width": 700, "height": 500})
    for _ in range(25):
        page.keyboard.press("Shift+Tab")
        bar = page.locator("#filter").bounding_box()
        assert page.locator(":focus").bounding_box()["y"] >= bar["y"] + bar["height"]


def test_paper_holds_every_column_and_names_the_filter(show):
    page = show(wide_run(capabilities=10), "?state=failed", viewport={"width": 690, "height": 900})
    page.emulate_media(media="print")
    edges = page.locator("td > a:visible").evaluate_all(
        "all => all.map(a => a.getBoundingClientRect().right)"
    )
    assert len(edges) == 14
    assert max(edges) <= 690
    expect(page.get_by_role("status")).to_have_text("Filtered by failed: 14 of 140 shown.")
    expect(page.get_by_role("status")).to_be_visible()


def test_an_attachment_can_be_saved(show):
    page = show(samples.eventful_run(), "#r0")
    with page.expect_download() as download:
        page.click("text=boot.log")
    assert download.value.path().read_bytes() == b"\xff booted"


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
    assert '<img src=x onerror="alert(1)">[bold]&' in page.locator("h3").first.text_content()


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
    expect(page.locator("#filter")).to_be_hidden()


def test_print_unfolds_every_failure(show):
    page = show(samples.run(*(samples.result(f"c{n}", "failed") for n in range(12))))
    expect(page.locator(".result[open]")).to_have_count(10)
    page.pdf()
    expect(page.locator(".result[open]")).to_have_count(12)
