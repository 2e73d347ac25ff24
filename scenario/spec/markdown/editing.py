"""Rewriting a test's fields and steps in place. Lines that need no change keep their bytes."""

import re
from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from scenario.core.text import (
    Splice,
    TextBuffer,
    indent_of,
    missing_line_end,
    without_line_end,
    wrap,
)
from scenario.spec.differences import (
    ListChange,
    Named,
    TextChange,
    field_changes,
    items_in,
    name_and_text,
    objective_list,
)
from scenario.spec.markdown.blocks import Block, asides_in, parse_blocks
from scenario.spec.markdown.section import with_fields_unlisted
from scenario.spec.markdown.syntax import ITEM_MARKER, WIDTH, label_in, split_at_labels
from scenario.spec.model import Note, Pair, Parameter, Row, Spec, Value, collapse

_BEFORE_THE_TEXT = re.compile(
    r"(?P<marker>[ \t]*(?:(?:\d+[.)]|[-*+])[ \t]+)?)(?P<task_box>(?:\[[ xX]\][ \t]+)?)"
)
_AFTER_THE_NAME = re.compile(r"`+[^`]*`+(?P<separator>\s*:|\s+[-\u2013\u2014]+)")


class DocumentEditor:
    """A document's text and its blocks. Lines count from 1, and each has its line end."""

    def __init__(self, text: str, path: Path) -> None:
        self._added_line_end = missing_line_end(text)
        self.buffer = TextBuffer(text + self._added_line_end)
        self.document = parse_blocks(text.removeprefix("\ufeff"), path)
        self.items = {item.line: item for item in _items(self.document.blocks)}  # by first line

    def applied(self, splices: Iterable[Splice[str]]) -> str:
        """Give the text with the splices made."""
        return self.buffer.spliced(splices).removesuffix(self._added_line_end)

    def line(self, number: int) -> str:
        return self.buffer.lines[number - 1]

    def lines(self, first: int, stop: int) -> list[str]:
        return self.buffer.lines[first - 1 : stop - 1]

    def replaced(self, first: int, last: int, lines: Iterable[str]) -> Splice[str]:
        return self.buffer.splice_of_lines(first, last + 1, "".join(lines))

    def inserted(self, above: int, lines: Iterable[str]) -> Splice[str]:
        return self.buffer.splice_of_lines(above, above, "".join(lines))

    def paragraph_below(self, last: int, lines: Iterable[str]) -> Splice[str]:
        """Insert a block below a line, with a blank line on either side."""
        newline = self.buffer.newline
        is_followed = any(line.strip() for line in self.lines(last + 1, last + 2))
        return self.inserted(last + 1, [newline, *lines, newline if is_followed else ""])

    def removed(self, block: Block) -> Splice[str]:
        """Take out a block, with the blank line above it."""
        start = block.line if self.line(block.line - 1).strip() else block.line - 1
        return self.replaced(start, self.last_filled_line(block.last_line), [])

    def last_filled_line(self, last: int) -> int:
        """Find the nearest line that is not blank, from this one up."""
        while not self.line(last).strip():
            last -= 1
        return last

    def wrapped(self, text: str, marker: str = "", task_box: str = "") -> list[str]:
        """Write the lines of a paragraph, which may follow a list marker and a task box."""
        lines = wrap(text, WIDTH, marker + task_box, " " * _width(marker))
        return [line + self.buffer.newline for line in lines]

    def reworded_lines(self, paragraph: Block, text: str) -> list[str]:
        """Write a paragraph in other words. Its marker, task box, footnotes and comments stay."""
        start = _BEFORE_THE_TEXT.match(self.line(paragraph.line))
        assert start is not None
        return self.wrapped(text + self.asides(paragraph), start["marker"], start["task_box"])

    def reworded(self, paragraph: Block, text: str) -> Splice[str]:
        lines = self.reworded_lines(paragraph, text)
        return self.replaced(paragraph.line, paragraph.last_line, lines)

    def asides(self, block: Block) -> str:
        """Give a block's footnote marks and comments, to be put after its new words."""
        found = asides_in("\n".join(self.document.source(block)), self.document.footnotes)
        return "".join(f" {collapse(one[0])}" if one["comment"] else one[0] for one in found)


def _items(blocks: list[Block]) -> Iterator[Block]:
    for block in blocks:
        if block.kind == "item":
            yield block
        yield from _items(block.children)


def _first_paragraph(item: Block) -> Block:
    return next(child for child in item.children if not child.is_comment)


def _width(text: str) -> int:
    return len(text.expandtabs(4))


# A test's summary, objective, type, group, parameters and values.


def field_edits(
    editor: DocumentEditor, old: Spec, new: Spec, remembered: Collection[Value] = ()
) -> Iterator[Splice[str]]:
    """Give a test's section the fields of another spec. `remembered` values leave a comment."""
    fields = _FieldEditor(editor, old)
    for change in field_changes(old, new):
        if isinstance(change, TextChange):
            yield fields.text_edit(change)
        elif old.parameters:
            yield from fields.list_edits(change, remembered)
    if new.parameters and not old.parameters:
        yield fields.first_parameters(new.parameters)


class _FieldEditor:
    def __init__(self, editor: DocumentEditor, spec: Spec) -> None:
        self._editor, self._spec = editor, spec
        blocks = editor.document.blocks
        start = bisect_left(blocks, spec.line, key=lambda block: block.line)
        self._heading = blocks[start]
        end = start + 1
        while end < len(blocks) and not 0 < blocks[end].level <= self._heading.level:
            end += 1
        self._body = blocks[start + 1 : end]

    def first_parameters(self, parameters: Iterable[Parameter]) -> Splice[str]:
        lines = [*self._editor.wrapped("Parameters:"), self._editor.buffer.newline]
        for parameter in parameters:
            lines += self._entry_lines(parameter, "- ")
        return self._after_objective(lines)

    def text_edit(self, change: TextChange) -> Splice[str]:
        if change.field == "objective":
            return self._editor.reworded(self._objective(), change.new)
        if change.field == "summary":
            return self._summary_edit(change.new)
        if change.field == "list":
            return self._objective_list_edit(change.new)
        return self._label_edit(*change)

    def _summary_edit(self, summary: str) -> Splice[str]:
        editor, heading = self._editor, self._heading
        name = editor.line(heading.line).partition(":")[0]
        line = f"{name}: {summary}{editor.asides(heading)}{editor.buffer.newline}"
        last = max(heading.line, heading.last_line - 1)  # a line of dashes under it stays
        return editor.replaced(heading.line, last, [line])

    def _label_edit(self, name: str, old: str, new: str) -> Splice[str]:
        paragraphs = self._paragraphs()
        label = next((block for block in paragraphs if label_in(block).name == name), None)
        if label is None:
            return self._after_objective(self._editor.wrapped(f"{name.capitalize()}: {new}"))
        holder = next(paragraphs, label) if label_in(label).stands_alone else label
        text = collapse(holder.text)
        return self._editor.reworded(
            holder, new.join(text.rsplit(old, 1)) if old else f"{text} {new}"
        )

    def _objective_list_edit(self, text: str) -> Splice[str]:
        editor, old = self._editor, self._objective_list()
        lines = [line for marker, item in items_in(text) for line in editor.wrapped(item, marker)]
        if old is None:
            return editor.paragraph_below(self._objective().last_line, lines)
        return editor.replaced(old.line, editor.last_filled_line(old.last_line), lines)

    def list_edits(
        self, change: ListChange, remembered: Collection[Value]
    ) -> Iterator[Splice[str]]:
        """Add, remove or reword a parameter or a value."""
        editor, parent = self._editor, None
        items = [editor.items[parameter.line] for parameter in self._spec.parameters]
        if change.owner is not None:
            parent = items[change.owner]
            lists = (block for block in parent.children if block.kind == "list")
            items = [item for block in lists for item in block.children]
        if isinstance(change.old, Value) and change.old in remembered:
            yield self._as_comment(change.old, items[0])
        if change.new is None:
            item = items[change.place]
            last = editor.last_filled_line(item.last_line) if item is items[-1] else item.last_line
            yield editor.replaced(item.line, last, [])
        elif change.old is not None:
            yield from self._rewording(items[change.place], change.new)
        elif change.place:
            above = items[change.place - 1]
            yield self._below(above, self._entry_lines(change.new, self._marker(above)))
        elif items:
            lines = self._entry_lines(change.new, self._marker(items[0]))
            yield editor.inserted(items[0].line, lines)
        elif parent:
            marker = " " * len(self._marker(parent)) + "- "
            yield self._below(parent, self._entry_lines(change.new, marker))

    def _as_comment(self, value: Value, first: Block) -> Splice[str]:
        """Keep what was said of a value that goes, in an HTML comment above its list."""
        marker = self._marker(first)
        indent, newline = marker.removesuffix(marker.lstrip()), self._editor.buffer.newline
        text = f"The value {value.text} was dropped: {value.comment}".replace("-->", "- ->")
        return self._editor.inserted(first.line, [f"{indent}<!-- {text} -->{newline}"])

    def _rewording(self, item: Block, entry: Named) -> Iterator[Splice[str]]:
        editor, first = self._editor, _first_paragraph(item)
        named = _AFTER_THE_NAME.match(first.text)
        yield editor.reworded(first, _entry_text(entry, named["separator"] if named else ":"))
        for block in item.children:  # further paragraphs are part of the old text
            if block.line > first.line and block.kind != "list" and not block.is_comment:
                yield editor.removed(block)

    def _paragraphs(self) -> Iterator[Block]:
        """Give the section's paragraphs, cut as the reader cuts them."""
        for block in with_fields_unlisted(self._body):
            if block.kind == "paragraph":
                yield from split_at_labels(block)

    def _objective(self) -> Block:
        return next(b for b in self._paragraphs() if collapse(b.text) == self._spec.objective)

    def _objective_list(self) -> Block | None:
        note = objective_list(self._spec)
        return next((block for block in self._body if note and block.line == note.line), None)

    def _after_objective(self, lines: list[str]) -> Splice[str]:
        last = self._editor.last_filled_line(
            (self._objective_list() or self._objective()).last_line
        )
        return self._editor.paragraph_below(last, lines)

    def _below(self, item: Block, lines: list[str]) -> Splice[str]:
        return self._editor.inserted(self._editor.last_filled_line(item.last_line) + 1, lines)

    def _marker(self, item: Block) -> str:
        marker = ITEM_MARKER.match(self._editor.line(item.line))
        return marker[0].expandtabs(4) if marker else "- "

    def _entry_lines(self, entry: Named, marker: str) -> list[str]:
        """Write a new value, or a new parameter with its values."""
        lines = self._editor.wrapped(_entry_text(entry, ":"), marker)
        if isinstance(entry, Parameter):
            for value in entry.values:
                lines += self._entry_lines(value, " " * len(marker) + "- ")
        return lines


def _entry_text(entry: Named, separator: str) -> str:
    name, text = name_and_text(entry)
    quoted = f"`{name or ' '}`"
    return f"{quoted}{separator} {text}" if text else quoted


# A test's steps, with their notes and in the list's own style.


class _StepLines(NamedTuple):
    """One step's lines, up to the next step."""

    marker: re.Match[str]
    text: list[str]
    notes: list[str]
    others: list[str]  # what follows that is not its own, such as a later note of its parent
    gap: list[str]  # blank lines


def step_edit(editor: DocumentEditor, old: Sequence[Row], pairs: Sequence[Pair]) -> Splice[str]:
    """Rewrite a test's steps. Each pair is a row as it shall be and the old row that it was."""
    top_rows = [row for row in old if row.depth == 1]
    last_line = editor.items[top_rows[-1].line].last_line
    stops = [*(row.line for row in old[1:]), last_line + 1]
    steps = {row.line: _step_lines(editor, row, stop) for row, stop in zip(old, stops, strict=True)}
    first, last = steps[old[0].line], steps[old[-1].line]
    usual_gap = [] if first.notes or first is last else first.gap
    numbers = [steps[row.line].marker["number"] for row in top_rows]
    markers = _ListMarkers(old, steps, counting=len(numbers) < 2 or len(set(numbers)) > 1)

    lines: list[str] = []
    gap: list[str] = []
    for pair in pairs:
        wanted, found = pair.wanted, pair.found
        if wanted and found:
            step = steps[found.line]
            if found.text != wanted.text:
                paragraph = _first_paragraph(editor.items[found.line])
                comments = editor.lines(found.line, paragraph.line)
                step = step._replace(text=comments + editor.reworded_lines(paragraph, wanted.text))
            marker = markers.next(wanted.depth, step if found.depth == wanted.depth else None)
            lines += gap + _with_marker(step, marker)
            gap = usual_gap if found.line == old[-1].line else step.gap
        elif wanted:
            lines += gap + editor.wrapped(wanted.text, markers.next(wanted.depth, None))
            gap = usual_gap
        elif found:
            step = steps[found.line]
            lines += _notes_as_comment(found, step, markers.text_column, editor.buffer.newline)
            lines += step.others
    return editor.replaced(old[0].line, last_line, lines + last.gap)


def note_edit(editor: DocumentEditor, row: Row, old: Note | None, text: str) -> Splice[str]:
    """Give a step a first note, or reword a paragraph under it, or with no `text` delete that."""
    item = editor.items[row.line]
    if old is None:
        marker = ITEM_MARKER.match(editor.line(row.line))
        assert marker is not None
        lines = editor.wrapped(text, " " * _width(marker[0]))
        return editor.paragraph_below(_first_paragraph(item).last_line, lines)
    paragraph = next(block for block in item.children if block.last_line >= old.line)
    return editor.reworded(paragraph, text) if text else editor.removed(paragraph)


def _step_lines(editor: DocumentEditor, row: Row, stop: int) -> _StepLines:
    item = editor.items[row.line]
    marker = ITEM_MARKER.match(without_line_end(editor.line(row.line)))
    assert marker is not None
    notes = _first_paragraph(item).last_line + 1
    gap = editor.last_filled_line(stop - 1) + 1
    others = min(item.last_line + 1, gap)
    return _StepLines(
        marker,
        text=editor.lines(row.line, notes),
        notes=editor.lines(notes, others),
        others=editor.lines(others, gap),
        gap=editor.lines(gap, stop),
    )


def _with_marker(step: _StepLines, marker: str) -> list[str]:
    first, *more = step.text
    rest = _shifted([*more, *step.notes], _width(marker) - _width(step.marker[0]))
    return [marker + first[step.marker.end() :], *rest, *step.others]


def _notes_as_comment(row: Row, step: _StepLines, column: int, newline: str) -> list[str]:
    """Keep the notes of a step that is gone in a comment, for a person to place."""
    if not any(line.strip() for line in step.notes):
        return []
    indent = " " * column
    opening = f'{indent}<!-- The code dropped the step "{row.text}". Its notes:{newline}'
    notes = _shifted(step.notes, column - _width(step.marker[0]))
    return [*(line.replace("-->", "- ->") for line in (opening, *notes)), f"{indent}-->{newline}"]


def _shifted(lines: list[str], columns: int) -> list[str]:
    """Move lines to the right, or to the left if `columns` is negative."""

    def moved(line: str) -> str:
        indent = indent_of(line)
        return " " * max(_width(indent) + columns, 0) + line.removeprefix(indent)

    return [moved(line) if columns and line.strip() else line for line in lines]


class _ListMarkers:
    """Writes list markers in the style that the document has at each depth."""

    def __init__(self, old: Sequence[Row], steps: dict[int, _StepLines], counting: bool) -> None:
        self._counting = counting  # if not, every item has the number 1
        self._styles: dict[int, re.Match[str]] = {}
        self._offsets: dict[int, int] = {}  # of a marker from where its parent's text starts
        columns = [0]
        for row in old:
            marker = steps[row.line].marker
            offset = _width(marker["indent"]) - columns[row.depth - 1]
            self._styles.setdefault(row.depth, marker)
            self._offsets.setdefault(row.depth, max(offset, 0))
            columns[row.depth :] = [_width(marker[0])]
        # By depth, for the item that was written last and for those around it.
        self._numbers = [0]
        self._text_columns = [0]

    @property
    def text_column(self) -> int:
        return self._text_columns[-1]

    def next(self, depth: int, step: _StepLines | None) -> str:
        """Write the marker of the next item, which is like the step's own if one is given."""
        has_sibling = depth < len(self._numbers)
        number = self._numbers[depth] + 1 if has_sibling and self._counting else 1
        column = self._text_columns[depth - 1] + self._offsets.get(depth, 0)
        style = step.marker if step else self._styles.get(depth)
        if style is None:
            marker = " " * column + "- "
        else:
            indent = style["indent"] if _width(style["indent"]) == column else " " * column
            sign = style["bullet"] or f"{number}{style['dot']}"
            marker = indent + sign + (style["space"] or " ")
        self._numbers[depth:] = [number]
        self._text_columns[depth:] = [_width(marker)]
        return marker
