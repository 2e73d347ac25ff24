"""The named things at the top level of a C file, and the order in which main() reaches them."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from scenario.languages.c.lexer import Code, closing

_END_OF_HEAD = re.compile(rb"[{;]")
_NAME_OR_BRACKET = re.compile(rb"(?<!\w)(\w++)\s*+\(|[()]")
_VARIABLE = re.compile(rb"(?<!\w)(\w++)\s*+(?:\)\s*+\([^=]*+|\[[^=]*+)?=")
_LINKAGE = re.compile(rb'extern\s*" "\s*\Z')
_WORD = re.compile(rb"\w+")
_OLD_STYLE_MAIN = re.compile(rb"\bmain\s*\(\s*\w+\s*,\s*\w+\s*\)\s*\w")

# The way from main() to a place: each body that it passes through, and the offset in it.
Trail = tuple[tuple["Definition", int], ...]


class Definition(NamedTuple):
    """A function's body, a variable's initializer or a macro's text."""

    name: bytes
    start: int
    end: int
    is_function: bool = False
    macro_text: bytes = b""


def definitions_in(code: Code) -> list[Definition]:
    masked, found, head_start, offset = code.masked, [], 0, 0
    while stop := _END_OF_HEAD.search(masked, offset):
        head = masked[head_start : stop.start()]
        if _LINKAGE.search(head.rstrip()[-20:]):  # what its braces hold is still at the top level
            head_start = offset = stop.end()
            continue
        offset = stop.end() if stop[0] == b";" else closing(masked, stop.start())
        if b"=" in head and (variable := _VARIABLE.search(head)):
            found.append(Definition(variable[1], head_start + variable.end(), offset))
        elif stop[0] == b"{":
            found.append(Definition(_function_name(head), stop.start(), offset, True))
        elif len(head) < 200 and _OLD_STYLE_MAIN.search(head):
            continue  # its parameters' declarations belong to the head
        head_start = offset
    return found


def main_of(code: Code) -> Definition | None:
    return next((found for found in definitions_in(code) if found.name == b"main"), None)


def _function_name(head: bytes) -> bytes:
    """The last name called at the outermost level: macros may stand before it."""
    name, depth = b"", 0
    for token in _NAME_OR_BRACKET.finditer(head.lstrip()):
        if depth == 0 and token[1] and not token[1].startswith(b"__attr"):
            name = token[1]
        depth += -1 if token[0] == b")" else 1
    return name


def reach(code: Code, definitions: list[Definition], offsets: list[int]) -> dict[int, Trail]:
    """The sorted offsets that main() reaches, in that order. Any mention of a name leads there."""
    mains = [definition for definition in definitions if definition.name == b"main"]
    if len(mains) == 1 and all(mains[0].start < offset < mains[0].end for offset in offsets):
        return {offset: ((mains[0], offset),) for offset in offsets}

    unvisited: dict[bytes, list[Definition]] = {}
    for definition in (*definitions, *_macros(code)):
        unvisited.setdefault(definition.name, []).append(definition)

    def places(name: bytes, trail: Trail) -> Iterator[tuple[bytes, Trail]]:
        for body in unvisited.pop(name, ()):
            own = set(offsets[bisect_left(offsets, body.start) : bisect_left(offsets, body.end)])
            for word in _WORD.finditer(body.macro_text or code.masked[body.start : body.end]):
                if (offset := body.start + word.start()) in own:
                    yield b"", (*trail, (body, offset))
                elif word[0] in unvisited:
                    yield word[0], (*trail, (body, offset))

    reached, stack = {}, [places(b"main", ())]
    while stack:
        if (place := next(stack[-1], None)) is None:
            stack.pop()
        elif place[0]:
            stack.append(places(*place))
        else:
            reached[place[1][-1][1]] = place[1]
    return reached


def _macros(code: Code) -> Iterator[Definition]:
    for offset, text in code.defines:
        if name := _WORD.search(text):
            yield Definition(name[0], offset, offset + len(text), macro_text=text)
