"""The parameters that a C test fetches and documents, held against those of the markdown."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from fnmatch import fnmatchcase

from scenario.core.findings import Finding
from scenario.core.patterns import regex
from scenario.core.position import Position
from scenario.languages.c.header import Header
from scenario.languages.c.lexer import Code, closing, mentions, text_of
from scenario.languages.c.spelling import spell, unspell
from scenario.spec.model import Parameter, Spec
from scenario.spec.wording import bare_words

ENVIRONMENT = "env"  # TE's start macro declares and reads it

# Other getters, such as TEST_GET_PCO, take an object of the environment, which is no parameter.
_GETTER = regex(
    rb"""TEST_(?: \w*PARAM | GET_(?: NDN_\w+ | PARAMS_VECTOR | BUFF_SIZE | PERF_BENCH | IOCTL_REQ
                    | POLL_EVT | SOCKOPT | SOCKLEVEL | SIGNUM | DOMAIN | PROTOCOL | BOOL_\w+
                    | \w*(?:FUNC|FUNCTION|TYPE|METHOD|MODE|FLAGS|STATE|SCOPE|FAMILY|HOW|MUXER) ) )
        \s*\(\s*([A-Za-z_]\w*)\s*[,)]""",
    re.VERBOSE,
)
_BY_NAME = regex(rb'test_(?:get|find)_\w*param\w*\s*\(\s*argc\s*,\s*argv\s*,\s*(" *")\s*[,)]')
_MACRO_HEAD = regex(rb"\s*(\w+)\(\s*(\w+)")
_HANDED_ON = regex(rb"argc\s*,\s*&?argv\b")
_MAIN = regex(rb"\bmain\s*\(\s*\Z")
# A macro of the suite's own, such as GET_COMMON_PARAMS, whose text is in some header.
_FETCHES_SEVERAL = regex(rb"\b(?=[A-Z_]*(?:GET|PREAMBLE))[A-Z_]+\s*(?:\(\s*\)\s*)?;")
_ARGUMENT = regex(rb",[^,]*")
_DOC = regex(rb"TEST_PARAM_DOC\s*(\()\s*(\w+)")


def parameter_warnings(code: Code, header: Header, spec: Spec) -> Iterator[Finding]:
    """Report a parameter that only one side has, or that TEST_PARAM_DOC describes otherwise."""
    docs, offsets = documenting_calls(code), fetched(code)
    unread = (one.name for one in spec.parameters if one.name not in offsets)
    unused = _unused([name for name in unread if name != ENVIRONMENT], code)
    for parameter in spec.parameters:
        name = parameter.name
        if name in docs:
            yield from other_documentation(code, docs[name], parameter, spec)
        elif name in unused:
            message = f"{code.path.name} never mentions the parameter {name}"
            listed_at = Position(spec.path, parameter.line)
            yield Finding.at(
                listed_at,
                "parameter-unused",
                message,
                severity="warning",
                related=Position(code.path, 1),
            )
    # One that the header has and the markdown lacks is that header's drift.
    listed = {p.name for p in spec.parameters} | {p.name for p in header.parameters}
    for name in unlisted(offsets, listed):
        names = ", ".join(parameter.name for parameter in spec.parameters) or "none"
        message = f"the parameter {name} is fetched here, but {spec.path.name} lists {names}"
        fetch = Position(code.path, code.line_at(offsets[name]))
        yield Finding.at(
            fetch,
            "parameter-unlisted",
            message,
            severity="warning",
            related=Position(spec.path, spec.line),
        )


def fetched(code: Code) -> dict[str, int]:
    """Find the parameters that a file fetches by name, each with the offset of a fetch."""
    found = {getter[1].decode(): getter.start() for getter in _GETTER.finditer(code.masked)}
    for _, macro in code.defines:  # a getter of the file's own, which hands its argument on
        head = _MACRO_HEAD.match(macro) if b"TEST_" in macro else None
        if head and head[2] in _GETTER.findall(macro, head.end()):
            for use in re.finditer(rb"\b%b\s*\(\s*([A-Za-z_]\w*)\s*[,)]" % head[1], code.masked):
                found.setdefault(use[1].decode(), use.start())
    for call in _BY_NAME.finditer(code.masked):
        with suppress(ValueError):
            found.setdefault(text_of(code, *call.span(1)), call.start())
    return found


def unlisted(names: Collection[str], listed: Collection[str]) -> list[str]:
    """Pick the names that are not listed, by themselves or in a family such as `csap_*`."""
    families = [name for name in listed if "*" in name]
    missing = (name for name in names if name and name not in listed and name != ENVIRONMENT)
    return [name for name in missing if not any(fnmatchcase(name, some) for some in families)]


def documenting_calls(code: Code) -> dict[str, int]:
    """Find the opening bracket of each parameter's TEST_PARAM_DOC."""
    return {doc[2].decode(): doc.start(1) for doc in _DOC.finditer(code.masked)}


def documented_lines(code: Code, bracket: int) -> list[str]:
    """Read the texts of a TEST_PARAM_DOC. Raises ValueError unless they are UTF-8."""
    arguments = _ARGUMENT.finditer(code.masked, bracket, closing(code.masked, bracket))
    return [text_of(code, *argument.span()) for argument in arguments]


def documentation(parameter: Parameter, spec: Spec) -> list[str]:
    """Spell a parameter's description, and then a line for each value."""
    lines = [spell(parameter.description, spec)]
    for value in parameter.values:
        comment = f": {spell(value.comment, spec)}" if value.comment else ""
        lines.append(f"- @c {value.text}{comment}" if value.text else f'- ""{comment}')
    return lines


def other_documentation(
    code: Code, bracket: int, parameter: Parameter, spec: Spec
) -> Iterator[Finding]:
    """Report a TEST_PARAM_DOC that says something else than the markdown."""
    with suppress(ValueError):
        found = " ".join(documented_lines(code, bracket))
        wanted = " ".join(documentation(parameter, spec))
        if found != wanted and _words(found) != _words(wanted):
            message = f'TEST_PARAM_DOC of {parameter.name} says "{found}", the markdown "{wanted}"'
            call = Position(code.path, code.line_at(bracket))
            yield Finding.at(
                call,
                "parameter-doc",
                message,
                severity="warning",
                related=Position(spec.path, parameter.line),
            )


def _words(text: str) -> list[str]:
    return bare_words(unspell(text))


def _unused(names: list[str], code: Code) -> list[str]:
    """Pick the parameters that the code never names, unless it may leave them to other code."""
    texts = (code.masked, *(text for _, text in code.defines))

    def is_named(word: bytes) -> bool:
        return any(any(mentions(word, text)) for text in texts) or b'"%s"' % word in code.data

    unused = [name for name in names if name.isidentifier() and not is_named(name.encode())]
    if unused and (_FETCHES_SEVERAL.search(code.masked) or any(map(_hands_on_arguments, texts))):
        return []
    return unused


def _hands_on_arguments(text: bytes) -> bool:
    """Whether some call gets `argc, argv`, other than to fetch one parameter that it names."""
    named = [call.span() for call in _BY_NAME.finditer(text)]
    return any(
        not _MAIN.search(text, max(use.start() - 40, 0), use.start())
        and not any(start < use.start() < end for start, end in named)
        for use in _HANDED_ON.finditer(text)
    )
