"""`sync` must not silence drift."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

from scenario.authoring.to_markdown import markdown_changes
from scenario.languages.marks import marks_in, reviewed
from scenario.spec.wording import means_the_same
from tests.support.samples import markdown, run_c

STEPS = ["Lock the door.", "Erase the flash.", "Check that it is locked."]
FILES = {
    "pkg/foo.c": '#include "tapi_test.h"\nint\nmain(int argc, char *argv[])\n{\n    TEST_START;\n'
    + "".join(f'    TEST_STEP("{text}");\n' for text in STEPS)
    + '    TEST_SUCCESS;\ncleanup:\n    puts("0 cleanup");\n    TEST_END;\n}\n',
    "pkg/foo.py": "from scenario import variant\n\n@variant()\ndef any_target(t):\n"
    + "".join(
        f'    with t.step("{text}"):\n        t.shell("touch ran{n}")\n'
        for n, text in enumerate(STEPS)
    ),
    "pkg/foo.yaml": "variants:\n  - steps:\n"
    + "".join(
        f"      - step: {text}\n        command: shell\n        script: touch ran{n}\n"
        for n, text in enumerate(STEPS)
    ),
}
EDITS = {
    "step-reworded": [*STEPS[:2], "Measure the battery."],
    "step-added": [*STEPS, "Reboot."],
    "step-dropped": STEPS[::2],
}
each_language = pytest.mark.parametrize("name", FILES)


@pytest.fixture
def sync(tree, cli):
    def edit_and_sync(name, steps, *options):
        tree({} if Path(name).exists() else {name: FILES[name]})
        tree({"pkg/package.md": markdown((1, text) for text in steps)})
        assert cli("sync", *options).exit_code == 0
        return json.loads(cli("check", "--format", "json").stdout)["findings"]

    tree({})
    return edit_and_sync


def review(name):
    while marks := marks_in(Path(name).read_bytes(), Path(name)):
        Path(name).write_bytes(reviewed(Path(name).read_bytes(), marks[0].line))


@each_language
@pytest.mark.parametrize("rule", EDITS)
def test_a_mark_is_an_error_until_it_is_deleted(sync, cli, name, rule):
    (finding,) = sync(name, EDITS[rule])
    assert (finding["rule"], finding["severity"]) == (rule, "error")
    old = {"step-reworded": STEPS[2], "step-dropped": STEPS[1]}.get(rule, "implement")
    assert old in Path(name).read_text().splitlines()[finding["line"] - 1]
    assert old in finding["message"]
    assert sync(name, EDITS[rule], "--wording-only") == [finding]
    Path(name).write_bytes(reviewed(Path(name).read_bytes(), finding["line"]))
    assert "TODO" not in Path(name).read_text()
    assert cli("check", "--strict").exit_code == 0


@each_language
def test_a_review_leaves_just_the_new_words(sync, name):
    sync(name, EDITS["step-reworded"])
    review(name)
    assert Path(name).read_text() == FILES[name].replace(STEPS[2], "Measure the battery.")


@each_language
def test_wording_only_spares_the_reworded_steps_alone(sync, name):
    assert sync(name, EDITS["step-reworded"], "--wording-only") == []
    assert Path(name).read_text() == FILES[name].replace(STEPS[2], "Measure the battery.")
    findings = sync(name, ["Reboot.", "Lock the gate.", STEPS[1]], "--wording-only")
    assert [finding["rule"] for finding in findings] == ["step-added", "step-dropped"]


@each_language
def test_a_marked_file_syncs_again_and_keeps_its_marks(sync, name):
    sync(name, EDITS["step-reworded"])
    findings = sync(name, ["Begin.", *STEPS[:2], "Measure the current."])
    assert sorted(finding["rule"] for finding in findings) == ["step-added", *["step-reworded"] * 2]
    assert Path(name).read_text().count("return 1;") == name.endswith(".c")


@each_language
def test_a_change_of_form_needs_no_mark(sync, name):
    assert sync(name, ["lock the door", "**Erase** the `flash`.", STEPS[2]]) == []


@pytest.mark.parametrize("rule", EDITS)
def test_a_marked_c_test_fails_before_any_of_its_code_runs(sync, cli, need, rule):
    sync("pkg/foo.c", EDITS[rule])
    assert run_c(need("gcc"), "pkg/foo.c") == (1, [])
    lines = Path("pkg/foo.c").read_text().splitlines(keepends=True)
    Path("pkg/foo.c").write_text("".join(line for line in lines if "  /* TODO" not in line))
    assert "foo.c:5: step-reworded: every marked step has been reviewed" in cli("check").output
    review("pkg/foo.c")
    logged = [*((1, text) for text in EDITS[rule]), (0, "cleanup")]
    assert run_c(need("gcc"), "pkg/foo.c") == (0, logged)


def test_the_rules_of_marks_cannot_be_ignored(sync, tree, cli):
    sync("pkg/foo.c", EDITS["step-added"])
    tree({"scenario.toml": 'ignore = ["step-added"]'})
    assert "step-added cannot be ignored" in cli("check").output


@pytest.mark.parametrize(
    ("marked", "line", "left"),
    [
        ("a\r\n  # TODO(scenario): x\r\nb", 2, "a\r\nb"),
        ("go()  # TODO(scenario): x\n", 1, "go()\n"),
        ("  - # TODO(scenario): x\n    a: b\n", 1, "  -\n    a: b\n"),
        ("a; /* TODO(scenario): x */ b;\n", 1, "a;  b;\n"),
        ("a;\n/*\n * TODO(scenario): as a formatter\n * wrapped it\n */\nb;\n", 3, "a;\nb;\n"),
        ("/*\n * TODO(scenario): x\n * TODO(scenario): y */", 2, "/*\n *\n * TODO(scenario): y */"),
        ("# TODO(scenario): x\n# TODO(scenario): y\n", 2, "# TODO(scenario): x\n"),
        ("# TODO(scenario): x\n# TODO: ours\n", 2, "# TODO(scenario): x\n# TODO: ours\n"),
    ],
)
def test_a_review_takes_out_the_mark_and_nothing_else(marked, line, left):
    assert reviewed(marked.encode(), line) == left.encode()


@pytest.mark.parametrize(
    "texts",
    [
        "Wait 10ms.|Wait 10 ms.",
        "Send a,b ( twice ).|Send a, b (twice).",
        "open the port|Open the port.",
        "Call start() now.|Call `start()` **now**.",
        "wait for it|**Wait for it.**",
        "a link is up|A link is up",
    ],
)
def test_a_change_of_form(texts):
    assert means_the_same(*texts.split("|"))


@pytest.mark.parametrize(
    "texts",
    [
        "It is dropped.|It is accepted.",
        "Check a < b.|Check a > b.",
        "Check a <= b.|Check a < b.",
        "Set 5.|Set -5.",
        "Set x - 5.|Set x -5.",
        "Set 1.5 V.|Set 15 V.",
        "Set 1 5.|Set 15.",
        "Apply 5 mV.|Apply 5 MV.",
        "mV are read.|MV are read.",
        "m = 5|M = 5",
        "a = 5|A = 5",
        "`a` is set.|`A` is set.",
        "Send ok.|Send OK.",
        "It is now here.|It is nowhere.",
        "Run cd ..|Run cd .",
        "Run ls .|Run ls",
        "Run rm -r / tmp|Run rm -r /tmp",
        "Use <left>.|Use <right>.",
        "Send 2*3*4.|Send 234.",
        "Call __init__.|Call init.",
        "Read *p.|Read p.",
        "It locks.|It locks?",
        "See [it](a.md).|See [it](b.md).",
    ],
)
def test_a_change_of_meaning(texts):
    assert not means_the_same(*texts.split("|"))


@pytest.mark.parametrize("name", ["pkg/foo.py", "pkg/foo.yaml"])
@pytest.mark.parametrize("rule", EDITS)
def test_a_marked_variant_neither_runs_nor_counts(sync, run, cli, name, rule):
    sync(name, STEPS)
    assert run().outcomes == ["passed"]
    for trace in Path().glob("ran*"):
        trace.unlink()
    sync(name, EDITS[rule])
    for answer in (run(verb="rejudge"), run()):
        assert (answer.status, answer.outcomes) == (2, ["error"])
        assert f": {rule}: " in answer.result["reason"]
    assert json.loads(cli("coverage", "--format", "json").stdout)["percent"] == 0
    assert list(Path().glob("ran*")) == []
    review(name)
    assert run().outcomes == ["skipped" if rule == "step-added" else "passed"]


OWN_AND_SHARED = {
    "pkg/foo.py": """from scenario import variant
def shared(t):
    with t.step("Old."):
        t.shell("true")
@variant(oem="a")
def first(t):
    shared(t)
@variant(oem="b")
def own(t):
    with t.step("Old."):
        t.shell("true")
@variant(oem="c")
def second(t):
    shared(t)
""",
    "pkg/foo.yaml": """variants:
- id: first
  oem: a
  steps:
  - {step: Old., command: shell, script: "true"}
- oem: b
  steps:
  - {step: Old., command: shell, script: "true"}
- {oem: c, extends: first}
""",
}
OWN_AND_SHARED["pkg/foo.yml"] = (
    OWN_AND_SHARED["pkg/foo.yaml"]
    .replace("steps:", "steps: &shared", 1)
    .replace("extends: first", "steps: *shared")
)


@pytest.mark.parametrize("name", OWN_AND_SHARED)
@pytest.mark.parametrize(
    ("mark", "outcomes"), [(0, "passed error passed"), (1, "error passed error")]
)
def test_a_mark_stops_just_the_variants_that_use_its_step(sync, tree, run, name, mark, outcomes):
    tree({name: OWN_AND_SHARED[name]})
    line = sync(name, ["New."])[mark]["line"]
    tree({name: reviewed(Path(name).read_bytes(), line)})
    assert run(*(f"--target=CCC/apple/{oem}" for oem in "abc")).outcomes == outcomes.split()


def test_a_marked_variant_does_not_run_under_pytest(sync):
    sync("pkg/foo.py", EDITS["step-dropped"])
    command = [sys.executable, "-m", "pytest", "--scenario", "-p", "no:xdist", "-q", "pkg"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert (done.returncode, " passed" in done.stdout) == (1, False)
    assert ": step-dropped: " in done.stdout
    assert list(Path().glob("ran*")) == []


def test_the_markdown_follows_a_case_file_that_has_no_id(tree, cli):
    before = markdown((1, text) for text in EDITS["step-reworded"])
    tree({"pkg/package.md": before, "pkg/foo.yaml": FILES["pkg/foo.yaml"]})
    assert cli("sync", "--to-markdown").output == "pkg/package.md\n"
    assert Path("pkg/package.md").read_text() == markdown((1, text) for text in STEPS)


def test_a_file_that_breaks_during_a_sync_does_not_count_as_agreeing(tree, cli, monkeypatch):
    before = markdown((1, text) for text in EDITS["step-reworded"])
    tree({"pkg/package.md": before, "pkg/foo.yaml": FILES["pkg/foo.yaml"]})

    def plan_after_someone_saves(*arguments):
        Path("pkg/foo.yaml").write_text("variants: 3\n")
        return markdown_changes(*arguments)

    monkeypatch.setattr("scenario.authoring.sync.markdown_changes", plan_after_someone_saves)
    result = cli("sync", "--to-markdown")
    assert result.exit_code == 1
    assert "the steps of foo.yaml cannot be read" in result.output
