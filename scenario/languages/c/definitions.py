"""The named things at the top level of a C file, and the order in which main() reaches them."""

from bisect import bisect_right
from collections.abc import Callable, Iterator
from typing import NamedTuple

from scenario.core.patterns import regex
from scenario.languages.c.lexer import Code, closing

_END_OF_HEAD = regex(rb"[{;]")
_NAME_OR_BRACKET = regex(rb"(?<!\w)(\w++)\s*+(?:__P\s*+)?\(|[()]")
_VARIABLE = regex(rb"(?<!\w)(\w++)\s*+(?:\)\s*+\([^=]*+|\[[^=]*+)?=")
_LINKAGE = regex(rb'extern\s*" "\s*\Z')
_WORD = regex(rb"\w+")
# Before C89 a function named its parameters in brackets and declared them after those.
_OLD_STYLE_HEAD = regex(rb"(?<!\w)(\w++)\s*+\(\s*+\w++(?:\s*+,\s*+\w++)*+\s*+\)\s*+\w")

# The way from main() to a place: each body that it passes through, and the offset in it.
Trail = tuple[tuple["Definition", int], ...]


class Definition(NamedTuple):
    """A function's body, a variable's initializer or a macro's text."""

    name: bytes
    start: int
    end: int
    is_function: bool = False
    macro_text: bytes = b""

    def text(self, code: Code) -> bytes:
        return self.macro_text or code.masked[self.start : self.end]


def definitions_in(code: Code) -> list[Definition]:
    """List a file's functions and initialized variables, in file order."""
    masked, found, head_start, offset = code.masked, [], 0, 0
    while stop := _END_OF_HEAD.search(masked, offset):
        head = masked[head_start : stop.start()].strip()
        if _LINKAGE.search(head[-20:]):  # what its braces hold is still at the top level
            head_start = offset = stop.end()
            continue
        offset = stop.end() if stop[0] == b";" else closing(masked, stop.start())
        if b"=" in head and (variable := _VARIABLE.search(masked, head_start, stop.start())):
            found.append(Definition(variable[1], variable.end(), offset))
        elif stop[0] == b"{":
            since = found[-1].end if found else 0
            name = _function_name(head) if head else _old_style_name(masked[since:head_start])
            found.append(Definition(name, stop.start(), offset, True))
        head_start = offset
    return found


def main_among(definitions: list[Definition]) -> Definition | None:
    return next((found for found in definitions if found.name == b"main"), None)


def main_of(code: Code) -> Definition | None:
    return main_among(definitions_in(code))


def macros_in(code: Code) -> Iterator[Definition]:
    for offset, text in code.defines:
        if name := _WORD.search(text):
            yield Definition(name[0], offset, offset + len(text), macro_text=text)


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


def mentions(
    name: bytes, text: bytes | bytearray, start: int = 0, end: int | None = None
) -> Iterator[int]:
    """Give the offsets at which a name stands as a whole word."""
    while (start := text.find(name, start, end)) >= 0:
        before, start = start, start + len(name)
        if not _WORD.search(text[before - 1 : before] + text[start : start + 1]):
            yield before


def leading_to(
    code: Code, definitions: list[Definition], offsets: list[int]
) -> dict[Definition, dict[int, bytes]]:
    """Find the bodies that lead to some offsets, each with its stops on the way, by offset.

    A stop is the name of another such body, or one of the offsets, which has no name.
    """
    bodies = sorted([*definitions, *macros_in(code)], key=lambda body: body.start)
    starts, text = [body.start for body in bodies], bytearray(code.masked)
    for offset, macro in code.defines:
        text[offset : offset + len(macro)] = macro
    stops: dict[Definition, dict[int, bytes]] = {}
    pending, searched = [(offset, b"") for offset in offsets], {b"", b"main"}
    for offset, name in pending:  # which grows meanwhile
        # A macro may be defined inside a function.
        around = (bodies[n] for n in range(bisect_right(starts, offset) - 1, -1, -1))
        body = next((one for one in around if offset < one.end or not one.macro_text), None)
        if body and offset < body.end:
            stops.setdefault(body, {})[offset] = name
            if body.name not in searched:
                searched.add(body.name)
                pending += ((at, body.name) for at in mentions(body.name, text))
    return stops


def reach(
    code: Code,
    definitions: list[Definition],
    offsets: list[int],
    alive: Callable[[Definition, list[int]], list[int]],
) -> dict[int, Trail]:
    """Find which of some sorted offsets main() reaches, in that order, and by which way.

    Any mention of a name leads to its body, unless `alive` drops it as being in dead code.
    """
    mains = [definition for definition in definitions if definition.name == b"main"]
    if len(mains) == 1 and all(mains[0].start < offset < mains[0].end for offset in offsets):
        return {at: ((mains[0], at),) for at in alive(mains[0], offsets)}

    unvisited: dict[bytes, list[tuple[Definition, dict[int, bytes]]]] = {}
    for body, stops in sorted(leading_to(code, definitions, offsets).items()):
        unvisited.setdefault(body.name, []).append((body, stops))

    def places(name: bytes, trail: Trail) -> Iterator[tuple[bytes, Trail]]:
        for body, stops in unvisited.pop(name, ()):
            for offset in alive(body, sorted(stops)):
                yield stops[offset], (*trail, (body, offset))

    reached, stack = {}, [places(b"main", ())]
    while stack:
        if (place := next(stack[-1], None)) is None:
            stack.pop()
        elif place[0]:
            stack.append(places(*place))
        else:
            reached[place[1][-1][1]] = place[1]
    return reached
