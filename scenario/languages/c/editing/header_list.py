"""Bringing a doxygen `-#` list in line with the markdown."""

import re
from collections.abc import Sequence
from typing import cast

from scenario.languages.c.doxygen import CommentLine, ListItem
from scenario.languages.c.editing.patch import Patch, one_line_comment
from scenario.languages.c.lexer import Code
from scenario.languages.c.writing import COLUMNS, comment, wrapped
from scenario.languages.interface import StepEdit
from scenario.languages.marks import ADDED, DROPPED, REWORDED

_MARGIN = re.compile(rb"[ \t]*\*?(?!/)")


def rewritten_list(code: Code, edits: Sequence[StepEdit]) -> bytes:
    patch = Patch(code)
    items = [cast(ListItem, edit.found.origin) for edit in edits if edit.found]
    margin = _margin(code, items[0].lines[0])
    columns: list[int] = []  # of the items that enclose the next one, and of its elder sibling
    marks: list[str] = []
    end = None  # of the last item met
    for wanted, found, reworded in edits:
        item = cast(ListItem, found.origin) if found else None
        if wanted:
            column = _column(columns, wanted.depth, item, items[0].column)
            columns[wanted.depth - 1 :] = [column]
            first = f"{margin:{column}}{item.marker if item else '-#'} "
            lines = wrapped(wanted.text, COLUMNS, first, f"{margin:{len(first)}}")
            if item is None and end is None:
                patch.insert_lines(items[0].lines[0].start, lines)
            elif item is None:
                assert end is not None
                patch.replace(end, end, ["", *lines])
            elif found and (wanted.text, column) != (found.text, item.column):
                patch.replace(item.lines[0].start, item.lines[-1].end, lines)
            if item is None:
                marks.append(one_line_comment(f'{ADDED} "{wanted.text}"'))
            elif found and reworded:
                marks.append(one_line_comment(f'{REWORDED} "{found.text}", now "{wanted.text}"'))
        elif item and found:
            for part in (item, *(note for note in item.children if not note.marker)):
                start = len(
                    code.data[: part.lines[0].start].removesuffix(b"\n").removesuffix(b"\r")
                )
                patch.replace(start, part.lines[-1].end, [""])
            marks += [one_line_comment(f'{DROPPED} "{found.text}"'), *comment([*found.notes], 0)]
        if item:
            own = [item, *(note for note in item.children if not note.marker)]
            nested = next((child.lines[0].start for child in item.children if child.marker), None)
            end = max(p.lines[-1].end for p in own if nested is None or p.lines[0].start < nested)

    # No code belongs to one item of such a list, so the marks stand after the header.
    header_end = next(stop for _, stop in code.comments() if stop > items[-1].lines[-1].start)
    if marks:
        patch.put_below(header_end, marks, "")
    return patch.applied()


def _margin(code: Code, line: CommentLine) -> str:
    found = _MARGIN.match(code.data, line.start)
    return found[0].decode().expandtabs().rstrip() if found else ""


def _column(columns: list[int], depth: int, item: ListItem | None, top: int) -> int:
    """An item stays where it is, if it reads as the right depth there."""
    parent = columns[depth - 2] if depth > 1 else -2
    sibling = columns[depth - 1] if len(columns) >= depth else None
    if item and parent + 1 < item.column and (sibling is None or item.column <= sibling + 1):
        return item.column
    return sibling if sibling is not None else parent + 3 if depth > 1 else top
