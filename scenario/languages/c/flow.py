"""Where control goes in a C test: the code that it never comes to, and the code that it must."""

import re
from functools import cached_property
from itertools import pairwise

from scenario.languages.c.definitions import Definition, Trail, macros_in, mentions
from scenario.languages.c.lexer import Code, Span, joined, span_at
from scenario.languages.c.statements import Statement, body_at

_SUCCESS = b"TEST_SUCCESS"
_JUMPS = (b"return", b"goto")
_LABEL = re.compile(rb"[;{}]\s*+(?:case\b[^:;{}]*+|\w++\s*+):")
_LABEL_FOLLOWS = re.compile(rb"[^;{}]*+;\s*+\w++\s*+:")
_GUARD_OF_SYNC = re.compile(rb"return 1; /\* TODO\(scenario\)")
_ALWAYS = re.compile(rb"if\s*\(\s*(?:[1-9]\d*|TRUE|true)\s*\)")
_BREAK = re.compile(rb"\b(?:break|continue)\b")
_CALL = re.compile(rb"\w+\s*\(")
_END_OF_BRANCH = re.compile(rb"#\s*(?:el|endif)")
_CLEANUP = re.compile(rb"\bcleanup\s*:")
_SHORT_CIRCUIT = re.compile(rb"&&|\|\||\?")


class Flow:
    """Answers questions about the bodies of one file, and parses one only if it must."""

    def __init__(self, code: Code, definitions: list[Definition]) -> None:
        self.code = code
        self.definitions = definitions

    def alive(self, body: Definition, offsets: list[int]) -> list[int]:
        """Drop, from some sorted places, those after an unconditional TEST_SUCCESS or jump.

        A label makes the code after it live again.
        """
        if not offsets or not body.is_function:
            return offsets
        names = (_SUCCESS, *_JUMPS, *self._finishers)
        before_the_last = self._mentions(body._replace(end=offsets[-1]), names)
        if not (exits := [at for at in before_the_last if self._may_cut_off(at)]):
            return offsets
        dead: list[Span] = []
        self._leaves(body_at(self.code, body.start, exits), set(exits), dead)
        dead = joined(dead)
        return [at for at in offsets if not span_at(dead, at)]

    def is_certain(self, trail: Trail) -> bool:
        """Whether every run that passes comes this way."""
        return bool(trail) and all(
            body.is_function
            and self._is_plain(body, offset, is_call=number < len(trail))
            and not self._may_be_jumped_over(body, offset)
            for number, (body, offset) in enumerate(trail, 1)
        )

    def _mentions(self, body: Definition, names: tuple[bytes, ...]) -> list[int]:
        masked = self.code.masked
        return sorted(at for name in names for at in mentions(name, masked, body.start, body.end))

    def _may_cut_off(self, exit_: int) -> bool:
        at_a_label = _LABEL_FOLLOWS.match(self.code.masked, exit_)
        return not (at_a_label or _GUARD_OF_SYNC.match(self.code.data, exit_))

    @cached_property
    def _finishers(self) -> list[bytes]:
        """The helpers that always end in TEST_SUCCESS."""
        names = []
        for body in self.definitions:
            helper = body.is_function and body.name not in (b"main", b"")
            exits = self._mentions(body, (_SUCCESS,)) if helper else []
            if exits and not self._mentions(body, _JUMPS):
                tree = body_at(self.code, body.start, exits)
                names += [body.name] * self._leaves(tree, set(exits), [])
        return names

    def _leaves(self, statement: Statement, exits: set[int], dead: list[Span]) -> bool:
        """Whether control never gets past a statement. What it cuts off inside joins `dead`."""
        kind, start, end, children, _ = statement
        leaving = [child for child in children if self._leaves(child, exits, dead)]
        if kind == "block":
            spans = [self._cut_off_by(child, end) for child in leaving]
            dead += spans
            return any(stop == end for _, stop in spans)
        if kind == "if" and _ALWAYS.match(self.code.masked, start):
            return children[0] in leaving
        if kind == "do":
            return bool(leaving) and not _BREAK.search(self.code.masked, start, end)
        return len(leaving) == 2 if kind == "if" else kind == "simple" and start in exits

    def _cut_off_by(self, statement: Statement, end: int) -> Span:
        """Find the code after a statement, up to a label or the end of its block or #if branch."""
        if label := _LABEL.search(self.code.masked, statement.end - 1, end):
            end = label.start() + 1
        if span_at(self.code.optional, statement.start):
            branch_end = _END_OF_BRANCH.search(self.code.data, statement.start, end)
            end = branch_end.start() if branch_end else end
        return statement.end, end

    def _is_plain(self, body: Definition, offset: int, is_call: bool) -> bool:
        """Whether a place is under no condition within its own function."""
        masked = self.code.masked
        path = body_at(self.code, body.start, [offset]).path_to(offset)
        for parent, _ in pairwise(path):
            once = parent.kind == "do" and not _BREAK.search(masked, parent.start, offset)
            if parent.kind != "block" and not once:
                return False
        optional = span_at(self.code.optional, offset)
        if optional or _SHORT_CIRCUIT.search(masked, path[-1].start, offset):
            return False
        # A step that opens no statement is an argument of some macro.
        return bool(_CALL.match(masked, offset)) if is_call else path[-1].start == offset

    def _may_be_jumped_over(self, body: Definition, offset: int) -> bool:
        """Whether something before a place may leave for somewhere after it, and yet pass."""
        cleanup = body.name == b"main" and _CLEANUP.search(self.code.masked, body.start, offset)
        since = cleanup.end() if cleanup else body.start  # TE's macros all jump to that label
        returns = self._mentions(body, (b"return",))
        others = self._mentions(body, (b"goto", *self._may_succeed))
        return any(at < offset for at in returns) or any(since <= at < offset for at in others)

    @cached_property
    def _may_succeed(self) -> list[bytes]:
        """TEST_SUCCESS, and the helpers and macros that lead to it or that hide a jump."""
        macros = list(macros_in(self.code))
        bodies = {b.name: b.text(self.code) for b in (*self.definitions, *macros) if b.name}
        bodies.pop(b"main", None)
        names = [_SUCCESS, *(m.name for m in macros if any(j in m.macro_text for j in _JUMPS))]
        for name in names:  # which grows meanwhile
            users = [user for user, text in bodies.items() if any(mentions(name, text))]
            names += (user for user in users if bodies.pop(user))
        return names
