import json
import random
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import xmlschema
from msgspec.structs import replace

from scenario.reports import wording
from scenario.reports.formats import RUN, DrawnResults
from scenario.reports.run_text import result_lines
from scenario.reports.steps import Highlight, mismatch, pieces_of
from scenario.results.record import Expectation, RecordedBytes, ReplyRecord
from scenario.results.store import open_store
from tests.support import records as samples

FORMATS = ["text", "json", "junit", "html"]
NOT_GREEN = {
    "killed after its last result": samples.run(samples.result(), finished=None),
    "interrupted": samples.run(samples.result(), interrupted=True),
    "all skipped": samples.run(samples.result(outcome="skipped")),
    "empty": samples.run(),
    "a fault outside its cases": samples.run(samples.result(), faults=("a reboot",)),
    "a bad teardown": samples.run(
        samples.result(), setups=(samples.result("rig", "failed", role="teardown"),)
    ),
}


def junit(run):
    text = RUN.render("junit", run)
    xmlschema.validate(text, Path(__file__).with_name("junit.xsd"))
    return ElementTree.fromstring(text)


def test_a_failure_names_step_places_bytes_and_values():
    assert result_lines(samples.result(outcome="failed", combination={"SLOT": "2"})) == [
        "failed   tc.open  CCC/apple [SLOT=2]  on rig1  (12 ms)",
        "    it is failed",
        "    step 2 failed: Wake the reader. > Send the frame.",
        "      at       keys/open.yaml:12, keys/package.md:12",
        "      command  serial_write 80 3C",
        "      reply    01 02 03 04 00 90 00",
        "      check    reply.hex[8:10] equals: expected 0x17, actual 00",
    ]


def test_text_groups_by_capability():
    text = RUN.render("text", samples.mixed_run())
    assert re.search(r"tc.open: Can open\n  passed +CCC/apple.*\n  passed +ICCE/google", text)
    assert text.endswith("\nrun 1: 2 passed, 1 failed, 1 error, 1 skipped in 2.0 s\n")


def test_json_holds_the_documented_fields():
    data = json.loads(RUN.render("json", samples.mixed_run()))
    result = data["results"][1]
    step = result["steps"][1]
    assert (data["run"], data["outcome"], data["counts"]["passed"]) == (1, "failed", 2)
    assert result.items() >= {"capability": "tc.close", "target": "CCC/apple"}.items()
    assert result.keys() >= {
        "variant",
        "project",
        "bench",
        "parameters",
        "procedure_hash",
        "reason",
    }
    assert (step["ordinal"], step["step"], step["script"]) == (2, "Send the frame.", "80 3C")
    assert step["reply"]["hex"] == "01020304009000"
    expected = {"index": 0, "expected": "0x17", "actual": "00", "passed": False}
    assert step["expectations"][0].items() >= expected.items()


def test_junit_keeps_failure_error_and_skip_apart():
    root = junit(samples.mixed_run())
    assert [root.get(name) for name in ("tests", "failures", "errors")] == ["5", "1", "1"]
    cases = [(case.get("classname"), case[0].tag) for case in root.iter("testcase")]
    assert cases[2:] == [("tc.close", "failure"), ("tc.share", "error"), ("tc.revoke", "skipped")]
    assert "expected 0x17, actual 00" in root.find(".//failure").text


@pytest.mark.parametrize("form", FORMATS)
def test_every_format_shows_all_that_a_record_holds(form):
    text = RUN.render(form, samples.eventful_run())
    facts = ["5ca1ab1e", "boot.log", "12.5", "mA", "this board has no fan", "940 Mbps", "BUG-9"]
    facts += ["stayed down", "flaky", "attempts", "data abort", "nightly-412", "2024.07"]
    facts += ["the relay stuck", "rebooted between cases", *["REQ-17"] * (form != "text")]
    assert [fact for fact in facts if fact not in text] == []


def test_junit_skips_a_known_failure_and_names_requirements_and_repetitions():
    root = junit(samples.eventful_run())
    assert root.find(".//skipped").get("message") == "known as BUG-9: it is known"
    assert {one.get("name"): one.get("value") for one in root[0].iter("property")} == {
        "requirement": "REQ-17",
        "build": "nightly-412",
        "FIRMWARE": "2024.07",
    }
    names = [case.get("name") for case in root.iter("testcase")]
    assert names[2:] == ["CCC/apple #1", "CCC/apple #2", "CCC/apple (teardown)", "run"]


@pytest.mark.parametrize(
    ("expected", "actual", "shown"),
    [
        ("ERROR", "fine\n" * 99 + "an ERROR here\nfine", "actual ...an ERROR here... (513 char"),
        ("a" * 500, "a" * 500 + "tail", "atail (504 characters)"),
        ("0x" + "AB " * 300 + "01", "ab" * 300 + "02", "ab01 (602 characters), actual ...abab"),
    ],
)
def test_of_a_long_value_the_part_that_matters_is_shown(expected, actual, shown):
    assert shown in mismatch(Expectation(0, "value", "is", expected, actual, False))


def test_it_is_shown_also_of_a_value_too_long_to_store(tree, cli):
    checks = [("not_contains", "ERROR"), ("equals", "x\n" * 20_000 + "an ALARM here")]
    assertions = [{"extractor": "reply.text", "matcher": m, "expected": e} for m, e in checks]
    script = "yes x | head -20000; echo an ERROR here; yes x | head -20000"
    steps = [{"command": "shell", "script": script, "assertions": assertions}]
    tree({"t.yaml": json.dumps({"id": "t", "title": "T", "variants": [{"steps": steps}]})})
    first, second = re.findall("check .*", cli("run").output)
    assert "actual ...an ERROR here... (80,013 characters)" in first
    assert re.search(r"an ALARM here \(40,013 characters\), actual .*an ERROR here", second)


@pytest.mark.parametrize("name", NOT_GREEN)
def test_a_run_that_proved_nothing_is_green_in_no_format(name):
    run = NOT_GREEN[name]
    assert junit(run).get("errors") == "1"
    assert json.loads(RUN.render("json", run))["outcome"] == "error"
    assert '<span class="badge error">error</span></h1>' in RUN.render("html", run)
    assert re.search(
        "unfinished|interrupted|none passed|outside its cases",
        RUN.render("text", run).splitlines()[-1],
    )


@pytest.mark.parametrize("form", FORMATS)
def test_control_characters_are_spelt_out(form):
    text = RUN.render(form, samples.hostile_run())
    assert text.replace("\n", "").isprintable()
    assert re.search(r"\\(x|u00)1b\[31m", text)


def test_markup_stays_text_in_junit():
    failure = junit(samples.hostile_run()).find(".//failure")
    markup = ']]></script><img src=x onerror="alert(1)">[bold]&amp;'
    assert markup in failure.get("message")
    assert markup in failure.text


@pytest.mark.parametrize("form", FORMATS)
def test_masked_bytes_do_not_pass_for_data(form):
    step = samples.step(
        outcome="failed", reply=ReplyRecord(RecordedBytes(b"\x90**\x00", ((1, 3),)))
    )
    text = RUN.render(form, samples.run(samples.result(outcome="failed", steps=(step,))))
    assert re.search(r"\*\* ?\*\*", text)
    assert not re.search("2a ?2a", text)


@pytest.mark.parametrize("form", ["text", "junit", "html"])
def test_a_huge_reply_is_cut_for_people(form):
    step = samples.step(outcome="failed", data=bytes(2**20))
    text = RUN.render(form, samples.run(samples.result(outcome="failed", steps=(step,))))
    assert len(text) < 40_000
    assert "bytes not shown]" in text


@pytest.mark.parametrize("seed", range(30))
def test_pieces_account_for_every_byte_and_show_the_mark(seed):
    chance = random.Random(seed)
    data = chance.randbytes(chance.choice([9, 64, 65, 900]))
    start = chance.randrange(len(data))
    span = (start, min(len(data), start + chance.randint(1, 8)))
    at, marked = 0, b""
    for text, style in pieces_of(RecordedBytes(data), True, 64, [Highlight(span, "met")]):
        if style == "gap":
            at += int(re.search(r"\d+", text)[0])
            continue
        shown = bytes.fromhex(text)
        assert data[at:].startswith(shown)
        marked += shown if style == "met" else b""
        at += len(shown)
    assert (at, marked) == (len(data), data[slice(*span)])


@pytest.mark.parametrize(
    ("ms", "text"),
    [(0.42, "0.4 ms"), (9.96, "10 ms"), (999.7, "1.0 s"), (59_600, "1 min 0 s")],
)
def test_duration(ms, text):
    assert wording.duration(ms) == text


@pytest.mark.parametrize("form", FORMATS)
def test_the_verb_prints_or_writes_the_chosen_run(tree, cli, form):
    root = tree({"scenario.toml": ""})
    with open_store(root) as store:
        samples.record(store, samples.hostile_run())
        samples.record(store, samples.mixed_run())
        first, last = RUN.render(form, store.read(1)), RUN.render(form, store.read(2))
    assert cli("report", "--format", form).output == last
    assert cli("report", 1, "--format", form, "-o", "new/report").exit_code == 0
    assert (root / "new/report").read_text("utf-8") == first


def test_the_verb_without_a_store_says_what_to_do(tree, cli):
    tree({"scenario.toml": ""})
    answer = cli("report")
    assert answer.exit_code == 2
    assert "`scenario run` or `ingest` records them" in answer.stderr


@pytest.mark.parametrize(
    ("silence_ms", "elapsed_ms", "told"),
    [(3000, 4000, True), (900, 1000, False), (3000, 60_000, False)],
)
def test_much_waiting_for_silence_is_told(silence_ms, elapsed_ms, told):
    slow = samples.result("dial", silence_ms=silence_ms, elapsed_ms=elapsed_ms)
    text = RUN.render("text", samples.run(samples.result(elapsed_ms=0), slow))
    assert ("slow: " in text) == told
    if told:
        assert re.search(r"slow: 3.0 s \(75% .* most of all in \S*dial; .* idle_ms\n", text)


@pytest.mark.parametrize("form", ["junit", "html"])
@pytest.mark.parametrize("sample", [samples.mixed_run, samples.eventful_run, samples.hostile_run])
def test_results_that_are_drawn_as_they_end_give_the_same_report(form, sample):
    run = sample()
    with DrawnResults([form]) as drawn:
        for position, result in reversed(list(enumerate(run.results))[::2]):
            drawn.draw(replace(run, results=(), setups=(), finished=None), position, result)
        assert RUN.render(form, run, drawn) == RUN.render(form, run)


@pytest.mark.parametrize("form", ["junit", "html"])
def test_a_drawn_result_is_drawn_again_only_if_it_has_ended_otherwise(form):
    passed = samples.result(steps=(samples.step(captured={"NONCE": "5ca1ab1e"}),))
    failed = samples.result(outcome="failed")
    with DrawnResults([form]) as drawn:
        drawn.draw(samples.run(), 0, passed)
        assert "5ca1ab1e" in RUN.render(form, samples.run(replace(passed, steps=())), drawn)
        assert RUN.render(form, samples.run(failed), drawn) == RUN.render(form, samples.run(failed))
