"""Where control goes in a C test: the code that it never comes to, and the code that it must."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import pairwise

from scenario.core.patterns import regex
from scenario.core.position import Span, joined, span_at
from scenario.languages.c.lexer import Code, mentions
from scenario.languages.c.syntax import Definition, Statement, Trail, body_at, macros_in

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


def _places_of(code: Code, names: Iterable[bytes]) -> list[int]:
    return sorted([at for name in names for at in mentions(name, code.masked)])


def _between(offsets: list[int], start: int, end: int) -> list[int]:
    return offsets[bisect_left(offsets, start) : bisect_left(offsets, end)]


class DeadCode:
    """Finds the code after an unconditional end or jump, or under `if (0)`, up to any label."""

    def __init__(self, code: Code, definitions: list[Definition]) -> None:
        self._code = code
        successes = _places_of(code, [_SUCCESS])
        finishers = [body.name for body in definitions if self._always_succeeds(body, successes)]
        finishers += (
            macro.name
            for macro in macros_in(code)
            if _SUCCESS in macro.macro_text and _PLAINLY_SUCCEEDS.fullmatch(macro.macro_text)
        )
        exits = [at for at in mentions(b"exit", code.masked) if _CALL.match(code.masked, at)]
        self._exits = sorted(successes + exits + _places_of(code, [b"return", b"goto", *finishers]))

    def alive(self, body: Definition, offsets: list[int]) -> list[int]:
        """Drop the dead ones from some sorted places. A body is parsed only if any may be dead."""
        if not offsets or not body.is_function:
            return offsets
        exits = list(filter(self._may_cut_off, _between(self._exits, body.start, offsets[-1])))
        masked, dead = self._code.masked, list[Span]()
        for head in _NEVER.finditer(masked, body.start, offsets[-1]):
            branch = body_at(self._code, head.end(), ())
            label = _LABEL.search(masked, branch.start, branch.end)
            dead.append((head.end(), label.start() + 1 if label else branch.end))
        if exits:
            self._leaves(body_at(self._code, body.start, exits), set(exits), dead)
        if not dead:
            return offsets
        spans = joined(dead)
        return [at for at in offsets if not span_at(spans, at)]

    def _may_cut_off(self, exit_: int) -> bool:
        at_a_label = _LABEL_FOLLOWS.match(self._code.masked, exit_)
        return not (at_a_label or _GUARD_OF_SYNC.match(self._code.data, exit_))

    def _always_succeeds(self, body: Definition, successes: list[int]) -> bool:
        """Whether a helper ends the test, and so is as good as TEST_SUCCESS."""
        if not body.is_function or body.name in (b"main", b""):
            return False
        exits = _between(successes, body.start, body.end)
        if not exits or _JUMP.search(self._code.masked, body.start, body.end):
            return False
        return self._leaves(body_at(self._code, body.start, exits), set(exits), [])

    def _leaves(self, statement: Statement, exits: set[int], dead: list[Span]) -> bool:
        """Whether control never gets past a statement. What it cuts off inside joins `dead`."""
        kind, start, end, children, _ = statement
        leaving = [child for child in children if self._leaves(child, exits, dead)]
        if kind == "block":
            alive_from = start
            for child in leaving:
                if child.start >= alive_from:
                    alive_from = self._end_of_dead_code(child, end)
                    dead.append((child.end, alive_from))
            return alive_from == end
        if kind == "if" and _ALWAYS.match(self._code.masked, start):
            return children[0] in leaving
        if kind == "do":
            return bool(leaving) and not _BREAK.search(self._code.masked, start, end)
        return len(leaving) == 2 if kind == "if" else kind == "simple" and start in exits

    def _end_of_dead_code(self, leaving: Statement, end: int) -> int:
        """Find the next label, or else the end of the block or of the #if branch."""
        if span_at(self._code.optional, leaving.start):
            branch_end = _END_OF_BRANCH.search(self._code.data, leaving.start, end)
            end = branch_end.start() if branch_end else end
        label = _LABEL.search(self._code.masked, leaving.end - 1, end)
        return label.start() + 1 if label else end


class Certainty:
    """Tells the steps that every run which passes must come to. In doubt, a step is not one."""

    def __init__(self, code: Code, definitions: list[Definition]) -> None:
        self._code = code
        self._definitions = definitions
        self._returns = _places_of(code, [b"return"])
        self._trees: dict[Definition, Statement] = {}

    def is_certain(self, trail: Trail) -> bool:
        return bool(trail) and all(
            body.is_function
            and not self._may_be_jumped_over(body, offset)
            and self._is_plain(body, offset, is_call=number < len(trail))
            for number, (body, offset) in enumerate(trail, 1)
        )

    def _is_plain(self, body: Definition, offset: int, is_call: bool) -> bool:
        """Whether a place is under no condition within its own function."""
        masked = self._code.masked
        if body not in self._trees:
            self._trees[body] = body_at(self._code, body.start)
        path = self._trees[body].path_to(offset)
        for parent, _ in pairwise(path):
            once = parent.kind == "do" and not _BREAK.search(masked, parent.start, offset)
            if parent.kind != "block" and not once:
                return False
        optional = span_at(self._code.optional, offset)
        if optional or _SHORT_CIRCUIT.search(masked, path[-1].start, offset):
            return False
        # A step that opens no statement is an argument of some macro.
        return bool(_CALL.match(masked, offset)) if is_call else path[-1].start == offset

    def _may_be_jumped_over(self, body: Definition, offset: int) -> bool:
        """Whether something before a place may leave for somewhere after it, and yet pass."""
        # TE's macros all jump to the label `cleanup`.
        cleanups = _between(self._cleanups, body.start, offset) if body.name == b"main" else []
        spans = (self._returns, body.start), (self._jumps, max(cleanups, default=body.start))
        return any(bisect_left(some, start) < bisect_left(some, offset) for some, start in spans)

    @cached_property
    def _cleanups(self) -> list[int]:
        return [label.start() for label in _CLEANUP.finditer(self._code.masked)]

    @cached_property
    def _jumps(self) -> list[int]:
        """Each goto and TEST_SUCCESS, and each use of a helper or a macro that hides one."""
        code = self._code
        hidden = [
            macro.start
            for macro in macros_in(code)
            if _SUCCESS in macro.macro_text or _JUMP.search(macro.macro_text)
        ]
        stops = leading_to(code, self._definitions, hidden + _places_of(code, [_SUCCESS]))
        return sorted([*(at for own in stops.values() for at in own), *_places_of(code, [b"goto"])])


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
