"""Just enough of C's statements to tell what a step is under, and where a new one may go."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from typing import NamedTuple

from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex
from scenario.languages.c.lexer import Code, closing

_SPACE = regex(rb"\s*")
_HEAD = regex(rb"(\w+)\s*\(")
_LABEL = regex(rb"(?:case\b[^:;{}]*|\w+\s*):")
_BARE_HEAD = regex(rb"(?:do|else)\b")
_ELSE = regex(rb"\s*else\b")
_PUNCTUATION = regex(rb"[;({}]")
_SIMPLE_RUN = regex(
    rb"(?:\s*+(?!(?:if|for|while|switch|do|else|case)\b|\w++\s*+:)[^;{}]*+;(?!\s*+else\b))*+"
)
_KEYWORDS = (b"if", b"for", b"while", b"switch")


class Statement(NamedTuple):
    """A statement and those inside it, as offsets in the file."""

    kind: str  # block, label, simple, or the word that governs its children: if, for, do...
    start: int
    end: int
    children: tuple["Statement", ...] = ()  # of an `if`, its two branches
    head_end: int = 0

    def child_at(self, offset: int) -> "Statement | None":
        index = bisect_right(self.children, offset, key=lambda child: child.start) - 1
        return self.children[index] if index >= 0 and offset < self.children[index].end else None

    def path_to(self, offset: int) -> list["Statement"]:
        """List this statement and those inside it that hold an offset, the innermost last."""
        path = [self]
        while child := path[-1].child_at(offset):
            path.append(child)
        return path


def body_at(code: Code, brace: int, places: Sequence[int] | None = None) -> Statement:
    """Parse a function's body.

    Given the sorted offsets of some `places`, it parses only as much as the paths to those need,
    which is many times quicker.
    """
    try:
        return _Parser(code.masked, places).statement(brace)
    except RecursionError as error:
        message = "this function's statements are nested too deep"
        raise Refusal(Finding("limit", message, code.path, code.line_at(brace))) from error


def skip_space(masked: bytes, offset: int) -> int:
    space = _SPACE.match(masked, offset)
    return space.end() if space else offset


class _Parser(NamedTuple):
    masked: bytes
    places: Sequence[int] | None

    def statement(self, offset: int) -> Statement:
        masked = self.masked
        start = skip_space(masked, offset)
        if masked.startswith(b"{", start):
            return self.block(start)
        if label := _LABEL.match(masked, start):
            return Statement("label", start, label.end())
        if bare := _BARE_HEAD.match(masked, start):
            body = self.statement(bare.end())
            end = _simple_end(masked, body.end) if bare[0] == b"do" else body.end
            return Statement(bare[0].decode(), start, end, (body,), bare.end())
        if head := _HEAD.match(masked, start):
            head_end = closing(masked, head.end() - 1)
            after = skip_space(masked, head_end)
            following = masked[after : after + 1]
            # A macro with no semicolon after it may be a loop.
            if head[1] in _KEYWORDS or following == b"{" or following.isalpha():
                branches = [self.statement(after)]
                if head[1] == b"if" and (otherwise := _ELSE.match(masked, branches[0].end)):
                    branches.append(self.statement(otherwise.end()))
                return Statement(head[1].decode(), start, branches[-1].end, (*branches,), head_end)
        return Statement("simple", start, _simple_end(masked, start))

    def block(self, start: int) -> Statement:
        masked = self.masked
        children: list[Statement] = []
        end = len(masked) if self.places is None else closing(masked, start)
        offset = skip_space(masked, start + 1)
        while offset < len(masked) and not masked.startswith(b"}", offset):
            run = None
            if self.places is not None:
                index = bisect_left(self.places, offset)
                if index == len(self.places) or self.places[index] >= end:
                    return Statement("block", start, end, tuple(children))
                run = self.simple_run(offset, self.places[index])
            children.append(run or self.statement(offset))
            offset = skip_space(masked, children[-1].end)
        return Statement("block", start, offset + 1, tuple(children))

    def simple_run(self, start: int, limit: int) -> Statement | None:
        """Take all the simple statements that follow, up to a limit, as one."""
        run = _SIMPLE_RUN.match(self.masked, start, limit)
        whole = run and run[0] and run[0].count(b"(") == run[0].count(b")")
        return Statement("simple", *run.span()) if run and whole else None


def _simple_end(masked: bytes, offset: int) -> int:
    while mark := _PUNCTUATION.search(masked, offset):
        if mark[0] in b";}":
            return mark.end() if mark[0] == b";" else mark.start()
        offset = closing(masked, mark.start())
    return len(masked)
