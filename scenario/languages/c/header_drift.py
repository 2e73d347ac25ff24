"""Where a C test's header, or its TE_TEST_NAME, says something else than the markdown."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from scenario.core.findings import Finding
from scenario.core.patterns import regex
from scenario.core.position import Position
from scenario.languages.c.doxygen import ListItem, items_of
from scenario.languages.c.file import CFile
from scenario.languages.c.header import Header, HeaderParameter, HeaderSection
from scenario.languages.c.lexer import Code, lex, text_of
from scenario.languages.c.parameters import documentation, may_leave_values_out
from scenario.languages.c.spelling import decoded, header_text, reads_the_same, spell, unspell
from scenario.spec.differences import (
    ListChange,
    TextChange,
    field_changes,
    items_in,
    name_and_text,
    objective_list,
    partners_in,
)
from scenario.spec.model import Note, Parameter, Spec, Value, collapse
from scenario.spec.wording import bare_words

_TEST_NAME = regex(rb'\s*TE_TEST_NAME\s+((?:" *"\s*)+)')


class _Drift(NamedTuple):
    """One field that differs."""

    message: str
    section: HeaderSection
    line: int  # in the markdown
    wording: tuple[str, str] | None = None  # the markdown's text and the header's


def header_drift(file: CFile, spec: Spec, group: str) -> Iterator[Finding]:
    """Warn of each field that differs, with both of its values."""
    said = as_in_header(file, spec, group)
    if said == spec:
        return
    told = set()  # two values that differ in one list have one message
    for change in field_changes(said, spec):
        if isinstance(change, TextChange):
            drift = _text_drift(change, file.header, spec, group)
        else:
            drift = _list_drift(change, file.header, said, spec)
        if drift.message not in told:
            told.add(drift.message)
            yield Finding.at(
                Position(file.path, drift.section.lines[0].number),
                "header-drift",
                drift.message,
                severity="warning",
                related=Position(spec.path, drift.line),
                wording=drift.wording,
            )


def _text_drift(change: TextChange, header: Header, spec: Spec, group: str) -> _Drift:
    names = {"group": "@ingroup", "list": "the list under the objective"}
    what, found = names.get(change.field, f"the {change.field}"), collapse(change.old)
    wanted = collapse(change.new) or (group if change.field == "group" else "")
    message = f'{what} is "{found}" here and "{wanted}" in {spec.path.name}'
    is_list = change.field == "list"
    section = header.objective_section if is_list else getattr(header, change.field).section
    assert section is not None
    return _Drift(message, section, spec.line, (wanted, found))


def _list_drift(change: ListChange, header: Header, said: Spec, spec: Spec) -> _Drift:
    """Describe a parameter, or a value of one, that differs."""
    here, there, document = change.old, change.new, spec.path.name
    if change.owner is None:  # a parameter that the header lacks is told at the one before it
        index = change.place if here else change.place - 1
        kind, of, line = "parameter", "", there.line if isinstance(there, Parameter) else spec.line
    else:
        index = change.owner
        partner = spec.parameters[partners_in(said.parameters, spec.parameters).index(index)]
        kind, of, line = "value", f" of {partner.name}", partner.line
    section = header.nearest_parameter(index).sections[0]
    name_here, text_here = name_and_text(here) if here else (None, "")
    name_there, text_there = name_and_text(there) if there else (None, "")

    if name_here == name_there:
        message = f'the {kind} {name_here}{of} is described as "{text_here}" here'
        message += f' and "{text_there}" in {document}'
        return _Drift(message, section, line, (text_there, text_here))
    if change.owner is not None:
        found, wanted = _value_list(said.parameters[index]), _value_list(partner)
        message = f"the values{of} are {found} here and {wanted} in {document}"
    elif here and there:
        message = f"the parameter is named {name_here} here and {name_there} in {document}"
    elif there:
        message = f"the header lacks the parameter {name_there}, which {document} has"
    else:
        message = f"the header has the parameter {name_here}, which {document} lacks"
    return _Drift(message, section, line)


def _value_list(parameter: Parameter) -> str:
    return ", ".join(value.text for value in parameter.values) or "none"


def wrong_test_name(code: Code, reference: str) -> Iterator[Finding]:
    """Warn of a TE_TEST_NAME under which TE would log this test as another."""
    if not reference:
        return
    for offset, text in code.defines:
        found = _TEST_NAME.fullmatch(text)
        if not found:
            continue
        literals = code.data[offset + found.start(1) : offset + found.end(1)]
        if literals.rstrip() == b'"%s"' % reference.encode(errors="replace"):
            continue
        with suppress(ValueError):
            name = text_of(lex(literals, code.path), 0, len(literals))
            if not _is_own_name(name, code.path, reference):
                message = f'TE_TEST_NAME is "{name}", but the test is "{reference}"'
                yield Finding("header-drift", message, code.path, code.line_at(offset), "warning")


def _is_own_name(name: str, path: Path, reference: str) -> bool:
    """Whether a name is bare, as TE's own default is, or counts from our root or one above it."""
    is_long_enough = name == path.stem or len(name) >= len(reference)
    return is_long_enough and path.as_posix().endswith(f"/{name}.c")


def as_in_header(file: CFile, spec: Spec, group: str) -> Spec:
    """Give the spec with the header's words, as markdown, wherever those say something else.

    The `group` is the package's. The header's parameters come first, in its order, and so do
    the values of each.
    """
    header, said = file.header, spec
    if header.summary and header.summary.text != spec.summary:
        said = said._replace(summary=_said(header.summary.text, spec.summary, spec))
    if header.objective and header.objective.text != spec.objective:
        said = said._replace(objective=_said(header.objective.text, spec.objective, spec))
    if header.objective_items:
        said = said._replace(notes=_said_notes(header, spec))
    if header.type and header.type.text != spec.type:
        said = said._replace(type=_said(header.type.text, spec.type, spec))
    if header.group and (spec.group or group) not in ("", *header.group.section.opening().split()):
        said = said._replace(group=header.group.text)
    if header.parameters:
        parameters = _said_parameters(file, spec)
        if parameters is not spec.parameters:
            said = said._replace(parameters=parameters)
    return said


def _said(text: str, markdown: str, spec: Spec) -> str:
    """Give a text of the header as markdown: in the markdown's own words, if those say the same."""
    if text == markdown or unspell(text) == markdown:
        return markdown
    same = text == header_text(spell(markdown, spec)) or reads_the_same(markdown, text, spec)
    return markdown if same else unspell(text)


def _said_notes(header: Header, spec: Spec) -> tuple[Note, ...]:
    """Give the notes with the header's list under the objective, if the markdown's is another."""
    from scenario.languages.c.describe import objective_list_of

    def words(text: str) -> list[list[str]]:
        return [bare_words(item) for _, item in items_in(text)]

    text, own = objective_list_of(header), objective_list(spec)
    if any(note.kind == "verbatim" and words(note.text) == words(text) for note in spec.notes):
        return spec.notes
    return Note(text, "verbatim"), *(note for note in spec.notes if note is not own)


def _said_parameters(file: CFile, spec: Spec) -> tuple[Parameter, ...]:
    in_header = file.header.parameters
    as_imported = len(in_header) <= len(spec.parameters) and all(
        map(partial(_is_as_imported, file), in_header, spec.parameters)
    )
    if as_imported and len(in_header) == len(spec.parameters):  # the usual case, done quickly
        return spec.parameters
    named = {parameter.name for parameter in in_header}
    compared, excused = list[Parameter](), list[Parameter]()
    for own in spec.parameters:
        if own.name not in named and _needs_no_mention(file, own):
            excused.append(own)
        else:
            compared.append(own)
    partners = partners_in(compared, [Parameter(parameter.name) for parameter in in_header])
    said = []
    for parameter, partner in zip(in_header, partners, strict=True):
        own = Parameter("") if partner is None else compared[partner]
        if (
            (as_imported and own.name == parameter.name)
            or own.name in file.parameter_docs  # which have a rule of their own
            or _is_as_generated(parameter, own, spec)
            or _is_in_words(parameter, own)
        ):
            said.append(own)
        else:
            description = _said(parameter.description, own.description, spec)
            is_silent = not parameter.values and may_leave_values_out(file, own)
            values = own.values if is_silent else _said_values(parameter, own, spec)
            said.append(Parameter(parameter.name, description, values, own.line))
    return (*said, *excused)


def _needs_no_mention(file: CFile, own: Parameter) -> bool:
    """Whether the header may lack a parameter: it has a TEST_PARAM_DOC, or is only fetched."""
    is_bare = not own.description and may_leave_values_out(file, own)  # as import lists it
    return own.name in file.parameter_docs or (is_bare and own.name in file.fetched)


def _is_as_imported(file: CFile, parameter: HeaderParameter, own: Parameter) -> bool:
    imported = parameter.as_markdown
    return (
        imported.name == own.name
        and imported.description == own.description
        and (imported.values == own.values if imported.values else may_leave_values_out(file, own))
    )


def _is_as_generated(parameter: HeaderParameter, own: Parameter, spec: Spec) -> bool:
    written = header_text(" ".join([own.name, *documentation(own, spec)]))
    return len(parameter.sections) == 1 and collapse(parameter.sections[0].text) == written


def _is_in_words(parameter: HeaderParameter, own: Parameter) -> bool:
    """Whether a list that reads as part of the description has just the markdown's values."""
    if parameter.values or not own.values or parameter.name != own.name:
        return False
    listed = (f"`{text}` {comment}" for text, comment in own.values)
    wanted = " ".join([own.description, *listed])
    return bare_words(unspell(parameter.description)) == bare_words(wanted)


def _said_values(parameter: HeaderParameter, own: Parameter, spec: Spec) -> tuple[Value, ...]:
    texts = {value.text for value in own.values}
    values = [v if v.text in texts else v._replace(text=decoded(v.text)) for v in parameter.values]
    if [value.text for value in values] != [value.text for value in own.values]:
        # `@c a b` reads as a value with a comment, unless the markdown has the value `a b`.
        known = {f"@c {header_text(value.text)}": value.text for value in own.values}
        for index, item in enumerate(value_items(parameter)):
            marked, _, comment = item.text.partition(": ")
            if marked in known:
                values[index] = Value(known[marked], comment)
    said = []
    for value, partner in zip(values, partners_in(own.values, values), strict=True):
        markdown = "" if partner is None else own.values[partner].comment
        comment = f": {value.comment}" if markdown.startswith(": ") else value.comment  # `@c a : b`
        said.append(Value(value.text, _said(comment, markdown, spec)))
    return tuple(said)


def value_items(parameter: HeaderParameter) -> Sequence[ListItem]:
    """Find the item of each value, unless they are spread over several `@param`s."""
    items = [item for item in items_of(parameter.sections[0].lines) if item.marker]
    return items if len(parameter.sections) == 1 and len(items) == len(parameter.values) else ()
