"""Rewriting a test's summary, objective, group, parameters and values in place."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile

from scenario.spec.field_changes import ListChange, Named, TextChange, field_changes
from scenario.spec.markdown.editing import DocumentEditor, LineEdit, text_of
from scenario.spec.markdown.fields import with_fields_unlisted
from scenario.spec.markdown.syntax import ITEM_MARKER, label_in, split_at_labels
from scenario.spec.markdown.tree import Block
from scenario.spec.model import Parameter, Spec, collapse

_SEPARATOR = re.compile(r"`+[^`]*`+(\s*:|\s+[-\u2013\u2014]+)")


def field_edits(editor: DocumentEditor, old: Spec, new: Spec) -> Iterator[LineEdit]:
    """The edits that give a test's section the fields of another spec."""
    section = _SectionEditor(editor, old)
    if not old.parameters and new.parameters:
        entries = [line for entry in new.parameters for line in section.entry(entry, "- ")]
        yield section.after_objective([*editor.wrapped("Parameters:"), editor.newline, *entries])
    for change in field_changes(old, new):
        if isinstance(change, TextChange):
            yield section.text_edit(change)
        elif old.parameters:
            yield from section.list_edits(change)


class _SectionEditor:
    def __init__(self, editor: DocumentEditor, spec: Spec) -> None:
        self.editor, self.spec = editor, spec
        blocks = editor.document.blocks
        start = bisect_left(blocks, spec.line, key=lambda block: block.line)
        self.heading = blocks[start]
        later = (blocks[index] for index in range(start + 1, len(blocks)))
        self.body = list(takewhile(lambda block: not 0 < block.level <= self.heading.level, later))

    def paragraphs(self) -> Iterator[Block]:
        """The section's paragraphs, as the reader cuts them."""
        for block in with_fields_unlisted(self.body):
            if block.kind == "paragraph":
                yield from split_at_labels(block)

    def objective(self) -> Block:
        return next(b for b in self.paragraphs() if collapse(b.text) == self.spec.objective)

    def after_objective(self, lines: list[str]) -> LineEdit:
        end, blank = self.objective().last_line, [self.editor.newline]
        crowded = "".join(self.editor.lines[end : end + 1]).strip()
        return end, end, blank + lines + blank * bool(crowded)

    def text_edit(self, change: TextChange) -> LineEdit:
        editor = self.editor
        if change.field == "objective":
            return editor.reworded(self.objective(), change.new)
        if change.field == "summary":
            heading = self.heading
            name = editor.lines[heading.line - 1].partition(":")[0]
            line = f"{name}: {change.new}{editor.asides(heading)}{editor.newline}"
            return heading.line - 1, max(heading.line, heading.last_line - 1), [line]
        if not change.old:
            return self.after_objective(editor.wrapped(f"Group: {change.new}"))
        paragraphs = self.paragraphs()
        label = next(block for block in paragraphs if label_in(block)[0] == "group")
        holder = label if label_in(label)[1] else next(paragraphs)
        return editor.reworded(holder, change.new.join(collapse(holder.text).rsplit(change.old, 1)))

    def list_edits(self, change: ListChange) -> Iterator[LineEdit]:
        editor, (owner, place, old, new) = self.editor, change
        items = [editor.items[parameter.line] for parameter in self.spec.parameters]
        if owner is not None:
            parent = items[owner]
            items = [item for b in parent.children if b.kind == "list" for item in b.children]
        if new and not old:
            if items:
                marker = self.marker(items[max(place - 1, 0)])
                at = editor.end_of(items[place - 1]) if place else items[0].line - 1
            else:
                marker, at = " " * len(self.marker(parent)) + "- ", editor.end_of(parent)
            yield at, at, self.entry(new, marker)
        elif not new:
            item = items[place]
            yield item.line - 1, editor.end_of(item) if item is items[-1] else item.last_line, []
        else:
            first = text_of(items[place])
            separator = _SEPARATOR.match(first.text)
            yield editor.reworded(first, _words(new, separator[1] if separator else ":"))
            for block in items[place].children:  # further paragraphs are part of the old text
                if block.line > first.line and block.kind != "list" and not block.is_comment:
                    blank_above = not editor.lines[block.line - 2].strip()
                    yield block.line - 1 - blank_above, block.last_line, []

    def marker(self, item: Block) -> str:
        marker = ITEM_MARKER.match(self.editor.lines[item.line - 1])
        return marker[0].expandtabs(4) if marker else "- "

    def entry(self, entry: Named, marker: str) -> list[str]:
        """The lines of a new value, or of a new parameter with its values."""
        lines = self.editor.wrapped(_words(entry, ":"), marker)
        for value in entry.values if isinstance(entry, Parameter) else ():
            lines += self.entry(value, " " * len(marker) + "- ")
        return lines


def _words(entry: Named, separator: str) -> str:
    name, text = entry[:2]
    return f"`{name or ' '}`" + (text and f"{separator} {text}")
