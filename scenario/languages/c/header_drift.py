"""Where a C test's header, or its TE_TEST_NAME, says something else than the markdown."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from scenario.core.findings import Finding
from scenario.core.patterns import regex
from scenario.core.position import Position
from scenario.languages.c.doxygen import ListItem, items_of
from scenario.languages.c.header import Field, Header, HeaderParameter
from scenario.languages.c.lexer import Code, lex, text_of
from scenario.languages.c.parameters import documentation, documenting_calls, fetched
from scenario.languages.c.spelling import decoded, header_text, reads_the_same, spell, unspell
from scenario.spec.differences import ListChange, TextChange, field_changes, partners_in
from scenario.spec.model import Parameter, Spec, Value, collapse
from scenario.spec.wording import bare_words

_TEST_NAME = regex(rb'\s*TE_TEST_NAME\s+((?:" *"\s*)+)')


def header_drift(code: Code, header: Header, spec: Spec, group: str) -> Iterator[Finding]:
    """Warn of each field that differs, with both of its values."""
    said = as_in_header(code, header, spec, group)
    told = set()  # two values that differ in one list have one message
    for change in field_changes(said, spec) if said != spec else ():
        if isinstance(change, TextChange):
            what = "@ingroup" if change.field == "group" else f"the {change.field}"
            texts: tuple[str, str] | None = (new := change.new or group, change.old)
            line = spec.line
            message = f'{what} is "{change.old}" here and "{new}" in {spec.path.name}'
            section = getattr(header, change.field).section
        else:
            message, texts, line = _list_difference(change, said, spec)
            index = change.place - (not change.old) if change.owner is None else change.owner
            section = header.parameters[min(max(index, 0), len(header.parameters) - 1)].sections[0]
        if message in told:
            continue
        told.add(message)
        here, there = Position(code.path, section.lines[0].number), Position(spec.path, line)
        yield Finding.at(
            here, "header-drift", message, severity="warning", related=there, wording=texts
        )


def _list_difference(
    change: ListChange, said: Spec, spec: Spec
) -> tuple[str, tuple[str, str] | None, int]:
    """Give the message, the two texts if the names agree, and the line of the markdown."""
    owner, _, here, there = change
    file, line = spec.path.name, there.line if isinstance(there, Parameter) else spec.line
    kind, of = "parameter", ""
    if owner is not None:
        partner = spec.parameters[partners_in(said.parameters, spec.parameters).index(owner)]
        kind, of, line = "value", f" of {partner.name}", partner.line
    if here and there and here[0] == there[0]:
        message = f'the {kind} {here[0]}{of} is described as "{here[1]}" here'
        return f'{message} and "{there[1]}" in {file}', (there[1], here[1]), line
    if owner is not None:
        lists = (", ".join(v.text for v in p.values) for p in (said.parameters[owner], partner))
        found, wanted = (names or "none" for names in lists)
        return f"the values{of} are {found} here and {wanted} in {file}", None, line
    if here and there:
        return f"the parameter is named {here[0]} here and {there[0]} in {file}", None, line
    if there:
        return f"the header lacks the parameter {there[0]}, which {file} has", None, line
    return f"the header has the parameter {here and here[0]}, which {file} lacks", None, line


def wrong_test_name(code: Code, reference: str) -> Iterator[Finding]:
    """Warn of a TE_TEST_NAME under which TE would log this test as another."""
    for offset, text in code.defines if reference else ():
        found = _TEST_NAME.fullmatch(text)
        literals = code.data[offset + found.start(1) : offset + found.end(1)] if found else b""
        if literals and literals.rstrip() != b'"%s"' % reference.encode(errors="replace"):
            with suppress(ValueError):
                name = text_of(lex(literals, code.path), 0, len(literals))
                if not _is_own_name(name, code.path, reference):
                    message = f'TE_TEST_NAME is "{name}", but the test is "{reference}"'
                    line = code.line_at(offset)
                    yield Finding("header-drift", message, code.path, line, "warning")


def _is_own_name(name: str, path: Path, reference: str) -> bool:
    """Whether a name is bare, as TE's own default is, or counts from our root or one above it."""
    is_long_enough = name == path.stem or len(name) >= len(reference)
    return is_long_enough and path.as_posix().endswith(f"/{name}.c")


def as_in_header(code: Code, header: Header, spec: Spec, group: str) -> Spec:
    """Give the spec with the header's words, as markdown, wherever those say something else.

    The `group` is the package's. The header's parameters come first, in its order, and so do
    the values of each.
    """

    def text(field: Field | None, own: str) -> str:
        return _settled(own, field.text, spec) if field else own

    groups = header.group.section.opening().split() if header.group else []
    return spec._replace(
        summary=text(header.summary, spec.summary),
        objective=text(header.objective, spec.objective),
        group=groups[0] if groups and (spec.group or group) not in ("", *groups) else spec.group,
        parameters=_parameters(code, header, spec) if header.parameters else spec.parameters,
    )


def _settled(markdown: str, text: str, spec: Spec) -> str:
    """Give the markdown's text if the header's says the same, and else the header's."""
    if text == markdown or (unspelt := unspell(text)) == markdown:
        return markdown
    same = text == header_text(spell(markdown, spec)) or reads_the_same(markdown, text, spec)
    return markdown if same else unspelt


def _parameters(code: Code, header: Header, spec: Spec) -> tuple[Parameter, ...]:
    imported = [parameter.as_markdown()[:3] for parameter in header.parameters]
    as_imported = imported == [own[:3] for own in spec.parameters[: len(imported)]]
    if as_imported and len(imported) == len(spec.parameters):  # the usual case, done quickly
        return spec.parameters
    named = {parameter.name for parameter in header.parameters}
    documented = documenting_calls(code)  # which has a rule of its own
    compared, excused = list[Parameter](), list[Parameter]()
    lacked = {one.name for one in spec.parameters} - named
    undescribed = lacked and fetched(code)  # import lists such a parameter with no words
    for one in spec.parameters:
        is_bare = one.name in undescribed and not (one.description or one.values)
        is_excused = one.name in lacked and (is_bare or one.name in documented)
        (excused if is_excused else compared).append(one)
    found = [Parameter(parameter.name) for parameter in header.parameters]
    said = []
    for parameter, partner in zip(header.parameters, partners_in(compared, found), strict=True):
        own = Parameter("") if partner is None else compared[partner]
        if (
            (as_imported and own.name == parameter.name)
            or own.name in documented
            or _is_as_generated(parameter, own, spec)
            or _is_in_words(parameter, own)
        ):
            said.append(own)
            continue
        description = _settled(own.description, parameter.description, spec)
        said.append(Parameter(parameter.name, description, _values(parameter, own, spec), own.line))
    return (*said, *excused)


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


def _values(parameter: HeaderParameter, own: Parameter, spec: Spec) -> tuple[Value, ...]:
    texts = {value.text for value in own.values}
    values = [v if v.text in texts else v._replace(text=decoded(v.text)) for v in parameter.values]
    if [value.text for value in values] != [value.text for value in own.values]:
        # `@c a b` reads as a value with a comment, unless the markdown has the value `a b`.
        known = {f"@c {header_text(value.text)}": value.text for value in own.values}
        for index, item in enumerate(value_items(parameter)):
            marked, _, comment = item.text.partition(": ")
            if marked in known:
                values[index] = Value(known[marked], comment)
    return tuple(
        Value(text, _settled("" if at is None else own.values[at].comment, comment, spec))
        for (text, comment), at in zip(values, partners_in(own.values, values), strict=True)
    )


def value_items(parameter: HeaderParameter) -> Sequence[ListItem]:
    """Find the item of each value, unless they are spread over several `@param`s."""
    items = [item for item in items_of(parameter.sections[0].lines) if item.marker]
    return items if len(parameter.sections) == 1 and len(items) == len(parameter.values) else ()
