"""Where in a C file a new step goes, and at which level of TE's log."""

import re
from bisect import bisect_left, bisect_right
from functools import cache
from itertools import pairwise, zip_longest
from typing import cast

from scenario.languages.c.lexer import Code
from scenario.languages.c.steps import NEXT, POP, PUSH, STEP, SUBSTEP, level_after, plain_macro
from scenario.languages.c.syntax import (
    Definition,
    Statement,
    Trail,
    body_at,
    definitions_in,
    main_of,
)
from scenario.languages.c.writing import Patch
from scenario.languages.marks import GUARD_LINE, TAG

_END_OF_FLOW = re.compile(
    rb'TEST_SKIP\s*\(\s*"Not implemented"|(?:TEST_SUCCESS|TEST_END|return)\b|cleanup\s*:'
)
_END_OF_BRANCH = re.compile(rb"(?:break|continue|return|goto|case|default|TEST_SUCCESS)\b")
_NO_STATEMENT = re.compile(rb"\s*(?:\}|(?!return|goto|case)\w+[\s*]+\w)")
# A mark is about the step above it, and the others are steps themselves.
_NOT_ABOUT_THE_NEXT = re.compile(rb"/\*(?:-+\s|[\s*]*+(?:-#|%s))" % re.escape(TAG.encode()))
_ELSE = re.compile(rb"#\s*el")
_START = re.compile(rb"\bTEST_START\b")


class Places:
    def __init__(self, code: Code, patch: Patch) -> None:
        self.code, self.patch = code, patch
        self.functions = [found for found in definitions_in(code) if found.is_function]
        self.body_at = cache(lambda brace: body_at(code, brace))
        self.jumps_in = cache(self._jumps_in)
        self.starts = [found.start() for found in _START.finditer(code.masked)]
        self.comment_starts = {end: start for start, end in code.comments()}

    def statement_of(self, offset: int) -> tuple[Statement, Statement] | None:
        """Find the statement that starts at an offset, and the one around that."""
        function = self._function_at(offset)
        path = self.body_at(function.start).path_to(offset) if function else []
        return (path[-1], path[-2]) if len(path) > 1 and path[-1].start == offset else None

    def between(self, earlier: Trail, later: Trail, inner: bool, logged: bool) -> int | None:
        """Find the place for a new step. Either trail is empty at an end of the scenario.

        It is as late as can be, since the code after a step is that step's, yet under no condition
        that only the later step is under. An `inner` step stays in the earlier step's block, and
        a `logged` one comes after TEST_START.
        """
        forks = (fork for fork in zip_longest(earlier, later) if fork[0] != fork[1])
        behind, ahead = next(forks, (None, None))
        function: Definition | None = (ahead or behind or (main_of(self.code),))[0]
        if function is None:
            return None
        if not function.is_function:  # a table or a macro lists both helpers
            in_helper = later and later[-1][0].is_function
            return self.between((), later[-1:], False, logged) if in_helper else None
        after = behind[1] if behind and behind[0] == function else function.start
        block = self.body_at(function.start)
        limit = ahead[1] if ahead else block.end - 1

        if inner and (end := self._end_of_branch(block, after)) and end < limit:
            return end
        place = self._before(block, after, limit) if ahead else limit
        if function.name == b"main":
            place = _first_between(self.jumps_in(function.start), after, limit) or place
            if place and logged and _first_between(self.starts, place - 1, function.end):
                return None
        return place

    def _function_at(self, offset: int) -> Definition | None:
        count = bisect_left(self.functions, offset, key=lambda function: function.start)
        return self.functions[count - 1] if count else None

    def _jumps_in(self, brace: int) -> list[int]:
        """Find where the statements of main() begin that end the test or open its cleanup."""
        data, starts = self.code.data, (child.start for child in self.body_at(brace).children)
        return [
            at for at in starts if _END_OF_FLOW.match(data, at) and not GUARD_LINE.match(data, at)
        ]

    def _before(self, block: Statement, after: int, offset: int) -> int | None:
        path = block.path_to(offset)
        for parent, child in pairwise(path):
            if parent.kind == "block" and child.start > after:
                return child.start
        if path[-1].kind == "block":  # the later step is a comment between two statements
            return offset
        # The later step is the bare branch of an `if`; the earlier step's own block will do.
        end = self._end_of_branch(block, after)
        return end if end and end <= offset else None

    def _end_of_branch(self, body: Statement, offset: int) -> int | None:
        """Find where the inner block, or the case, that holds an offset ends or jumps away."""
        path = body.path_to(offset)
        path = path if path[-1].kind == "block" else path[:-1]  # a comment is in no statement
        if len(path) < 2 or (block := path[-1]).kind != "block":
            return None
        following = bisect_right(block.children, offset, key=lambda child: child.start)
        for child in block.children[following:]:
            if _END_OF_BRANCH.match(self.code.masked, child.start):
                return child.start
        return block.end - 1

    def outside_conditionals(self, spot: int, earlier: Trail) -> int:
        """Move a place above any #if that it is under and the earlier step is not."""
        function = cast(Definition, self._function_at(spot))
        after = max((at for f, at in earlier if f == function), default=function.start)
        for start, end in self.code.conditionals:
            if after < start < spot < end and not _first_between(self.starts, start, spot):
                around = self.body_at(function.start).path_to(start)[-1]
                spot = start if around.kind == "block" else spot
        return spot

    def needs_a_statement(self, statement: Statement, parent: Statement) -> bool:
        """Whether its going would leave a gap that C forbids, or fills with the next statement."""
        index = _index_of(statement, parent)
        if parent.kind != "block" or index == 0:
            return parent.kind != "block"
        before = parent.children[index - 1]
        if before.kind == "label":
            return _NO_STATEMENT.match(self.code.masked, statement.end) is not None
        # In its own branch of an #if, it may be the body of the statement before.
        return before.kind != "simple" and bool(
            _ELSE.search(self.code.data, before.end, statement.start)
        )

    def above_comments(self, offset: int) -> int:
        """Find the start of a statement's line, or of the comments that stand right above it."""
        start = self.patch.line_start(offset)
        while start:
            above = self.patch.line_start(start - 1)
            end = above + len(self.code.data[above:start].rstrip())
            comment = self.comment_starts.get(end, self.comment_starts.get(end + 1))
            if comment is None or not self.patch.opens_line(comment):
                break
            if _NOT_ABOUT_THE_NEXT.match(self.code.data, comment):
                break
            start = self.patch.line_start(comment)
        return start


def _first_between(offsets: list[int], low: int, high: int) -> int | None:
    index = bisect_right(offsets, low)
    return offsets[index] if index < len(offsets) and offsets[index] < high else None


def _index_of(statement: Statement, parent: Statement) -> int:
    return bisect_left(parent.children, statement.start, key=lambda child: child.start)


class Stack:
    """Follows the new file as the reader will: a step is under the last one of a lower level."""

    def __init__(self, depth: int) -> None:
        self.above = list(range(1, depth + 1))  # the levels of the last step and of its parents
        self.level = 0  # of TE's log, which only macros move
        self.pushes = 0  # not yet popped

    def pass_over(self, macro: str) -> None:
        """Note a call that stays in the file."""
        self.level = level_after(macro, self.level)
        self.pushes = {PUSH: self.pushes + 1, NEXT: self.pushes, POP: max(self.pushes - 1, 0)}.get(
            macro, 0
        )

    def comment(self, depth: int, own: int) -> int:
        """Choose the level of a step in a comment. It keeps its `own` if that still fits."""
        level = own if own and self._fits(own, depth) else self._level_for(depth)
        self.above[depth - 1 :] = [level]
        return level

    def macro(self, depth: int, own: str, spare_pops: int) -> tuple[str, int]:
        """Choose a step's macro, its `own` if that still fits, and the pops to go before it.

        Fewer pops than none are pushes, for a step under one that TE does not log.
        """
        level = self._level_for(depth)
        pops, macro = plain_macro(self.level, level)
        pops = self.level + 1 - level if macro == PUSH else pops
        usable = max(min(spare_pops, self.pushes - (own != PUSH)), 0)
        for count in range(usable + 1) if own else ():
            if self._fits(self._logged_at(own, count), depth):
                pops, macro = count, own
        if macro in (STEP, SUBSTEP):
            pops = self.pushes
        self.above[depth - 1 :] = [self._logged_at(macro, pops)]
        for call in (*[POP] * pops, *[PUSH] * -pops, macro):
            self.pass_over(call)
        return macro, pops

    def _logged_at(self, macro: str, pops: int) -> int:
        level = self.level - pops
        return max(level if macro == POP else level_after(macro, level), 1)

    def _fits(self, level: int, depth: int) -> bool:
        return bisect_left(self.above, level) + 1 == depth

    def _level_for(self, depth: int) -> int:
        return self.above[depth - 2] + 1 if depth > 1 else 1
