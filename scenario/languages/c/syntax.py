"""Just enough of C's syntax: the definitions in a file, and the statements in a function."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property

from msgspec import Struct

from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex
from scenario.languages.c.lexer import Code, closing, skip_space

_NAME_OR_BRACKET = regex(rb"(?<!\w)(\w++)\s*+(?:__P\s*+)?\(|[()]")
_VARIABLE = regex(rb"(?<!\w)(\w++)\s*+(?:\)\s*+\([^=]*+|\[[^=]*+)?=")
_LINKAGE = regex(rb'extern\s*" "\s*\Z')
_WORD = regex(rb"\w+")
# Before C89 a function named its parameters in brackets and declared them after those.
_OLD_STYLE_HEAD = regex(rb"(?<!\w)(\w++)\s*+\(\s*+\w++(?:\s*+,\s*+\w++)*+\s*+\)\s*+\w")


_OPENING = regex(rb"(?P<label>case\b[^:;{}]*+|\w++\s*+):|(?P<bare>do|else)\b|(?P<head>\w++)\s*+\(")
_ELSE = regex(rb"\s*else\b")
_PUNCTUATION = regex(rb"[;({}]")
_GOES_ON = regex(rb"\s*+(?:else|while)\b")
_KEYWORDS = ("if", "for", "while", "switch")


class Definition(Struct, frozen=True, order=True):
    """A function's body, a variable's initializer or a macro's text."""

    name: bytes
    start: int
    end: int
    is_function: bool = False
    macro_text: bytes = b""

    def text(self, code: Code) -> bytes:
        return self.macro_text or code.masked[self.start : self.end]


def _top_level(code: Code) -> list[Definition]:
    masked, found, start = code.masked, list[Definition](), 0
    brace = -1  # the next one, which is not looked for again at each declaration before it
    while True:
        if brace < start:
            brace = masked.find(b"{", start)
            brace = len(masked) if brace < 0 else brace
        semicolon = masked.find(b";", start, brace)
        head_end = brace if semicolon < 0 else semicolon
        if head_end == len(masked):
            return found
        head = masked[start:head_end].strip()
        if head.endswith(b'"') and _LINKAGE.search(head[-20:]):
            start = head_end + 1  # what the braces of `extern "C"` hold is still at the top level
            continue
        end = closing(masked, brace) if head_end == brace else head_end + 1
        variable = _VARIABLE.search(masked, start, head_end) if b"=" in head else None
        if variable:
            found.append(Definition(variable[1], variable.end(), end))
        elif head_end == brace:
            since = found[-1].end if found else 0
            name = _function_name(head) if head else _old_style_name(masked[since:start])
            found.append(Definition(name, brace, end, is_function=True))
        start = end


class Definitions:
    """What a file defines. Each kind is in file order, and is found when it is first needed."""

    def __init__(self, code: Code) -> None:
        self.code = code
        self._statements: dict[int, Statement] = {}

    @cached_property
    def top_level(self) -> list[Definition]:
        """The functions and the initialized variables."""
        return _top_level(self.code)

    @cached_property
    def functions(self) -> list[Definition]:
        return [found for found in self.top_level if found.is_function]

    @cached_property
    def macros(self) -> list[Definition]:
        macros = []
        for offset, text in self.code.defines:
            name = _WORD.search(text)
            if name:
                macros.append(Definition(name[0], offset, offset + len(text), macro_text=text))
        return macros

    @property
    def main(self) -> Definition | None:
        return next((found for found in self.top_level if found.name == b"main"), None)

    def function_at(self, offset: int) -> Definition | None:
        """Find the function whose body holds an offset."""
        count = bisect_right(self.functions, offset, key=lambda function: function.start)
        last = self.functions[count - 1] if count else None
        return last if last and offset < last.end else None

    def statements_of(self, function: Definition) -> "Statement":
        """Parse the whole of a function's body, once."""
        if function.start not in self._statements:
            self._statements[function.start] = body_at(self.code, function.start)
        return self._statements[function.start]


def _function_name(head: bytes) -> bytes:
    """Find the last name that is called at the outermost level: macros may stand before it."""
    name, depth = b"", 0
    for token in _NAME_OR_BRACKET.finditer(head):
        if depth == 0 and token[1] and not token[1].startswith(b"__attr"):
            name = token[1]
        depth += -1 if token[0] == b")" else 1
    return name


def _old_style_name(declarations: bytes) -> bytes:
    return next(reversed(_OLD_STYLE_HEAD.findall(declarations)), b"")


class Statement(Struct, frozen=True):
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


def condition_of(masked: bytes, statement: Statement) -> str:
    """Give the masked condition of an `if` or a loop. That of `for (;;)` is 1."""
    start, end = statement.start, statement.head_end
    if statement.kind == "do":
        start, end = statement.children[0].end, statement.end
    test = masked[start:end].partition(b"(")[2].rpartition(b")")[0].decode("latin-1")
    if statement.kind != "for":
        return test
    clauses = test.split(";")
    return (clauses[1].strip() or "1") if len(clauses) == 3 else ""


def body_at(code: Code, brace: int, places: Sequence[int] | None = None) -> Statement:
    """Parse a function's body.

    Given the sorted offsets of some `places`, it parses only as much as the paths to those need,
    which is many times quicker.
    """
    with refusing_deep_code(code, brace):
        return _StatementParser(code.masked, places).statement(brace)


@contextmanager
def refusing_deep_code(code: Code, brace: int) -> Iterator[None]:
    """Turn too deep a recursion through a function's statements into a finding."""
    try:
        yield
    except RecursionError as error:
        message = "this function's statements are nested too deep"
        raise Refusal(Finding("limit", message, code.path, code.line_at(brace))) from error


class _StatementParser:
    def __init__(self, masked: bytes, places: Sequence[int] | None) -> None:
        self.masked = masked
        self.places = places

    def statement(self, offset: int) -> Statement:
        masked = self.masked
        start = skip_space(masked, offset)
        if masked.startswith(b"{", start):
            return self.block(start)
        opening = _OPENING.match(masked, start)
        if opening and opening.lastgroup == "label":
            return Statement("label", start, opening.end())
        if opening and opening.lastgroup == "bare":
            word, body = opening["bare"].decode(), self.governed(opening.end())
            end = _simple_end(masked, body.end) if word == "do" else body.end
            return Statement(word, start, end, (body,), opening.end())
        if opening:
            word, head_end = opening["head"].decode(), closing(masked, opening.end() - 1)
            after = skip_space(masked, head_end)
            following = masked[after : after + 1]
            # A macro with no semicolon after it may be a loop.
            if word in _KEYWORDS or following == b"{" or following.isalpha():
                branches = [self.governed(after)]
                otherwise = _ELSE.match(masked, branches[0].end) if word == "if" else None
                if otherwise:
                    branches.append(self.governed(otherwise.end()))
                return Statement(word, start, branches[-1].end, tuple(branches), head_end)
        return Statement("simple", start, _simple_end(masked, start))

    def governed(self, offset: int) -> Statement:
        """Parse a branch or a loop's body. With labels before it, it is given as a block."""
        parts = [self.statement(offset)]
        while parts[-1].kind == "label":
            parts.append(self.statement(parts[-1].end))
        if len(parts) == 1:
            return parts[0]
        return Statement("block", parts[0].start, parts[-1].end, tuple(parts))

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
                run = self.run_before(offset, self.places[index])
            children.append(run or self.statement(offset))
            offset = skip_space(masked, children[-1].end)
        return Statement("block", start, offset + 1, tuple(children))

    def run_before(self, start: int, limit: int) -> Statement | None:
        """Take as one all the statements up to a limit that have no braces and no labels."""
        masked = self.masked
        for sign in b"{}:":
            found = masked.find(sign, start, limit)
            if found >= 0:
                limit = found
        open_brackets = masked.count(b"(", start, limit) - masked.count(b")", start, limit)
        while (last := masked.rfind(b";", start, limit)) >= 0:
            open_brackets -= masked.count(b"(", last, limit) - masked.count(b")", last, limit)
            if not open_brackets and not _GOES_ON.match(masked, last + 1):
                return Statement("simple", start, last + 1)
            limit = last
        return None


def _simple_end(masked: bytes, offset: int) -> int:
    while sign := _PUNCTUATION.search(masked, offset):
        if sign[0] == b";":
            return sign.end()
        if sign[0] == b"}":
            return sign.start()
        offset = closing(masked, sign.start())
    return len(masked)
