"""What changed in the spec: as text, as JSON, and as markdown for a pull request."""

import json
from collections import Counter
from collections.abc import Iterator

from scenario.core.characters import hidden_difference
from scenario.core.findings import has_errors
from scenario.reports.wording import plural, printable, shown
from scenario.spec.differences import ChangedTest, Difference, Flag, SuiteDiff
from scenario.spec.markdown.syntax import code_span, fence_for

_SIGNS = {"added": "+", "removed": "-", "moved": "~", "changed": "~"}
_FLAGGED = {
    "words": "its words changed, and its code did not",
    "code": "its code changed, and its words did not",
}


def as_text(diff: SuiteDiff) -> str:
    lines = []
    for test in diff.tests:
        lines.append(f"{test.kind} {_references(test)}: {test.summary}")
        lines += (f"  {line}" for line in _differences(test))
        for flag in test.flags:
            lines.append(f"  ! {_step(flag)}: {_FLAGGED[flag.changed]} ({_place(flag)})")
            if flag.changed == "code" and flag.step:
                lines.append(f"      {flag.text}")
        lines.append("")
    return "\n".join(map(printable, [*lines, _tally(diff, diff.base)]))


def as_json(diff: SuiteDiff) -> str:
    tests = [
        {
            "test": test.reference,
            "change": test.kind,
            "moved_from": test.moved_from or None,
            "summary": test.summary,
            "differences": [
                {
                    "part": one.part,
                    "change": one.kind,
                    "name": one.name,
                    "before": one.before,
                    "after": one.after,
                }
                for one in test.differences
            ],
            "flags": [flag._asdict() | {"path": shown(flag.path)} for flag in test.flags],
        }
        for test in diff.tests
    ]
    return json.dumps({"base": diff.base, "commit": diff.commit, "tests": tests}, indent=2)


def as_markdown(diff: SuiteDiff) -> str:
    """Write a diff as markdown, with the suite's texts as code: none is markup or a mention."""
    parts = ["## Changes to the spec", _tally(diff, _span(diff.base)) + "."]
    review = [
        f"- [ ] {_span(test.reference)}, {_step(flag)}: **{_FLAGGED[flag.changed]}.** "
        f"{_span(flag.text)} ({_span(_place(flag))})"
        for test in diff.tests
        for flag in test.flags
    ]
    if review:
        parts += ["### To review", "\n".join(review)]
    for test in diff.tests:
        if test.differences or test.kind != "changed":
            parts.append(f"### {test.kind.capitalize()} {_span(_references(test))}")
            if test.summary:
                parts.append(_span(test.summary))
        if lines := "\n".join(map(printable, _differences(test))):
            fence = fence_for(lines)
            parts.append(f"{fence}diff\n{lines}\n{fence}")
    return "\n\n".join(parts)


def _references(test: ChangedTest) -> str:
    return f"{test.moved_from} -> {test.reference}" if test.moved_from else test.reference


def _differences(test: ChangedTest) -> Iterator[str]:
    return (line for difference in test.differences for line in _lines(difference))


def _lines(difference: Difference) -> Iterator[str]:
    kind, before, after = difference.kind, difference.before, difference.after
    subject = f"{difference.part} {difference.name}".rstrip()
    if difference.part == "code":
        yield f"~ code of {difference.name} that belongs to no step"
    elif kind == "changed":
        yield f"- {subject}: {before}"
        yield f"+ {subject}: {after}{hidden_difference(before, after)}"
    elif kind == "moved":
        yield f"~ {subject}, which was {before}: {after}"
    elif before or after:
        yield f"{_SIGNS[kind]} {subject}: {before or after}"
    else:
        yield f"{_SIGNS[kind]} {subject}"


def _step(flag: Flag) -> str:
    return f"step {flag.step}" if flag.step else "the test"


def _place(flag: Flag) -> str:
    variants = f", in {', '.join(flag.variants)}" if set(flag.variants) - {"*"} else ""
    return f"{shown(flag.path)}:{flag.line}{variants}"


def _tally(diff: SuiteDiff, base: str) -> str:
    kinds = Counter[str](test.kind for test in diff.tests)
    if not kinds and has_errors(diff.findings):
        return f"No change was found since {base}, but some tests could not be compared"
    if not kinds:
        return f"No test has changed since {base}"
    counts = ", ".join(f"{kinds[kind]} {kind}" for kind in _SIGNS if kind in kinds)
    flags = sum(len(test.flags) for test in diff.tests)
    review = f"; {flags} {plural(flags, 'step')} to review" if flags else ""
    return f"Tests since {base}: {counts}{review}"


def _span(text: str) -> str:
    return code_span(printable(text)) if text else ""
