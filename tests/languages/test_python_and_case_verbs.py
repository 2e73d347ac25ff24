"""Both languages that run on a bench, through generate, check, sync and run."""

import json
import random
import re

import pytest

from scenario.spec.model import flatten
from tests.support import step_trees as trees

SUFFIX = {"python": ".py", "case": ".yaml"}
MARKER = {"python": r"t\.todo\(\)", "case": r"todo: true"}
CODE = {"python": 't.shell("echo {}")', "case": "command: shell\n        script: echo {}"}

pytestmark = pytest.mark.parametrize("language", SUFFIX)


def markdown(rows):
    items = "".join(f"{'   ' * (row.depth - 1)}1. Do {row.text}\n" for row in rows)
    return {"pkg/package.md": f"# pkg: P\n\n## sample: S\n\nAn objective.\n\nSteps:\n\n{items}"}


def result_of(cli):
    [result] = json.loads(cli("run", "--format=json").stdout)["results"]
    return result


def outputs(result):
    return [step["reply"]["stdout"] for step in result["steps"] if step["reply"]]


@pytest.mark.parametrize("seed", range(12))
def test_a_test_through_its_life(tree, cli, language, seed):
    rng = random.Random(seed)
    rows = list(flatten(trees.steps(rng)))
    path = tree(markdown(rows)) / f"pkg/sample{SUFFIX[language]}"
    assert cli("generate", "pkg/sample", "--lang", language).exit_code == 0
    assert "ok: 1 test checked, 0 pending" in cli("check").output
    stub = result_of(cli)
    assert (stub["outcome"], stub["reason"]) == ("skipped", "not implemented")

    def implement(code):
        text = re.sub(MARKER[language], lambda _: code(), path.read_text(encoding="utf-8"))
        path.write_text(text, encoding="utf-8")

    implement(lambda: CODE[language].format(rng.getrandbits(32)))
    before = result_of(cli)
    assert before["outcome"] == "passed", before["reason"]

    tree(markdown(pair.wanted for pair in trees.edited(rng, rows) if pair.wanted))
    written, synced = path.read_bytes(), cli("sync")
    if synced.exit_code:  # where texts repeat, an edit may look like a move
        assert "moved" in synced.output
        assert path.read_bytes() == written
        return
    assert cli("check").exit_code == (b"TODO(scenario)" in path.read_bytes())
    path.write_bytes(re.sub(rb".*TODO\(scenario\).*\n", b"", path.read_bytes()))
    assert cli("check").exit_code == 0
    implement(lambda: CODE[language].format("new"))
    after = result_of(cli)
    # A step whose sub-steps were all dropped is left with nothing in it.
    is_emptied = any(
        step["outcome"] == "not_run" and not step["command"] for step in after["steps"]
    )
    assert after["outcome"] == ("error" if is_emptied else "passed"), after["reason"]
    assert [text for text in outputs(after) if text != "new\n"] == outputs(before)
