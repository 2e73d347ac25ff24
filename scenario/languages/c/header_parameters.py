"""The parameters that an existing C test documents, with `@param` or with TEST_PARAM_DOC."""

import re
from collections.abc import Iterator
from contextlib import suppress

from scenario.languages.c.doxygen import Item, Line, Section, items_of, walk_items
from scenario.languages.c.lexer import Code
from scenario.languages.c.parameters import documented_lines, documenting_calls
from scenario.spec.model import Parameter, Value, collapse

_TOKEN = r"[^\s`]*[^\s`:,;.]"
_VALUE = re.compile(
    rf"(?:[@\\](?:[cpbe]|ref) (?P<marked>{_TOKEN})|`(?P<quoted>[^`]+)`|"
    rf"(?P<bare>{_TOKEN})(?=[,;.]?$|:| -| \())"
    r"[,;.]?(?:(?::| -+| (?=\())\s*(?P<comment>.*)| (?P<words>(?![@\\]|or\b|and\b).*))?"
)


def parameters_of(sections: list[Section], code: Code) -> tuple[Parameter, ...]:
    """Texts are as C has them. Of a name that is declared twice, both descriptions are kept."""
    found: dict[str, Parameter] = {}
    for lines in [*(s.lines for s in sections if s.command == "param"), *_doc_calls(code)]:
        if parameter := _parameter(items_of(lines)):
            first = found.setdefault(parameter.name, parameter)
            if parameter.description not in first.description:
                first = first._replace(description=f"{first.description} / {parameter.description}")
            found[parameter.name] = first._replace(values=first.values or parameter.values)
    return tuple(found.values())


def _doc_calls(code: Code) -> Iterator[list[Line]]:
    for name, call in documenting_calls(code).items():
        with suppress(ValueError):
            yield [Line(text, 0, 0, 0) for text in (name, *documented_lines(code, call))]


def _parameter(items: list[Item]) -> Parameter | None:
    if not items or items[0].marker:
        return None
    name, _, description = items[0].text.partition(" ")
    if not (name := name.strip(",:;").replace("`", "")):
        return None
    more = [item.text for item in items[1:] if not item.marker]
    description = collapse(" ".join([description.removeprefix("- "), *more]))
    entries = [
        "; ".join(part.text.rstrip(";") for part, _ in walk_items([item])).replace(":;", ":")
        for item in items
        if item.marker
    ]
    matches = [_VALUE.fullmatch(entry) for entry in entries]
    if not all(matches):  # a list of sentences, not of values
        return Parameter(name, f"{description} {'; '.join(entries)}".strip())
    values = tuple(
        Value(m["marked"] or m["quoted"] or m["bare"], _comment(m["comment"] or m["words"] or ""))
        for m in matches
        if m
    )
    return Parameter(name, description.rstrip(":") if values else description, values)


def _comment(text: str) -> str:
    text = text.rstrip(";,")
    return inner[1] if (inner := re.fullmatch(r"\(([^()]*)\)\.?", text)) else text
