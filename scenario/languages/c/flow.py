"""Control flow in a C function: which code can never run, and which a pass may leave out.

One walk through the statements finds both. In doubt, code can run and may be left out.
"""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from scenario.core.patterns import regex
from scenario.core.position import Span, joined, span_at
from scenario.languages.c.lexer import Code, closing, mentions, opening, skip_space
from scenario.languages.c.syntax import (
    Definition,
    Definitions,
    Statement,
    body_at,
    condition_of,
    refusing_deep_code,
)
from scenario.languages.c.truth import truth

# The ways in which control leaves a statement. A `goto` is b"goto label".
# A test that fails or skips itself has no way on, but for the label `cleanup`.
Ways = frozenset[bytes]
_NEXT, _BREAK, _CONTINUE, _RETURN = b"next", b"break", b"continue", b"return"
_SUCCESS, _EXIT = b"success", b"exit"
_ONWARDS = frozenset({_NEXT})
_WAYS = {
    **{word: frozenset({word}) for word in (_BREAK, _CONTINUE, _RETURN)},
    **dict.fromkeys((b"TEST_SUCCESS", b"TAPI_JMP_DO"), frozenset({_SUCCESS})),
    **dict.fromkeys((b"exit", b"_exit", b"_Exit"), frozenset({_EXIT})),
    **dict.fromkeys(
        (b"TEST_FAIL", b"TEST_VERDICT", b"TEST_SKIP", b"TEST_STOP", b"TE_FATAL_ERROR", b"abort"),
        frozenset[bytes](),
    ),
    b"TEST_END": frozenset({_RETURN}),
}
_GOTO = regex(rb"goto(?<!\wgoto)\b\s*+(?P<label>\w*+)")
# A macro from a header is a plain statement, unless its name says otherwise.
_HINTS = [
    (regex(rb"_BREAK\b"), _ONWARDS | {_BREAK}),
    (regex(rb"RET(?:URN\b|VAL_)"), _ONWARDS | {_RETURN}),
    (regex(rb"TAPI_ON_JMP"), _ONWARDS | {_RETURN}),
]
# A label or a variable; and what stops a test until it is finished, which has its own report.
_NO_JUMP = regex(
    rb"(?:exit|abort)\b(?!\s*\()|return 1;\s*/\* TODO\(scenario\)"
    rb'|TEST_SKIP\s*\(\s*"Not implemented"'
)
_MAX_CALL_DEPTH = 20

_ONLY_WORDS = re.sub(rb"\W", b" ", bytes(range(256)))  # a table for `translate`
_NAME = regex(rb"\w+\s*")
_PLAIN_CONSTANT = regex(rb'\s*\w+\s[\s\d"]*')
_MACRO_HEAD = regex(rb"\s*\w+(?:\([^)]*\))?")
_LABEL = regex(
    rb"(?:(?<=[;{}):])|(?<=\belse)|(?<=\bdo))\s*+\b"
    rb"(?:case\b[^:;{}]*+|(?P<default>default)|(?P<name>\w++))\s*+:"
)
# Several searches that each start with a literal are far quicker than one for all of them.
_CONSTANT = rb"[\s(!-]*+(?:[\d;]|TRUE|FALSE|true|false)"
_SUSPECT_HEADS = [
    *(regex(head + _CONSTANT) for head in (rb"if\s*+\(", rb"while\s*+\(", rb"&&", rb"\|\|")),
    regex(rb"for\s*+\([^;]*+;" + _CONSTANT),
    regex(rb"switch\s*+\([^{;]*+(?!\{\s*+(?:case|default)\b)"),
]
_REST_OF_JUMP = regex(rb"[^;{}]*+;\s*+(?P<braces>[\s}]*+)(?P<label>case\b|\w++\s*+:)?")
_CASE_BREAKS = regex(rb"break\s*+;[\s}]*+(?:case|default)\b")
_NOT_ALWAYS_EVALUATED = regex(rb"&&|\|\||[?;{]")


class _Jump(Struct, frozen=True, order=True):
    """A word at which control may go elsewhere than on."""

    offset: int
    ways: Ways


class Flow:
    """The control flow of a file's functions. Each is worked out when it is first asked for."""

    def __init__(self, definitions: Definitions) -> None:
        self._definitions = definitions
        self._code = definitions.code
        self._walks: dict[int, _Walk] = {}
        self._found: dict[int, list[_Jump]] = {}  # by the start of their body
        self._bodies: dict[bytes, list[Definition]] = {}
        for body in (*definitions.top_level, *definitions.macros):
            if body.name not in (b"", b"main"):
                self._bodies.setdefault(body.name, []).append(body)
        self._ways = {name: ways for name, ways in _WAYS.items() if name not in self._bodies}
        self._names = {*self._ways, *self._bodies}
        self._open: list[bytes] = []  # the names whose ways are being worked out

    def reachable(self, body: Definition, offsets: list[int]) -> list[int]:
        """Pick those of some sorted places in a body that can run, if the body does."""
        if not offsets or not body.is_function or not self._may_cut_off(body, offsets[-1]):
            return offsets
        dead = joined(self._walk(body).dead, touching=False)
        # A comment is about the code that follows it.
        return [at for at in offsets if not span_at(dead, skip_space(self._code.masked, at))]

    def always_comes_to(self, body: Definition, offset: int, is_call: bool) -> bool:
        """Whether a body cannot end, in a run that passes, without a step or a call."""
        if not body.is_function or span_at(self._walk(body).skipped_spans, offset):
            return False
        masked = self._code.masked
        start = self._definitions.statements_of(body).path_to(offset)[-1].start
        if not is_call:  # a step that opens no statement is an argument of some macro
            return start == offset
        name = _NAME.match(masked, offset)
        is_called = name is not None and masked.startswith(b"(", name.end())
        return is_called and not _NOT_ALWAYS_EVALUATED.search(masked, start, offset)

    def is_in_a_loop(self, function: Definition, offset: int) -> bool:
        """Whether a place is in a loop, or under a macro, which may be one."""
        path = self._definitions.statements_of(function).path_to(offset)
        return any(one.kind not in ("block", "if", "else", "switch") for one in path[:-1])

    def goes_back(self, function: Definition) -> bool:
        """Whether a function may jump to a place above the jump."""
        return self._walk(function).goes_back

    def _walk(self, function: Definition) -> "_Walk":
        if function.start not in self._walks:
            jumps = self._jumps_in(function)
            tree = self._definitions.statements_of(function)
            with refusing_deep_code(self._code, function.start):
                self._walks[function.start] = _Walk(self._code, tree, jumps)
        return self._walks[function.start]

    def _may_cut_off(self, function: Definition, end: int) -> bool:
        """Tell quickly whether any code up to some offset may be dead. If not, it needs no walk."""
        masked = self._code.masked
        if any(head.search(masked, function.start, end) for head in _SUSPECT_HEADS):
            return True
        after_jump = 0  # where the code goes on behind the jump before, and its closing braces
        for jump in self._jumps_in(function):
            if _NEXT in jump.ways or jump.offset >= end:
                continue
            rest = _REST_OF_JUMP.match(masked, jump.offset)
            if not rest or not (rest["label"] or _has_a_way_round(function, rest, after_jump)):
                return True
            after_jump = rest.end()
        return False

    def _jumps_in(self, body: Definition) -> list[_Jump]:
        if body.start not in self._found:
            self._found[body.start] = self._jumps(self._code, body.start, body.end, body.name)
        return self._found[body.start]

    def _jumps(self, code: Code, start: int, end: int, owner: bytes) -> list[_Jump]:
        """Find the jumps in a stretch of the owner's body, and the names that hide any."""
        masked, jumps = code.masked, list[_Jump]()
        text = masked[start:end]
        for name in self._names.intersection(text.translate(_ONLY_WORDS).split()) - {owner}:
            ways = self._ways_of(name)
            if ways != _ONWARDS:
                offsets = mentions(name, masked, start, end)
                jumps += [_Jump(at, ways) for at in offsets if not _NO_JUMP.match(code.data, at)]
        for goto in _GOTO.finditer(masked, start, end):
            jumps.append(_Jump(goto.start(), frozenset({b"goto " + goto["label"]})))
        for word, ways in _HINTS:
            jumps += [_Jump(use.start(), ways) for use in word.finditer(masked, start, end)]
        return sorted(jumps)

    def _ways_of(self, name: bytes) -> Ways:
        """Find the ways in which a use of one of the file's own names may end."""
        if name not in self._ways:
            if name in self._open or len(self._open) > _MAX_CALL_DEPTH:
                return _ONWARDS | {_SUCCESS, _EXIT}
            self._open.append(name)
            self._ways[name] = frozenset().union(*map(self._ways_out, self._bodies[name]))
            self._open.pop()
        return self._ways[name]

    def _ways_out(self, body: Definition) -> set[bytes]:
        if body.macro_text:
            ways = self._ways_out_of_macro(body)
        else:
            first_return = next(mentions(_RETURN, self._code.masked, body.start, body.end), None)
            if body.is_function and self._may_cut_off(body, first_return or body.end):
                ways = self._walk(body).ways
            else:
                ways = {_NEXT}.union(*(jump.ways for jump in self._jumps_in(body)))
            ways = {way if way in (_SUCCESS, _EXIT) else _NEXT for way in ways}
        # Another build may take the name from elsewhere.
        is_optional = any(start <= body.start < end for start, end in self._code.optional)
        return ways | {_NEXT} if is_optional else ways

    def _ways_out_of_macro(self, macro: Definition) -> set[bytes]:
        if _PLAIN_CONSTANT.fullmatch(macro.macro_text):  # as most are
            return {_NEXT}
        text = b"{%b;}" % _MACRO_HEAD.sub(b"", macro.macro_text, count=1)
        code = replace(self._code, data=text, masked=text, optional=())
        jumps = self._jumps(code, 0, len(text), macro.name)
        with refusing_deep_code(self._code, macro.start):
            return _Walk(code, body_at(code, 0), jumps).ways if jumps else {_NEXT}


def _has_a_way_round(function: Definition, jump: re.Match[bytes], after_jump: int) -> bool:
    """Whether a jump plainly ends a branch, a loop's body or a switch that control can get past."""
    masked, start = jump.string, jump.start()
    head = masked[max(start - 200, 0) : start].rstrip()
    if not head.endswith((b")", b"else")):
        if not jump["braces"]:
            return False
        start = opening(masked, jump.start("braces"))
        head = masked[max(start - 200, 0) : start].rstrip()
        block = masked[start : jump.start("braces")]
        if start <= function.start:
            return False
        if b"default" in block and not jump[0].startswith(b"break"):
            return b"switch" not in block and _CASE_BREAKS.search(block) is not None
    if head.endswith(b"else"):
        return masked[after_jump:start].strip() != b"else"
    return head.endswith(b")")


class _Walk:
    """Follows control through a body.

    The method for a statement is told whether control comes to it, and tells whether it gets past.
    """

    def __init__(self, code: Code, body: Statement, jumps: Sequence[_Jump]) -> None:
        self._masked = code.masked
        self._jumps = jumps
        self._offsets = [jump.offset for jump in self._jumps]
        self._branches = [span for span in code.optional if body.start < span[0] < body.end]
        self._body = body
        self._taken: list[tuple[bytes, int]] = []  # the ways, each with its jump's offset
        self._labels: dict[bytes, int] = {}
        self._switch_is_reached = self._has_default = False  # of the innermost switch
        self._branches_in: dict[int, list[tuple[int, int]]] = {}  # by block, slices of its children
        self._cut_through: list[Span] = []  # statements whose shape depends on the build
        for branch in self._branches:
            self._note_branch(*branch)
        self._skipped = [*self._branches, *self._cut_through]
        self.dead: list[Span] = []

        reaches_the_end = self._statement(body, True)
        self.ways = {_NEXT} if reaches_the_end else set()  # out of the body
        self.goes_back = False
        for way, offset in self._taken:
            if way == _SUCCESS:  # it jumps to `cleanup`, and from there on to the end
                cleanup = self._labels.get(b"cleanup", 0)
                target = cleanup if cleanup > offset else None
            else:
                target = self._labels.get(way.partition(b" ")[2])
                self.goes_back |= target is not None and target < offset
            if way not in (_BREAK, _CONTINUE):  # which a loop in some macro has taken
                self._skipped.append((offset + 1, target or body.end))
            if target is None or way == _SUCCESS:
                self.ways.add(way)

    @cached_property
    def skipped_spans(self) -> tuple[Span, ...]:
        """All that some way through the body jumps over."""
        return joined((start, end) for start, end in self._skipped if start < end)

    def _statement(self, statement: Statement, reached: bool) -> bool:
        if statement.kind == "label":
            return self._label(statement, reached)
        if self._cut_through and any(a <= statement.start < b for a, b in self._cut_through):
            reached = reached or self._holds_a_label(statement)
            self._evaluate(statement.start, statement.end, reached)
            return reached
        if statement.kind == "block":
            return self._block(statement, reached)
        if statement.kind in ("simple", "return"):
            return self._simple(statement, reached)
        if statement.kind == "if":
            return self._if(statement, reached)
        if statement.kind == "switch":
            return self._switch(statement, reached)
        return self._loop(statement, reached)

    def _evaluate(self, start: int, end: int, reached: bool) -> Sequence[_Jump]:
        """Note a stretch that is not looked into, and give its jumps. Any of them may be taken."""
        jumps = self._jumps[bisect_left(self._offsets, start) : bisect_left(self._offsets, end)]
        if not reached:
            self.dead.append((start, end))
            return jumps
        for jump in jumps:
            self._taken += [(way, jump.offset) for way in jump.ways - _ONWARDS]
        return jumps

    def _simple(self, statement: Statement, reached: bool) -> bool:
        start, end = statement.start, statement.end
        reached = reached or self._holds_a_label(statement)
        jumps = self._evaluate(start, end, reached)
        if not jumps or jumps[0].offset != start or _NEXT in jumps[0].ways:
            return reached
        name = _NAME.match(self._masked, start)
        if not name or name[0].rstrip() in (b"return", b"goto"):
            return False
        rest = name.end()
        if self._masked.startswith(b"(", rest):
            rest = closing(self._masked, rest)
        return reached and self._masked[rest:end].strip() not in (b";", b"")

    def _holds_a_label(self, statement: Statement) -> bool:
        """Whether control may come into a statement by a label inside it."""
        labels = _LABEL.finditer(b";" + self._masked[statement.start : statement.end])
        return any(label["name"] or self._switch_is_reached for label in labels)

    def _label(self, statement: Statement, reached: bool) -> bool:
        label = _LABEL.match(b";" + self._masked[statement.start : statement.end], 1)
        if label and label["name"]:
            self._labels[label["name"]] = statement.start
            return True  # a macro of some header may jump to it, as TE's do to `cleanup`
        if label and label["default"] and not self._is_optional(statement.start):
            self._has_default = True
        return reached or self._switch_is_reached

    def _if(self, statement: Statement, reached: bool) -> bool:
        self._evaluate(statement.start, statement.head_end, reached)
        holds = truth(condition_of(self._masked, statement))
        branch, *others = statement.children
        gets_past = self._statement(branch, reached and holds is not False)
        if holds is not True:
            self._skipped.append((branch.start, branch.end))
        if not others:
            return gets_past or (reached and holds is not True)
        if gets_past:
            self._skipped.append((branch.end, statement.end))
        return self._statement(others[0], reached and holds is not True) or gets_past

    def _switch(self, statement: Statement, reached: bool) -> bool:
        self._evaluate(statement.start, statement.head_end, reached)
        outer, first = (self._switch_is_reached, self._has_default), len(self._taken)
        self._switch_is_reached, self._has_default = reached, False
        body = statement.children[0]
        gets_past = self._statement(body, False) or (reached and not self._has_default)
        self._switch_is_reached, self._has_default = outer
        self._skipped.append((body.start, body.end))
        return self._land(_BREAK, first, statement.end) or gets_past

    def _loop(self, statement: Statement, reached: bool) -> bool:
        """Follow a loop, or a statement under a macro, which may be a loop or may be none."""
        body, kind = statement.children[0], statement.kind
        is_known = kind in ("for", "while", "do")
        holds = truth(condition_of(self._masked, statement)) if is_known else None
        # From a label inside, control may come round to the top.
        reached = reached or (holds is not False and self._holds_a_label(body))
        self._evaluate(statement.start, statement.head_end, reached)
        first = len(self._taken)
        ends = self._statement(body, reached and (kind == "do" or holds is not False))
        unresolved = self._taken[first:]
        ends = self._land(_CONTINUE, first, body.end) or ends
        breaks = self._land(_BREAK, first, statement.end)
        if not is_known:
            self._taken[first:] = unresolved
        if kind == "do":
            self._evaluate(body.end, statement.end, ends)
        elif holds is not True:
            self._skipped.append((body.start, body.end))
            ends = ends or reached
        return breaks or (ends and holds is not True)

    def _land(self, way: bytes, first: int, target: int) -> bool:
        """Lead the latest jumps of one way to their target, and tell whether there are any."""
        latest = self._taken[first:]
        landing = [(offset + 1, target) for own, offset in latest if own == way]
        self._taken[first:] = [jump for jump in latest if jump[0] != way]
        self._skipped += landing
        return bool(landing)

    def _block(self, block: Statement, reached: bool) -> bool:
        branches = self._branches_in.get(block.start)
        resumes: set[int] = set()  # where a build goes on that leaves a branch out
        for index, child in enumerate(block.children):
            reached = reached or index in resumes
            if reached and branches:
                resumes.update(stop for first, stop in branches if first == index)
            reached = self._statement(child, reached)
        reached = reached or len(block.children) in resumes
        if not reached:
            self.dead.append((block.end - 1, block.end))
        return reached

    def _note_branch(self, start: int, end: int) -> None:
        """Note which statements a branch of an #if holds, or which it cuts through."""
        paths = self._body.path_to(start), self._body.path_to(end)
        common = [one for one, other in zip(*paths, strict=False) if one is other]
        if common[-1].kind == "simple":
            return
        block = next(one for one in reversed(common) if one.kind == "block")
        children = block.children
        first = bisect_right(children, start, key=lambda child: child.end)
        stop = bisect_left(children, end, key=lambda child: child.start)
        if paths[0][-1] is block and paths[1][-1] is block:
            self._branches_in.setdefault(block.start, []).append((first, stop))
        else:  # in some build, the next statement that is always there may belong to these
            later = (one for one in children[stop:] if one.kind != "label")
            later = (one for one in later if not self._is_optional(one.start))
            self._cut_through.append((children[first].start, next(later, block).end))

    def _is_optional(self, offset: int) -> bool:
        return any(start < offset < end for start, end in self._branches)
