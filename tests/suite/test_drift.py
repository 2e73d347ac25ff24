"""One edit of the markdown is one finding, however the two sides mark their words."""

import random

import pytest

from scenario import check, open_suite
from tests.support.writing import markdown

# As a C comment has it, and as `import` writes it.
STEPS = [
    ("Call @b listen() on @p sock.", "Call **listen()** on `sock`."),
    ("Check that @p sock is readable.", "Check that `sock` is readable."),
    ("Check that @c sock is readable.", "Check that `sock` is readable."),
    ("Bind @p sock to @c ANY.", "Bind `sock` to `ANY`."),
    ("Close @p peer with @b close().", "Close `peer` with **close()**."),
    ("Wait a little.", "Wait a little."),
]
EDITS = {
    "step-changed": lambda texts, at: [*texts[:at], f"Now {texts[at]}", *texts[at + 1 :]],
    "step-missing": lambda texts, at: [*texts[:at], "A new step.", *texts[at:]],
    "step-extra": lambda texts, at: [*texts[:at], *texts[at + 1 :]],
    "step-moved": lambda texts, at: [texts[-1], *texts[:-1]],
    "": lambda texts, at: [
        *texts[:at],
        "*{}* {}".format(*texts[at].split(" ", 1)),
        *texts[at + 1 :],
    ],
}


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("rule", EDITS)
def test_one_edit_of_imported_steps_is_one_finding(rule, seed, tree):
    rng = random.Random(seed)
    in_c, texts = zip(*rng.sample(STEPS, len(STEPS)), strict=True)
    items = "".join(f" * -# {text}\n" for text in in_c)
    code = f"/** @page pkg-one One\n *\n * @par Scenario:\n{items} */\nint main(void) {{}}\n"
    edited = EDITS[rule](texts, rng.randrange(len(texts)))
    root = tree({"pkg/package.md": markdown(*edited), "pkg/one.c": code})
    findings = check(open_suite(root), use_cache=False).findings
    assert [one.rule for one in findings if one.severity == "error"] == ([rule] if rule else [])
