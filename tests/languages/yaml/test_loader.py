import json
import random
from pathlib import Path

import pytest

from scenario.core.findings import WrongCall
from scenario.languages.file_kinds import is_case_file
from scenario.languages.yaml.actions import origin_of
from scenario.languages.yaml.details import as_data
from scenario.languages.yaml.loading import load_case
from scenario.steps.model import Secret
from scenario.steps.targets import Target, Tie, parse_target, resolve

FAMILY = """\
id: tc.pair
title: Pair a handset
suite: smoke
parameters:
  IMSI: 001010000000017
  FLAG: no
  CODE: 00E1
  TOKEN: {env: PAIR_TOKEN}
variants:
  - id: base
    protocol: ccc
    device_type: Google
    parameters: {FRAME: 80 01}
    steps:
      - ordinal: 20
        command: serial_write
        script: $FRAME
        assertions:
          - {extractor: "reply.hex[0:2]", matcher: equals, expected: 0x00}
          - {extractor: reply.elapsed_ms, matcher: less_than, expected: 2000}
      - {ordinal: 10, command: shell, script: "true"}
  - id: acme
    extends: base
    oem: acme
    steps:
      - {ordinal: 10, skip: true}
      - {ordinal: 15, command: get_system_info}
      - ordinal: 20
        assertions: [{index: 0, extractor: "reply.hex[8:10]"}]
"""
HEAD = "id: a\ntitle: A\nvariants:\n"
STEPS = HEAD + "- steps:\n"  # what follows is on line 5
TRUE = "steps: [{command: shell, script: x}]"


def load(text, folder=Path("/nowhere"), root=None, **options):
    data = text if isinstance(text, bytes) else text.encode()
    return load_case(data, folder / "case.yaml", root or folder, **options)


def asserting(text, command="serial_write"):
    return STEPS + f"  - command: {command}\n    script: aa\n    assertions:\n    - {text}\n"


def test_scalars_stay_as_written():
    case = load(FAMILY)
    assert case.findings == ()
    assert case.parameters == {
        "IMSI": "001010000000017",
        "FLAG": "no",
        "CODE": "00E1",
        "TOKEN": Secret("PAIR_TOKEN"),
    }
    assert case.variants[0].steps[1].assertions[0].expected == "0x00"


def test_extends_merges_steps_by_ordinal_and_assertions_by_index():
    base, acme = load(FAMILY).variants
    assert [step.ordinal for step in base.steps] == [10, 20]
    assert [step.ordinal for step in acme.steps] == [15, 20]
    assert (acme.target, acme.parameters) == (Target("CCC", "google", "acme"), {"FRAME": "80 01"})
    assert [(a.number, a.extractor, a.matcher, a.expected) for a in acme.steps[1].assertions] == [
        (0, "reply.hex[8:10]", "equals", "0x00"),
        (1, "reply.elapsed_ms", "less_than", "2000"),
    ]
    assert base.steps[1].assertions[0].extractor == "reply.hex[0:2]"
    assert [origin.line for origin in acme.steps[1].origins] == [28, 15]
    assert origin_of(acme.steps[1], "script").place("script").line == 17


@pytest.mark.parametrize(
    "saved",
    [
        "\ufeff" + FAMILY,
        FAMILY.replace("\n", "\r\n"),
        FAMILY.replace("\n", "  \n"),
        "# Паспорт\n---\n" + FAMILY,
    ],
    ids=["BOM", "CRLF", "trailing spaces", "a comment and a marker"],
)
def test_the_way_a_file_is_saved_makes_no_difference(saved):
    assert is_case_file(saved.encode())
    assert load(saved).findings == ()
    assert as_data(load(saved)) == as_data(load(FAMILY))


FAULTS = {
    "bare star": (HEAD + "- oem: *\n", 4, "put the value in quotes"),
    "repeated key": (HEAD + f"- {TRUE}\ntitle: B\n", 5, "title is repeated; it is first on line 2"),
    "unknown key": (STEPS + "  - comand: shell\n", 5, "did you mean command?"),
    "other letter case": (STEPS + "  - Command: shell\n", 5, "did you mean command?"),
    "protocol": (HEAD + f"- {TRUE}\n  protocol: ICOA\n", 5, "did you mean ICCOA?"),
    "command": (STEPS + "  - command: shel\n", 5, "did you mean shell?"),
    "no command": (STEPS + "  - script: ls\n", 5, "needs a command"),
    "no script": (STEPS + "  - command: shell\n", 5, "needs a script"),
    "empty script": (STEPS + "  - command: shell\n    script:\n", 6, "is empty"),
    "foreign key": (
        STEPS + "  - command: shell\n    script: x\n    until: y\n",
        7,
        "takes no until",
    ),
    "timeout": (STEPS + "  - {command: shell, script: x, timeout_ms: 5s}\n", 5, "whole number"),
    "payload": (STEPS + "  - {command: serial_write, script: AT+OK}\n", 5, "encoding: text"),
    "half a byte": (STEPS + "  - {command: serial_write, script: 8 03}\n", 5, "whole bytes"),
    "backslash": (STEPS + "  - {command: open_serial, until: '\\n'}\n", 5, "double quotes"),
    "negation": (STEPS + "  - command: shell\n    script: ! grep x y\n", 6, "starts with !"),
    "test command": (STEPS + "  - command: shell\n    script: [ -f x ]\n", 6, "quote it"),
    "step is text": (STEPS + "  - {command: shell, script: x}\n  - ls\n", 6, "each item of steps"),
    "tab": (HEAD + "\t- id: x\n", 4, "tab"),
    "no title": (f"id: a\nvariants:\n- {TRUE}\n", 1, "title is missing"),
    "no variants": ("id: a\ntitle: A\nvariants: []\n", 3, "at least one variant"),
    "no steps": (HEAD + "- id: v\n", 4, "no steps"),
    "status": (HEAD + f"- {TRUE}\nstatus: activ\n", 5, "did you mean active?"),
    "empty matrix": (HEAD + f"- {TRUE}\nmatrix:\n  N: []\n", 6, "nothing would run"),
    "secret": (HEAD + f"- {TRUE}\nparameters:\n  N: {{var: X}}\n", 6, "{env: NAME}"),
    "same id": (HEAD + f"- {{id: v, {TRUE}}}\n- {{id: v, oem: x, {TRUE}}}\n", 5, "also on line 4"),
    "same target": (HEAD + f"- {{oem: X, {TRUE}}}\n- {{oem: x, {TRUE}}}\n", 5, "same target"),
    "same ordinal": (
        STEPS + "  - {command: shell, script: x}\n  - {ordinal: 1, command: shell, script: y}\n",
        6,
        "ordinal 1 is repeated",
    ),
    "cycle": (HEAD + "- {id: a, extends: b}\n- {id: b, extends: a}\n", 4, "a > b > a"),
    "no parent": (HEAD + f"- {{id: base, {TRUE}}}\n- extends: bse\n", 5, "did you mean base?"),
    "no ordinal": (
        HEAD + f"- {{id: v, {TRUE}}}\n- {{extends: v, oem: x, steps: [{{script: y}}]}}\n",
        5,
        "ordinal is needed under extends",
    ),
    "skip of nothing": (
        HEAD
        + f"- {{id: v, {TRUE}}}\n- {{extends: v, oem: x, steps: [{{ordinal: 2, skip: true}}]}}",
        5,
        "cannot be skipped",
    ),
    "no shared step": (STEPS + "  - use: nothing\n", 5, "has a step nothing"),
    "matcher": (asserting("{extractor: reply.hex, matcher: equal, expected: 00}"), 8, "equals?"),
    "extractor": (asserting("{extractor: reply.hexx, matcher: equals, expected: 00}"), 8, "hex?"),
    "code": (
        asserting("{extractor: reply.text.upper(), matcher: equals, expected: A}"),
        8,
        "column",
    ),
    "wrong reply": (
        asserting("{extractor: reply.stderr, matcher: equals, expected: a}"),
        8,
        "has no",
    ),
    "not hex": (
        asserting("{extractor: reply.hex, matcher: not_equals, expected: OK}"),
        8,
        "is hex",
    ),
    "hex bound": (asserting("{extractor: reply.hex, matcher: at_most, expected: 10}"), 8, "0x"),
    "no expected": (asserting("{extractor: reply.hex, matcher: equals}"), 8, "needs expected"),
    "blank": (asserting("{extractor: reply.text, matcher: not_equals, expected: }"), 8, "blank"),
    "vacuous": (
        asserting('{extractor: reply.text, matcher: contains, expected: ""}'),
        8,
        "nothing",
    ),
    "regex": (asserting('{extractor: reply.text, matcher: matches, expected: "("}'), 8, "regular"),
    "two documents": (HEAD + f"- {TRUE}\n---\nid: b\n", 5, "a second YAML document"),
    "not a mapping": ("- id: a\n", 1, "keys and their values"),
    "control character": ("id: a\ntitle: \x01\n", 2, "not YAML"),
    "Latin-1": (b"id: a\ntitle: caf\xe9\n", 2, "UTF-8"),
}


@pytest.mark.parametrize(("text", "line", "words"), FAULTS.values(), ids=FAULTS)
def test_a_fault_is_one_finding_at_its_line(text, line, words):
    (finding,) = load(text).findings
    assert words in finding.message
    assert finding.line == line


def test_all_the_faults_of_a_file_come_at_once():
    text = FAMILY.replace("ccc", "cc").replace("suite:", "suites:").replace("less_than", "less")
    assert [finding.line for finding in load(text).findings] == [3, 11, 20]


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    "text",
    [
        "a: &a [x, x, x, x, x, x, x, x, x]\n"
        + "".join(
            f"{b}: &{b} [{f'*{a}, ' * 9}]\n" for a, b in zip("abcdefghi", "bcdefghij", strict=True)
        ),
        BOMB,
        f"a: &a {'x' * 10**6}\nb: [{'*a, ' * 10**4}]",
        "a: &a [*a]",
        "a: " + "[" * 10**6,
        "a:\n" + "- " * 10**5 + "x",
    ],
    ids=["wide bomb", "deep bomb", "long text", "itself", "brackets", "dashes"],
)
def test_a_bomb_is_refused(text):
    (finding,) = load(text).findings
    assert "nest" in finding.message or "aliases add" in finding.message


def test_a_long_chain_of_variants_needs_no_recursion():
    heirs = (f"- {{id: v{n}, extends: v{n + 1}, oem: o{n}}}\n" for n in range(3000))
    case = load(HEAD + "".join(heirs) + f"- {{id: v3000, {TRUE}}}\n")
    assert case.findings == ()
    assert {len(variant.steps) for variant in case.variants} == {1}


def test_anchors_and_merge_keys_work():
    case = load(STEPS + "  - &one {command: shell, script: a}\n  - {<<: *one, script: b}\n")
    assert [step.fields["script"] for step in case.variants[0].steps] == ["a", "b"]


SHARED = """\
ping:
  command: shell
  script: far
  assertions: [{extractor: reply.text, matcher: equals, expected: pong}]
other: {command: shell, script: other}
loop: {use: loop}
"""


def test_use_takes_the_nearest_shared_step(tree):
    root = tree({"steps.yaml": SHARED, "pkg/steps.yaml": "other: {command: shell, script: near}"})
    case = load(STEPS + "  - {use: ping, timeout_ms: 5}\n  - use: other\n", root / "pkg", root)
    assert [step.fields for step in case.variants[0].steps] == [
        {"command": "shell", "script": "far", "timeout_ms": "5"},
        {"command": "shell", "script": "near"},
    ]


def test_an_assertion_with_no_index_does_not_replace_a_shared_one(tree):
    own = "{extractor: reply.stderr, matcher: equals, expected: ''}"
    case = load(STEPS + f"  - {{use: ping, assertions: [{own}]}}\n", tree({"steps.yaml": SHARED}))
    (step,) = case.variants[0].steps
    assert [assertion.extractor for assertion in step.assertions] == ["reply.text", "reply.stderr"]


@pytest.mark.parametrize(
    ("shared", "name", "line"), [(SHARED, "loop", 6), (SHARED.replace("equals", "is"), "ping", 4)]
)
def test_a_fault_in_a_shared_step_names_its_own_file(tree, shared, name, line):
    (finding,) = load(STEPS + f"  - use: {name}\n", tree({"steps.yaml": shared})).findings
    assert (finding.path.name, finding.line) == ("steps.yaml", line)


@pytest.mark.parametrize("seed", range(8))
def test_any_damage_gives_a_case_or_findings(seed):
    chance = random.Random(seed)
    bits = [*":-[]{},*&!|>#'\"$ \n", "<<: ", "? ", "skip: true", "use: x", "\n  ", "${", "[[a]]"]
    for _ in range(150):
        text = FAMILY
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(text))
            text = text[:at] + chance.choice(bits) + text[at + chance.choice((0, 1, 9)) :]
        case = load(text)
        assert all(1 <= finding.line <= text.count("\n") + 2 for finding in case.findings)
        assert case.findings or json.dumps(as_data(case))


@pytest.mark.parametrize(
    ("data", "answer"),
    [
        (b"variants:\n- oem: *", True),
        (b"  id: indented\n", True),
        (b'{"title": "x", "id": "json"}', True),
        (b"ID : x", True),
        ("id: x".encode("utf-16"), True),
        (b"jobs:\n  test:\n    id: x\n", False),
        (b"- id: hook\n  name: x\n", False),
        (b"# id: x\nidentity: y\n", False),
        (b"", False),
    ],
)
def test_a_case_file_is_told_from_other_yaml(data, answer):
    assert is_case_file(data) is answer


@pytest.mark.parametrize(
    ("target", "winner"),
    [
        ("ccc/GOOGLE", "base"),
        ("CCC/google/acme", "acme"),
        ("CCC/google/x", "base"),
        ("COT/a", None),
    ],
)
def test_the_most_specific_variant_wins(target, winner):
    variant = resolve(load(FAMILY).variants, parse_target(target))
    assert (variant and variant.id) == winner


def test_a_tie_is_refused():
    case = load(HEAD + f"- {{protocol: CCC, {TRUE}}}\n- {{device_type: apple, {TRUE}}}\n")
    with pytest.raises(Tie, match="equally well"):
        resolve(case.variants, parse_target("CCC/apple"))


@pytest.mark.parametrize("text", ["CCC", "CCC/", "XYZ/apple", "CCC/a/b/c", "CCC/app*"])
def test_a_malformed_target_is_a_wrong_call(text):
    with pytest.raises(WrongCall):
        parse_target(text)


def test_the_settings_add_families():
    with pytest.raises(WrongCall, match=r'scenario.toml with protocols = \["UWB"\]'):
        parse_target("UWB/apple")
    assert str(parse_target("uwb/Apple", ["UWB"])) == "UWB/apple"


def test_a_resolved_variant_loads_again_as_a_case_file():
    data = as_data(load(FAMILY), parse_target("CCC/google/acme"))
    assert [variant["id"] for variant in data["variants"]] == ["acme"]
    assert as_data(load(json.dumps(data))) == data


def test_the_schema_lists_the_keys_and_lets_an_editor_type_scalars(cli):
    schema = json.loads(cli("schema").stdout)
    step = schema["properties"]["variants"]["items"]["properties"]["steps"]["items"]
    assert step["additionalProperties"] is False
    assert "number" in step["properties"]["timeout_ms"]["type"]
    assert "targets" in json.loads(cli("schema", "project").stdout)["properties"]
