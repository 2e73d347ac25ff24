"""Bringing one variant's steps in line with the markdown, with proof that its code is intact.

The `with` blocks of steps are first added, removed and re-nested, around code that keeps its
order. Then their texts are changed.
"""

import ast
import io
import tokenize
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, NoReturn, cast

from scenario.core.findings import Refusal
from scenario.core.text import Splice, TextBuffer, indent_of, with_last_line_ended
from scenario.languages.comments import WIDTH, comment, comments
from scenario.languages.interface import Source, StepEdit, by_hand
from scenario.languages.marks import ADDED, DROPPED, REWORDED
from scenario.languages.python.reading import Route, read_module
from scenario.languages.python.survey import Scope, Survey
from scenario.languages.python.syntax import (
    JUMPS,
    arguments,
    blocks,
    characters_in,
    parse,
    step_call,
    step_text,
    text_node,
)
from scenario.languages.python.writing import indent_unit, literal, literals, with_step
from scenario.spec.model import Row


def rewritten(source: Source, name: str, edits: Sequence[StepEdit]) -> bytes:
    """Give the file with the steps of the variant `name` changed."""
    path, kept = source.path, [edit for edit in edits if edit.wanted]
    encoding, _ = tokenize.detect_encoding(io.BytesIO(source.data).readline)
    tree = parse(source.data, path)
    code = _code_less_steps(tree)

    def encoded(text: str) -> bytes:
        return text.encode(encoding, "backslashreplace")  # an escape in a string means the same

    def proven_steps(text: str) -> Sequence[Row]:
        """Read the steps again, and refuse unless the code around them is as it was."""
        with suppress(Refusal):
            after = read_module(encoded(text), path, source.protocols)
            rows = next((one.rows for one in after.variants if one.id == name), ())
            if len(rows) == len(kept) and _code_less_steps(after.tree) == code:
                return rows
        raise by_hand(f"the steps of {name} cannot be changed safely", path)

    def edited(text: str) -> str:
        text = _renested(_PythonText(text, path), _variant_scope(tree, name, edits), edits)
        rows = proven_steps(text)
        text = _reworded(_PythonText(text, path), rows, kept)
        proven_steps(text)
        return text

    return encoded(with_last_line_ended(source.data.decode(encoding), edited))


def _variant_scope(tree: ast.Module, name: str, edits: Sequence[StepEdit]) -> Scope:
    """Find the variant's function, in the syntax tree that the rows come from if there are any."""
    for edit in edits:
        if edit.found:
            return _route(edit.found)[0].scope
    return cast(Scope, Survey(tree).module.names[name])


def _route(row: Row | None) -> Route:
    return cast(Route, cast(Row, row).origin)


def _code_less_steps(node: object) -> list[object]:
    """List all that runs, flat, less the steps around it and the stub's markers."""
    match node:
        case list():
            return [part for item in node for part in _code_less_steps(item)]
        case ast.Pass() | ast.Expr(ast.Call(func=ast.Attribute(attr="todo"), args=[])):
            return []
        case ast.With(items=[item], body=body) if step_call(item) and not item.optional_vars:
            return _code_less_steps(body)
        case ast.withitem(optional_vars=target) if (call := step_call(node)) and step_text(call):
            return _code_less_steps(target)
        case ast.AST():
            parts: list[object] = [type(node)]
            for name, value in ast.iter_fields(node):
                parts += [name, *_code_less_steps(value)]
            return [*parts, "end"]
    return [repr(node)]


class _PythonText(TextBuffer[str]):
    """A Python file's text, and where its statements, comments and strings are."""

    def __init__(self, text: str, path: Path) -> None:
        super().__init__(text)
        self._path = path
        self.comments: dict[int, str] = {}  # by line
        self._in_string: set[int] = set()  # the lines that begin inside a string
        for token in tokenize.generate_tokens(io.StringIO(text, newline=None).readline):
            (first, _), (last, _) = token.start, token.end
            if token.type == tokenize.COMMENT:
                self.comments[first] = token.string
            self._in_string.update(range(first + 1, last + 1))

    def refuse(self, why: str, node: ast.stmt | ast.expr) -> NoReturn:
        raise by_hand(why, self._path, node.lineno)

    def line(self, number: int) -> str:
        return self.lines[number - 1] if number else ""

    def offset_at(self, line: int, column: int) -> int:
        """Find a place as the syntax tree gives it, where a column counts bytes of UTF-8."""
        return self.offset_of(line) + characters_in(self.line(line), column)

    def movable_lines(self, numbers: range) -> list[str]:
        """Give lines whose indent may change. One that begins in a string joins the one above."""
        lines: list[str] = []
        for number in numbers:
            if lines and number in self._in_string:
                lines[-1] += self.line(number)
            else:
                lines.append(self.line(number))
        return lines

    def place_for_comment(self, number: int) -> int:
        """Find the nearest line, from this one up, above which a comment can stand."""
        while number in self._in_string or self.line(number - 1).rstrip().endswith("\\"):
            number -= 1
        return number

    def indent(self, statement: ast.stmt) -> str:
        return indent_of(self.line(_first_line(statement)))

    def starts_line(self, statement: ast.stmt) -> bool:
        return len(indent_of(self.line(statement.lineno))) == statement.col_offset

    def code_above(self, statement: ast.stmt) -> int:
        """Find the last line of code above a statement."""
        number = _first_line(statement) - 1
        while number and self._has_no_code(number):
            number -= 1
        return number

    def last_line(self, statement: ast.stmt, outer_indent: str) -> int:
        """Find where a statement ends, with the comments below it that are indented as its own."""
        last = statement.end_lineno or statement.lineno
        for number in range(last + 1, len(self.lines) + 1):
            if not self._has_no_code(number):
                break
            if self.line(number).strip():
                if len(indent_of(self.line(number))) <= len(outer_indent):
                    break
                last = number
        return last

    def _has_no_code(self, number: int) -> bool:
        return number not in self._in_string and self.line(number).lstrip()[:1] in ("", "#")


def _first_line(statement: ast.stmt) -> int:
    decorators = getattr(statement, "decorator_list", ())
    return int(decorators[0].lineno if decorators else statement.lineno)


# Changing the steps' texts.


def _reworded(file: _PythonText, rows: Sequence[Row], edits: Sequence[StepEdit]) -> str:
    splices: list[Splice[str]] = []
    for row, edit in zip(rows, edits, strict=True):
        if edit.wanted is None or row.text == edit.wanted.text:
            continue
        call = cast(ast.Call, _route(row)[-1].site)
        if edit.reworded:
            line = file.place_for_comment(call.lineno)
            mark = file.as_lines([comment(f"{REWORDED} {row.text}")], indent_of(file.line(line)))
            splices.append(file.splice_of_lines(line, line, mark))
        splices.append(_new_literal(file, cast(ast.Constant, text_node(call)), edit.wanted.text))
    return file.spliced(dict.fromkeys(splices))  # a helper's step is there once for each call


def _new_literal(file: _PythonText, old: ast.Constant, text: str) -> Splice[str]:
    first, last = old.lineno, old.end_lineno or old.lineno
    if any(number in file.comments for number in range(first, last)):
        file.refuse("there is a comment inside this step's text", old)
    start = file.offset_at(first, old.col_offset)
    end = file.offset_at(last, old.end_col_offset or 0)
    indent = indent_of(file.line(first))
    if file.opens_line(start):
        return Splice(start, end, (file.newline + indent).join(literals(text, indent)))
    is_too_long = len(f"{file.before(start)}{literal(text)}):") > WIDTH
    if is_too_long and file.text.startswith("):", end):
        inner = indent + indent_unit(indent)
        parts = "".join(file.newline + inner + part for part in literals(text, inner))
        return Splice(start, end, f"{parts},{file.newline}{indent}")
    return Splice(start, end, literal(text))


# Changing their nesting. A list of statements is first laid flat: each step's `with` becomes a
# heading, followed by what was inside it. The blocks are then built again at the wanted depths.


class _FlatStatement(NamedTuple):
    """A step's heading, or any other statement whole."""

    node: ast.stmt
    is_heading: bool
    owners: tuple[ast.stmt, ...]  # the steps that it was inside


class _OpenStep(NamedTuple):
    """A step whose block is being written."""

    node: ast.stmt | None  # None for a new step
    indent: str  # of its body
    written_before: int  # it is empty as long as no more statements than these have been written


class _BlockPlace(NamedTuple):
    """Where a list of statements is, on the way from the variant."""

    stop: int  # the index in each row's route
    depth: int  # that of a step directly in the list
    receiver: str  # what the code there calls the Procedure


class _NewBlock(NamedTuple):
    """The lines that take the place of a list of statements."""

    old: range  # line numbers
    lines: list[str]  # as `movable_lines` gives them


def _renested(file: _PythonText, variant: Scope, edits: Sequence[StepEdit]) -> str:
    """Give the file with the wanted steps in their places. Those that it had keep their texts."""
    assert isinstance(variant.node, ast.FunctionDef)
    bodies: dict[Scope, _NewBlock] = {}
    place = _BlockPlace(stop=0, depth=1, receiver=arguments(variant.node)[0].arg)
    bodies[variant] = _BlockBuilder(file, bodies, variant.node.body, edits, place).build()

    splices: dict[Scope, Splice[str]] = {}
    for scope, body in bodies.items():
        splice = file.splice_of_lines(body.old.start, body.old.stop, "".join(body.lines))
        if splice.text != file.text[splice.start : splice.end]:
            splices[scope] = splice
    for scope, splice in splices.items():
        others = (other for other in splices.values() if other is not splice)
        if any(other.start <= splice.start < other.end for other in others):
            why = "steps change both in this function and in the one around it"
            file.refuse(why, scope.node.body[0])
    return file.spliced(splices.values())


class _BlockBuilder:
    """Writes the new lines of one list of statements."""

    def __init__(
        self,
        file: _PythonText,
        bodies: dict[Scope, _NewBlock],
        statements: list[ast.stmt],
        edits: Sequence[StepEdit],
        place: _BlockPlace,
    ) -> None:
        """`bodies` takes the new bodies of the functions that these statements call."""
        self._file, self._bodies, self._place = file, bodies, place
        self._statements, self._edits = statements, deque(edits)
        self._sites = {self._site(edit.found) for edit in edits if edit.found}
        self._margin = file.indent(statements[0])
        self._open: list[_OpenStep] = []
        self._lines: list[str] = []
        self._written = 0  # statements

    def build(self) -> _NewBlock:
        file, first = self._file, self._statements[0]
        if not file.starts_line(first):
            file.refuse("the code is on the same line as its colon", first)
        flat = list(self._flattened(self._statements, ()))
        start = position = file.code_above(first) + 1
        for statement, following in zip(flat, [*flat[1:], None], strict=True):
            if statement.is_heading:
                end = file.code_above(cast(ast.With, statement.node).body[0])
            else:
                outer = file.indent(following.node) if following else self._margin[:-1]
                end = file.last_line(statement.node, outer)
            self._carry_over(statement, range(position, end + 1))
            position = max(position, end + 1)
        while self._edits:
            self._add_step()
        self._close_steps(0)
        return _NewBlock(range(start, position), self._lines)

    def _flattened(
        self, statements: list[ast.stmt], owners: tuple[ast.stmt, ...]
    ) -> Iterator[_FlatStatement]:
        for node in statements:
            if isinstance(node, ast.With) and self._only_opens_a_step(node):
                yield _FlatStatement(node, True, owners)
                yield from self._flattened(node.body, (*owners, node))
            else:
                yield _FlatStatement(node, False, owners)

    def _only_opens_a_step(self, node: ast.With) -> bool:
        item, *more = node.items
        is_step = item.context_expr in self._sites and not (more or item.optional_vars)
        return is_step and self._file.starts_line(node.body[0])

    def _carry_over(self, statement: _FlatStatement, numbers: range) -> None:
        """Write a statement that has these lines, after any new steps that come before it."""
        upcoming = next((edit.found for edit in self._edits if edit.found), None)
        if upcoming and (statement.is_heading or _holds(statement.node, self._site(upcoming))):
            while not self._edits[0].found:
                self._add_step()
            if statement.is_heading:
                self._heading(statement, numbers)
            else:
                self._whole(statement, numbers, self._take_edits_in(statement.node))
        else:
            while self._new_step_precedes(statement):
                self._add_step()
            self._whole(statement, numbers, [])

    def _new_step_precedes(self, statement: _FlatStatement) -> bool:
        """Tell whether a new step comes next. It follows earlier code, but not a `return`."""
        if not self._edits or self._edits[0].found:
            return False
        level, own = self._level(self._edits[0].wanted), self._own_level(statement)
        return own < level or own == level < len(self._open) or isinstance(statement.node, JUMPS)

    def _take_edits_in(self, statement: ast.stmt) -> list[StepEdit]:
        """Take the edits of a statement's own steps, and of new steps among or under them."""
        ahead: list[StepEdit] = []
        for edit in self._edits:
            if edit.found and not _holds(statement, self._site(edit.found)):
                break
            ahead.append(edit)
        top = next((edit.wanted.depth for edit in ahead if edit.wanted), 0)
        count = max(number for number, edit in enumerate(ahead, 1) if edit.found)
        while count < len(ahead) and cast(Row, ahead[count].wanted).depth > top:
            count += 1
        return [self._edits.popleft() for _ in range(count)]

    def _heading(self, heading: _FlatStatement, numbers: range) -> None:
        """Write a step's `with` at its new depth, or a mark in its place if it was dropped."""
        file, edit, node = self._file, self._edits.popleft(), cast(ast.With, heading.node)
        if edit.wanted:
            indent = self._enter(self._level(edit.wanted), node)
            self._copy(file.movable_lines(numbers), node, indent)
            self._written += 1
            unit = file.indent(node.body[0])[len(file.indent(node)) :]
            self._open.append(_OpenStep(node, indent + unit, self._written))
            return
        indent = self._enter(self._resting_level(heading), node)
        self._copy(file.movable_lines(range(numbers.start, node.lineno)), node, indent)
        own = (file.comments[n] for n in range(node.lineno, numbers.stop) if n in file.comments)
        self._write([comment(f"{DROPPED} {cast(Row, edit.found).text}"), *own], indent)

    def _whole(self, statement: _FlatStatement, numbers: range, edits: list[StepEdit]) -> None:
        """Write any other statement, with the edits of the steps that are inside it."""
        first = next((edit.wanted for edit in edits if edit.wanted), None)
        level = self._level(first) if first else self._resting_level(statement)
        indent = self._enter(level, statement.node)
        lines, position = [], numbers.start
        if not _move_as_one(edits):
            new = self._blocks_inside(statement.node, edits, self._place.depth + level)
            for block in sorted(new, key=lambda block: block.old.start):
                lines += self._file.movable_lines(range(position, block.old.start)) + block.lines
                position = block.old.stop
        lines += self._file.movable_lines(range(position, numbers.stop))
        self._copy(lines, statement.node, indent)
        self._written += 1

    def _blocks_inside(
        self, statement: ast.stmt, edits: list[StepEdit], depth: int
    ) -> Iterator[_NewBlock]:
        """Carry on in a statement's own blocks, and in the functions that it calls."""
        for home, own in self._by_home(statement, edits):
            if isinstance(home, list):
                place = self._place._replace(depth=depth)
                yield _BlockBuilder(self._file, self._bodies, home, own, place).build()
            elif isinstance(home, ast.Name):
                stop = self._place.stop + 1
                helper = _route(own[0].found)[stop].scope
                place = _BlockPlace(stop, depth, _receiver_in(helper, self._place.receiver))
                builder = _BlockBuilder(self._file, self._bodies, helper.node.body, own, place)
                self._bodies[helper] = builder.build()
            elif len(own) == 1 and own[0].wanted and own[0].wanted.depth == depth:
                depth += 1  # a step among the items of this `with`, which stays as it is
            else:
                self._file.refuse("this line does more than open the step", home)

    def _by_home(
        self, statement: ast.stmt, edits: list[StepEdit]
    ) -> list[tuple[list[ast.stmt] | ast.expr, list[StepEdit]]]:
        """Group edits by where their steps are. A new step goes with the one before it."""
        groups: list[tuple[list[ast.stmt] | ast.expr, list[StepEdit]]] = []
        home, own = None, list[StepEdit]()
        for edit in edits:
            found_in = self._home(statement, self._site(edit.found)) if edit.found else home
            if found_in and found_in is not home:
                home, own = found_in, []
                groups.append((home, own))
            own.append(edit)
        return groups

    def _home(self, statement: ast.stmt, site: ast.expr) -> list[ast.stmt] | ast.expr:
        """Find the block of a statement that holds a site, or else give the site itself."""
        for block in blocks(statement):
            if self._file.starts_line(block[0]) and any(_holds(one, site) for one in block):
                return block
        return site

    def _add_step(self) -> None:
        row, receiver = cast(Row, self._edits.popleft().wanted), self._place.receiver
        if not receiver:
            self._file.refuse("a new step belongs in this function", self._statements[0])
        indent = self._enter(self._level(row), self._statements[0])
        unit = indent_unit(self._margin)
        if self._lines and not self._open:
            self._write([""])
        self._write(comments(row.notes, len(indent)), indent)
        self._write(with_step(row.text, receiver, indent, unit))
        self._open.append(_OpenStep(None, indent + unit, self._written))
        self._write([comment(ADDED), f"{receiver}.todo()"], indent + unit)
        self._written += 1

    def _level(self, wanted: Row | None) -> int:
        """Count this list's steps that must be open around a row."""
        return cast(Row, wanted).depth - self._place.depth

    def _own_level(self, statement: _FlatStatement) -> int:
        """Count the open steps down to the innermost one that a statement was inside."""
        levels = (n for n, step in enumerate(self._open, 1) if step.node in statement.owners)
        return max(levels, default=0)

    def _resting_level(self, statement: _FlatStatement) -> int:
        """Give a statement's own level, unless the next step has to be inside a later one."""
        following = next((edit.wanted for edit in self._edits if edit.wanted), None)
        return max(self._own_level(statement), self._level(following) if following else 0)

    def _enter(self, level: int, node: ast.stmt) -> str:
        """Leave so many steps open, and give the indent of what comes next."""
        if not 0 <= level <= len(self._open):
            self._file.refuse("a step would have to cross a loop, a branch or a function", node)
        self._close_steps(level)
        return self._open[-1].indent if self._open else self._margin

    def _close_steps(self, level: int) -> None:
        while len(self._open) > level:
            step = self._open.pop()
            if step.written_before == self._written:
                self._write(["pass"], step.indent)
                self._written += 1

    def _site(self, row: Row) -> ast.expr:
        return _route(row)[self._place.stop].site

    def _copy(self, lines: list[str], node: ast.stmt, indent: str) -> None:
        """Write a statement's lines, with another indent in place of its own."""
        old = self._file.indent(node)
        for line in lines:
            moves = line.strip() and line.startswith(old)
            self._lines.append(indent + line.removeprefix(old) if moves else line)

    def _write(self, lines: Iterable[str], indent: str = "") -> None:
        self._lines += (self._file.as_lines([line], indent) for line in lines)


def _move_as_one(edits: Iterable[StepEdit]) -> bool:
    """Tell whether no step is new or dropped, and all change their depth alike."""
    shifts = set()
    for edit in edits:
        if not (edit.wanted and edit.found):
            return False
        shifts.add(edit.wanted.depth - edit.found.depth)
    return len(shifts) <= 1


def _holds(statement: ast.stmt, site: ast.expr) -> bool:
    end = (statement.end_lineno or 0, statement.end_col_offset or 0)
    return (statement.lineno, statement.col_offset) <= (site.lineno, site.col_offset) < end


def _receiver_in(helper: Scope, callers_name: str) -> str:
    """Find what a function calls the Procedure, as far as can be told."""
    for mention in helper.mentions:
        if isinstance(mention.node, ast.Call):
            return ast.unparse(mention.node.func).removesuffix(".step")
    return callers_name if callers_name in helper.names else ""
