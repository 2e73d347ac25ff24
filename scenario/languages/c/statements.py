"""Just enough of C's statements to tell what a step is under, and where a new one may go."""

import re
from bisect import bisect_right
from typing import NamedTuple

from scenario.core.findings import Finding, Refusal
from scenario.languages.c.lexer import Code, closing

_SPACE = re.compile(rb"\s*")
_HEAD = re.compile(rb"(\w+)\s*\(")
_LABEL = re.compile(rb"(?:case\b[^:;{}]*|\w+\s*):")
_BARE_HEAD = re.compile(rb"(?:do|else)\b")
_ELSE = re.compile(rb"\s*else\b")
_PUNCTUATION = re.compile(rb"[;({}]")
_KEYWORDS = (b"if", b"for", b"while", b"switch")


class Statement(NamedTuple):
    kind: str  # block, label, simple, or the word that governs its children: if, for, do...
    start: int
    end: int
    children: tuple["Statement", ...] = ()  # of an `if`, its two branches
    head_end: int = 0

    def child_at(self, offset: int) -> "Statement | None":
        index = bisect_right(self.children, offset, key=lambda child: child.start) - 1
        return self.children[index] if index >= 0 and offset < self.children[index].end else None

    def path_to(self, offset: int) -> list["Statement"]:
        path = [self]
        while child := path[-1].child_at(offset):
            path.append(child)
        return path


def body_at(code: Code, brace: int) -> Statement:
    try:
        return _statement(code.masked, brace)
    except RecursionError as error:
        message = "this function's statements are nested too deep"
        raise Refusal(Finding("limit", message, code.path, code.line_at(brace))) from error


def _skip_space(masked: bytes, offset: int) -> int:
    space = _SPACE.match(masked, offset)
    return space.end() if space else offset


def _statement(masked: bytes, offset: int) -> Statement:
    start = _skip_space(masked, offset)
    if masked.startswith(b"{", start):
        children, offset = [], _skip_space(masked, start + 1)
        while offset < len(masked) and not masked.startswith(b"}", offset):
            children.append(_statement(masked, offset))
            offset = _skip_space(masked, children[-1].end)
        return Statement("block", start, offset + 1, tuple(children))
    if label := _LABEL.match(masked, start):
        return Statement("label", start, label.end())
    if bare := _BARE_HEAD.match(masked, start):
        body = _statement(masked, bare.end())
        end = _simple_end(masked, body.end) if bare[0] == b"do" else body.end
        return Statement(bare[0].decode(), start, end, (body,), bare.end())
    if head := _HEAD.match(masked, start):
        head_end = closing(masked, head.end() - 1)
        following = _next(masked, head_end)
        # A macro with no semicolon after it may be a loop.
        if head[1] in _KEYWORDS or following == b"{" or following.isalpha():
            branches = [_statement(masked, head_end)]
            if head[1] == b"if" and (otherwise := _ELSE.match(masked, branches[0].end)):
                branches.append(_statement(masked, otherwise.end()))
            return Statement(head[1].decode(), start, branches[-1].end, tuple(branches), head_end)
    return Statement("simple", start, _simple_end(masked, start))


def _next(masked: bytes, offset: int) -> bytes:
    start = _skip_space(masked, offset)
    return masked[start : start + 1]


def _simple_end(masked: bytes, offset: int) -> int:
    while mark := _PUNCTUATION.search(masked, offset):
        if mark[0] in b";}":
            return mark.end() if mark[0] == b";" else mark.start()
        offset = closing(masked, mark.start())
    return len(masked)
