"""The ways from main(), through helpers, macros and tables, to places in a C test."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator

from msgspec import Struct

from scenario.languages.c.flow import Flow
from scenario.languages.c.lexer import mentions
from scenario.languages.c.syntax import Definition, Definitions


class PlaceInBody(Struct, frozen=True):
    body: Definition
    offset: int  # in the file


Trail = tuple[PlaceInBody, ...]  # from main() to a place: each call on the way, and last the place


def trails_to(definitions: Definitions, offsets: list[int]) -> dict[int, Trail]:
    """Find which of some sorted offsets main() reaches, in that order, and by which way.

    Any mention of a name leads to its body, unless the mention is in dead code.
    """
    flow = Flow(definitions)
    mains = [found for found in definitions.top_level if found.name == b"main"]
    if len(mains) == 1 and all(mains[0].start < offset < mains[0].end for offset in offsets):
        return {at: (PlaceInBody(mains[0], at),) for at in flow.reachable(mains[0], offsets)}

    callers = _callers(definitions, offsets)
    unvisited: dict[bytes, list[Definition]] = {}
    for body in sorted(callers):
        unvisited.setdefault(body.name, []).append(body)

    def trails_into(name: bytes, trail: Trail) -> Iterator[Trail]:
        for body in unvisited.pop(name, ()):
            for offset in flow.reachable(body, sorted(callers[body])):
                yield (*trail, PlaceInBody(body, offset))

    reached, stack = {}, [trails_into(b"main", ())]
    while stack:
        trail = next(stack[-1], None)
        if trail is None:
            stack.pop()
            continue
        place = trail[-1]
        called = callers[place.body][place.offset]
        if called:
            stack.append(trails_into(called, trail))
        else:
            reached[place.offset] = trail
    return reached


def is_certain(flow: Flow, trail: Trail) -> bool:
    """Whether every run that passes comes to the end of a trail."""
    return bool(trail) and all(
        flow.always_comes_to(place.body, place.offset, is_call=number < len(trail))
        for number, place in enumerate(trail, 1)
    )


def _callers(definitions: Definitions, offsets: list[int]) -> dict[Definition, dict[int, bytes]]:
    """Find the bodies that hold some offsets, and all the bodies that lead to those.

    Each comes with the name of the body that it mentions at each offset on the way. At one of the
    given offsets, that name is empty.
    """
    bodies = sorted([*definitions.top_level, *definitions.macros], key=lambda body: body.start)
    starts = [body.start for body in bodies]
    text = bytearray(definitions.code.masked)
    for macro in definitions.macros:
        text[macro.start : macro.end] = macro.macro_text
    callers: dict[Definition, dict[int, bytes]] = {}
    pending, searched = deque((offset, b"") for offset in offsets), {b"", b"main"}
    while pending:
        offset, name = pending.popleft()
        # A macro may be defined inside a function.
        above = (bodies[n] for n in reversed(range(bisect_right(starts, offset))))
        body = next((one for one in above if offset < one.end or not one.macro_text), None)
        if body and offset < body.end:
            callers.setdefault(body, {})[offset] = name
            if body.name not in searched:
                searched.add(body.name)
                pending += [(at, body.name) for at in mentions(body.name, text)]
    return callers
