"""Bringing the fields of a C test's header in line with the markdown."""

import re
from collections import Counter
from collections.abc import Sequence

from scenario.languages.c.doxygen import CommentLine, ListItem, items_of
from scenario.languages.c.header import Field, Header, HeaderSection, header_of, listed_steps
from scenario.languages.c.header_drift import as_in_header, header_drift, value_items
from scenario.languages.c.lexer import Code
from scenario.languages.c.parameters import documenting_calls, other_documentation
from scenario.languages.c.spelling import header_text, spell_like, unspell
from scenario.languages.c.stub import doc_call, parameter_lines
from scenario.languages.c.writing import (
    COLUMNS,
    DocPatch,
    last_line,
    with_the_same_code,
    wrapped,
)
from scenario.languages.edits import by_hand
from scenario.spec.differences import ListChange, Named, TextChange, field_changes, partners_in
from scenario.spec.model import Parameter, Spec, Value

_FIRST_WORD = re.compile(r"\s*(\S*)\s*")
_ONLY_LITERALS = re.compile(rb'\(\s*\w+(?:[\s,]|"(?:\\.|[^"\\])*+")*+\)')
_VALUE_MARK = re.compile(r"[@\\](?:[cpbe]|ref) ")


def edit_header(code: Code, header: Header, spec: Spec, group: str) -> DocPatch:
    """Rewrite the fields that differ. All other lines keep their bytes."""
    said = as_in_header(code, header, spec, group)
    editor = _HeaderEditor(code, header, spec)
    for change in field_changes(said, spec):
        if isinstance(change, TextChange):
            editor.text(getattr(header, change.field), change._replace(new=change.new or group))
        elif change.owner is None and isinstance(change.new, Parameter) and not change.old:
            editor.add(change.place, change.new)
        else:
            editor.change(change)
    partners = zip(partners_in(said.parameters, spec.parameters), spec.parameters, strict=True)
    editor.write_afresh(dict(partners))
    return editor.patch


def edit_parameter_docs(code: Code, spec: Spec) -> DocPatch:
    """Rewrite each TEST_PARAM_DOC that differs. Refuses one that holds more than literals."""
    patch, docs = DocPatch(code), documenting_calls(code)
    for parameter in (one for one in spec.parameters if one.name in docs):
        bracket = docs[parameter.name]
        for finding in other_documentation(code, bracket, parameter, spec):
            if not (plain := _ONLY_LITERALS.match(code.data, bracket)):
                raise by_hand(finding.message, code.path, finding.line)
            lines = "\n".join(doc_call(parameter, spec)).removeprefix("TEST_PARAM_DOC")[:-1]
            patch.replace(*plain.span(), lines.split("\n"), patch.indent_at(bracket))
    return patch


class _HeaderEditor:
    def __init__(self, code: Code, header: Header, spec: Spec) -> None:
        self.patch, self.parameters, self.spec = DocPatch(code), header.parameters, spec
        self.uses = Counter(section for one in self.parameters for section in one.sections)
        self.afresh: set[HeaderSection] = set()  # those that cannot be edited line by line

    def spelt(self, markdown: str, old: str) -> str:
        return header_text(spell_like(markdown, old, self.spec))

    def text(self, field: Field, change: TextChange) -> None:
        item = field.item
        if change.field == "objective":
            self.patch.reword(item.lines, item.column, self.spelt(change.new, field.text))
        elif change.field == "summary":  # doxygen takes a title from one line
            text = self.spelt(change.new, field.text)
            self.patch.reword(item.lines, _after_first_word(item), text, width=2**30)
        else:
            self.patch.reword(item.lines, item.column, change.new + item.text[len(field.text) :])

    def add(self, place: int, parameter: Parameter) -> None:
        """Write a new `@param`, laid out like its neighbour."""
        section = self.parameters[min(max(place - 1, 0), len(self.parameters) - 1)].sections[0]
        self.patch.insert(_filled(section)[-bool(place)], self.lines(parameter, section), place > 0)

    def lines(self, parameter: Parameter, like: HeaderSection) -> list[str]:
        first = like.comment.lines[like.lines[0].number - like.comment.lines[0].number]
        indent = len(first.text) - len(first.text.lstrip())
        width = _after_first_word(items_of(like.lines)[0]) - indent - len("@param ")
        margin = self.patch.margin(first).ljust(indent)
        return [margin + line for line in parameter_lines(parameter, self.spec, width)]

    def change(self, change: ListChange) -> None:
        """Edit one parameter, or one of its values."""
        owner, place, _, new = change
        parameter = self.parameters[place if owner is None else owner]
        section = parameter.sections[0]
        items, values = items_of(section.lines), value_items(parameter)
        # Beside its values it must be one paragraph, and about no other parameter.
        if len(parameter.sections) + self.uses[section] > 2 or len(items) != len(values) + 1:
            self.afresh.update(parameter.sections)
        elif owner is None and new is None:
            self.afresh.add(section)
        elif owner is None and new:
            self.describe(items[0], parameter.name, parameter.description, *new[:2], bool(values))
        elif isinstance(new, Value) and change.old:
            self.change_value(values[place], change.old, new)
        elif isinstance(new, Value):
            self.add_value(new, [items[0], *values][place], values[max(place - 1, 0) :][:1])
        else:
            self.patch.remove(values[place].lines[0], last_line(values[place]))

    def describe(
        self, item: ListItem, old_name: str, old: str, name: str, text: str, has_values: bool
    ) -> None:
        column = _after_first_word(item)
        first = item.lines[0]
        if name != old_name:
            start = self.patch.data.rindex(
                old_name.encode(), first.start, self.patch.at(first, column)
            )
            room = re.compile(rb"\S*( *)").match(self.patch.data, start)
            assert room is not None
            gap = " " * max(len(room[0]) - len(name), 1) if room[1] else ""
            self.patch.replace(start, room.end(), [name + gap])
        if (spelt := self.spelt(text, old)) != old and text != unspell(old):
            colon = ":" * (has_values and item.text.endswith(":") and not text.endswith(":"))
            self.patch.reword(item.lines, column, spelt + colon)

    def value(self, value: Value, like: ListItem | None) -> str:
        """Spell a value and its comment, with the command that marks its neighbour."""
        mark = like and _VALUE_MARK.match(like.text)
        text = header_text((mark[0] if mark else "@c ") + value.text) if value.text else '""'
        return text + (
            value.comment and f": {self.spelt(value.comment, like.text if like else '')}"
        )

    def change_value(self, item: ListItem, old: Named, new: Value) -> None:
        name = re.compile(rf"(?<![^\s`]){re.escape(header_text(old[0]))}")
        if old[0] and new.text and old[1] == new.comment and (found := name.search(item.text)):
            text = item.text[: found.start()] + header_text(new.text) + item.text[found.end() :]
            self.patch.reword(item.lines, item.text_column, text)
        else:  # a list under a value is part of its comment
            lines = item.lines[0], last_line(item)
            self.patch.reword(lines, item.text_column, self.value(new, item))

    def add_value(self, value: Value, after: ListItem, neighbours: Sequence[ListItem]) -> None:
        like = neighbours[0] if neighbours else None
        column = like.column if like else _after_first_word(after)
        end = last_line(after)
        first = f"{self.patch.margin(end):{column}}{like.marker if like else '-'} "
        rest = self.patch.margin(end).ljust(len(first))
        self.patch.insert(end, wrapped(self.value(value, like), COLUMNS, first, rest), below=True)

    def write_afresh(self, wanted: dict[int | None, Parameter]) -> None:
        """Replace whole `@param`s with what a stub would have for them, which may be nothing."""
        lines: dict[HeaderSection, list[str]] = {section: [] for section in self.afresh}
        for index, (*_, (section, *_)) in enumerate(self.parameters):
            if section in lines and index in wanted:
                lines[section] += self.lines(wanted[index], section)
        for section, new in lines.items():
            old = _filled(section)
            self.patch.remove(old[0], old[-1], new)


def _after_first_word(item: ListItem) -> int:
    """Find the column at which an item's text goes on after a name."""
    first = _FIRST_WORD.match(item.lines[0].text)
    assert first is not None
    return first.end() + (first.end() == first.end(1))


def _filled(section: HeaderSection) -> list[CommentLine]:
    """Give a section's lines less the blank ones that end it."""
    lines = section.lines
    return lines[: max(n for n, line in enumerate(lines, 1) if line.text or n == 1)]


def rewritten_header(code: Code, spec: Spec, group: str) -> bytes:
    """Give the header, and any TEST_PARAM_DOC, the markdown's fields."""
    if b"TEST_PARAM_DOC" in code.masked:
        code = with_the_same_code(code, edit_parameter_docs(code, spec))
    # A header that gets its first value in one round must list all the others in the next.
    for last_round in (False, False, True):
        header = header_of(code)
        if not (drift := next(header_drift(code, header, spec, group), None)):
            return code.data
        if not last_round:
            edited = with_the_same_code(code, edit_header(code, header, spec, group))
            code = edited if _listed(edited) == _listed(code) else code
    assert drift is not None
    raise by_hand(f"the header cannot be edited safely: {drift.message}", code.path, drift.line)


def _listed(code: Code) -> list[tuple[str, int]]:
    return [(item.text, depth) for item, depth in listed_steps(header_of(code))]
