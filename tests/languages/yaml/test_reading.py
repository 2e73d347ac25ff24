import random
from pathlib import Path

import pytest

from scenario.languages.interface import Source
from scenario.languages.yaml import LANGUAGE as case
from scenario.spec.model import Label, Parameter, Spec
from tests.support.step_trees import mangled, shape, source

DESCRIBED = Spec(
    "sample",
    "Open the door",
    Path("package.md"),
    line=3,
    objective="The door opens.",
    labels=(
        Label("priority", ("High",), 7),
        Label("suites", ("`smoke`, night run",), 9),
        Label("preconditions", ("Powered", "Enrolled"), 11),
    ),
)
VARIANTS = "variants: [{steps: [{step: A, command: shell, script: echo $VIN}]}]\n"


def read(text, described=DESCRIBED):
    return case.read(source(text, "pkg/sample.yaml"), described)


def words(outline):
    return " ".join(f"{text}{depth}" for text, depth in shape(outline.rows))


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (["A", None, "B"], "A1 B1"),
        (["A", "A"], "A1 A1"),
        (["[A, x]", "[A, y]", "[B, x]"], "A1 x2 y2 B1 x2"),
        (["A", "[A, x]", "A", "[A, x]"], "A1 x2 A1 x2"),
        (["[A, B, x]", "C", "[A, B, y]"], "A1 B2 x3 C1 A1 B2 y3"),
        ([None, "[A]"], "A1"),
    ],
)
def test_paths_become_rows(paths, expected):
    steps = (f"{{command: close_serial{f', step: {path}' if path else ''}}}" for path in paths)
    found = read(f"variants: [{{steps: [{', '.join(steps)}]}}]")
    assert (found.findings, words(found.outlines[0])) == ((), expected)


def test_every_variant_is_read_after_inheritance():
    found = read("""\
variants:
  - id: base
    steps:
      - {step: A, command: close_serial}
      - {step: B, command: close_serial}
  - id: heir
    extends: base
    oem: acme
    steps:
      - {ordinal: 1, skip: true}
      - {ordinal: 3, step: C, todo: true}
""")
    assert [(o.variant, o.line, words(o)) for o in found.outlines] == [
        ("base", 2, "A1 B1"),
        ("heir", 6, "B1 C1"),
    ]
    assert [row.line for row in found.outlines[1].rows] == [5, 11]
    assert found.unfinished


def test_a_row_from_a_shared_step_has_the_line_that_uses_it(tree):
    root = tree({"steps.yaml": "\n\n\nshut: {step: A, command: close_serial}"})
    found = case.read(Source(root / "a.yaml", b"variants:\n- steps: [use: shut]", root), DESCRIBED)
    assert [(r.text, r.depth, r.line) for r in found.outlines[0].rows] == [("A", 1, 2)]


@pytest.mark.parametrize(
    ("field", "markdown_line"),
    [
        ("id: pkg/sample", None),
        ("title: Open   the door", None),
        ("description: >\n  The door\n  opens.", None),
        ("priority: high", None),
        ("suite: [night run, smoke]", None),
        ("preconditions: [Powered, Enrolled]", None),
        ("category: only here", None),
        ("id: tc.other", 3),
        ("title: Open a door", 3),
        ("description: It opens.", 3),
        ("priority: low", 7),
        ("suite: smoke", 9),
        ("preconditions: [Powered]", 11),
    ],
)
def test_a_capability_given_twice(field, markdown_line):
    findings = read(f"{VARIANTS}{field}\n").findings
    expected = [("capability-drift", 2, markdown_line)] if markdown_line else []
    assert [(f.rule, f.line, f.related.line) for f in findings] == expected


def test_a_file_that_stands_alone():
    found = read(f"id: tc.a\ntitle: Alone\n{VARIANTS}", None)
    assert (found.id, found.title, found.findings) == ("tc.a", "Alone", ())
    assert {finding.rule for finding in read(VARIANTS, None).findings} == {"case-file"}


def test_a_broken_file_has_no_outline_to_drift():
    found = read(VARIANTS.replace("command", "comand"))
    assert (found.outlines, found.findings[0].rule) == ((), "case-file")


def test_an_unused_parameter():
    described = DESCRIBED._replace(parameters=(Parameter("VIN"), Parameter("A")))
    [finding] = read(VARIANTS, described).findings
    assert (finding.rule, finding.message) == ("parameter-unused", "the parameter A is never used")


@pytest.mark.parametrize("seed", range(5))
def test_any_bytes_give_an_answer(seed):
    rng, root = random.Random(seed), Path(__file__).parents[3] / "suites"
    path = root / "digital_key/enrol.yaml"
    for _ in range(200):
        found = case.read(Source(path, mangled(rng, path.read_bytes()), root), DESCRIBED)
        assert found.outlines or found.findings
