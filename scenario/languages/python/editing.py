"""Bringing one variant's steps in line with the markdown, with proof that its code is intact."""

import ast
import io
import tokenize
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import cast

from scenario.core.findings import Refusal
from scenario.core.text import Splice, spliced, with_last_line_ended
from scenario.languages.comments import WIDTH, comment
from scenario.languages.edits import by_hand
from scenario.languages.interface import Source, StepEdit
from scenario.languages.marks import REWORDED
from scenario.languages.python.bodies import Body, Survey
from scenario.languages.python.listing import Listing, indent_of, split_lines
from scenario.languages.python.literals import literal, literals
from scenario.languages.python.nesting import nested
from scenario.languages.python.steps import Route
from scenario.languages.python.syntax import parse, step_call, step_text, text_node
from scenario.languages.python.variants import read_module
from scenario.spec.model import Row


def rewritten(source: Source, name: str, edits: Sequence[StepEdit]) -> bytes:
    """The file with the steps of the variant `name` re-nested first, and then reworded."""
    path, kept = source.path, [one for one in edits if one.wanted]
    encoding, _ = tokenize.detect_encoding(io.BytesIO(source.data).readline)
    tree = parse(source.data, path)
    code = _code(tree)

    def encoded(text: str) -> bytes:
        return text.encode(encoding, "backslashreplace")  # an escape in a string means the same

    def steps_of(text: str) -> Sequence[Row]:
        """Read the steps again, provided that the code around them is as it was."""
        with suppress(Refusal):
            after = read_module(encoded(text), path, source.protocols)
            rows = next((one.rows for one in after.variants if one.id == name), ())
            if len(rows) == len(kept) and _code(after.tree) == code:
                return rows
        raise by_hand(f"the steps of {name} cannot be changed safely", path)

    def edit(text: str) -> str:
        text = nested(Listing(text, path), _variant(tree, name, edits), edits)
        text = spliced(text, dict.fromkeys(_rewordings(text, source, steps_of(text), kept)))
        steps_of(text)
        return text

    return encoded(with_last_line_ended(source.data.decode(encoding), edit))


def _variant(tree: ast.Module, name: str, edits: Sequence[StepEdit]) -> Body:
    """The variant's function, in the syntax tree that the rows come from."""
    routes = (cast(Route, found.origin) for _, found, _ in edits if found)
    return next((route[0][0] for route in routes), cast(Body, Survey(tree).module.names[name]))


def _rewordings(
    text: str, source: Source, rows: Sequence[Row], edits: Sequence[StepEdit]
) -> Iterator[Splice[str]]:
    listing, lines = Listing(text, source.path), ["", *split_lines(text)]
    starts = [0, *accumulate(map(len, lines))]

    def offset(number: int, column: int) -> int:  # a column counts bytes of UTF-8
        return starts[number] + len(lines[number].encode()[:column].decode())

    for row, (new, _, reworded) in zip(rows, edits, strict=True):
        if new is None or row.text == new.text:
            continue
        call = cast(ast.Call, cast(Route, row.origin)[-1][1])
        if reworded:
            above = listing.opening_line(call.lineno)
            mark = indent_of(lines[above]) + comment(f"{REWORDED} {row.text}") + listing.newline
            yield Splice(starts[above], starts[above], mark)
        node = cast(ast.Constant, text_node(call))
        first, last = node.lineno, node.end_lineno or 0
        if any(number in listing.comments for number in range(first, last)):
            listing.refuse("there is a comment inside this step's text", node)
        start, end = offset(first, node.col_offset), offset(last, node.end_col_offset or 0)
        indent, words = indent_of(lines[first]), literal(new.text)
        if start == starts[first] + len(indent):  # on lines of its own already
            words = (listing.newline + indent).join(literals(new.text, indent))
        elif start - starts[first] + len(words) + 2 > WIDTH and text.startswith("):", end):
            inner = indent + ("\t" if "\t" in indent else "    ")
            parts = "".join(listing.newline + inner + part for part in literals(new.text, inner))
            words = f"{parts},{listing.newline}{indent}"
        yield Splice(start, end, words)


def _code(node: object) -> list[object]:
    """A flat list of all that runs, less the steps around it and the stub's markers."""
    match node:
        case list():
            return [part for item in node for part in _code(item)]
        case ast.Pass() | ast.Expr(ast.Call(ast.Attribute(_, "todo"), [])):
            return []
        case ast.With([item], body) if step_call(item) and not item.optional_vars:
            return _code(body)
        case ast.withitem(_, target) if (call := step_call(node)) and step_text(call):
            return _code(target)
        case ast.AST():
            fields = ([name, *_code(value)] for name, value in ast.iter_fields(node))
            return [type(node), *(part for field in fields for part in field), "end"]
    return [repr(node)]
