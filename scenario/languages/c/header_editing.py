"""Bringing the fields of a C test's header in line with the markdown."""

import re
import sys
from collections import Counter

from scenario.languages.c.doxygen import CommentLine, ListItem, items_of, walk_items
from scenario.languages.c.file import CFile
from scenario.languages.c.header import (
    HeaderField,
    HeaderParameter,
    HeaderSection,
    listed_steps,
)
from scenario.languages.c.header_drift import as_in_header, header_drift, value_items
from scenario.languages.c.parameters import parameter_doc_drift
from scenario.languages.c.spelling import header_text, spell_like, unspell
from scenario.languages.c.stub import doc_call, parameter_lines
from scenario.languages.c.writing import (
    COLUMNS,
    DocPatch,
    last_line,
    wrapped,
)
from scenario.languages.interface import by_hand
from scenario.spec.differences import ListChange, TextChange, field_changes, items_in, partners_in
from scenario.spec.model import Parameter, Spec, Value

_FIRST_WORD = re.compile(r"\s*(\S*)\s*")
_ONLY_LITERALS = re.compile(rb'\(\s*\w+(?:[\s,]|"(?:\\.|[^"\\])*+")*+\)')
_WORD_AND_GAP = re.compile(rb"\S*(?P<gap> *)")
_VALUE_MARK = re.compile(r"[@\\](?:[cpbe]|ref) ")


def rewritten_header(file: CFile, spec: Spec, group: str) -> bytes:
    """Give the header, and any TEST_PARAM_DOC, the markdown's fields."""
    if file.parameter_docs:
        file = _parameter_doc_patch(file, spec).applied_to_the_same_code()
    # A header that gets its first value in one round must list all the others in the next.
    for _ in range(2):
        if not any(header_drift(file, spec, group)):
            return file.code.data
        edited = _header_patch(file, spec, group).applied_to_the_same_code()
        if _listed(edited) == _listed(file):
            file = edited
    drift = next(header_drift(file, spec, group), None)
    if drift:
        raise by_hand(f"the header cannot be edited safely: {drift.message}", file.path, drift.line)
    return file.code.data


def _listed(file: CFile) -> list[tuple[str, int]]:
    return [(item.text, depth) for item, depth in listed_steps(file.header)]


def _header_patch(file: CFile, spec: Spec, group: str) -> DocPatch:
    """Rewrite the fields that differ. All other lines keep their bytes."""
    said = as_in_header(file, spec, group)
    editor = _HeaderEditor(file, spec)
    for change in field_changes(said, spec):
        if isinstance(change, TextChange):
            editor.reword(change.field, change.new or (group if change.field == "group" else ""))
        elif change.owner is None and isinstance(change.new, Parameter) and not change.old:
            editor.add(change.place, change.new)
        else:
            editor.change(change)
    partners = zip(partners_in(said.parameters, spec.parameters), spec.parameters, strict=True)
    editor.write_afresh(dict(partners))
    return editor.patch


def _parameter_doc_patch(file: CFile, spec: Spec) -> DocPatch:
    """Rewrite each TEST_PARAM_DOC that differs. Refuses one that holds more than literals."""
    patch = DocPatch(file)
    for parameter in spec.parameters:
        bracket = file.parameter_docs.get(parameter.name)
        if bracket is None:
            continue
        for finding in parameter_doc_drift(file, parameter, spec):
            arguments = _ONLY_LITERALS.match(file.code.data, bracket)
            if not arguments:
                raise by_hand(finding.message, file.path, finding.line)
            call = "\n".join(doc_call(parameter, spec))
            lines = call.removeprefix("TEST_PARAM_DOC").removesuffix(";").split("\n")
            patch.replace(*arguments.span(), lines, patch.indent_at(bracket))
    return patch


class _HeaderEditor:
    """Collects the edits of a header's fields in a patch."""

    def __init__(self, file: CFile, spec: Spec) -> None:
        self.patch, self.header, self.spec = DocPatch(file), file.header, spec
        self.uses = Counter(section for one in file.header.parameters for section in one.sections)
        self.afresh: set[HeaderSection] = set()  # those that cannot be edited line by line

    def spelt(self, markdown: str, old: str) -> str:
        return header_text(spell_like(markdown, old, self.spec))

    def reword(self, name: str, new: str) -> None:
        """Give the objective, its list, the type, the summary or the group other words."""
        if name == "list":
            self.rewrite_list(self.header.objective_items, new)
            return
        field: HeaderField = getattr(self.header, name)
        item = field.item
        if not new:
            self.patch.remove(item.lines[0], item.lines[-1])
        elif name in ("objective", "type"):
            self.patch.reword(item.lines, item.column, self.spelt(new, field.text))
        elif name == "summary":  # doxygen takes a title from one line
            text = self.spelt(new, field.text)
            self.patch.reword(item.lines, _after_first_word(item), text, width=sys.maxsize)
        else:
            self.patch.reword(item.lines, item.column, new + item.text[len(field.text) :])

    def rewrite_list(self, old: list[ListItem], markdown: str) -> None:
        """Write the objective's list afresh, unless that would lose a block of code or a table."""
        if any(child.verbatim for item, _ in walk_items(old) for child in item.children):
            return
        first, last = old[0].lines[0], last_line(old[-1])
        margin, model = self.patch.margin(last), " ".join(item.text for item in old)
        lines = []
        if not self.header.objective:  # the list may begin on the command's own line
            section = self.header.objective_section
            if section and section.lines[0].number == first.number:
                lines.append(f"{margin} @objective")
        for marker, text in items_in(markdown):
            opening = margin.ljust(old[0].column) + marker
            lines += wrapped(self.spelt(text, model), COLUMNS, opening, margin.ljust(len(opening)))
        self.patch.remove(first, last, lines)

    def add(self, place: int, parameter: Parameter) -> None:
        """Write a new `@param`, laid out like its neighbour."""
        section = self.header.nearest_parameter(place - 1).sections[0]
        old, new = _filled(section), self.parameter_lines(parameter, section)
        if place == 0:
            self.patch.insert(old[0], new, below=False)
        else:
            self.patch.insert(old[-1], new, below=True)

    def parameter_lines(self, parameter: Parameter, like: HeaderSection) -> list[str]:
        first = like.comment.lines[like.lines[0].number - like.comment.lines[0].number]
        indent = len(first.text) - len(first.text.lstrip())
        width = _after_first_word(items_of(like.lines)[0]) - indent - len("@param ")
        margin = self.patch.margin(first).ljust(indent)
        return [margin + line for line in parameter_lines(parameter, self.spec, width)]

    def change(self, change: ListChange) -> None:
        """Edit one parameter, or one of its values."""
        place, new = change.place, change.new
        parameter = self.header.parameters[place if change.owner is None else change.owner]
        section = parameter.sections[0]
        items, values = items_of(section.lines), value_items(parameter)
        # Beside its values it must be one paragraph, and about no other parameter.
        is_shared = len(parameter.sections) > 1 or self.uses[section] > 1
        if is_shared or len(items) != len(values) + 1:
            self.afresh.update(parameter.sections)
        elif isinstance(new, Parameter):
            self.describe(items[0], parameter, new, has_values=bool(values))
        elif change.owner is None:
            self.afresh.add(section)
        elif new is None:
            self.patch.remove(values[place].lines[0], last_line(values[place]))
        elif isinstance(change.old, Value):
            self.change_value(values[place], change.old, new)
        elif place > 0:
            self.add_value(new, after=values[place - 1], like=values[place - 1])
        else:
            self.add_value(new, after=items[0], like=values[0] if values else None)

    def describe(
        self, item: ListItem, old: HeaderParameter, new: Parameter, has_values: bool
    ) -> None:
        """Give a parameter another name or description."""
        column, first = _after_first_word(item), item.lines[0]
        if new.name != old.name:
            name_end = self.patch.word_at(first, column)
            start = self.patch.data.rindex(old.name.encode(), first.start, name_end)
            room = _WORD_AND_GAP.match(self.patch.data, start)
            assert room is not None
            gap = " " * max(len(room[0]) - len(new.name), 1) if room["gap"] else ""
            self.patch.replace(start, room.end(), [new.name + gap])
        text = self.spelt(new.description, old.description)
        if text != old.description and new.description != unspell(old.description):
            if has_values and item.text.endswith(":") and not new.description.endswith(":"):
                text += ":"
            self.patch.reword(item.lines, column, text)

    def spelt_value(self, value: Value, like: ListItem | None) -> str:
        """Spell a value and its comment, with the command that marks its neighbour."""
        model = like.text if like else ""
        mark = _VALUE_MARK.match(model)
        text = header_text((mark[0] if mark else "@c ") + value.text) if value.text else '""'
        return f"{text}: {self.spelt(value.comment, model)}" if value.comment else text

    def change_value(self, item: ListItem, old: Value, new: Value) -> None:
        found = re.search(rf"(?<![^\s`]){re.escape(header_text(old.text))}", item.text)
        if found and old.text and new.text and old.comment == new.comment:
            text = item.text[: found.start()] + header_text(new.text) + item.text[found.end() :]
            self.patch.reword(item.lines, item.text_column, text)
        else:  # a list under a value is part of its comment
            lines = item.lines[0], last_line(item)
            self.patch.reword(lines, item.text_column, self.spelt_value(new, item))

    def add_value(self, value: Value, after: ListItem, like: ListItem | None) -> None:
        column = like.column if like else _after_first_word(after)
        end = last_line(after)
        first = f"{self.patch.margin(end):{column}}{like.marker if like else '-'} "
        rest = self.patch.margin(end).ljust(len(first))
        lines = wrapped(self.spelt_value(value, like), COLUMNS, first, rest)
        self.patch.insert(end, lines, below=True)

    def write_afresh(self, wanted: dict[int | None, Parameter]) -> None:
        """Replace whole `@param`s with what a stub would have for them, which may be nothing."""
        lines: dict[HeaderSection, list[str]] = {section: [] for section in self.afresh}
        for index, parameter in enumerate(self.header.parameters):
            section = parameter.sections[0]
            if section in lines and index in wanted:
                lines[section] += self.parameter_lines(wanted[index], section)
        for section, new in lines.items():
            old = _filled(section)
            self.patch.remove(old[0], old[-1], new)


def _after_first_word(item: ListItem) -> int:
    """Find the column at which an item's text goes on after a name."""
    first = _FIRST_WORD.match(item.lines[0].text)
    assert first is not None
    has_gap = first.end() > first.end(1)
    return first.end() if has_gap else first.end() + 1


def _filled(section: HeaderSection) -> list[CommentLine]:
    """Give a section's lines less the blank ones that end it."""
    lines = section.lines
    while len(lines) > 1 and not lines[-1].text:
        lines.pop()
    return lines
