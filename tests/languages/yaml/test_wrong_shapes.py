"""A value of the wrong shape, anywhere in a suite's YAML, is a finding and never a traceback."""

import copy
import random

import pytest
import yaml

ASSERTION = {"index": 0, "extractor": "reply.text", "pattern": "(a)", "matcher": "one_of"}
ACTION = {
    "kind": "check",
    "command": "shell",
    "script": "echo $A $B $TOKEN",
    "timeout_ms": 100,
    "capture": {"C": {"extractor": "reply.text", "pattern": "(a)"}},
    "retry": {"every_ms": 1, "for_ms": 2},
    "attach": "log",
    "assertions": [{**ASSERTION, "expected": ["a", "b"]}],
}
OPENING = {"command": "open_serial", "script": "loop://", "encoding": "text", "until": "\n"}
PARAMETERS = {"A": "a", "TOKEN": {"env": "HOME"}}
HEIR = {"ordinal": 1, "assertions": [{"index": 0, "skip": True}], "todo": False}
FILES = {
    "pkg/t.yaml": {
        "id": "pkg/t",
        "title": "T",
        "status": "active",
        "suite": ["smoke"],
        "requirements": ["R-1"],
        "preconditions": ["On."],
        "acceptance": "Fine.",
        "parameters": PARAMETERS,
        "matrix": {"B": [1, 2]},
        "variants": [
            {
                "id": "base",
                "protocol": "CCC",
                "known_failure": "BUG-1",
                "parameters": PARAMETERS,
                "steps": [{"step": ["Do it."], **ACTION}, {"use": "shared"}, OPENING],
            },
            {"extends": "base", "oem": "acme", "steps": [HEIR, {"ordinal": 2, "skip": True}]},
        ],
    },
    "pkg/package.yaml": {"setup": [ACTION, {"use": "shared"}], "teardown": [ACTION]},
    "steps.yaml": {"shared": ACTION},
    "projects/p.yaml": {"name": "P", "parameters": PARAMETERS, "targets": ["CCC/apple"]},
    "pkg/package.md": {"language": "case", "title": "P"},  # its front matter
}
MARKDOWN = "---\n{}---\n# pkg: P\n\n## t: T\n\nIt works.\n\nSteps:\n\n1. Do it.\n"
CALLS = [
    "check --strict",
    "show pkg/t",
    "list",
    "run --dry-run --project p --param B=1",
    "sync --diff",
]
# These stand for what cannot be written as JSON would.
ODD = {
    "TEMPLATE": "{{ X }}",
    "ALIAS": "&x [&y {a: b}, *y]",
    "MERGE": "{<<: [a]}",
    "KEY": "{[a]: b}",
}


def text_of(name, document):
    text = yaml.safe_dump(document, sort_keys=False, width=1000)
    for word, written in ODD.items():
        text = text.replace(f"ODD_{word}", written)
    return MARKDOWN.format(text) if name.endswith(".md") else text


def paths_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from paths_in(value[key], (*path, key))


def any_value(chance, depth=0):
    kind = chance.choice(["text", "odd", "list", "mapping"] if depth < 3 else ["text"])
    if kind == "list":
        return [any_value(chance, depth + 1) for _ in range(chance.randint(0, 2))]
    if kind == "mapping":
        keys = chance.sample(["env", "use", "id", "command", "every_ms", "<<", "a"], k=2)
        return {key: any_value(chance, depth + 1) for key in keys[: chance.randint(0, 2)]}
    if kind == "odd":
        return f"ODD_{chance.choice(list(ODD))}"
    return chance.choice(["", None, "a", "1", "$A", "shared", True])


def with_value(document, path, value):
    if not path:
        return value
    changed = copy.copy(document)
    changed[path[0]] = with_value(document[path[0]], path[1:], value)
    return changed


@pytest.fixture
def suite(tree):
    return tree({name: text_of(name, document) for name, document in FILES.items()})


def test_the_documents_are_sound(suite, cli):
    for call in CALLS:
        result = cli(*call.split())
        assert result.exit_code == 0, result.output


@pytest.mark.parametrize("name", FILES)
def test_any_value_in_any_place_gives_an_answer(suite, cli, name):
    chance = random.Random(name)
    for path in paths_in(FILES[name]):
        for call in CALLS:
            text = text_of(name, with_value(FILES[name], path, any_value(chance)))
            (suite / name).write_text(text)
            assert cli(*call.split()).exit_code in (0, 1, 2), text


@pytest.mark.parametrize("secret", ["{env: {{ X }}}", "{env: [X]}", "{env: {}}"])
@pytest.mark.parametrize("name", ["pkg/t.yaml", "projects/p.yaml"])
def test_a_secret_of_the_wrong_shape(suite, cli, name, secret):
    text = text_of(name, {**FILES[name], "parameters": "HERE"})
    (suite / name).write_text(text.replace("HERE", f"{{TOKEN: {secret}}}"))
    result = cli("check")
    assert result.exit_code == 1
    assert "env must be one value" in result.output


@pytest.mark.parametrize(
    ("language", "told"),
    [
        ("*k", "limit: aliases add more than 300,000 values"),
        ("[" * 99 + "]" * 99, "limit: values are nested more than 32 deep"),
        ("&me [*me]", "limit: values are nested more than 32 deep"),
        ("*a", "front-matter: language must be one of"),
    ],
    ids=["aliases", "brackets", "itself", "a list"],
)
def test_front_matter_has_the_limits_of_a_case_file(suite, cli, language, told):
    matter = "a: &a [x]\n"
    if language == "*k":
        for inner, outer in zip("abcdefghij", "bcdefghijk", strict=True):
            matter += f"{outer}: &{outer} [{f'*{inner}, ' * 9}]\n"
    (suite / "pkg/package.md").write_text(MARKDOWN.format(f"{matter}language: {language}\n"))
    result = cli("check")
    assert result.exit_code == 1
    assert told in result.output
