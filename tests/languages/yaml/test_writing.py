import json
import random
import re

import pytest
import yaml

from scenario.core.findings import Refusal
from scenario.languages.marks import ADDED, REWORDED
from scenario.languages.yaml import LANGUAGE as case
from scenario.languages.yaml.reading import load
from scenario.languages.yaml.writing import paths_of
from scenario.spec.model import Step, flatten
from tests.support import step_trees as trees
from tests.support.step_trees import shape, source

DESCRIBED = trees.SCENARIOS[0]._replace(parameters=())


def outlines(text):
    found = case.read(source(text, "sample.yaml"), DESCRIBED)
    assert found.findings == ()
    return found.outlines


def rewrite(text, outline, pairs):
    return trees.rewrite(text, "sample.yaml", DESCRIBED, outline.variant, pairs)


def sync(text, plan):
    last = outlines(text)[-1]
    return rewrite(text, last, trees.planned(plan, last.rows))


@pytest.mark.parametrize("described", trees.SCENARIOS)
def test_any_tree_survives_a_stub(described):
    text = case.stub(trees.stub_request(described))
    found = case.read(source(text, "sample.yaml"), described)
    assert (found.findings, found.unfinished) == ((), True)
    assert shape(found.outlines[0].rows) == shape(flatten(described.steps))
    for step in yaml.safe_load(text)["variants"][0][
        "steps"
    ]:  # as an editor's schema check reads it
        assert isinstance(step["step"], str) or all(type(part) is str for part in step["step"])


@pytest.mark.parametrize("text", ["\u200bOpen", "Open\u2060", "-\ufeffOpen"])
def test_a_step_with_a_character_of_no_width_survives_a_stub(text):
    described = DESCRIBED._replace(steps=(Step(text),))
    (outline,) = outlines(case.stub(trees.stub_request(described)))
    assert [row.text for row in outline.rows] == [text]


@pytest.mark.parametrize(("before", "plan", "after"), trees.examples("yaml/sync.txt"))
def test_an_edit(before, plan, after):
    if after.startswith("refused: "):
        with pytest.raises(Refusal, match=f"sync: .*{after[9:].strip()}"):
            sync(before, plan)
    else:
        assert sync(before, plan).decode() == after


@pytest.mark.parametrize(
    "save",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.rstrip().encode(),
    ],
    ids=["bom", "crlf", "no last line end"],
)
def test_the_way_a_file_was_saved_is_kept(save):
    before = "# 🔑é\nvariants:\n- steps:\n  - step: é\n    command: close_serial\n"
    after = before.replace("- step: é", f"# {REWORDED} é\n  - step: è")
    after += f"  # {ADDED}\n  - step: M\n    todo: true\n"
    assert sync(save(before), "é>è1 +M1") == save(after)


def implemented(rng, rows):
    """A variant with a numbered script for each step, and an heir that overrides some of them."""
    stride, lines, overrides = rng.choice([None, 1, 2, 10]), [], []
    entries = [path for path, implied in paths_of(rows) if not implied or rng.random() < 0.3]
    entries = [entry for path in entries for entry in [path, *[None] * (rng.random() < 0.2)]]
    for position, path in enumerate(entries, 1):
        ordinal = position * (stride or 1)
        fields = ["command: shell", f"script: echo {rng.getrandbits(32)}"]
        fields += [f"ordinal: {ordinal}"] * bool(stride)
        fields += (
            [f"step: {yaml.dump(list(path), default_flow_style=True, width=9999)[:-1]}"]
            if path
            else []
        )
        rng.shuffle(fields)
        lines += [f"    # {rng.getrandbits(32)}"] * rng.randint(0, 1)
        if rng.random() < 0.3:
            lines += [f"    - {{{', '.join(fields)}}}  # {rng.getrandbits(32)}"]
        else:
            fields = [f.replace(": echo", ": |\n        echo") for f in fields]
            lines += ["    - " + "\n      ".join(fields)]
        if rng.random() < 0.3:
            overrides.append({"ordinal": ordinal, "script": f"echo {rng.getrandbits(32)}"})
    heir = json.dumps({"id": "heir", "extends": "base", "oem": "a", "steps": overrides})
    return "\n".join(["variants:", "  - id: base", "    steps:", *lines, f"  - {heir}", ""])


def scripts(text):
    variants = load(source(text, "sample.yaml"), DESCRIBED).variants
    return [[step.fields["script"] for step in one.steps if step.fields] for one in variants]


@pytest.mark.parametrize("seed", range(20))
def test_any_edits_keep_all_code(seed):
    rng = random.Random(seed)
    for _ in range(10):
        before = implemented(rng, list(flatten(trees.steps(rng))))
        chosen = rng.choice(outlines(before))
        pairs = trees.edited(rng, chosen.rows)
        after = rewrite(before, chosen, pairs).decode()
        for outline in outlines(after):
            assert shape(outline.rows) == shape(pair.wanted for pair in pairs)
        assert scripts(after) == scripts(before)
        assert re.findall(r"\d{6,}", after) == re.findall(r"\d{6,}", before)
        assert ("todo: true" in after) == any(not pair.found for pair in pairs)
