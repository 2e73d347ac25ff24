"""Where in a C file a new step goes, and at which level of TE's log."""

import re
from bisect import bisect_left, bisect_right
from functools import cache, cached_property
from itertools import pairwise, zip_longest

from scenario.languages.c.lexer import mentions
from scenario.languages.c.steps import (
    NEXT,
    POP,
    PUSH,
    STEP,
    SUBSTEP,
    level_after,
    macro_for,
    pops_before,
)
from scenario.languages.c.syntax import (
    Definition,
    Statement,
)
from scenario.languages.c.trails import Trail
from scenario.languages.c.writing import Patch
from scenario.languages.marks import GUARD_LINE, TAG

_END_OF_TEST = rb"TEST_(?:SUCCESS|FAIL|VERDICT|SKIP|STOP|END)\b|return\b|(?:exit|abort)\s*\("
_END_OF_FLOW = re.compile(_END_OF_TEST + rb"|cleanup\s*:")
_END_OF_BRANCH = re.compile(_END_OF_TEST + rb"|(?:break|continue|goto|case|default)\b")
_NO_STATEMENT = re.compile(rb"\s*(?:\}|(?!return|goto|case)\w+[\s*]+\w)")
# A mark is about the step above it, and the others are steps themselves.
_NOT_ABOUT_THE_NEXT = re.compile(rb"/\*(?:-+\s|[\s*]*+(?:-#|%s))" % re.escape(TAG.encode()))
_ELSE = re.compile(rb"#\s*el")


class Places:
    """Finds places in a file's functions, by the statements around them."""

    def __init__(self, patch: Patch) -> None:
        self._code, self._definitions = patch.file.code, patch.file.definitions
        self._buffer = patch.buffer
        self._ends_of_flow = cache(self._find_ends_of_flow)

    def statement_of(self, offset: int) -> tuple[Statement, Statement] | None:
        """Find the statement that starts at an offset, and the one around that."""
        function = self._definitions.function_at(offset)
        path = self._definitions.statements_of(function).path_to(offset) if function else []
        return (path[-1], path[-2]) if len(path) > 1 and path[-1].start == offset else None

    def between(self, earlier: Trail, later: Trail, inner: bool, logged: bool) -> int | None:
        """Find the place for a new step. Either trail is empty at an end of the scenario.

        It is as late as can be, since the code after a step is that step's, yet under no condition
        that only the later step is under. An `inner` step stays in the earlier step's block, and
        a `logged` one comes after TEST_START.
        """
        forks = ((one, other) for one, other in zip_longest(earlier, later) if one != other)
        behind, ahead = next(forks, (None, None))
        fork = ahead or behind
        function = fork.body if fork else self._definitions.main
        if function is None:
            return None
        if not function.is_function:  # a table or a macro lists both helpers
            in_helper = later and later[-1].body.is_function
            return self.between((), later[-1:], False, logged) if in_helper else None
        after = behind.offset if behind and behind.body == function else function.start
        block = self._definitions.statements_of(function)
        limit = ahead.offset if ahead else block.end - 1

        end = self._end_of_branch(block, after) if inner else None
        if end and end < limit:
            return end
        place = self._before(block, after, limit) if ahead else limit
        if function.name == b"main":
            place = _first_between(self._ends_of_flow(function), after, limit) or place
            if place and logged and _first_between(self._test_starts, place - 1, function.end):
                return None
        return place

    def outside_conditionals(self, spot: int, earlier: Trail) -> int:
        """Move a place above any #if that it is under and the earlier step is not."""
        function = self._definitions.function_at(spot)
        if function is None:
            return spot
        offsets = (place.offset for place in earlier if place.body == function)
        after = max(offsets, default=function.start)
        for start, end in self._code.conditionals:
            if after < start < spot < end and not _first_between(self._test_starts, start, spot):
                around = self._definitions.statements_of(function).path_to(start)[-1]
                if around.kind == "block":
                    spot = start
        return spot

    def needs_a_statement(self, statement: Statement, parent: Statement) -> bool:
        """Whether its going would leave a gap that C forbids, or fills with the next statement."""
        if parent.kind != "block":
            return True
        index = bisect_left(parent.children, statement.start, key=lambda child: child.start)
        if index == 0:
            return False
        before = parent.children[index - 1]
        if before.kind == "label":
            return _NO_STATEMENT.match(self._code.masked, statement.end) is not None
        # In its own branch of an #if, it may be the body of the statement before.
        has_else = _ELSE.search(self._code.data, before.end, statement.start) is not None
        return has_else and before.kind != "simple"

    def above_comments(self, offset: int) -> int:
        """Find the start of a statement's line, or of the comments that stand right above it."""
        start = self._buffer.line_start(offset)
        while start:
            above = self._buffer.line_start(start - 1)
            end = above + len(self._code.data[above:start].rstrip())
            comment = self._comment_starts.get(end, self._comment_starts.get(end + 1))
            if comment is None or not self._buffer.opens_line(comment):
                break
            if _NOT_ABOUT_THE_NEXT.match(self._code.data, comment):
                break
            start = self._buffer.line_start(comment)
        return start

    @cached_property
    def _test_starts(self) -> list[int]:
        return list(mentions(b"TEST_START", self._code.masked))

    @cached_property
    def _comment_starts(self) -> dict[int, int]:
        """The start of each comment, by its end."""
        return {end: start for start, end in self._code.comments()}

    def _find_ends_of_flow(self, main: Definition) -> list[int]:
        """Find where the statements of main() begin that end the test or open its cleanup."""
        data = self._code.data
        starts = (child.start for child in self._definitions.statements_of(main).children)
        return [
            at for at in starts if _END_OF_FLOW.match(data, at) and not GUARD_LINE.match(data, at)
        ]

    def _before(self, block: Statement, after: int, offset: int) -> int | None:
        """Find the start of the outermost statement that holds an offset and follows `after`."""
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
        if path[-1].kind != "block":  # else the step is a comment, which is in no statement
            path.pop()
        if len(path) < 2 or path[-1].kind != "block":
            return None
        block = path[-1]
        following = bisect_right(block.children, offset, key=lambda child: child.start)
        for child in block.children[following:]:
            if _END_OF_BRANCH.match(self._code.masked, child.start):
                return child.start
        return block.end - 1


def _first_between(offsets: list[int], low: int, high: int) -> int | None:
    index = bisect_right(offsets, low)
    return offsets[index] if index < len(offsets) and offsets[index] < high else None


class Levels:
    """Chooses the level of each step as a file is reshaped, and so its macro and its pops.

    It follows the new file as the reader will: a step is under the last one of a lower level.
    """

    def __init__(self, depth: int) -> None:
        self.pushes = 0  # those that are not yet popped
        self._above = list(range(1, depth + 1))  # the levels of the last step and of its parents
        self._level = 0  # of TE's log, which only macros move

    def pass_over(self, macro: str) -> None:
        """Note a call that stays in the file."""
        self._level = level_after(macro, self._level)
        if macro == PUSH:
            self.pushes += 1
        elif macro == POP:
            self.pushes = max(self.pushes - 1, 0)
        elif macro != NEXT:
            self.pushes = 0

    def for_comment(self, depth: int, own: int) -> int:
        """Choose the level of a step in a comment. It keeps its `own` if that still fits."""
        level = own if own and self._fits(own, depth) else self._level_for(depth)
        self._above[depth - 1 :] = [level]
        return level

    def for_macro(self, depth: int, own: str, spare_pops: int) -> tuple[str, int]:
        """Choose a step's macro, its `own` if that still fits, and the pops to go before it.

        A negative number of pops stands for pushes, for a step under one that TE does not log.
        """
        level = self._level_for(depth)
        macro = macro_for(level, self._level)
        pops = self._level + 1 - level if macro == PUSH else pops_before(level, self._level)
        if own:
            may_pop = self.pushes if own == PUSH else self.pushes - 1
            for count in range(max(min(spare_pops, may_pop), 0) + 1):
                if self._fits(self._logged_at(own, count), depth):
                    pops, macro = count, own
        if macro in (STEP, SUBSTEP):
            pops = self.pushes
        self._above[depth - 1 :] = [self._logged_at(macro, pops)]
        for _ in range(abs(pops)):
            self.pass_over(POP if pops > 0 else PUSH)
        self.pass_over(macro)
        return macro, pops

    def _logged_at(self, macro: str, pops: int) -> int:
        level = self._level - pops
        return max(level if macro == POP else level_after(macro, level), 1)

    def _fits(self, level: int, depth: int) -> bool:
        return bisect_left(self._above, level) + 1 == depth

    def _level_for(self, depth: int) -> int:
        return self._above[depth - 2] + 1 if depth > 1 else 1
