"""Completing parameters in the markdown, and the markdown's steps in code."""

import re
from collections.abc import Iterator

from lsprotocol import types

from scenario.languages import language_of
from scenario.lsp.cursor import Cursor
from scenario.spec.model import Spec, StepPath
from scenario.suite.drift import wanted_rows

_REST_OF_SPAN = re.compile(r"[^`\s]*`")
_LITERAL = re.compile(r"""(["'])(?:\\.|(?!\1).)*\1""")


def completions(cursor: Cursor) -> list[types.CompletionItem]:
    if not (cursor.test and cursor.test.spec):
        return []
    return [*(_steps if cursor.in_code else _parameters)(cursor, cursor.test.spec)]


def _parameters(cursor: Cursor, spec: Spec) -> Iterator[types.CompletionItem]:
    """Inside backticks: the test's parameters, and then their values."""
    offset = cursor.position.column - 1
    if cursor.line.count("`", 0, offset) % 2 == 0:
        return
    rest = _REST_OF_SPAN.match(cursor.line, offset)
    where = cursor.range(cursor.line.rfind("`", 0, offset) + 1, rest.end() if rest else offset)
    kinds = types.CompletionItemKind
    offers = [(one.name, kinds.Variable, one.description) for one in spec.parameters]
    for one in spec.parameters:
        offers += ((v.text, kinds.Value, v.comment or one.name) for v in one.values if v.text)
    for number, (text, kind, detail) in enumerate(offers):
        edit = types.TextEdit(where, f"{text}`")
        yield types.CompletionItem(
            text, None, kind, detail=detail, sort_text=f"{number:05}", text_edit=edit
        )


def _steps(cursor: Cursor, spec: Spec) -> Iterator[types.CompletionItem]:
    """Offer each step as a literal where one belongs, first those that the code lacks."""
    language, offset = language_of(cursor.file.path.suffix), cursor.position.column - 1
    openings = [*re.finditer(language.step_opening, cursor.line[:offset])]
    if not openings:
        return
    start = openings[-1].end()
    written = _LITERAL.match(cursor.line, start)
    if written and written.end() < offset:
        return
    where = cursor.range(start, written.end() if written else offset)
    quote = cursor.line[start:offset][:1].strip() if cursor.line[start : start + 1] in "\"'" else ""
    there = {row.text for one in cursor.counterparts for row in one.outline.rows}
    path = StepPath()
    for number, row in enumerate(wanted_rows(spec, cursor.file.path)):
        path = (*path[: row.depth - 1], row.text)
        yield types.CompletionItem(
            row.text,
            kind=types.CompletionItemKind.Text,
            detail=f"{spec.path.name}:{row.line}",
            filter_text=quote + row.text,
            sort_text=f"{row.text in there:d}{number:05}",
            text_edit=types.TextEdit(where, language.step_literal(path)),
        )
