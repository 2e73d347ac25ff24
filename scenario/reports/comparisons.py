"""An expectation in words: what was compared, and the parts of both values that matter."""

import re

from scenario.reports.wording import shortened
from scenario.results.record import Expectation

LONG_VALUE = 200  # characters; of a longer value only a part is shown


def comparison(judged: Expectation) -> tuple[str, str, str]:
    """What was compared and how, the expected value and the actual one."""
    pattern = f" ~ {judged.pattern}" if judged.pattern else ""
    unit = f" {judged.unit}" if judged.unit else ""
    expected, actual = _excerpts(judged.expected, judged.actual or "")
    actual = "(not there)" if judged.actual is None else actual + unit
    return f"{judged.extractor}{pattern} {judged.matcher}", expected + unit, actual


def agreeing(one: str, other: str) -> int:
    """How many characters two texts begin with alike."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _excerpts(expected: str, actual: str) -> tuple[str, str]:
    """Two values, cut to where they part or to the line of one that holds the other."""
    if max(len(expected), len(actual)) <= LONG_VALUE:
        return shortened(expected), shortened(actual)
    digits = re.sub(r"0x|[\s:]", "", expected.lower())
    if re.fullmatch("[0-9a-f]+", actual) and re.fullmatch("[0-9a-f]+", digits):
        expected = digits
    if (alike := agreeing(expected, actual)) > LONG_VALUE // 2:
        start = (alike - LONG_VALUE // 5) // 2 * 2  # even, to keep a byte's digits together
        return _excerpt(expected, start), _excerpt(actual, start)
    if (found := actual.find(expected)) < 0 or not expected:
        return _excerpt(expected, 0), _excerpt(actual, 0)
    start = max(actual.rfind("\n", 0, found) + 1, found - LONG_VALUE // 2)
    return _excerpt(expected, 0), _excerpt(actual, start, actual.find("\n", found + len(expected)))


def _excerpt(value: str, start: int, end: int = -1) -> str:
    if not start and len(value) <= LONG_VALUE:
        return shortened(value)
    end = min(start + LONG_VALUE, len(value) if end < 0 else end)
    before, after = "..." * (start > 0), "..." * (end < len(value))
    return f"{before}{value[start:end]}{after} ({len(value):,} characters)"


def mismatch(judged: Expectation) -> str:
    subject, expected, actual = comparison(judged)
    reason = f" ({judged.reason})" if judged.reason else ""
    return f"{subject}: expected {expected}, actual {actual}{reason}"
