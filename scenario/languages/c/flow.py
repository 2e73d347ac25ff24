"""Control flow in a C test: which code main() can reach, which is dead, and which always runs."""

from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from msgspec import Struct

from scenario.core.patterns import regex
from scenario.core.position import Span, joined, span_at
from scenario.languages.c.lexer import mentions
from scenario.languages.c.syntax import Definition, Definitions, Statement, body_at

_SUCCESS = b"TEST_SUCCESS"
_LABEL = regex(rb"[;{}]\s*+(?:case\b[^:;{}]*+|\w++\s*+):")
_LABEL_FOLLOWS = regex(rb"[^;{}]{0,200}+;\s*+\w++\s*+:")
_GUARD_OF_SYNC = regex(rb"return 1;\s*/\* TODO\(scenario\)")
_ALWAYS = regex(rb"if\s*\(\s*(?:[1-9]\d*|TRUE|true)\s*\)")
_NEVER = regex(rb"if(?<!\wif)\s*+\(\s*+(?:0|FALSE|false)\s*+\)")
_PLAINLY_SUCCEEDS = regex(
    rb"(?:(?!\b(?:if|for|while|switch|break|goto|TEST_SUCCESS)\b).)*+TEST_SUCCESS\b"
    rb"[\s;}]*+(?:while\s*+\(0\)[\s;]*+)?"
)
_BREAK = regex(rb"\b(?:break|continue)\b")
_JUMP = regex(rb"\b(?:return|goto)\b")
_CALL = regex(rb"\w+\s*\(")
_END_OF_BRANCH = regex(rb"#\s*(?:el|endif)")
_CLEANUP = regex(rb"\bcleanup\s*:")
_SHORT_CIRCUIT = regex(rb"&&|\|\||\?")


class PlaceInBody(Struct, frozen=True):
    body: Definition
    offset: int  # in the file


Trail = tuple[PlaceInBody, ...]  # from main() to a place: each call on the way, and last the place


def trails_to(definitions: Definitions, offsets: list[int]) -> dict[int, Trail]:
    """Find which of some sorted offsets main() reaches, in that order, and by which way.

    Any mention of a name leads to its body, unless the mention is in dead code.
    """
    dead_code = _DeadCode(definitions)
    mains = [found for found in definitions.top_level if found.name == b"main"]
    if len(mains) == 1 and all(mains[0].start < offset < mains[0].end for offset in offsets):
        return {at: (PlaceInBody(mains[0], at),) for at in dead_code.alive(mains[0], offsets)}

    callers = _callers(definitions, offsets)
    unvisited: dict[bytes, list[Definition]] = {}
    for body in sorted(callers):
        unvisited.setdefault(body.name, []).append(body)

    def trails_into(name: bytes, trail: Trail) -> Iterator[Trail]:
        for body in unvisited.pop(name, ()):
            for offset in dead_code.alive(body, sorted(callers[body])):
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


def _offsets_of(names: Iterable[bytes], masked: bytes, start: int, end: int) -> list[int]:
    return sorted([at for name in names for at in mentions(name, masked, start, end)])


def _any_between(offsets: list[int], start: int, end: int) -> bool:
    return bisect_left(offsets, start) < bisect_left(offsets, end)


class _DeadCode:
    """Finds the code after an unconditional end or jump, or under `if (0)`, up to any label."""

    def __init__(self, definitions: Definitions) -> None:
        self._code = definitions.code
        self._exit_names = [_SUCCESS, b"return", b"goto"]
        self._exit_names += [body.name for body in definitions.functions if self._ends_test(body)]
        self._exit_names += [
            macro.name
            for macro in definitions.macros
            if _SUCCESS in macro.macro_text and _PLAINLY_SUCCEEDS.fullmatch(macro.macro_text)
        ]

    def alive(self, body: Definition, offsets: list[int]) -> list[int]:
        """Drop the dead ones from some sorted places. A body is parsed only if any may be dead."""
        if not offsets or not body.is_function:
            return offsets
        masked, dead = self._code.masked, list[Span]()
        for head in _NEVER.finditer(masked, body.start, offsets[-1]):
            branch = body_at(self._code, head.end(), ())
            label = _LABEL.search(masked, branch.start, branch.end)
            dead.append((head.end(), label.start() + 1 if label else branch.end))
        exits = self._exits(body.start, offsets[-1])
        if exits:
            self._leaves(body_at(self._code, body.start, exits), set(exits), dead)
        if not dead:
            return offsets
        spans = joined(dead)
        return [at for at in offsets if not span_at(spans, at)]

    def _exits(self, start: int, end: int) -> list[int]:
        """Find the jumps and the ends of the test, in some stretch, that may cut code off."""
        masked = self._code.masked
        calls = [at for at in mentions(b"exit", masked, start, end) if _CALL.match(masked, at)]
        return [
            at
            for at in sorted(calls + _offsets_of(self._exit_names, masked, start, end))
            if not (_LABEL_FOLLOWS.match(masked, at) or _GUARD_OF_SYNC.match(self._code.data, at))
        ]

    def _ends_test(self, function: Definition) -> bool:
        """Whether a helper always comes to TEST_SUCCESS."""
        if function.name in (b"main", b""):
            return False
        masked = self._code.masked
        exits = list(mentions(_SUCCESS, masked, function.start, function.end))
        if not exits or _JUMP.search(masked, function.start, function.end):
            return False
        return self._leaves(body_at(self._code, function.start, exits), set(exits), [])

    def _leaves(self, statement: Statement, exits: set[int], dead: list[Span]) -> bool:
        """Whether control never gets past a statement. What it cuts off inside joins `dead`."""
        kind, start, end = statement.kind, statement.start, statement.end
        leaving = [child for child in statement.children if self._leaves(child, exits, dead)]
        if kind == "block":
            alive_from = start
            for child in leaving:
                if child.start >= alive_from:
                    alive_from = self._end_of_dead_code(child, end)
                    dead.append((child.end, alive_from))
            return alive_from == end
        if kind == "if":
            if _ALWAYS.match(self._code.masked, start):
                return statement.children[0] in leaving
            return len(leaving) == 2
        if kind == "do":
            return bool(leaving) and not _BREAK.search(self._code.masked, start, end)
        return kind == "simple" and start in exits

    def _end_of_dead_code(self, leaving: Statement, end: int) -> int:
        """Find the next label, or else the end of the block or of the #if branch."""
        if span_at(self._code.optional, leaving.start):
            branch_end = _END_OF_BRANCH.search(self._code.data, leaving.start, end)
            end = branch_end.start() if branch_end else end
        label = _LABEL.search(self._code.masked, leaving.end - 1, end)
        return label.start() + 1 if label else end


class Certainty:
    """Tells the steps that every run which passes must come to. In doubt, a step is not one."""

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._masked = definitions.code.masked
        self._returns = list(mentions(b"return", self._masked))

    def is_certain(self, trail: Trail) -> bool:
        return bool(trail) and all(
            place.body.is_function
            and not self._may_be_jumped_over(place.body, place.offset)
            and self._is_unconditional(place.body, place.offset, is_call=number < len(trail))
            for number, place in enumerate(trail, 1)
        )

    def _is_unconditional(self, body: Definition, offset: int, is_call: bool) -> bool:
        """Whether a place is under no condition within its own function."""
        path = self._definitions.statements_of(body).path_to(offset)
        for parent, _ in pairwise(path):
            once = parent.kind == "do" and not _BREAK.search(self._masked, parent.start, offset)
            if parent.kind != "block" and not once:
                return False
        optional = span_at(self._definitions.code.optional, offset)
        if optional or _SHORT_CIRCUIT.search(self._masked, path[-1].start, offset):
            return False
        # A step that opens no statement is an argument of some macro.
        return bool(_CALL.match(self._masked, offset)) if is_call else path[-1].start == offset

    def _may_be_jumped_over(self, body: Definition, offset: int) -> bool:
        """Whether something before a place may leave for somewhere after it, and yet pass."""
        if _any_between(self._returns, body.start, offset):
            return True
        since = body.start
        if body.name == b"main":  # TE's macros all jump to the label `cleanup`
            since = max([since, *(label for label in self._cleanups if label < offset)])
        return _any_between(self._jumps, since, offset)

    @cached_property
    def _cleanups(self) -> list[int]:
        return [label.start() for label in _CLEANUP.finditer(self._masked)]

    @cached_property
    def _jumps(self) -> list[int]:
        """Each goto and TEST_SUCCESS, and each use of a helper or a macro that hides one."""
        hidden = [
            macro.start
            for macro in self._definitions.macros
            if _SUCCESS in macro.macro_text or _JUMP.search(macro.macro_text)
        ]
        callers = _callers(self._definitions, [*hidden, *mentions(_SUCCESS, self._masked)])
        uses = (offset for offsets in callers.values() for offset in offsets)
        return sorted([*uses, *mentions(b"goto", self._masked)])
