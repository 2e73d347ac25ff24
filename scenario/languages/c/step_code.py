"""The code that follows each step of a C test, up to the next step or the end of its function."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate

from scenario.core.position import Span
from scenario.languages.c.lexer import Code
from scenario.languages.c.syntax import definitions_in
from scenario.languages.interface import Outline
from scenario.languages.marks import GUARD_LINE
from scenario.languages.step_code import Fragment, Helpers, OutlineCode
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


def code_of_steps(code: Code, outlines: Sequence[Outline]) -> list[OutlineCode]:
    reader = _Reader(code)
    return [reader.code(outline.rows) for outline in outlines]


class _Reader:
    def __init__(self, code: Code) -> None:
        self._masked, self._bodies = code.masked, definitions_in(code)
        self._body_starts = {body.start for body in self._bodies}
        self._lines = code.data.splitlines(keepends=True)
        self._line_starts = [0, *accumulate(map(len, self._lines))]
        live = bytearray(code.data)
        guards = ((m.start(), m.start() + len("return 1;")) for m in GUARD_LINE.finditer(code.data))
        for start, end in (*code.comments(), *guards):
            live[start:end] = b" " * (end - start)
        self._live = _NO_CODE.sub(lambda found: b" " * len(found[0]), bytes(live))
        pieces = _TOKEN.split(self._live.decode("latin-1"))  # by turns a gap and a token
        self._offsets = list(accumulate(map(len, pieces)))[:-1:2]
        self._tokens = pieces[1::2]

    def code(self, rows: Sequence[Row]) -> OutlineCode:
        """A step that stands outside any function, as in the header's list, has no code."""
        starts = [self._offset(row) for row in rows]
        spans = self._spans(sorted(set(starts)))
        owned = {n for first, last in spans.values() for n in range(first, last)}
        macros = {found[1]: found.span() for found in _DEFINE.finditer(self._live)}
        bodies = macros | self._constants() | {b.name: (b.start, b.end) for b in self._bodies}
        helpers = Helpers(
            {
                name.decode(): self._fragment([n for n in self._places(span) if n not in owned])
                for name, span in bodies.items()
            }
        )
        fragments = (self._fragment(self._trimmed(*spans.get(start, (0, 0)))) for start in starts)
        rest = helpers.joined_to(Fragment("", frozenset({"main"})))
        return OutlineCode([*map(helpers.joined_to, fragments)], rest, bool(spans))

    def _constants(self) -> dict[bytes, Span]:
        """The body of its `enum` for each constant, whose value may follow from the others."""
        bodies = _ENUM.finditer(self._masked)
        return {name: body.span(1) for body in bodies for name in _CONSTANT.findall(body[1])}

    def _offset(self, row: Row) -> int:
        line, column = row.range[:2] if row.range else (row.line, 1)
        before = self._lines[line - 1].decode(errors="surrogateescape")[: column - 1]
        return self._line_starts[line - 1] + len(before.encode(errors="surrogateescape"))

    def _spans(self, starts: list[int]) -> dict[int, Span]:
        """The first token of the step at each offset, and the one after its last."""
        spans = {}
        for body in self._bodies:
            own = starts[bisect_right(starts, body.start) : bisect_left(starts, body.end)]
            cuts = [self._opening(start) for start in own]
            for start, first, following in zip(own, cuts, [*own[1:], body.end], strict=False):
                last = self._opening(following)
                if ending := _END_OF_STEPS.search(self._masked, start, following):
                    last = bisect_left(self._offsets, ending.start())
                spans[start] = first, last
        return spans

    def _opening(self, offset: int) -> int:
        """The first token of a step, or of the `if` or the loop whose block it opens."""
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

    def _trimmed(self, first: int, last: int) -> range:
        """Less the braces at the end, which pass to any step that is added after this one."""
        while last > first and self._tokens[last - 1] == "}":
            last -= 1
        return range(first, last)

    def _places(self, span: Span) -> range:
        return range(bisect_left(self._offsets, span[0]), bisect_left(self._offsets, span[1]))

    def _fragment(self, places: Sequence[int]) -> Fragment:
        tokens = [self._tokens[place] for place in places]
        return Fragment(" ".join(tokens), frozenset(tokens))
