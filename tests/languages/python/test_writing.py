import random
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import pytest

from scenario.core.findings import Refusal
from scenario.languages.marks import ADDED, REWORDED
from scenario.languages.python import LANGUAGE as python
from scenario.spec.model import flatten
from tests.support import step_trees as trees
from tests.support.step_trees import shape, source

HEAD = "from scenario import variant\n@variant()\ndef main(t):\n"


def rows_of(code):
    found = python.read(source(code, "sample.py"), None)
    assert found.findings == ()
    return found.outlines[0].rows


@pytest.mark.parametrize("described", trees.SCENARIOS)
def test_any_tree_survives_a_stub(described):
    code = python.stub(trees.stub_request(described))
    compile(code, "sample.py", "exec")
    assert shape(rows_of(code)) == shape(flatten(described.steps))
    assert python.read(source(code, "sample.py"), described).unfinished


@pytest.mark.parametrize(
    "tool",
    [
        ["ruff", "format", "--isolated", "--diff"],
        ["ruff", "format", "--isolated", "--diff", "--line-length=100"],
        ["ruff", "check", "--isolated", "--select=E4,E7,E9,F,I,W"],
        ["mypy", "--strict", "--follow-imports=silent", "--config-file="],
    ],
    ids=" ".join,
)
def test_stubs_please_the_tools(tmp_path, monkeypatch, tool):
    pytest.importorskip(tool[0])
    monkeypatch.setenv("MYPYPATH", str(Path(__file__).parents[3]))
    for number, described in enumerate(trees.SCENARIOS):
        code = python.stub(trees.stub_request(described))
        (tmp_path / f"stub_{number}.py").write_text(code, encoding="utf-8")
    command = [sys.executable, "-m", *tool, "."]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout[:3000] + done.stderr


def sync(code, plan):
    return trees.rewrite(code, "sample.py", None, "main", trees.planned(plan, rows_of(code)))


@pytest.mark.parametrize(("before", "plan", "after"), trees.examples("python/sync.txt"))
def test_an_edit(before, plan, after):
    if after.startswith("refused: "):
        with pytest.raises(Refusal, match=f"sync: .*{after[9:].strip()}"):
            sync(HEAD + before, plan)
    else:
        assert sync(HEAD + before, plan).decode() == HEAD + after


@pytest.mark.parametrize(
    "save",
    [
        lambda code: code.encode("utf-8-sig"),
        lambda code: code.replace("\n", "\r\n").encode(),
        lambda code: code.replace("    ", "\t").encode(),
        lambda code: code.rstrip().encode(),
        lambda code: f"# coding: latin-1\n{code}".encode("latin-1"),
    ],
    ids=["bom", "crlf", "tabs", "no last line end", "latin-1"],
)
def test_the_way_a_file_was_saved_is_kept(save):
    before = HEAD + '    é = 1\n    with t.step("é"):\n        go()\n'
    after = before.replace('with t.step("é"', f'# {REWORDED} é\n    with t.step("è"')
    after += f'\n    with t.step("N"):\n        # {ADDED}\n        t.todo()\n'
    assert sync(save(before), "é>è1 +N1") == save(after)


def implemented(rng, steps, depth, helpers, awkward):
    """Lines that carry out the steps, with a numbered `did` for each piece of code."""
    pad, lines = "    " * depth, []

    def code():
        number = rng.getrandbits(32)
        forms = [
            f"did({number})",
            f"did(\n{pad}    {number},  # {number}\n{pad})",
            f"did('''{number}\n  # kept\n\n{pad}with t.step(\"no\"):''')",
            f"# {number}\n\n{pad}did({number}); did(0)",
            f"for _ in 'ab':\n{pad}    did({number})\n{pad}    # {number}",
        ]
        return [pad + rng.choice(forms)]

    for step in steps:
        lines += code() if rng.random() < 0.3 else []
        form = rng.choice(["plain", "plain", "loop", "helper"]) if awkward else "plain"
        level = {"plain": depth, "loop": depth + 1, "helper": 1}[form]
        block = [f"{'    ' * level}with t.step({step.text!r}):  # {rng.getrandbits(32)}"]
        block += [f"{'    ' * level}    did({rng.getrandbits(32)})"]
        block += implemented(rng, step.steps, level + 1, helpers, awkward)
        if form == "helper":
            helpers.append("\n".join([f"def helper_{len(helpers)}(t):", *block]))
            block = [f"{pad}helper_{len(helpers) - 1}(t)"]
        lines += [f"{pad}for _ in 'ab':"] * (form == "loop") + block
    return lines + (code() if rng.random() < 0.3 else [])


def what_runs(code):
    done = []
    names = {"did": done.append, "variant": lambda: lambda function: function}
    exec(code.replace("from scenario import variant", ""), names)
    names["main"](SimpleNamespace(step=nullcontext, todo=list))
    return done


@pytest.mark.parametrize("awkward", [False, True], ids=["plain", "loops and helpers"])
@pytest.mark.parametrize("seed", range(10))
def test_any_edits_keep_all_code(seed, awkward):
    rng, refusals = random.Random(seed), []
    for _ in range(10):
        helpers = []
        body = implemented(rng, trees.steps(rng), 1, helpers, awkward)
        before = "\n".join([*helpers, HEAD + "\n".join(body), ""])
        pairs = trees.edited(rng, rows_of(before))
        try:
            after = trees.rewrite(before, "sample.py", None, "main", pairs).decode()
        except Refusal as refusal:
            refusals.append(refusal.findings[0].message)
            continue
        assert shape(rows_of(after)) == shape(pair.wanted for pair in pairs)
        assert what_runs(after) == what_runs(before)
        remaining = iter(after.split())
        assert all(word in remaining for word in before.split() if word.isdigit() and len(word) > 4)
        assert ("t.todo()" in after) == any(not pair.found for pair in pairs)
    assert all("cross a loop" in message for message in refusals)
    assert len(refusals) <= (9 if awkward else 0)
