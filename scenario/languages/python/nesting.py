"""Adding, removing and re-nesting the `with` blocks of steps, around code that keeps its order.

A list of statements is first laid flat: each step's `with` becomes a heading, followed by what was
inside it. The blocks are then built again at the depths that the markdown wants.
"""

import ast
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, cast

from scenario.languages.comments import comment, comments
from scenario.languages.interface import StepEdit
from scenario.languages.marks import ADDED, DROPPED
from scenario.languages.python.bodies import Body, arguments
from scenario.languages.python.listing import Listing, shifted
from scenario.languages.python.literals import opening
from scenario.languages.python.steps import Route
from scenario.languages.python.syntax import JUMPS, blocks, receiver
from scenario.spec.model import Row


class Piece(NamedTuple):
    """A step's heading, or any other statement whole."""

    node: ast.stmt
    heading: bool
    owners: tuple[ast.stmt, ...]  # the steps that it was inside


class Open(NamedTuple):
    """A step whose block is being written."""

    node: ast.stmt | None  # None for a new step
    indent: str  # of its body
    empty_at: int  # how many statements had been written when it opened


class Frame(NamedTuple):
    """Where a list of statements is, on the way from the variant."""

    hop: int  # the index in each row's route
    depth: int  # that of a step directly in the list
    receiver: str  # what the code there calls the Procedure


Replacement = tuple[range, list[str]]  # line numbers, and the lines that replace them


def nested(listing: Listing, variant: Body, edits: Sequence[StepEdit]) -> str:
    """The file with the wanted steps in their places. Those that it had keep their old texts."""
    assert isinstance(variant.node, ast.FunctionDef)
    functions: dict[Body, Replacement] = {}
    frame = Frame(0, 1, arguments(variant.node)[0].arg)
    functions[variant] = _Builder(listing, functions, variant.node.body, edits, frame).build()
    changes = {body: new for body, new in functions.items() if new[1] != listing.part(new[0])}
    for body, (span, _) in changes.items():
        if any(other is not body and span.start in new[0] for other, new in changes.items()):
            why = "steps change both in this function and in the one around it"
            listing.refuse(why, body.node.body[0])
    return "".join(_spliced(listing.lines, 0, changes.values()))


def _spliced(lines: list[str], first: int, replaced: Iterable[Replacement]) -> list[str]:
    lines = lines.copy()
    for span, new in sorted(replaced, key=lambda new: -new[0].start):
        lines[span.start - first : span.stop - first] = new
    return lines


def _holds(statement: ast.stmt, site: ast.expr) -> bool:
    end = (statement.end_lineno or 0, statement.end_col_offset or 0)
    return (statement.lineno, statement.col_offset) <= (site.lineno, site.col_offset) < end


def _receiver(helper: Body, callers: str) -> str:
    """What a function calls the Procedure, as far as can be told."""
    for event in helper.events:
        if isinstance(event.node, ast.Call):
            return receiver(event.node)
    return callers if callers in helper.names else ""


class _Builder:
    """The new lines of one list of statements."""

    def __init__(
        self,
        listing: Listing,
        functions: dict[
            Body, Replacement
        ],  # takes the replacements in the functions that are called
        statements: list[ast.stmt],
        edits: Sequence[StepEdit],
        frame: Frame,
    ) -> None:
        self.listing, self.functions, self.frame = listing, functions, frame
        self.statements, self.edits = statements, deque(edits)
        self.calls = {self._site(found) for _, found, _ in edits if found}
        self.margin = self.listing.indent(statements[0])
        self.unit = "\t" if "\t" in self.margin else "    "
        self.open: list[Open] = []
        self.lines: list[str] = []
        self.written = 0

    def build(self) -> Replacement:
        items = list(self._flat(self.statements, ()))
        start = self.listing.before(self.statements[0]) + 1
        if not self.listing.starts_line(self.statements[0]):
            self.listing.refuse("the code is on the same line as its colon", self.statements[0])
        position = start
        for item, following in zip(items, [*items[1:], None], strict=True):
            if item.heading:
                end = self.listing.before(cast(ast.With, item.node).body[0])
            else:
                outer = self.listing.indent(following.node) if following else self.margin[:-1]
                end = self.listing.last_line(item.node, outer)
            self._item(item, range(position, end + 1))
            position = max(position, end + 1)
        while self.edits:
            self._add()
        self._close(0)
        return range(start, position), self.lines

    def _flat(self, statements: list[ast.stmt], owners: tuple[ast.stmt, ...]) -> Iterator[Piece]:
        for node in statements:
            match node:
                case ast.With([ast.withitem(call, None)], body) if (
                    call in self.calls and self.listing.starts_line(body[0])
                ):
                    yield Piece(node, True, owners)
                    yield from self._flat(body, (*owners, node))
                case _:
                    yield Piece(node, False, owners)

    def _item(self, item: Piece, span: range) -> None:
        upcoming = next((found for _, found, _ in self.edits if found), None)
        if upcoming and (item.heading or _holds(item.node, self._site(upcoming))):
            while not self.edits[0].found:
                self._add()
            if item.heading:
                self._heading(item, span)
            else:
                self._statement(item, span, self._take(item.node))
        else:
            while self.edits and not self.edits[0].found and self._new_step_precedes(item):
                self._add()
            self._statement(item, span, [])

    def _new_step_precedes(self, item: Piece) -> bool:
        """Whether a new step precedes an item: it follows earlier code, but not a `return`."""
        level, own = self._level(self.edits[0].wanted), self._own_level(item)
        return own < level or own == level < len(self.open) or isinstance(item.node, JUMPS)

    def _take(self, statement: ast.stmt) -> list[StepEdit]:
        """The edits that belong inside a statement: its own, and new steps among or under them."""
        taken: list[StepEdit] = []
        for edit in self.edits:
            if edit.found and not _holds(statement, self._site(edit.found)):
                break
            taken.append(edit)
        top = next((wanted.depth for wanted, _, _ in taken if wanted), 0)
        count = max(n for n, edit in enumerate(taken, 1) if edit.found)
        while count < len(taken) and cast(Row, taken[count].wanted).depth > top:
            count += 1
        return [self.edits.popleft() for _ in range(count)]

    def _heading(self, item: Piece, span: range) -> None:
        wanted, found, _ = self.edits.popleft()
        node = cast(ast.With, item.node)
        if wanted:
            indent = self._enter(self._level(wanted), node)
            self._copy(self.listing.part(span), node, indent)
            step_in = self.listing.indent(node.body[0])[len(self.listing.indent(node)) :]
            self.open.append(Open(node, indent + step_in, self.written))
            return
        indent = self._enter(self._resting_level(item), node)
        above = self.listing.part(range(span.start, node.lineno))
        self.lines += shifted(above, self.listing.indent(node), indent)
        remarks = [self.listing.comments.get(n) for n in range(node.lineno, span.stop)]
        mark = comment(f"{DROPPED} {cast(Row, found).text}")
        self._write(indent + remark for remark in (mark, *remarks) if remark)

    def _statement(self, item: Piece, span: range, edits: list[StepEdit]) -> None:
        first = next((wanted for wanted, _, _ in edits if wanted), None)
        level = self._level(first) if first else self._resting_level(item)
        indent = self._enter(level, item.node)
        replaced: Iterable[Replacement] = ()
        shifts = {wanted and found and wanted.depth - found.depth for wanted, found, _ in edits}
        if None in shifts or len(shifts) > 1:  # else moving the statement whole is enough
            replaced = self._inside(item.node, edits, self.frame.depth + level)
        self._copy(_spliced(self.listing.part(span), span.start, replaced), item.node, indent)

    def _inside(
        self, statement: ast.stmt, edits: list[StepEdit], depth: int
    ) -> Iterator[Replacement]:
        """Carry on in the statement's own blocks, and in the functions that it calls."""
        groups: list[tuple[list[ast.stmt] | ast.expr, list[StepEdit]]] = []
        for edit in edits:
            place = edit.found and self._place(statement, self._site(edit.found))
            if place and not (groups and groups[-1][0] is place):
                groups.append((place, []))
            groups[-1][1].append(edit)
        for place, inner in groups:
            frame = self.frame._replace(depth=depth)
            if isinstance(place, list):
                yield _Builder(self.listing, self.functions, place, inner, frame).build()
            elif isinstance(place, ast.Name):
                helper, _ = cast(Route, cast(Row, inner[0].found).origin)[frame.hop + 1]
                frame = Frame(frame.hop + 1, depth, _receiver(helper, frame.receiver))
                builder = _Builder(self.listing, self.functions, helper.node.body, inner, frame)
                self.functions[helper] = builder.build()
            elif [wanted and wanted.depth for wanted, _, _ in inner] == [depth]:
                depth += 1
            else:
                self.listing.refuse("this line does more than open the step", place)

    def _place(self, statement: ast.stmt, site: ast.expr) -> list[ast.stmt] | ast.expr:
        for block in blocks(statement):
            if self.listing.starts_line(block[0]) and any(_holds(one, site) for one in block):
                return block
        return site

    def _add(self) -> None:
        row = cast(Row, self.edits.popleft().wanted)
        if not self.frame.receiver:
            self.listing.refuse("a new step belongs in this function", self.statements[0])
        indent = self._enter(self._level(row), self.statements[0])
        spaced = [""] if self.lines and not self.open else []
        notes = [indent + line for line in comments(row.notes, len(indent))]
        self._write([*spaced, *notes, *opening(row.text, self.frame.receiver, indent, self.unit)])
        body = comment(ADDED), f"{self.frame.receiver}.todo()"
        self._write(indent + self.unit + line for line in body)
        self.written += 1
        self.open.append(Open(None, indent + self.unit, -1))

    def _level(self, wanted: Row | None) -> int:
        """How many of this list's steps must be open around a row."""
        return cast(Row, wanted).depth - self.frame.depth

    def _own_level(self, item: Piece) -> int:
        levels = (n for n, step in enumerate(self.open, 1) if step.node in item.owners)
        return max(levels, default=0)

    def _resting_level(self, item: Piece) -> int:
        """Code stays in its own step, unless the next step has to be inside a later one."""
        following = next((wanted for wanted, _, _ in self.edits if wanted), None)
        return max(self._own_level(item), self._level(following) if following else 0)

    def _enter(self, level: int, node: ast.stmt) -> str:
        if not 0 <= level <= len(self.open):
            self.listing.refuse("a step would have to cross a loop, a branch or a function", node)
        self._close(level)
        return self.open[-1].indent if self.open else self.margin

    def _close(self, level: int) -> None:
        while len(self.open) > level:
            step = self.open.pop()
            if step.empty_at == self.written:
                self._write([f"{step.indent}pass"])
                self.written += 1

    def _site(self, row: Row) -> ast.expr:
        return cast(Route, row.origin)[self.frame.hop][1]

    def _copy(self, lines: list[str], node: ast.stmt, indent: str) -> None:
        self.lines += shifted(lines, self.listing.indent(node), indent)
        self.written += 1

    def _write(self, lines: Iterable[str]) -> None:
        self.lines += [line + self.listing.newline for line in lines]
