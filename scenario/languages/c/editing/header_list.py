"""Bringing the `-#` list in a header in line with the markdown."""

from collections.abc import Sequence
from typing import cast

from scenario.languages.c.doxygen import ListItem
from scenario.languages.c.editing.doc_lines import DocPatch
from scenario.languages.c.editing.patch import one_line_comment
from scenario.languages.c.header import header_of
from scenario.languages.c.lexer import Code
from scenario.languages.c.writing import COLUMNS, comment, wrapped
from scenario.languages.interface import StepEdit
from scenario.languages.marks import ADDED, DROPPED, REWORDED


def rewrite_list(code: Code, patch: DocPatch, edits: Sequence[StepEdit]) -> None:
    """Edit the list's items. No code belongs to one of them, so the marks go below the header."""
    items = [cast(ListItem, edit.found.origin) for edit in edits if edit.found]
    margin = patch.margin(items[0].lines[0])
    columns: list[int] = []  # of the items that enclose the next one, and of its elder sibling
    marks: list[str] = []
    end = None  # the last line of the last item met
    for wanted, found, reworded in edits:
        item = cast(ListItem, found.origin) if found else None
        own = [item, *(note for note in item.children if not note.marker)] if item else []
        if wanted:
            column = _column(columns, wanted.depth, item, items[0].column)
            columns[wanted.depth - 1 :] = [column]
            first = f"{margin:{column}}{item.marker if item else '-#'} "
            lines = wrapped(wanted.text, COLUMNS, first, f"{margin:{len(first)}}")
            if not (item and found):
                patch.insert(end or items[0].lines[0], lines, below=end is not None)
                marks.append(one_line_comment(f'{ADDED} "{wanted.text}"'))
            elif (wanted.text, column) != (found.text, item.column):
                patch.remove(item.lines[0], item.lines[-1], lines)
            if found and reworded:
                marks.append(one_line_comment(f'{REWORDED} "{found.text}", now "{wanted.text}"'))
        elif found:
            for part in own:
                patch.remove(part.lines[0], part.lines[-1])
            marks += [one_line_comment(f'{DROPPED} "{found.text}"'), *comment([*found.notes], 0)]
        if item:
            nested = next((child.lines[0].start for child in item.children if child.marker), None)
            end = [p for p in own if nested is None or p.lines[0].start < nested][-1].lines[-1]
    if marks:
        ends = (section.comment.span[1] for section in header_of(code).sections)
        patch.put_below(next(at for at in ends if at > items[-1].lines[-1].start), marks, "")


def _column(columns: list[int], depth: int, item: ListItem | None, top: int) -> int:
    """Choose an item's column. It stays where it is, if it reads as the right depth there."""
    parent = columns[depth - 2] if depth > 1 else -2
    sibling = columns[depth - 1] if len(columns) >= depth else None
    if item and parent + 1 < item.column and (sibling is None or item.column <= sibling + 1):
        return item.column
    return sibling if sibling is not None else parent + 3 if depth > 1 else top
