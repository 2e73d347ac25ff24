"""Slips that would make a test pass, or vanish, without having verified anything."""

import json
from itertools import product

import pytest

from scenario.bench.driver import RawReply
from scenario.steps.expect.expectations import check_assertion
from scenario.steps.expect.paths import extract, parse_extractor
from scenario.steps.expect.values import Missing
from scenario.steps.model import Assertion
from scenario.steps.placeholders import Unusable
from scenario.steps.shell import near_misses
from scenario.suite.root import open_suite, suite_around
from tests.support.writing import case, expect, markdown, procedure, shell

GOOD = case(shell("true"))
PROJECT = "parameters: {A: b}\n"
MTU = "Parameters:\n\n- `mtu`: The size.\n  - `1500`\n  - `9000`"


@pytest.fixture
def found(tree, cli):
    """The findings of `check`, which are the same from its cache."""

    def check(files):
        tree(files)
        cold, warm = (cli("check", "--format", "json").stdout for _ in range(2))
        assert cold == warm
        findings = json.loads(cold)["findings"]
        return [f"{f['path']}:{f['line']}: {f['rule']}: {f['message']}" for f in findings]

    return check


def with_step(text, top=""):
    return {"a.yaml": f"id: a\ntitle: A\nvariants:\n- steps:\n  - {text}\n{top}"}


@pytest.mark.parametrize(
    ("script", "missed"),
    [
        ("echo mtu=$mtu", True),
        ("echo '$mtu'", True),
        ("echo ${V:-x}", True),
        ("echo ${#V} ", True),
        ("V=${V:-x}; echo $$V", True),
        ('export mtu="$mtu"', True),
        ("echo ${mtu} $V $$mtu $${V:-x} $mtu2 $other", False),
        ("echo \\$mtu # $mtu", False),
        ("mtu=${mtu}\necho $mtu", False),
        ("true && export a=1 mtu=5; echo $mtu", False),
        ("for mtu in 1 2; do echo $mtu; done", False),
        ("ls | while read -r a mtu; do echo $mtu; done", False),
        ("awk -v mtu=2 '{print $mtu}'", False),
        ("jq --arg mtu ${mtu} '.a == $mtu'", False),
    ],
)
def test_what_only_looks_like_a_placeholder(script, missed):
    assert any(near_misses(script, ("mtu", "V"), is_script=True)) is missed


@pytest.mark.parametrize(
    "files",
    [
        {"a.yaml": case(shell("echo $mtu"), matrix={"mtu": ["1"]})},
        {
            "a.yaml": case(
                shell("true", expect("text", "not_equals", "$mtu")), parameters={"mtu": "1"}
            )
        },
        {
            "pkg/package.md": markdown("Do it.", notes=MTU),
            "pkg/one.yaml": "variants: [steps: [{step: Do it., command: shell, script: ls $mtu}]]",
        },
        procedure("t.shell('echo ${mtu} $mtu')", notes=MTU),
    ],
)
def test_a_misspelt_parameter_is_an_error_in_check_and_run(found, cli, files):
    [finding] = found(files)
    assert "write ${mtu}" in finding
    done = cli("run")
    assert (done.exit_code, "write ${mtu}" in done.output) == (2, True)


def test_a_matrix_that_no_placeholder_uses(found):
    files = with_step("{command: shell, script: echo mtu}", "matrix: {mtu: [1, 2]}")
    assert found(files) == ["a.yaml:6: parameter-unused: the parameter mtu is never used"]


@pytest.mark.parametrize(
    ("part", "matcher", "expected", "refused"),
    [
        ("[4]", "not_equals", "0x00", True),
        ("[1:]", "not_equals", "0x00", True),
        ("[0:2]", "not_equals", "0x6a82", True),
        ("[0:4]", "not_equals", "6a", True),
        ("[0:2]", "not_equals", 0x0100, True),
        ("[-2:]", "not_contains", "0x6a82", True),
        ("[4:5]", "less_than", "0x10", True),
        ("[0:2]", "between", ("0x00", "0xff"), True),
        ("[4]", "equals", "0x00", False),
        ("[0:2]", "equals", "0x6a82", False),
        ("[4]", "not_equals", "0", False),
        ("[4]", "not_equals", 0x00, False),
        ("[2:]", "not_equals", "0x6a82", False),
        ("[-4:]", "not_contains", "6a 82", False),
        ("[0:2]", "less_than", "0xff", False),
        ("[0:999999999999]", "less_than", "0xff", False),
        ("", "at_most", "0xff", False),
    ],
)
def test_a_hex_expectation_that_cannot_fail(part, matcher, expected, refused):
    assertion = Assertion(0, f"reply.hex{part}", matcher, expected)
    if refused:
        with pytest.raises(Unusable, match="cannot fail"):
            check_assertion(assertion)
    else:
        assert check_assertion(assertion) is None


def test_width_and_parity_are_those_of_what_is_extracted():
    parts = ["", "[3]", "[-1]", "[1:]", "[2:]", "[:3]", "[1:5]", "[-3:]", "[-5:-1]", "[1:-2]"]
    for one, other, size in product(parts, parts, (4, 7)):
        extractor = parse_extractor(f"reply.hex{one}{other}")
        value = extract(extractor, RawReply(data=bytes(size))).value
        if not isinstance(value, Missing):
            assert extractor.width in (None, len(value))
            assert extractor.splits_a_byte == len(value) % 2


@pytest.mark.parametrize(
    "files",
    [
        {
            "a.yaml": case(
                shell("echo", expect("hex[1]", "not_equals", "$B")), parameters={"B": "0a"}
            )
        },
        procedure("t.shell('echo'); t.expect('reply.hex[1]', 'not_equals', '0a')"),
    ],
)
def test_an_expectation_that_cannot_fail_is_an_error_in_a_run(tree, cli, files):
    tree(files)
    done = cli("run")
    assert (done.exit_code, "cannot fail" in done.output) == (2, True)


@pytest.mark.parametrize(
    ("files", "status"),
    [
        (with_step("{command: shell, script: exit 1}", "suite: smoke, nightly"), 1),
        (with_step("{command: shell, script: exit 1}", "suite: [night run, nightly]"), 1),
        (with_step("{command: shell, script: exit 1}", "suite: smoke nightly"), 2),
        (procedure("assert False", notes="Suite: nightly"), 1),
        (procedure("assert False", notes="Suites: smoke, nightly."), 1),
        (procedure("assert False", notes="Suites: smoke nightly"), 2),
    ],
)
def test_no_spelling_drops_a_test_from_its_suite(found, cli, files, status):
    findings = found({**files, "good.yaml": case(shell("true"), suite="nightly")})
    assert ["put commas" in finding for finding in findings] == [True] * (status == 2)
    assert cli("run", "--suite", "nightly").exit_code == status


@pytest.mark.parametrize(
    ("top", "lines"),
    [
        ("parameters:\n  A:\n  B: #12\n  C: ''", [7, 8]),
        ("matrix:\n  SERIAL_PORT:\n  - a\n  - #12\n  - ''", [9]),
    ],
)
def test_a_blank_value(found, top, lines):
    findings = found(with_step("command: close_serial", top))
    assert [int(finding.split(":")[1]) for finding in findings] == lines
    assert all("is blank" in finding for finding in findings)


@pytest.mark.parametrize(
    ("script", "matcher", "expected", "refused"),
    [
        (r"AT\r\n", "equals", "a", True),
        (r"'AT+A=$A\r'", "equals", "a", True),
        (r"\x1b", "equals", "a", True),
        ("a", "not_contains", r"'ERROR\r\n'", True),
        ("a", "one_of", r"[a, 'OK\n']", True),
        (r'"AT\r\n"', "equals", r'"OK\\n"', False),
        (r"dir C:\new\results\x64", "equals", r"'C:\nRF52\rom'", False),
        ("a", "matches", r"'OK\r\n'", False),
    ],
)
def test_an_escape_outside_double_quotes(found, script, matcher, expected, refused):
    assertion = f"{{extractor: reply.text, matcher: {matcher}, expected: {expected}}}"
    step = f"{{command: serial_write, encoding: text, script: {script}, assertions: [{assertion}]}}"
    assert ["double quotes" in finding for finding in found(with_step(step))] == [True] * refused


@pytest.mark.parametrize(
    ("name", "text", "told"),
    [
        ("projects/bad.yaml", "parameters: [", "projects/bad.yaml:"),
        ("projects/bad.yaml", "parameters:\n  PIN: #12", "projects/bad.yaml:2: case-file: PIN is"),
        ("steps.yaml", "spare: {comand: shell}", "steps.yaml:1: case-file: unknown key comand"),
        ("steps.yaml", "spare: {command: shel}", "did you mean shell?"),
        ("steps.yaml", "spare: {use: gone}", "has a step gone"),
        ("b.yaml", "- id: b\n  variants: [steps: []]", "not a list"),
        ("b.yaml", "id: b\n---\nid: c", "b.yaml:2: case-file: a second YAML document"),
        (
            "b.yaml",
            "id: b\ntitle:\u00a0B\nvariants: []",
            "line 2 has a no-break or other unusual space",
        ),
    ],
)
def test_a_broken_file_beside_a_good_case(found, name, text, told):
    assert found({"a.yaml": GOOD, "projects/bad.yaml": PROJECT, "steps.yaml": "a: {}"}) == []
    [finding] = found({name: text})
    assert told in finding


def test_a_broken_shared_step_is_told_once(found):
    assert len(found({**with_step("use: a"), "steps.yaml": "a: {comand: shell}"})) == 1


def test_the_yaml_of_other_tools_is_left_alone(found):
    others = {"ci/steps.yaml": "steps: [a]", "hooks.yaml": "- id: a\n  steps: [b]"}
    assert found({"a.yaml": GOOD, **others}) == []


def test_a_suffix_in_capitals(tree, cli):
    tree({"a.yaml": GOOD, "U.YAML": case(shell("false"), id="u")})
    assert cli("run").exit_code == 1


@pytest.mark.parametrize(
    ("files", "start", "root"),
    [
        ({"s/p/package.md": "", "s/projects/a.yaml": PROJECT}, "s/p", "s"),
        ({"s/p/q/a.yaml": GOOD, "s/projects/a.yaml": PROJECT}, "s/p/q", "s"),
        ({"s/p/package.md": "", "s/scenario.toml": "root = '.'"}, "s/p", "s"),
        ({"s/p/package.md": "", "s/projects/compose.yaml": "services: {}"}, "s/p", "s/p"),
        ({"s/p/package.md": "", "s/p/.git": "", "s/projects/a.yaml": PROJECT}, "s/p", "s/p"),
        ({"s/ts/p/package.md": "", "s/projects/a.yaml": PROJECT}, "s/ts/p", "s/ts"),
        ({"s/p/package.md": "", "s/.scenario/results.db": ""}, "s/p", "s/p"),
    ],
)
def test_the_root_from_inside(tree, monkeypatch, files, start, root):
    top = tree(files).resolve()
    assert suite_around(top / start).root == top / root
    monkeypatch.chdir(start)
    assert open_suite().root == top / root


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["run", "a", "--project", "projects/van.yaml"], "1 passed"),
        (["run", "a", "--project", "van.yaml"], "1 passed"),
        (["run", "a", "--project", "other/van.yaml"], "other/van.yaml is no project"),
        (["run", "alone.py"], "once the package.md beside it describes it"),
        (["run", "pkg/one"], "did you mean timeout_ms?"),
        (["run", "two/one"], 't.params["NAME"]'),
        (["show", "a"], "Preconditions: Powered; Paired\nSuite: smoke"),
    ],
)
def test_wording(tree, cli, arguments, told):
    two = procedure("t.open_serial('loop://'); t.serial_write('$FRAME')")
    tree({name.replace("pkg", "two"): text.replace("pkg", "two") for name, text in two.items()})
    tree(procedure("t.serial_write('00', timeout=2)"))
    tree({"projects/van.yaml": PROJECT, "alone.py": ""})
    tree({"a.yaml": case(shell("true"), preconditions=["Powered", "Paired"], suite="smoke")})
    assert told in cli(*arguments).output
