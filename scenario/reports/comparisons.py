"""An expectation in words: what was compared, and the parts of both values that matter."""

import re

from scenario.reports.findings import printable
from scenario.reports.wording import shortened
from scenario.results.record import Expectation

LONG_VALUE = 200  # characters; of a longer value only a part is shown
_HEX = re.compile("[0-9a-f]+")
_STORED_PART = re.compile(r"\.\.\. \(([0-9][0-9,]*) characters\)\Z")  # ends a value that was cut


def comparison(judged: Expectation) -> tuple[str, str, str]:
    """What was compared and how, the expected value and the actual one."""
    pattern = f" ~ {judged.pattern}" if judged.pattern else ""
    unit = f" {judged.unit}" if judged.unit else ""
    expected, actual = _excerpts(judged)
    actual = "(not there)" if judged.actual is None else actual + unit
    return f"{judged.extractor}{pattern} {judged.matcher}", expected + unit, actual


def agreeing(one: str, other: str) -> int:
    """How many characters two texts begin with alike."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def crux(expected: str, actual: str) -> int:
    """Where to look in a long actual value: where it leaves the expected one, or holds it."""
    alike = agreeing(_spelt_like(expected, actual), actual)
    return alike if alike > LONG_VALUE // 2 else max(actual.find(expected), 0)


def _spelt_like(expected: str, actual: str) -> str:
    """Expected hex may have `0x` and spaces, which an actual value never has."""
    digits = re.sub(r"0x|[\s:]", "", expected.lower())
    return digits if _HEX.fullmatch(actual) and _HEX.fullmatch(digits) else expected


def _excerpts(judged: Expectation) -> tuple[str, str]:
    """Both values, and of long ones the part around the crux."""
    expected, actual = judged.expected, judged.actual or ""
    if max(len(expected), len(actual)) <= LONG_VALUE:
        return shortened(expected), shortened(actual)
    cut, size = judged.actual_from, len(actual)
    if stored := _STORED_PART.search(actual, max(size - 40, 0)):
        actual, size = actual[3 * bool(cut) : stored.start()], int(stored[1].replace(",", ""))
    expected = _spelt_like(expected, actual)
    if (alike := agreeing(expected[cut:], actual)) > LONG_VALUE // 2:
        start = (alike - LONG_VALUE // 5) // 2 * 2  # even, to keep a byte's digits together
        wanted = _excerpt(expected[cut + start :], cut + start, len(expected))
        return wanted, _excerpt(actual[start:], cut + start, size)
    start, end = 0, len(actual)
    if expected and (found := actual.find(expected)) >= 0:  # the line that holds it
        start = max(actual.rfind("\n", 0, found) + 1, found - LONG_VALUE // 2)
        end = f"{actual}\n".index("\n", found + len(expected))
    return _excerpt(expected, 0, len(expected)), _excerpt(actual[start:end], cut + start, size)


def _excerpt(part: str, start: int, size: int) -> str:
    """One line for the part of a value that begins at `start`."""
    if size == len(part) <= LONG_VALUE:
        return shortened(part)
    part = part[:LONG_VALUE]
    before, after = "..." * (start > 0), "..." * (start + len(part) < size)
    return f"{before}{printable(part)}{after} ({size:,} characters)"


def mismatch(judged: Expectation) -> str:
    subject, expected, actual = comparison(judged)
    reason = f" ({judged.reason})" if judged.reason else ""
    return f"{subject}: expected {expected}, actual {actual}{reason}"
