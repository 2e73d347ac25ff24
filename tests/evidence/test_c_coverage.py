"""What TE's results cover, as the suite stands today."""

import re

import pytest

from scenario.evidence.log_steps import StepTexts
from scenario.languages import language_of

PING, MARKDOWN = "net/ping.c", "net/package.md"
AWAIT = '        TEST_SUBSTEP("Await its echo.");\n'


@pytest.fixture
def endings(endings):
    """The suite, with a log that lacks the one iteration of `ping` that fails."""
    endings.whole_text = endings.text
    endings.leave_out("jumbo")
    return endings


def test_the_states_of_c_tests(demo, cli):
    def states():
        rows = demo.ask("coverage")["capabilities"]
        return {row["capability"]: row["targets"]["*"]["state"] for row in rows}

    stubs = dict.fromkeys(("demo/deep", "demo/novals", "other/vals"), "not_implemented")
    assert states() == stubs | {"demo/set_mtu": "never_run"}
    demo.ingest()
    failed = dict.fromkeys(("demo/novals", "other/vals"), "failed")
    assert states() == stubs | failed | {"demo/set_mtu": "known"}


def test_c_that_has_no_result_is_parsed_only_if_it_may_be_a_stub(demo, monkeypatch):
    language, parsed = language_of(".c"), []

    def read(source, spec, original=language.read):
        parsed.append(source.reference)
        return original(source, spec)

    monkeypatch.setattr(language, "read", read)
    assert len(demo.ask("coverage")["capabilities"]) == 4
    assert sorted(parsed) == ["demo/deep", "demo/novals", "other/vals"]


def test_a_conditional_step_spoils_no_pass_and_is_named(endings, cli):
    endings.ingest()
    cell = endings.cell("net/ping")
    assert (cell["state"], cell["run"]) == ("passed", 1)
    assert 'no iteration reached "Check that it was padded."' in cell["note"]
    assert cli("coverage").output.count("Check that it was padded.") == 1


def test_a_failure_counts_though_the_markdown_does_not_list_its_value(endings):
    endings.ingest(text=endings.whole_text)
    cell = endings.cell("net/ping")
    assert (cell["state"], cell["evidence"][0]["combination"]) == ("known", {"size": "9000"})


def test_the_combinations_are_those_of_the_markdown_that_package_xml_gives(endings):
    endings.ingest()
    endings.edit(MARKDOWN, "  - `64`\n", "  - `64`\n  - `128`\n")
    assert endings.cell("net/ping")["note"].endswith("; package.xml never gives size=128")
    endings.edit(MARKDOWN, "`128`", "`9000`")
    cell = endings.cell("net/ping")
    assert (cell["state"], cell["evidence"][0]["combination"]) == ("never_run", {"size": "9000"})


def test_a_huge_matrix_is_not_spelt_out(endings):
    values = "".join(f"  - `{n}`\n" for n in range(10))
    more = "".join(f"- `p{n}`: More\n{values}" for n in range(12))
    endings.edit(MARKDOWN, "- `size`", more + "- `size`")
    for path in endings.root.rglob("package.xml"):
        path.unlink()
    endings.ingest()
    cell = endings.cell("net/ping")
    assert (cell["state"], cell["iterations"]) == ("never_run", {"ran": 2, "total": None})


@pytest.mark.parametrize(
    ("edits", "reason"),
    [
        (
            [(PING, AWAIT, ""), (MARKDOWN, "   - Await its echo.\n", "")],
            'it logged the step "Await its echo.", which the markdown lacks',
        ),
        (
            [(PING, "    TEST_SUCCESS", '    TEST_STEP("Rest.");\n    TEST_SUCCESS'),
             (MARKDOWN, "4. Wait.\n", "4. Wait.\n5. Rest.\n")],
            'it did not log the step "Rest.", which the C always reaches',
        ),
        ([(PING, "    if (size == 0)\n", "")], 'did not log the step "Check that it was padded."'),
        ([(PING, AWAIT, AWAIT + "/* TODO(scenario): implement this step. */\n")], "TODO(scenario)"),
        ([(MARKDOWN, "4. Wait.\n", "4. Wait.\n5. Rest.\n")], "step-missing"),
    ],
)  # fmt: skip
def test_a_pass_from_a_log_older_than_the_checkout_is_stale(endings, edits, reason):
    for edit in edits:
        endings.edit(*edit)
    endings.ingest()
    cell = endings.cell("net/ping")
    assert cell["state"] == "stale"
    assert reason in cell["reason"]


PROBE = 'void probe(int n) { TEST_SUBSTEP("Probe port %d.", n); }'


@pytest.mark.parametrize(
    ("call", "file", "state"),
    [
        ("probe(7);", PROBE, "passed"),
        ("PROBE();", f"#define PROBE() all()\n{PROBE}\nvoid all() {{ probe(7); }}", "passed"),
        ("/* probe(7); */", PROBE, "stale"),
        ("other();", PROBE + "\nvoid other(void) { }", "stale"),
        ("probe(7);", 'void probe(int n) { TEST_SUBSTEP("Probe %d.", n); }', "stale"),
        ('say("");', 'void say(char *text) { TEST_SUBSTEP("%s", text); }', "stale"),
        ("probe(7);", PROBE + "\nint main(void) { probe(7); }", "stale"),
    ],
)
def test_only_a_library_function_that_the_test_calls_excuses_a_step(
    endings, tree, call, file, state
):
    tree({"lib/ports.c": file})
    endings.edit(PING, "    TEST_SUCCESS", f"    {call}\n    TEST_SUCCESS")
    more = '<msg level="RING" user="SubStep">Probe port 7.</msg>'
    endings.ingest(text=endings.text.replace("Wait.</msg>", f"Wait.</msg>{more}"))
    assert endings.cell("net/ping")["state"] == state


@pytest.mark.parametrize(
    ("written", "logged", "same"),
    [
        ("Send frame %u.", "Send frame 12.", True),
        ("Send frame %u.", "Send frame and check its sum.", False),
        ("Set %-5d on %s, then %#x", "Set -3 on port a, b, then 0xFF", True),
        ("Read %02x%02x or %d.%d", "Read 0aff or 1.5", True),
        ("Use %s for %d ms", "Use a for b for 5 ms", True),
        ("Use %s for %d ms", "Use a for some ms", False),
        ("Be %u%done", "Be 5%done", True),
        ("%s a %s a %s a %s a %s b", "a " * 5000, False),
    ],
)
def test_a_conversion_stands_for_a_value_of_its_kind(written, logged, same):
    assert (StepTexts([written]).as_written(logged) == written) is same


def test_steps_that_were_logged_in_another_order_are_stale(endings):
    text = (
        rerun_of_one_iteration(endings.text)
        .replace(">Begin.<", ">?<")
        .replace(">Go on.<", ">Begin.<")
    )
    endings.edit(MARKDOWN, "The way to end\n", "The way to end\n  - `well`\n")
    endings.ingest(text=text.replace(">?<", ">Go on.<"))
    assert 'it logged the step "Go on." before "End as' in endings.cell("net/ends")["reason"]


def rerun_of_one_iteration(text):
    """The log of a later run, in which `ends` ran only with how=well."""
    tests = re.findall(r'(?s)<test [^>]*name="ends".*?</test>', text)
    for test in tests[:-1]:
        text = text.replace(test, "")
    return text.replace('ts_val="17', 'ts_val="18')


def test_running_one_iteration_again_does_not_hide_the_failure_of_another(endings):
    endings.ingest()
    endings.ingest(text=rerun_of_one_iteration(endings.text))
    cell = endings.cell("net/ends")
    assert (cell["state"], cell["run"]) == ("failed", 1)
    for how in ("abort", "kill", "fail", "skip", "cleanup"):
        assert endings.cell("net/ends")["state"] != "passed"
        endings.edit("net/package.xml", f"<value>{how}</value>", "")
    cell = endings.cell("net/ends")
    assert (cell["state"], cell["run"]) == ("passed", 2)


def test_an_iteration_that_died_before_it_logged_anything_counts(endings):
    text = rerun_of_one_iteration(endings.text)
    died = (
        '<test tin="9" name="ends" result="FAILED" err="Test application died">'
        '<meta><params><param name="how" value="early"/></params></meta></test>'
    )
    endings.ingest(text=text.replace("</pkg>", f"{died}</pkg>", 1))
    assert endings.cell("net/ends")["state"] == "error"


def test_a_cut_copy_of_a_log_does_not_replace_the_whole_one(endings):
    endings.ingest()
    endings.ingest(text=endings.text[: endings.text.index("Send frame 2.")])
    assert endings.cell("net/ping")["state"] == "passed"


def test_a_run_that_takes_another_test_s_name_is_not_that_test(endings):
    text = re.sub(r'(<test [^>]*)name="extra"', r'\1name="ping"', endings.text)
    endings.ingest(text=text)
    assert len(endings.results("net/extra")) == 1


def test_a_target_may_be_a_plain_name(endings, cli):
    endings.ingest("--target=X710")
    assert list(endings.ask("coverage")["targets"]) == ["x710"]
    assert endings.results()[0]["target"] == "x710"
    assert endings.cell("net/ping", "--target=X710")["state"] == "passed"
    assert "did you mean x710" in cli("coverage", "--target=x711").stderr
    for wrong in ("ccc", "x*", " ", "CC/apple"):
        assert "target" in endings.ingest(f"--target={wrong}").stderr


def test_a_project_is_not_shown_the_targets_of_another(endings, tree):
    tree({f"projects/{name}.yaml": "name: P" for name in "ab"})
    endings.ingest("--project=a", "--target=prototype")
    assert endings.ask("coverage", "--project=b")["targets"] == ["*"]


def test_a_step_that_is_there_twice_must_be_logged_twice(endings):
    last_wait = r'<msg [^>]*>Wait.</msg>\n(?=<msg [^>]*"Artifact")'
    endings.ingest(text=re.sub(last_wait, "", endings.text))
    assert 'did not log the step "Wait."' in endings.cell("net/ping")["reason"]


def test_an_edit_of_the_c_is_stale_and_ingesting_again_does_not_mend_it(endings):
    endings.ingest()
    path = endings.root / PING
    path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert endings.cell("net/ping")["state"] == "passed"
    endings.edit(PING, "round <= 3", "round <= 4")
    endings.ingest()
    cell = endings.cell("net/ping")
    assert (cell["state"], cell["reason"]) == ("stale", "net/ping.c has changed since the ingest")


@pytest.mark.parametrize("order", [1, -1])
def test_the_run_that_te_began_last_counts(endings, order):
    later = endings.text.replace('ts_val="17', 'ts_val="18')
    later = later.replace('result="PASSED">', 'result="FAILED" err="Unexpected test result">')
    for text in (endings.text, later)[::order]:
        endings.ingest(text=text)
    assert endings.cell("net/ping")["state"] == "failed"


def test_a_pass_and_a_failure_of_one_iteration_are_flaky(endings):
    endings.ingest(text=endings.whole_text.replace('value="9000"', 'value="64"'))
    assert endings.cell("net/ping")["state"] == "flaky"


def test_each_ingested_target_is_a_column_and_covers_only_itself(endings):
    endings.ingest("--target=CCC/apple")
    endings.ingest("--target=CCC/google", text=endings.text.replace('"ping"', '"ping" x=""')[:4000])
    (row,) = endings.ask("coverage", "net/ping")["capabilities"]
    states = {target: cell["state"] for target, cell in row["targets"].items()}
    assert states == {"CCC/apple": "passed", "CCC/google": "never_run"}
    assert endings.cell("net/ping", "--target=COT/x")["state"] == "never_run"


def test_a_project_counts_only_its_own_logs(endings, tree):
    tree({f"projects/{name}.yaml": "name: P" for name in "ab"})
    endings.ingest("--project=a")
    states = [endings.cell("net/ping", f"--project={name}")["state"] for name in "ab"]
    assert states == ["passed", "never_run"]


def test_markdown_too_broken_to_give_its_tests_is_not_covered(endings, cli):
    endings.ingest()
    (endings.root / MARKDOWN).write_bytes(b"\xff")
    assert endings.ask("coverage")["counts"]["error"] == 1


def test_a_test_in_two_languages_is_one_row_with_the_evidence_of_both(endings, tree, cli):
    steps = ("Begin.", "End as `how` says.", "Go on.")
    actions = ", ".join(f"{{step: '{text}', command: shell, script: ':'}}" for text in steps)
    tree({"net/ends.yaml": f"variants: [{{steps: [{actions}]}}]"})
    assert cli("run", "net/ends").exit_code == 0
    assert endings.cell("net/ends")["state"] == "passed"
    endings.ingest()
    assert endings.cell("net/ends")["state"] == "failed"


def test_rejudge_and_failed_pass_over_an_ingested_run(endings, tree, cli):
    tree({"a.yaml": "id: a\ntitle: A\nvariants: [{steps: [{command: shell, script: 'false'}]}]"})
    for verb in (["run", "a"], ["run", "--failed"], ["rejudge"]):
        assert [result["capability"] for result in endings.ask(*verb)["results"]] == ["a"]
        endings.ingest(text=f"{endings.text}<!-- {len(verb[-1])} -->")
    assert "no replies to judge" in cli("rejudge", 2).stderr
