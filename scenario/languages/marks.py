"""The comments that `sync` leaves where a person must look at the code.

`sync` writes each mark on a line of its own, so deleting that line is always safe.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from pathlib import Path

from scenario.core.findings import Finding
from scenario.core.patterns import regex
from scenario.core.position import Position

TAG = "TODO(scenario)"
ADDED = f"{TAG}: implement this step."
REWORDED = f"{TAG}: check the code, which was written for:"
DROPPED = f"{TAG}: the markdown dropped this step:"
# A C test runs under TE, which knows nothing of marks. This keeps it from running or passing.
GUARD = f"return 1; /* {TAG}: delete this line with the last mark. */"

_TAG = re.escape(TAG.encode())
_MARK = regex(rb"(?:^\s*\*|/\*|//|#)[\s*]*(" + _TAG + rb".*)")
GUARD_LINE = regex(rb"return 1;\s*/\* " + _TAG + rb": delete")
# A whole comment, which a formatter may have wrapped; or one line of a comment with several marks.
_COMMENT = regex(
    rb"(?:return 1;\s*(?=/\* %s: delete))?/\*[\s*]*%s(?s:(?!\*/|%s).)*\*/" % (_TAG, _TAG, _TAG)
    + rb"|(?:#|//)[ \t]*%s[^\r\n]*|%s(?:(?!\*/)[^\r\n])*" % (_TAG, _TAG)
)


def marks_in(data: bytes, path: Path) -> tuple[Finding, ...]:
    """Give an error for each mark. The guard of a C test is one only when no other mark is left."""
    if TAG.encode() not in data:
        return ()
    marks: list[Finding] = []
    guards: list[Finding] = []
    for number, line in enumerate(data.splitlines(), 1):
        if TAG.encode() in line and (mark := _MARK.search(line)):
            column = len(line) - len(line.lstrip()) + 1
            end = len(line.decode(errors="replace")) + 1
            finding = Finding.at(Position(path, number, column, number, end), *_meaning(mark[1]))
            (guards if GUARD_LINE.search(line) else marks).append(finding)
    message = "every marked step has been reviewed; now delete this line, which fails the test"
    return tuple(marks or (guard._replace(message=message) for guard in guards))


def _meaning(mark: bytes) -> tuple[str, str]:
    """Give the rule and the message for a mark."""
    text = mark.decode(errors="replace").partition("*/")[0].strip()
    old = text.removeprefix(TAG + ":").partition(": ")[2]
    if old and not old.startswith('"'):
        old = f'"{old}"'
    if text.startswith(ADDED):
        return "step-added", "sync added this step; implement it, and delete the TODO"
    if text.startswith(DROPPED):
        what = f"the markdown dropped {old or 'a step'}"
        return "step-dropped", f"{what}; delete or move its code, and delete the TODO"
    what = f"this code was written for {old or 'other words'}"
    return "step-reworded", f"{what}; make sure that it fits the new words, and delete the TODO"


def marks_of(
    marks: Sequence[Finding], parts: Sequence[tuple[int, int]], used: Iterable[int]
) -> tuple[Finding, ...]:
    """Pick the marks that concern one variant: all but those inside a part that it does not use.

    A part is a function or a variant, given as the line and the indent at which it begins, in
    order. The variant is made of the `used` lines.
    """
    if not marks:
        return ()
    starts = [line for line, _ in parts]
    used_parts = {bisect_right(starts, line) - 1 for line in used}

    def is_in_another_part(mark: Finding) -> bool:
        index = bisect_right(starts, mark.line) - 1
        if index < 0 or index in used_parts:
            return False
        _, indent = parts[index]
        return mark.column - 1 > indent

    return tuple(mark for mark in marks if not is_in_another_part(mark))


def reviewed(data: bytes, line: int) -> bytes:
    """Give a file less the mark on one line. The guard of a C test goes with its last mark."""
    from scenario.core.text import Splice, TextBuffer  # which a run has no use for

    file = TextBuffer(data)
    mark = _MARK.search(file.lines[line - 1]) if 0 < line <= len(file.lines) else None
    if mark is None:
        return data
    tag = file.offset_of(line) + mark.start(1)
    start, end = next(found for found in _COMMENT.finditer(data) if found.end() > tag).span()
    if not data[end : file.line_end(end)].strip(b" \t"):  # nothing follows it on its line
        if file.opens_line(start):
            start, end = file.line_start(start), file.next_line_start(end)
        else:
            start = file.line_start(start) + len(file.before(start).rstrip(b" \t"))
    data = file.spliced([Splice(start, end, b"")])
    left = marks_in(data, Path())
    is_only_the_guard = left and GUARD_LINE.search(data.splitlines()[left[0].line - 1])
    return reviewed(data, left[0].line) if is_only_the_guard else data
