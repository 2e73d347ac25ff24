"""`check` must not say ok to a test that `run` refuses, nor `--strict` to an undescribed one."""

import random

import pytest

from scenario import check, open_suite
from scenario.checking.watch import Watch
from scenario.core.files import in_memory
from scenario.suite.selection import load_tests
from tests.support.writing import case, markdown, procedure, shell

BROKEN = "def ("
MAIN = "int main(void) {}"
SETUP = "import scenario\n{}\n@scenario.setup\ndef prepare(t): ...\n"
DESCRIBED_CASE = case(shell("true", step="Do it."), id="pkg/one", title="One")


def found(root, **options):
    findings = check(open_suite(root), **options).findings
    return [(one.rule, one.path.relative_to(root).as_posix(), one.line) for one in findings]


@pytest.mark.parametrize(
    ("files", "is_fault"),
    [
        ({"pkg/one.py": procedure("pass")["pkg/one.py"]}, True),
        ({"pkg/one.yaml": DESCRIBED_CASE}, True),
        ({"pkg/one.c": 'int main(void) { TEST_STEP("Do it."); }'}, False),
        ({}, False),
    ],
)
def test_an_unknown_status_is_a_fault_where_run_would_go_by_it(tree, files, is_fault):
    root = tree({"pkg/package.md": markdown("Do it.", notes="Status: actve"), **files})
    assert found(root) == ([("case-file", "pkg/package.md", 7)] if is_fault else [])
    (test,) = load_tests(open_suite(root), with_c=True)
    assert ("did you mean active?" in test.error) == is_fault


@pytest.mark.parametrize(
    "importer",
    [
        procedure("pass", top="import lib.rig"),
        procedure("pass", top="import near") | {"pkg/near.py": "from lib import rig"},
        procedure("pass") | {"package.py": SETUP.format("import lib.rig")},
    ],
)
def test_a_helper_is_followed_as_it_comes_and_changes(tree, importer):
    root = tree(importer)
    watch = Watch(open_suite(root))
    fault = [("procedure", "lib/rig.py", 1)]
    assert found(root) == []
    watch.rescan()
    for text, wanted in (BROKEN, fault), ("", []):
        tree({"lib/rig.py": text})
        watch.rescan()
        assert found(root) == found(root, references=["pkg/one"]) == wanted
        assert watch.report().ok == (not wanted)
    helper = root / "lib/rig.py"
    assert found(root, documents={helper: BROKEN}) == fault
    with in_memory({helper: BROKEN.encode()}):
        watch.refresh([str(helper)])
    assert not watch.report().ok


def test_a_helper_of_two_setups_is_reported_once(tree):
    setups = dict.fromkeys(["package.py", "pkg/package.py"], SETUP.format("import rig"))
    assert found(tree(procedure("pass") | setups | {"rig.py": BROKEN})) == [
        ("procedure", "rig.py", 1)
    ]


def assorted_versions():
    """Give each file's sound versions, and those that may be faulty. None is no file."""
    notes = ["Status: actve", "- Status: gone", "Status: draft\n\nStatus: active", "Suites: a b"]
    notes += ["Id: lone", "Id: pkg/lone"]
    imports = ["", "import rig", "from lib import deep", "from . import near"]
    helper_faults = [BROKEN, b"\xff", "x = 1" + " + 1" * 400]
    return {
        "pkg/package.md": (
            [markdown("Do it."), markdown("Do it.", notes="Status: Draft")],
            [markdown(), "# other: Name", *(markdown("Do it.", notes=note) for note in notes)],
        ),
        "pkg/one.py": (
            [None, *(procedure("pass", top=line)["pkg/one.py"] for line in imports)],
            [BROKEN, "", procedure("assert (1, 2)")["pkg/one.py"]],
        ),
        "pkg/one.yaml": ([None], [DESCRIBED_CASE, "variants: 7"]),
        "pkg/lone.yaml": (
            [case(shell("true"), id="lone")],
            [case(shell("true"), status="actve"), case({"use": "none"}), DESCRIBED_CASE],
        ),
        "package.py": ([None, *map(SETUP.format, imports)], [SETUP.format(BROKEN)]),
        "pkg/package.yaml": (
            [None, "setup: [{command: close_serial}]"],
            ["setup: [{command: none}]", "setup: ["],
        ),
        "rig.py": ([None, "", "import lib.deep"], helper_faults),
        "pkg/near.py": ([None, "import rig"], helper_faults),
        "lib/deep.py": ([None, "import rig"], helper_faults),
    }


@pytest.mark.parametrize("seed", range(8))
def test_run_can_load_whatever_check_passes(seed, tree):
    rng, versions, verdicts = random.Random(seed), assorted_versions(), set()
    root = tree({})
    for _ in range(40):  # in one place, so that the cache is put to the test too
        spoilt = rng.sample(sorted(versions), rng.choice([0, 1, 1, 1, 2]))
        files = {
            name: rng.choice(faulty if name in spoilt else sound)
            for name, (sound, faulty) in versions.items()
        }
        for name in files:
            (root / name).unlink(missing_ok=True)
        tree({name: text for name, text in files.items() if text is not None})
        suite = open_suite(root)
        is_ok = check(suite).ok
        verdicts.add(is_ok)
        if is_ok:
            assert [test.error for test in load_tests(suite) if test.error] == [], files
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("name", "text", "line"),
    [
        ("lone.c", MAIN, 1),
        ("lone.py", "from scenario import variant\n@variant()\ndef f(t): ...", 2),
        ("two.py", "import scenario as sc\n@sc.variant()\ndef f(t): ...", 2),
        ("two.py", "from scenario import variant as v\n@v\ndef f(t): ...", 2),
        ("two.py", f"import scenario as sc\n@sc.variant()\n{BROKEN}", 2),
        ("package.py", SETUP.format(""), 0),
        ("notes.py", '"""\n@variant()\n"""', 0),
        ("old.py", "print 'variant'", 0),
    ],
)
def test_strict_reports_just_the_files_that_are_tests(tree, name, text, line):
    root = tree({"lone.yaml": case(shell("true")), name: text})
    assert found(root, strict=True) == ([("undescribed", name, line)] if line else [])


def test_an_ignored_fault_hides_no_undescribed_test(tree):
    page = markdown("Do it.") + "\n### two: Too deep\n\nIt works.\n\nSteps:\n\n1. Go.\n"
    root = tree({"pkg/package.md": page, "pkg/two.c": MAIN})
    assert [rule for rule, _, _ in found(root, strict=True)] == ["test-lost"]
    tree({"scenario.toml": 'ignore = ["test-lost"]'})
    assert found(root, strict=True) == [("undescribed", "pkg/two.c", 1)]
