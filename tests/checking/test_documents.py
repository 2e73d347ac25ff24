"""Checking text that is held in memory, and the ranges of findings."""

import random
import shutil
from pathlib import Path

import pytest

from scenario import check, open_suite
from scenario.core.files import in_memory
from scenario.core.position import Position, Range, Ruler
from tests.support.disturbing import CHECKED_VERSIONS
from tests.support.samples import markdown


@pytest.mark.parametrize("seed", range(20))
def test_text_in_memory_gives_what_it_would_on_disk(seed, tree):
    """Some files are edited, some are new and in new folders, and some are deleted."""
    rng = random.Random(seed)
    versions = {f"ts/{name}": texts for name, texts in CHECKED_VERSIONS.items()}
    versions.pop("ts/scenario.toml")
    always = {"ts/case.yaml": versions["ts/pkg/other.yaml"][0].replace("id: b", "id: c")}
    saved, held = (
        {name: rng.choice(texts) for name, texts in versions.items() if rng.random() < 0.6}
        for _ in range(2)
    )
    suite = open_suite(tree(saved | always))
    check(suite)
    gone = {Path(name): None for name in saved.keys() - held.keys()}
    with in_memory(gone):
        unsaved = check(suite, strict=True, documents={Path(n): text for n, text in held.items()})
    shutil.rmtree("ts")
    tree(held | always)
    assert unsaved == check(suite, strict=True, use_cache=False)


@pytest.mark.parametrize(
    ("name", "code", "where"),
    [
        ("foo.c", '\ufeffint main(void) { /* é */ TEST_STEP("Ä" ); }', (1, 26, 1, 41)),
        ("foo.c", 'int main(void) {\r\n\tTEST_STEP("Ä %d"\r\n  "ü", 1); }', (2, 2, 3, 6)),
        ("foo.py", "@variant()\ndef é(t):\n with é, t.step('Ä'): é", (3, 10, 3, 21)),
        (
            "foo.yaml",
            "variants: [{id: é, steps: [{step: Ä, command: close_serial}]}]",
            (1, 29, 1, 36),
        ),
    ],
)
def test_drift_has_a_range_on_both_sides(tree, name, code, where):
    page = markdown([(1, "Öffne\n  die Tür.  ")])
    root = tree({"pkg/package.md": page, f"pkg/{name}": code})
    (finding,) = check(open_suite(root)).findings
    assert finding.position == Position(root / "pkg" / name, *where)
    assert finding.related == Position(root / "pkg/package.md", 9, 3, 10, 11)


def test_the_ruler_measures_in_any_order():
    rng = random.Random(0)
    text = "".join(rng.choices("aé🔌\n", k=200))
    ruler = Ruler(text.encode())
    for _ in range(200):
        ends = [text[:end] for end in sorted(rng.choices(range(201), k=2))]
        points = ((end.count("\n") + 1, len(end) - end.rfind("\n")) for end in ends)
        assert ruler.range(*(len(end.encode()) for end in ends)) == Range(*sum(points, ()))
