"""A bounded pattern finds what Python's own finds, and gives up where that would never end."""

import random
import re
import warnings

import pytest

from scenario.bench import patterns
from scenario.bench.patterns import bounded
from tests.support.writing import ask, case, expect, shell

PIECES = [
    *"ab1 :.^$|*+?{}[]()-,e",
    *(
        r"\w",
        r"\d",
        r"\s",
        r"\S",
        r"[\S,]",
        r"[^\s:]",
        r"\b",
        r"\{",
        r"\\",
        r"\1",
        "(?i)",
        "(?=a)",
        "(?<!b)",
        "(?:",
        "[^",
        "*?",
    ),
    *("{2}", "{1,2}", "{,2}", "{1,}", "{e}", "{e<=1}", "{s}", "{}", "{,}", "[[:alpha:]]", "[a:]"),
]


@pytest.mark.parametrize("seed", range(4))
def test_it_finds_what_re_finds(seed):
    rng, compared = random.Random(seed), 0
    for _ in range(1500):
        try:
            with warnings.catch_warnings(action="ignore"):
                pattern = re.compile("".join(rng.choices(PIECES, k=rng.randint(1, 6))), re.M)
        except re.error:
            continue
        for _ in range(5):
            text = "".join(rng.choices("aab1 :\n{}e]A\x1c", k=rng.randint(1, 9)))
            ours, theirs = bounded(pattern).search(text), pattern.search(text)
            assert (ours and ours.span()) == (theirs and theirs.span()), (pattern, text)
            compared += 1
    assert compared > 2000


@pytest.mark.parametrize("text", [r"\s+", r"\S+", r"[^\S\n]+", r"(?i)[\Sa]+", r"(?a)\s+"])
def test_a_space_is_what_re_takes_for_one(text):
    every_character, pattern = "".join(map(chr, range(0x110000))), re.compile(text)
    ours, theirs = bounded(pattern).finditer(every_character), pattern.finditer(every_character)
    assert [found.span() for found in ours] == [found.span() for found in theirs]


ENDLESS = "^(a|aa)+$"
LINE = "a" * 80 + "b"
PORT = f"pty:read line; echo {LINE}; sleep 600"
STEPS = {
    "an expectation": [shell(f"echo {LINE}", expect("text", "matches", ENDLESS), timeout_ms=300)],
    "an extractor": [
        shell(f"echo {LINE}", expect("text", "not_equals", "x", pattern=ENDLESS), timeout_ms=300)
    ],
    "until_pattern": [
        {"command": "open_serial", "script": PORT, "encoding": "text", "timeout_ms": 300},
        {"command": "serial_write", "script": "go\n", "until_pattern": ENDLESS, "settle_ms": 0},
    ],
    "fail_on": [{"command": "open_serial", "script": PORT, "fail_on": ENDLESS}, ask("go")],
}


@pytest.mark.parametrize("steps", STEPS.values(), ids=STEPS)
def test_a_search_that_is_given_up_is_an_error_and_the_cleanup_runs(tree, run, monkeypatch, steps):
    monkeypatch.setattr(patterns, "SHORTEST_LIMIT_MS", 100)
    root = tree({"a.yaml": case(*steps, shell("touch cleaned", kind="cleanup"))})
    result = run().result
    assert (result["outcome"], (root / "cleaned").exists()) == ("error", True)
    assert "did not end within" in result["reason"]
    assert "a repeat inside a repeat" in result["reason"]
