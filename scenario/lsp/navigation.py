"""The answers that change nothing: a step's other side, outlines, search, hovers and completion."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from lsprotocol import types

from scenario.checking.check import described_at
from scenario.checking.watch import Watch
from scenario.core.findings import Refusal, WrongCall
from scenario.core.position import Position
from scenario.evidence.history import last_results
from scenario.languages import language_of
from scenario.lsp.cursor import Cursor
from scenario.lsp.texts import Texts
from scenario.spec.model import Note, Row, Spec, StepPath, flatten
from scenario.suite.drift import wanted_rows
from scenario.suite.root import Suite

_MAX_RESULTS = 10  # in a hover
_REST_OF_SPAN = re.compile(r"[^`\s]*`")
_LITERAL = re.compile(r"""(["'])(?:\\.|(?!\1).)*\1""")


def other_side(cursor: Cursor) -> list[types.Location]:
    """From markdown the places in the code, and from code the place in the markdown."""
    return [cursor.texts.location(place) for place in dict.fromkeys(_other_side(cursor))]


def _other_side(cursor: Cursor) -> Iterator[Position]:
    spec = cursor.test.spec if cursor.test else None
    if spec is None:
        return
    if cursor.in_code:
        yield from (row.position(spec.path) for row in cursor.steps)
        if not cursor.steps and cursor.on_heading:
            yield Position(spec.path, spec.line)
        return
    if not cursor.counterparts and spec.path != cursor.file.path:  # a link to a pending test
        yield Position(spec.path, spec.line)
    lines = {row.line for row in cursor.steps}
    for code in cursor.counterparts:
        places = [
            pair.found.position(code.path)
            for pair in code.pairs
            if pair.found and pair.wanted and pair.wanted.line in lines
        ]
        yield from places or [Position(code.path, code.outline.line)]


def outline(cursor: Cursor) -> list[types.DocumentSymbol]:
    """The tests of a markdown file, or the variants of an implementation, each with its steps."""
    file, texts = cursor.file, cursor.texts

    def symbol(name: str, detail: str, line: int, rows: Iterable[Row]) -> types.DocumentSymbol:
        steps = _step_symbols(list(rows), file.path, texts)
        where = texts.range(Position(file.path, line))
        return _symbol(name, types.SymbolKind.Function, where, steps, detail)

    if test := file.implemented:
        own = (one.outline for one in cursor.counterparts_here)
        return [symbol(one.variant or test.name, "", one.line, one.rows) for one in own]
    specs = (test.spec for test in file.described if test.spec)
    return [symbol(spec.name, spec.summary, spec.line, flatten(spec.steps)) for spec in specs]


def _step_symbols(rows: Sequence[Row], path: Path, texts: Texts) -> list[types.DocumentSymbol]:
    """Nest the steps. They are taken from the last, so that each finds its sub-steps made."""
    by_depth: dict[int, list[types.DocumentSymbol]] = {}
    for row in reversed(rows):
        children = by_depth.pop(row.depth + 1, [])[::-1]
        where = texts.range(row.position(path))
        step = _symbol(row.text or "step", types.SymbolKind.String, where, children)
        by_depth.setdefault(row.depth, []).append(step)
    return by_depth.get(1, [])[::-1]


def _symbol(
    name: str,
    kind: types.SymbolKind,
    where: types.Range,
    children: list[types.DocumentSymbol],
    detail: str = "",
) -> types.DocumentSymbol:
    ranges = [where, *(child.range for child in children)]
    whole = types.Range(min(one.start for one in ranges), max(one.end for one in ranges))
    return types.DocumentSymbol(name, kind, whole, where, detail or None, children=children)


def search(watch: Watch, query: str, texts: Texts) -> Iterator[types.SymbolInformation]:
    """The tests that have every word of the query in their reference, summary or id."""
    words = query.lower().split()
    for test in watch.report().tests:
        if all(word in f"{test.reference} {test.summary} {test.id}".lower() for word in words):
            place = described_at(watch.suite, test)
            start = types.Position(place.line - 1, 0)
            yield types.SymbolInformation(
                name=test.reference,
                kind=types.SymbolKind.Function,
                location=types.Location(texts.uri(place.path), types.Range(start, start)),
                container_name=test.summary,
            )


def hover(cursor: Cursor) -> types.Hover | None:
    """A step with its notes, or else the test's objective; then the test's last results."""
    if not cursor.test or not (cursor.steps or cursor.on_heading):
        return None
    spec, parts = cursor.test.spec, []
    if cursor.steps:
        step = cursor.steps[-1]
        parts = [step.text, *map(_note, step.notes)]
    elif spec:
        parts = [f"**{spec.summary}**", spec.objective, *map(_note, spec.notes)]
    text = "\n\n".join([*parts, _last_results(cursor.suite, cursor.test.reference)])
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, text))


def _note(note: Note) -> str:
    margin = {"prose": "", "advice": "> ", "verbatim": "    "}[note.kind]
    return "\n".join(margin + line for line in note.text.split("\n"))


def _last_results(suite: Suite, reference: str) -> str:
    try:
        entries = last_results(suite, reference)
    except (WrongCall, Refusal, OSError) as error:
        return f"The results of `{reference}` cannot be read: {_as_code(str(error))}"
    if not entries:
        return f"`{reference}` has not been run yet."
    run = entries[0].run
    started = datetime.fromtimestamp(run.started)
    lines = [
        f"Last result of `{reference}`, in run {run.id} of {started:%Y-%m-%d %H:%M}:",
        "",
    ]
    # A failure must not be among those that are left out.
    results = sorted((entry.result for entry in entries), key=lambda one: one.outcome == "passed")
    for result in results[:_MAX_RESULTS]:
        values = (f"{name}={value}" for name, value in result.combination.items())
        case = _as_code(" ".join([result.target, *values]))
        lines.append(f"- **{result.outcome}** {case} {_as_code(result.reason)}".rstrip())
    if len(results) > _MAX_RESULTS:
        lines.append(f"- and {len(results) - _MAX_RESULTS} more")
    return "\n".join(lines)


def _as_code(text: str) -> str:
    """A device's words as a code span, in which they cannot become a link or an image."""
    line = " ".join(text.replace("`", "'").split())[:200]
    return f"`{line}`" if line else ""


def completions(cursor: Cursor) -> list[types.CompletionItem]:
    if not (cursor.test and cursor.test.spec):
        return []
    if cursor.in_code:
        return list(_step_completions(cursor, cursor.test.spec))
    return list(_parameter_completions(cursor, cursor.test.spec))


def _parameter_completions(cursor: Cursor, spec: Spec) -> Iterator[types.CompletionItem]:
    """Inside backticks: the test's parameters, and then their values."""
    offset = cursor.position.column - 1
    if cursor.line.count("`", 0, offset) % 2 == 0:
        return
    rest = _REST_OF_SPAN.match(cursor.line, offset)
    where = cursor.range(cursor.line.rfind("`", 0, offset) + 1, rest.end() if rest else offset)
    kinds = types.CompletionItemKind
    offers = [(one.name, kinds.Variable, one.description) for one in spec.parameters]
    for parameter in spec.parameters:
        for value in parameter.values:
            if value.text:
                offers.append((value.text, kinds.Value, value.comment or parameter.name))
    for number, (text, kind, detail) in enumerate(offers):
        edit = types.TextEdit(where, f"{text}`")
        yield types.CompletionItem(
            text, None, kind, detail=detail, sort_text=f"{number:05}", text_edit=edit
        )


def _step_completions(cursor: Cursor, spec: Spec) -> Iterator[types.CompletionItem]:
    """Offer each step as a literal where one belongs, first those that the code lacks."""
    language, offset = language_of(cursor.file.path.suffix), cursor.position.column - 1
    openings = list(re.finditer(language.step_opening, cursor.line[:offset]))
    if not openings:
        return
    start = openings[-1].end()
    written = _LITERAL.match(cursor.line, start)
    if written and written.end() < offset:
        return
    where = cursor.range(start, written.end() if written else offset)
    typed = cursor.line[start:offset]
    quote = typed[0] if typed.startswith(('"', "'")) else ""
    in_code = {row.text for one in cursor.counterparts for row in one.outline.rows}
    path = StepPath()
    for number, row in enumerate(wanted_rows(spec, cursor.file.path)):
        path = (*path[: row.depth - 1], row.text)
        yield types.CompletionItem(
            row.text,
            kind=types.CompletionItemKind.Text,
            detail=f"{spec.path.name}:{row.line}",
            filter_text=quote + row.text,
            sort_text=f"{row.text in in_code:d}{number:05}",
            text_edit=types.TextEdit(where, language.step_literal(path)),
        )
