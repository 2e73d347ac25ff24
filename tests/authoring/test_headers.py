"""Seeded properties of `header-drift`, and of `sync` in both directions."""

import json
import random
import re
from pathlib import Path

import mdformat
import pytest

WORDS = [
    *["send", "the", "frame", "twice,", "a_b", "_exit", "2*MTU", "*really*", "**all**", "<", ">="],
    *["`mtu`", "`AUTO`", "`start()`", "R&D", "100%", "(see", "it)", "-5", "5 mV", "ключ", "a/b"],
    *["[x]", "#1", '"so"', "it's", "x:", "1.", "-", "+", "`*/`", "`<if>`", "a\\b", "e.g."],
]
VALUES = ["1500", "-1", "0x1f", "AUTO", "a b", "loop://", "1,2", "R&D", "x" * 60, "0.5", "up"]
NAMES = ["mtu", "if_down", "mode", "a_rather_long_name_for_a_parameter", "size", "n"]
EDITS = ["summary", "objective", "description", "comment", "value", "more values", "fewer values"]
EDITS += ["name", "more parameters", "fewer parameters"]


def text(rng):
    words = rng.choices(WORDS, k=rng.choice([1, 3, 8, 25]))
    return " ".join(["Do", *words, f"w{rng.getrandbits(24)}"])


def parameter(rng, name, least=0):
    values = rng.sample(VALUES, rng.randint(least, 3))
    return [name, text(rng), [[value, rng.choice(["", text(rng)])] for value in values]]


def described(rng):
    parameters = [parameter(rng, name) for name in rng.sample(NAMES, rng.randint(1, 3))]
    parameters.insert(rng.randint(0, len(parameters)), parameter(rng, "kept", least=2))
    return {"summary": text(rng), "objective": text(rng), "parameters": parameters}


def edited(rng, test, kind):
    test = json.loads(json.dumps(test))
    parameters = test["parameters"]
    other = rng.choice([one for one in parameters if one[0] != "kept"])
    values = next(one[2] for one in parameters if one[0] == "kept")
    if kind in test:
        test[kind] = text(rng)
    elif kind in ("name", "description"):
        other[kind == "description"] = "renamed" if kind == "name" else text(rng)
    elif kind in ("value", "comment"):
        rng.choice(values)[kind == "comment"] = "9000" if kind == "value" else text(rng)
    elif kind == "more values":
        values = rng.choice([values, other[2]])
        values.insert(rng.randint(0, len(values)), ["9000", rng.choice(["", text(rng)])])
    elif kind == "fewer values":
        values.remove(rng.choice(values))
    elif kind == "more parameters":
        parameters.insert(rng.randint(0, len(parameters)), parameter(rng, "added"))
    else:
        parameters.remove(other)
    return test


def markdown(test):
    def item(indent, name, words):
        return f"{indent}- `{name}`{words and ': '}{words}\n"

    items = "".join(
        item("", name, words) + "".join(item("  ", *value) for value in values)
        for name, words, values in test["parameters"]
    )
    head = f"# pkg: Package\n\n## foo: {test['summary']}\n\n{test['objective']}\n\n"
    return f"{head}Parameters:\n\n{items}\nSteps:\n\n1. Open *it*.\n2. Call _exit.\n"


def findings(cli, *rules):
    found = json.loads(cli("check", "--strict", "--format", "json").stdout)["findings"]
    return [(f["rule"], f["severity"], f["message"]) for f in found if f["rule"] not in rules]


def stub_of(test, tree, cli):
    Path("pkg/foo.c").unlink(missing_ok=True)
    tree({"pkg/package.md": markdown(test)})
    assert cli("generate", "pkg", "--author", "A").exit_code == 0
    return Path("pkg/foo.c").read_text(encoding="utf-8").partition(" */\n")


def serials(text):
    """The words that tell the random texts apart."""
    return re.findall(r"\bw\d+", text)


def said(header):
    """A header's words, less the margins and the marks that a list of values decides."""
    return re.sub(r"(?m)^ \*|@[cp]\s", "", header).split()


@pytest.mark.parametrize("wrap", ["keep", 40])
@pytest.mark.parametrize("seed", range(15))
def test_what_generate_and_import_write_passes_after_mdformat(seed, wrap, tree, cli):
    package = tree({}) / "pkg/package.md"
    stub_of(described(random.Random(seed)), tree, cli)
    for _ in ("generated", "imported"):
        assert findings(cli) == []
        formatted = mdformat.text(package.read_text(encoding="utf-8"), options={"wrap": wrap})
        package.write_text(formatted, encoding="utf-8")
        assert findings(cli) == []
        package.unlink()
        assert "imported 1 test" in cli("import").output


# The code goes on fetching what it did, which these rules report with good reason.
OF_THE_CODE = ("parameter-unused", "parameter-unlisted", "parameter-undocumented")


@pytest.mark.parametrize("kind", EDITS)
@pytest.mark.parametrize("seed", range(6))
def test_one_edit_of_the_markdown_is_one_finding_that_sync_mends(seed, kind, tree, cli):
    rng, code = random.Random(f"{seed} {kind}"), tree({}) / "pkg/foo.c"
    old = described(rng)
    new = edited(rng, old, kind)
    wanted, _, _ = stub_of(new, tree, cli)
    header, _, body = stub_of(old, tree, cli)
    tree({"pkg/package.md": markdown(new)})
    assert [found[:2] for found in findings(cli, *OF_THE_CODE)] == [("header-drift", "error")]
    assert cli("check").exit_code == 0
    assert cli("sync").stdout == "pkg/foo.c\n"
    assert findings(cli, *OF_THE_CODE) == []
    synced, _, synced_body = code.read_text(encoding="utf-8").partition(" */\n")
    assert synced_body == body
    assert said(synced) == said(wanted)
    untouched = set(header.split("\n")) & set(wanted.split("\n"))
    assert untouched <= set(synced.split("\n"))


@pytest.mark.parametrize("kind", EDITS)
@pytest.mark.parametrize("seed", range(6))
def test_one_edit_of_the_header_is_one_finding_that_sync_to_markdown_mends(seed, kind, tree, cli):
    rng, package = random.Random(f"{seed} {kind}"), tree({}) / "pkg/package.md"
    old = described(rng)
    new = edited(rng, old, kind)
    code = "".join(stub_of(new, tree, cli))
    tree({"pkg/package.md": markdown(old)})
    assert [found[:2] for found in findings(cli, *OF_THE_CODE)] == [("header-drift", "error")]
    assert cli("sync", "--to-markdown").stdout == "pkg/package.md\n"
    assert findings(cli, *OF_THE_CODE) == []
    assert Path("pkg/foo.c").read_text(encoding="utf-8") == code
    untouched = [line for line in markdown(new).split("\n") if line in markdown(old).split("\n")]
    lines = iter(package.read_text(encoding="utf-8").split("\n"))
    assert all(line in lines for line in untouched)
    assert serials(package.read_text(encoding="utf-8")) == serials(markdown(new))
