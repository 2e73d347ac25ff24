"""Values that YAML reads otherwise than they look."""

import textwrap

import pytest

HEAD = "id: t\ntitle: T\nvariants:\n  - steps:\n      - command: shell\n"
EXPECTING = "script: date\nassertions:\n  - extractor: reply.text\n    matcher: contains\n    "


def findings_of(tree, cli, step, top=""):
    tree({"scenario.toml": "", "t.yaml": HEAD + textwrap.indent(step, " " * 8) + "\n" + top})
    return cli("check").output


@pytest.mark.parametrize(
    ("step", "top", "line", "words"),
    [
        ("script:\n  echo flashing\n  flash fw.bin", "", 8, "joins this line"),
        ('script: "echo flashing\n  flash fw.bin"', "", 7, "joins this line"),
        (f"{EXPECTING}expected: Slot #5 ready", "", 10, "ends this value at the #"),
        (f"{EXPECTING}expected: root@box #", "", 10, "ends this value at the #"),
        (f"{EXPECTING}expected: a\n    pattern: Slot #(.)", "", 11, "ends this value at the #"),
        ("script: echo $A", "parameters:\n  A: Slot #5", 8, "ends this value at the #"),
        ("script: echo $A", "matrix:\n  A:\n    - Slot #5", 9, "ends this value at the #"),
        ("script: date", "parameters:\n  Note:\xa0 Front door", 8, "no-break"),
    ],
)
def test_what_may_be_misread_is_reported(tree, cli, step, top, line, words):
    output = findings_of(tree, cli, step, top)
    assert (f"t.yaml:{line}: case-file" in output, words in output) == (True, True), output


@pytest.mark.parametrize(
    "step",
    [
        "script: |\n  echo a\n  echo b #c",
        "script: >-\n  echo a\n  b",
        "script: flash\n  --verify &&\n  reset",
        "script: 'echo a\n\n  echo b'",
        'script: "echo a\\\n  \\ b"',
        "script: date\ntimeout_ms: 5 #ms",
        f"{EXPECTING}expected: Slot  # a comment",
        f"{EXPECTING}expected: 'Slot #5' #comment",
        f"{EXPECTING}expected: Slot#5",
    ],
)
def test_what_is_clear_is_not(tree, cli, step):
    assert findings_of(tree, cli, step).startswith("ok")
