"""Warnings about the parameters of a C test."""

import re
from collections.abc import Iterator
from contextlib import suppress

from scenario.core.findings import Finding
from scenario.core.position import Position
from scenario.languages.c.lexer import Code, closing
from scenario.languages.c.literals import text_of
from scenario.languages.c.spelling import spell
from scenario.spec.model import Parameter, Spec

ENVIRONMENT = "env"  # TE's start macro declares and reads it

_WORD_CHARACTER = re.compile(rb"\w")
# A macro of the suite's own, such as GET_COMMON_PARAMS, whose text is in some header.
_FETCHES_SEVERAL = re.compile(rb"\b(?=[A-Z_]*(?:GET|PREAMBLE))[A-Z_]+\s*(?:\(\s*\)\s*)?;")
_ARGUMENT = re.compile(rb",[^,]*")
_DOC = re.compile(rb"TEST_PARAM_DOC\s*(\()\s*(\w+)")


def parameter_warnings(code: Code, spec: Spec) -> Iterator[Finding]:
    docs = documenting_calls(code)
    for parameter in spec.parameters:
        name, declared = parameter.name, Position(spec.path, parameter.line)
        if doc := docs.get(name):
            with suppress(ValueError):
                found = " ".join(documented_lines(code, doc))
                wanted = " ".join(documentation(parameter, spec))
                if _letters(found) not in (_letters(wanted), _letters(parameter.description)):
                    message = f'TEST_PARAM_DOC of {name} says "{found}", the markdown "{wanted}"'
                    line = code.line_at(doc)
                    yield Finding(
                        "parameter-doc", message, code.path, line, "warning", "", declared
                    )
        elif name != ENVIRONMENT and name.isidentifier() and not _may_use(name.encode(), code):
            message = f"{code.path.name} never mentions the parameter {name}"
            yield Finding.at(
                declared,
                "parameter-unused",
                message,
                severity="warning",
                related=Position(code.path),
            )


def documenting_calls(code: Code) -> dict[str, int]:
    """The opening bracket of each parameter's TEST_PARAM_DOC."""
    return {doc[2].decode(): doc.start(1) for doc in _DOC.finditer(code.masked)}


def documented_lines(code: Code, bracket: int) -> list[str]:
    arguments = _ARGUMENT.finditer(code.masked, bracket, closing(code.masked, bracket))
    return [text_of(code, *argument.span()) for argument in arguments]


def documentation(parameter: Parameter, spec: Spec) -> list[str]:
    """The description, then a line for each value."""
    lines = [spell(parameter.description, spec)]
    for value in parameter.values:
        comment = f": {spell(value.comment, spec)}" if value.comment else ""
        lines.append(f"- @c {value.text}{comment}" if value.text else f'- ""{comment}')
    return lines


def _letters(text: str) -> str:
    return re.sub(r"@[pc] |\W", "", text)


def _may_use(name: bytes, code: Code) -> bool:
    for text in (code.masked, *(text for _, text in code.defines)):
        start = text.find(name)
        while start >= 0:
            end = start + len(name)
            if not _WORD_CHARACTER.search(text[start - 1 : start] + text[end : end + 1]):
                return True
            start = text.find(name, end)
    return b'"%s"' % name in code.data or _FETCHES_SEVERAL.search(code.masked) is not None
