"""Where in a C file a new step goes, between the two steps that are its neighbours."""

import re
from functools import cache
from itertools import pairwise, zip_longest

from scenario.languages.c.definitions import Definition, Trail, definitions_in, main_of
from scenario.languages.c.lexer import Code
from scenario.languages.c.statements import Statement, body_at

_END_OF_FLOW = re.compile(
    rb'TEST_SKIP\s*\(\s*"Not implemented"|(?:TEST_SUCCESS|TEST_END|return)\b|cleanup\s*:'
)
_START = re.compile(rb"\bTEST_START\b")


class Places:
    def __init__(self, code: Code) -> None:
        self.code = code
        self.functions = [found for found in definitions_in(code) if found.is_function]
        self.body_at = cache(lambda brace: body_at(code, brace))
        self.comment_starts = {end: start for start, end in code.comments()}

    def statement_of(self, offset: int) -> tuple[Statement, Statement] | None:
        """The statement that starts at an offset, and the one around that."""
        function = next((f for f in self.functions if f.start < offset < f.end), None)
        path = self.body_at(function.start).path_to(offset) if function else []
        return (path[-1], path[-2]) if len(path) > 1 and path[-1].start == offset else None

    def between(self, earlier: Trail, later: Trail) -> int | None:
        """As late as can be, since the code after a step is that step's, yet under no condition
        that only the later step is under. Either trail is empty at an end of the scenario."""
        forks = (fork for fork in zip_longest(earlier, later) if fork[0] != fork[1])
        behind, ahead = next(forks, (None, None))
        function: Definition | None = (ahead or behind or (main_of(self.code),))[0]
        if function is None:
            return None
        if not function.is_function:  # a table or a macro lists both helpers
            return self.between((), later[-1:]) if later[-1:] and later[-1][0].is_function else None
        after = behind[1] if behind and behind[0] == function else function.start
        block = self.body_at(function.start)
        limit = ahead[1] if ahead else block.end - 1

        place = self._before(block, after, limit) if ahead else limit
        if function.name == b"main":
            flow = (child.start for child in block.children if after < child.start < limit)
            place = next((at for at in flow if _END_OF_FLOW.match(self.code.data, at)), place)
            if place and _START.search(self.code.masked, place, function.end):
                return None
        return place

    def _before(self, block: Statement, after: int, offset: int) -> int | None:
        path = block.path_to(offset)
        for parent, child in pairwise(path):
            if parent.kind == "block" and child.start > after:
                return child.start
        # The later step is the bare branch of an `if`; the earlier step's own block will do.
        blocks = [around for around in block.path_to(after) if around.kind == "block"]
        return blocks[-1].end - 1 if blocks[-1].end <= offset else None

    def line_start(self, offset: int) -> int:
        return self.code.data.rfind(b"\n", 0, offset) + 1

    def opens_line(self, offset: int) -> bool:
        return not self.code.data[self.line_start(offset) : offset].strip()

    def above_comments(self, offset: int) -> int:
        """The start of a statement's line, or of the comments that stand right above it."""
        start = self.line_start(offset)
        while start:
            above = self.line_start(start - 1)
            end = above + len(self.code.data[above:start].rstrip())
            comment = self.comment_starts.get(end, self.comment_starts.get(end + 1))
            if comment is None or not self.opens_line(comment):
                break
            if b"TODO(scenario)" in self.code.data[comment:end]:  # that is about the step above
                break
            start = self.line_start(comment)
        return start
