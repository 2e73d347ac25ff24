"""The code that follows each step of a C test, up to the next step or the end of its function."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise

from scenario.core.position import Span
from scenario.core.text import TextBuffer
from scenario.languages.c.file import CFile
from scenario.languages.interface import Fragment, Helpers, Outline, OutlineCode
from scenario.languages.marks import GUARD_LINE
from scenario.spec.model import Row

_STRING = rb'"(?:\\\r?.|[^"\\\n])*+"'
_TOKEN = re.compile(rf"(\w+|{_STRING.decode()}|'(?:\\.|[^'\\\n])*+'|[^\s\\])", re.DOTALL | re.ASCII)
# A step's own text and a stub's marker are no code. The arguments of a step's format are.
_NO_CODE = re.compile(
    rb'TEST_SKIP\s*\(\s*"Not implemented"\s*\)\s*;|UNUSED\s*\(\w+\)\s*;'
    rb"|TEST_(?<!\wTEST_)(?:SUB)?STEP(?:_PUSH|_NEXT|_POP|_RESET)?\s*\("
    rb"(?:\s*%s)*+(?:\s*\)\s*;)?" % _STRING,
    re.DOTALL,
)
_END_OF_STEPS = re.compile(rb"\b(?:TEST_SUCCESS\s*;\s*)?(?:cleanup\s*:|TEST_END\w*\s*;)")
_DEFINE = re.compile(rb"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\\\r?\n|.)*")
_ENUM = re.compile(rb"enum(?<!\wenum)\b[\w\s]*+(\{[^{}]*+)")
_CONSTANT = re.compile(rb"[{,]\s*+(\w+)")


def code_of_steps(file: CFile, outlines: Sequence[Outline]) -> list[OutlineCode]:
    reader = _StepCodeReader(file)
    return [reader.code(outline.rows) for outline in outlines]


class _StepCodeReader:
    """Cuts a file into tokens, less its comments and its steps. A range here is one of tokens."""

    def __init__(self, file: CFile) -> None:
        code = file.code
        self._masked, self._bodies = code.masked, file.definitions.top_level
        self._body_starts = {body.start for body in self._bodies}
        self._buffer = TextBuffer(code.data)
        live = bytearray(code.data)
        guards = ((m.start(), m.start() + len("return 1;")) for m in GUARD_LINE.finditer(code.data))
        for start, end in (*code.comments(), *guards):
            live[start:end] = b" " * (end - start)
        self._live = _NO_CODE.sub(lambda found: b" " * len(found[0]), bytes(live))
        pieces = _TOKEN.split(self._live.decode("latin-1"))  # by turns a gap and a token
        self._offsets = list(accumulate(map(len, pieces)))[:-1:2]
        self._tokens = pieces[1::2]

    def code(self, rows: Sequence[Row]) -> OutlineCode:
        """Give each row's code. One that is in no function, as in the header's list, has none."""
        starts = [self._offset(row) for row in rows]
        ranges = self._step_ranges(sorted(set(starts)))
        owned = {n for tokens in ranges.values() for n in tokens}
        macros = {found[1]: found.span() for found in _DEFINE.finditer(self._live)}
        bodies = macros | self._constants() | {b.name: (b.start, b.end) for b in self._bodies}
        helpers = Helpers(
            {
                name.decode(): self._fragment([n for n in self._tokens_in(span) if n not in owned])
                for name, span in bodies.items()
            }
        )
        fragments = (self._fragment(self._trimmed(ranges.get(start, range(0)))) for start in starts)
        rest = helpers.joined_to(Fragment("", frozenset({"main"})))
        return OutlineCode([*map(helpers.joined_to, fragments)], rest, bool(ranges))

    def _constants(self) -> dict[bytes, Span]:
        """Find the body of each constant's `enum`, since its value may follow from the others."""
        bodies = _ENUM.finditer(self._masked)
        return {name: body.span(1) for body in bodies for name in _CONSTANT.findall(body[1])}

    def _offset(self, row: Row) -> int:
        line, column = (row.range.line, row.range.column) if row.range else (row.line, 1)
        before = self._buffer.lines[line - 1].decode(errors="surrogateescape")[: column - 1]
        return self._buffer.offset_of(line) + len(before.encode(errors="surrogateescape"))

    def _step_ranges(self, starts: list[int]) -> dict[int, range]:
        """Find the tokens of the step at each of some sorted offsets."""
        ranges = {}
        for body in self._bodies:
            own = starts[bisect_right(starts, body.start) : bisect_left(starts, body.end)]
            for start, following in pairwise([*own, body.end]):
                ending = _END_OF_STEPS.search(self._masked, start, following)
                if ending:
                    stop = bisect_left(self._offsets, ending.start())
                else:
                    stop = self._opening(following)
                ranges[start] = range(self._opening(start), stop)
        return ranges

    def _opening(self, offset: int) -> int:
        """Find the first token of a step, or of the `if` or the loop whose block it opens."""
        place, depth = bisect_left(self._offsets, offset), 0
        if (
            self._tokens[place - 1 : place] != ["{"]
            or self._offsets[place - 1] in self._body_starts
        ):
            return place
        for earlier in reversed(range(place - 1)):
            depth += {")": 1, "(": -1}.get(self._tokens[earlier], 0)
            if not depth and self._tokens[earlier] in (";", "{", "}"):
                return earlier + 1
        return place

    def _trimmed(self, tokens: range) -> range:
        """Drop the braces at the end, which pass to any step that is added after this one."""
        while tokens and self._tokens[tokens[-1]] == "}":
            tokens = tokens[:-1]
        return tokens

    def _tokens_in(self, span: Span) -> range:
        start, end = span
        return range(bisect_left(self._offsets, start), bisect_left(self._offsets, end))

    def _fragment(self, places: Sequence[int]) -> Fragment:
        tokens = [self._tokens[place] for place in places]
        return Fragment(" ".join(tokens), frozenset(tokens))
