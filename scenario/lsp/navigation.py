"""Going from a step to its other side, outlines, the search for tests, and hovers."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path

from lsprotocol import types

from scenario.checking.check import described_at
from scenario.checking.counterparts import counterparts
from scenario.checking.watch import Watch
from scenario.core.findings import Refusal, WrongCall
from scenario.core.position import Position
from scenario.evidence.history import last_results
from scenario.lsp.cursor import Cursor, OpenFile
from scenario.lsp.texts import Texts
from scenario.spec.model import Note, Row, flatten
from scenario.suite.root import Suite

_MAX_RESULTS = 10  # in a hover


def other_side(cursor: Cursor) -> list[types.Location]:
    return [cursor.texts.location(place) for place in dict.fromkeys(_other_side(cursor))]


def _other_side(cursor: Cursor) -> Iterator[Position]:
    if not (cursor.test and (spec := cursor.test.spec)):
        return
    if cursor.in_code:
        yield from (row.position(spec.path) for row in cursor.steps)
        if not cursor.steps and cursor.on_heading:
            yield Position(spec.path, spec.line)
        return
    if not cursor.counterparts and spec.path != cursor.file.path:  # a link to a pending test
        yield Position(spec.path, spec.line)
    lines = {row.line for row in cursor.steps}
    for path, outline, pairs in cursor.counterparts:
        found = [p.found for p in pairs if p.found and p.wanted and p.wanted.line in lines]
        yield from [row.position(path) for row in found] or [Position(path, outline.line)]


def outline(file: OpenFile, texts: Texts) -> list[types.DocumentSymbol]:
    """The tests of a markdown file, or the variants of an implementation, each with its steps."""

    def symbol(name: str, detail: str, line: int, rows: Iterable[Row]) -> types.DocumentSymbol:
        steps = _step_symbols([*rows], file.path, texts)
        where = texts.range(Position(file.path, line))
        return _symbol(name, types.SymbolKind.Function, where, steps, detail)

    if test := file.implemented:
        own = (one.outline for one in counterparts(file.suite, test) if one.path == file.path)
        return [symbol(one.variant or test.name, "", one.line, one.rows) for one in own]
    specs = (test.spec for test in file.described if test.spec)
    return [symbol(spec.name, spec.summary, spec.line, flatten(spec.steps)) for spec in specs]


def _step_symbols(rows: Sequence[Row], path: Path, texts: Texts) -> list[types.DocumentSymbol]:
    below: dict[int, list[types.DocumentSymbol]] = {}
    for row in reversed(rows):
        children, where = below.pop(row.depth + 1, [])[::-1], texts.range(row.position(path))
        step = _symbol(row.text or "step", types.SymbolKind.String, where, children)
        below.setdefault(row.depth, []).append(step)
    return below.get(1, [])[::-1]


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
    parts = [text for row in cursor.steps[-1:] for text in (row.text, *map(_note, row.notes))]
    if not parts and (spec := cursor.test.spec):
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
    more = len(results) - _MAX_RESULTS
    return "\n".join(lines + [f"- and {more} more"] * (more > 0))


def _as_code(text: str) -> str:
    """A device's words as a code span, in which they cannot become a link or an image."""
    line = " ".join(text.replace("`", "'").split())[:200]
    return f"`{line}`" if line else ""
