import random
from contextlib import suppress
from pathlib import Path
from textwrap import dedent, indent

import pytest

from scenario.core.findings import Refusal
from scenario.languages.python import LANGUAGE as python
from scenario.languages.python.reading import read_module
from scenario.spec.model import Parameter, Spec
from tests.support.step_trees import mangled, shape, source

HEAD = "from scenario import Procedure, variant\n"


def procedure(body, above=""):
    function = "@variant()\ndef main(t: Procedure):\n" + indent(dedent(body).strip("\n"), "    ")
    return f"{HEAD}{dedent(above)}\n{function}\n"


def read(code, described=None):
    return python.read(source(code, "sample.py"), described)


def faults(code):
    """Each finding's rule, with the source line that it names."""
    return [(f.rule, code.splitlines()[f.line - 1].strip()) for f in read(code).findings]


HELPER = "def helper(p):\n    with p.step('H'): pass\n"


@pytest.mark.parametrize(
    ("body", "above", "expected"),
    [
        ("with t.step('A'):\n  with t.step('B'): pass\nwith t.step('C'): pass", "", "A1 B2 C1"),
        ("with t.step('A'), open('f'), t.step('B'): pass", "", "A1 B2"),
        ("with t.step(text='A' 'B'): pass", "", "AB1"),
        ("with t.step('A'): helper(t)\nhelper(t)", HELPER, "A1 H2 H1"),
        ("retry(helper, t)", HELPER, "H1"),
        ("outer(helper(t))", HELPER + "def outer(t):\n  with t.step('O'): pass", "H1 O1"),
        ("again(t)", "def again(t):\n  with t.step('R'): again(t)", "R1"),
        ("def late():\n  with t.step('B'): pass\nwith t.step('A'): pass\nlate()", "", "A1 B1"),
        ("helper(t)\nother(1)", HELPER + "def other(helper): helper()", "H1"),
        ("for _ in x:\n  if y:\n    with t.step('A'): pass\n  else: helper(t)", HELPER, "A1 H1"),
        ("try: raise E\nexcept E: pass\nfinally: helper(t)", HELPER, "H1"),
        ("with suppress(E): return risky()\nhelper(t)", HELPER, "H1"),
        ("while True:\n  if x: break\nhelper(t)", HELPER, "H1"),
        ("with rig.t.step('A'):\n  with t.step('B'): pass", "import typing as t", "A1 B2"),
        ("if x: return\nmatch x:\n  case 1: helper(t)", HELPER, "H1"),
        ("motor.step(5)\nwith allure.step('x'): helper(t)", "import allure\n" + HELPER, "H1"),
    ],
)
def test_steps_in_the_order_reached(body, above, expected):
    found = read(procedure(body, above))
    assert found.findings == ()
    assert " ".join(f"{text}{depth}" for text, depth in shape(found.outlines[0].rows)) == expected


@pytest.mark.parametrize(
    "line",
    [
        "with t.step(f'A {x}'): pass",
        "with t.step('A' + x): pass",
        "with t.step(NAME): pass",
        "with t.step(' '): pass",
        "with t.step(): pass",
        "t.step('A')",
        "stack.enter_context(t.step('A'))",
        "step = t.step",
    ],
)
def test_a_step_that_cannot_be_read_is_reported(line):
    assert faults(procedure(line)) == [("step-unreadable", line)]


def test_a_step_in_a_generator_is_reported():
    code = procedure("with held(t): pass", "def held(t):\n  with t.step('A'): yield")
    assert faults(code) == [("step-unreadable", "with t.step('A'): yield")]


STEP = "with t.step('A'): pass"


@pytest.mark.parametrize(
    ("body", "above"),
    [
        ("pass", f"def unused(t):\n  {STEP}"),
        ("Rig().go(t)", f"class Rig:\n  def go(self, t):\n    {STEP}"),
        ("go(t)", f"def go(t):\n  {STEP}\ndef go(t): pass"),
        ("go = print\ngo(t)", f"def go(t):\n  {STEP}"),
        ("return\ngo(t)", f"def go(t):\n  {STEP}"),
        (f"raise NotImplementedError\n{STEP}", ""),
        (f"if False:\n  {STEP}", ""),
        (f"if 0 and x:\n  {STEP}", ""),
        (f"if True: pass\nelse:\n  {STEP}", ""),
        (f"while not 1:\n  {STEP}", ""),
        (f"while True: poll()\n{STEP}", ""),
        (f"for _ in []:\n  {STEP}", ""),
        (f"for _ in x:\n  continue\n  {STEP}", ""),
        (f"if x: return\nelse: raise E\n{STEP}", ""),
        (f"with t.step('B'): return\n{STEP}", ""),
        (f"try: return\nfinally: pass\n{STEP}", ""),
    ],
)
def test_a_step_that_cannot_run_is_reported(body, above):
    assert faults(procedure(body, above)) == [("step-unreached", STEP)]


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("def main(t): pass", "no variant"),
        ("@variant\ndef main(t): pass", "parentheses"),
        ("@variant('CCC')\ndef main(t): pass", "name each part"),
        ("@variant(**x)\ndef main(t): pass", "name each part"),
        ("@variant(protocol='CC')\ndef main(t): pass", "did you mean CCC?"),
        ("@variant(device='a')\ndef main(t): pass", "did you mean device_type?"),
        ("@variant(oem=OEM)\ndef main(t): pass", "string literal"),
        ("@variant()\nasync def main(t): pass", "plain function"),
        ("@variant()\ndef main(t): yield", "plain function"),
        ("@variant()\ndef main(): pass", "one argument"),
        ("@variant()\ndef main(t, u): pass", "one argument"),
        ("class A:\n  @variant()\n  def main(t): pass", "top level"),
        ("if x:\n  @variant()\n  def main(t): pass", "top level"),
        ("@variant(oem='a')\ndef m(t): pass\n@variant()\ndef m(t): pass", "something else"),
        ("@variant(oem='a')\ndef m(t): pass\n@variant(oem='A')\ndef n(t): pass", "m on line 3"),
    ],
)
def test_a_bad_variant_is_an_error(code, message):
    [finding] = read(HEAD + code).findings
    assert (finding.rule, finding.severity) == ("procedure", "error")
    assert message in finding.message


@pytest.mark.parametrize(
    "head", ["import scenario as s\n@s.variant", "from scenario import variant as v\n@v"]
)
def test_the_decorator_under_another_name(head):
    module = read_module(f"{head}(protocol='icce')\ndef main(t): pass".encode(), Path("a.py"))
    assert [(one.id, str(one.target)) for one in module.variants] == [("main", "ICCE/*")]


def test_a_function_for_two_targets_is_one_outline():
    code = HEAD + "@variant(oem='a')\n@variant(oem='b')\ndef main(t): pass"
    assert [outline.variant for outline in read(code).outlines] == ["main"]


def test_each_variant_has_its_own_facts():
    code = procedure(
        "t.params['A'].strip(); t.params.get('B'); request.params['no']\n"
        "if 'C' in t.params: t.params['C']\nshared(t)",
        "def shared(p: Procedure): p.params['D']\n@variant(oem='x')\ndef stub(t): t.todo()",
    )
    stub, main = read_module(code.encode(), Path("a.py")).variants
    assert (stub.unfinished, stub.parameters) == (True, ())
    assert (main.unfinished, main.parameters) == (False, ("A", "D"))


@pytest.mark.parametrize(
    ("body", "needed"),
    [
        ("t.shell('echo $A ${b} $$C $d # $E')", ("A", "b")),
        ("t.shell(timeout_ms=5, script='echo $A').text", ("A",)),
        ("if t.params.get('A'): t.shell('echo $A')", ()),
        ("adb.shell('echo $A')", ()),
    ],
)
def test_a_literal_script_needs_its_placeholders(body, needed):
    assert read_module(procedure(body).encode(), Path("a.py")).variants[0].parameters == needed


@pytest.mark.parametrize(
    ("body", "above", "names"),
    [
        ("t.params['A']; t.params.get('B'); 'C' in t.params", "", {"A", "B", "C"}),
        ("t.shell(SCRIPT)", "SCRIPT = 'echo $A'", {"A"}),
        ("t.shell(f'echo $A {x}')", "def go(t, script='echo $B'): pass", {"A", "B"}),
        ("rig.t.params['A']", "", {"A"}),
        ("t.params[name]", "", None),
        ("send(rig.t.params)", "", None),
        ("other.get('A', t.params)", "", None),
    ],
)
def test_the_parameters_that_a_file_could_use(body, above, names):
    assert read_module(procedure(body, above).encode(), Path("a.py")).names == names


@pytest.mark.parametrize("line", ["a == b", "assert (a == b for a in c)"])
def test_a_check_that_cannot_fail(line):
    assert faults(procedure(f"{line}\nassert all(a == b for a in c)")) == [("procedure", line)]


def test_an_assert_of_a_tuple():
    code = procedure("assert (a == b, 'why')\nassert (a == b), 'why'\nassert (a, b) == c")
    assert faults(code) == [("procedure", "assert (a == b, 'why')")]


@pytest.mark.parametrize(
    ("body", "warned"),
    [
        ("t.params['VIN']", False),
        ("t.shell('echo ${VIN}')", False),
        ("rig.send(t)", False),
        ("t.todo()", False),
        ("t.shell('echo $VIN_2')", True),
        ("t.shell('echo VIN')", True),
        ("'VIN'\nwith t.step('Read `VIN`.'): pass  # VIN", True),
    ],
)
def test_an_unused_parameter(body, warned):
    parameters = (Parameter("VIN", line=7), Parameter("SERIAL_PORT"))
    described = Spec("sample", "", Path("package.md"), parameters=parameters)
    findings = read(procedure(body, "import rig"), described).findings
    expected = [("parameter-unused", "warning", 7)] * warned
    assert [(f.rule, f.severity, f.related.line) for f in findings] == expected


@pytest.mark.parametrize(
    "save",
    [
        lambda code: code.encode("utf-8-sig"),
        lambda code: code.replace("\n", "\r\n").encode(),
        lambda code: f"# coding: latin-1\n{code}".encode("latin-1"),
    ],
)
def test_a_file_as_people_save_it(save):
    found = read(save(procedure("with t.step('Clé  \\d'): pass")))
    assert shape(found.outlines[0].rows) == [("Clé \\d", 1)]


DOUBLING = "".join(f"def f{n}(t): f{n + 1}(t); f{n + 1}(t)\n" for n in range(40))


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        (b"x = 1\ndef (:", "procedure"),
        (b"x = '\xff'", "procedure"),
        (b"\0", "procedure"),
        (procedure("x = " + "1 + " * 2000 + "1"), "limit"),
        (procedure("f0(t)", f"{DOUBLING}def f40(t):\n  {STEP}"), "limit"),
    ],
    ids=["syntax", "encoding", "null", "deep", "doubling"],
)
def test_a_file_that_cannot_be_read_is_refused(code, rule):
    with pytest.raises(Refusal) as refusal:
        read(code)
    assert refusal.value.findings[0].rule == rule


@pytest.mark.parametrize("seed", range(5))
def test_any_bytes_give_an_answer_or_a_refusal(seed):
    rng = random.Random(seed)
    sample = (Path(__file__).parents[3] / "suites/digital_key/revoke.py").read_bytes()
    answers = 0
    for _ in range(300):
        with suppress(Refusal):
            found = read(mangled(rng, sample))
            assert found.outlines or found.findings
            answers += 1
    assert answers
