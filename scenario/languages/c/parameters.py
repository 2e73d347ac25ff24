"""The parameters that a C test fetches and documents, held against those of the markdown."""

import re
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase

from scenario.core.files import exists
from scenario.core.findings import Finding
from scenario.core.patterns import regex
from scenario.core.position import Position
from scenario.languages.c.file import FETCH_BY_NAME, CFile
from scenario.languages.c.lexer import Code, mentions
from scenario.languages.c.spelling import spell, unspell
from scenario.spec.model import Parameter, Spec
from scenario.spec.wording import bare_words
from scenario.te.manifests import PACKAGE_XML

ENVIRONMENT = "env"  # TE's start macro declares and reads it

_ARGC_AND_ARGV = regex(rb"argc\s*,\s*&?argv\b")
_PARAMETER_GETTER = regex(rb"TEST_GET_\w+_PARAM\b")
_MAIN = regex(rb"\bmain\s*\(\s*\Z")
# The ends of the names of macros such as GET_COMMON_PARAMS, when they are used with no arguments.
_FETCHING_MACROS = [
    regex(word + rb"[A-Z_]*+\s*+(?:\(\s*+\)\s*+)?;") for word in (b"GET", b"PREAMBLE")
]
_NO_MACRO_NAME = regex(rb"[a-z\d][A-Z_]*+\Z")


def parameter_warnings(file: CFile, spec: Spec) -> Iterator[Finding]:
    """Report a parameter that only one side has, or that TEST_PARAM_DOC describes otherwise."""
    listed = [parameter.name for parameter in spec.parameters]
    unfetched = [name for name in listed if name not in file.fetched and name != ENVIRONMENT]
    unused = _unused(unfetched, file.code) if unfetched else []
    for parameter in spec.parameters:
        if parameter.name in file.parameter_docs:
            yield from parameter_doc_drift(file, parameter, spec)
        elif parameter.name in unused:
            yield Finding.at(
                Position(spec.path, parameter.line),
                "parameter-unused",
                f"{file.path.name} never mentions the parameter {parameter.name}",
                severity="warning",
                related=Position(file.path, 1),
            )
    # One that the header has and the markdown lacks is that header's drift.
    in_header = [parameter.name for parameter in file.header.parameters]
    offsets = used_parameters(file)
    for name in unlisted(offsets, {*listed, *in_header}):
        names = ", ".join(listed) or "none"
        yield Finding.at(
            Position(file.path, file.code.line_at(offsets[name])),
            "parameter-unlisted",
            f"the parameter {name} is fetched here, but {spec.path.name} lists {names}",
            severity="warning",
            related=Position(spec.path, spec.line),
        )


def used_parameters(file: CFile) -> dict[str, int]:
    """Give the parameters that are fetched, each with an offset.

    For one with a TEST_PARAM_DOC any getter counts, such as the suite's own or TEST_GET_PCO.
    """
    documented = {
        name: offset
        for name, offset in file.parameter_docs.items()
        if re.search(rb"GET\w*\s*\([^()]*\b%b\b" % name.encode(), file.code.masked)
    }
    return documented | file.fetched


def documentation_warnings(file: CFile, param_doc: bool) -> Iterator[Finding]:
    """Report what TE's own script fails in the way that a test documents its parameters.

    A `@param` will do, unless `param_doc` is set or the file has a TEST_PARAM_DOC.
    """

    def warning(rule: str, message: str, offset: int) -> Finding:
        return Finding(rule, message, file.path, file.code.line_at(offset), "warning")

    docs, used = file.parameter_docs, used_parameters(file)
    for name, offset in file.parameter_doc_calls:
        if offset != docs[name]:
            problem = f"is repeated on line {file.code.line_at(docs[name])}"
        elif name not in used and name != ENVIRONMENT:
            problem = "is about a parameter that the test does not fetch"
        elif _is_blank(file, name):
            problem = "has no text"
        else:
            continue
        yield warning("parameter-doc", f"TEST_PARAM_DOC of {name} {problem}", offset)

    is_required = param_doc or bool(docs)
    documented = {*docs} if is_required else {one.name for one in file.header.parameters}
    for name in unlisted(file.fetched, documented):
        if _PARAMETER_GETTER.match(file.code.masked, used[name]):
            lacked = "TEST_PARAM_DOC" if is_required else "@param or TEST_PARAM_DOC"
            message = f"the parameter {name} is fetched here, and has no {lacked}"
            yield warning("parameter-undocumented", message, used[name])


def _is_blank(file: CFile, name: str) -> bool:
    try:
        return not any(file.parameter_doc_lines(name))
    except ValueError:
        return False


def unlisted(names: Collection[str], listed: Collection[str]) -> list[str]:
    """Pick the names that are not listed, by themselves or in a family such as `csap_*`."""
    return [
        name
        for name in names
        if name not in listed
        and name not in ("", ENVIRONMENT)
        and not any("*" in family and fnmatchcase(name, family) for family in listed)
    ]


def documentation(parameter: Parameter, spec: Spec) -> list[str]:
    """Spell a parameter's description, and then a line for each value."""
    lines = [spell(parameter.description, spec)]
    for value in parameter.values:
        comment = f": {spell(value.comment, spec)}" if value.comment else ""
        lines.append(f"- @c {value.text}{comment}" if value.text else f'- ""{comment}')
    return lines


def may_leave_values_out(file: CFile, parameter: Parameter) -> bool:
    """Whether the C need not repeat a parameter's values: they are bare, and package.xml's."""
    has_comments = any(value.comment for value in parameter.values)
    return not parameter.values or (not has_comments and exists(file.path.with_name(PACKAGE_XML)))


def parameter_doc_drift(file: CFile, parameter: Parameter, spec: Spec) -> Iterator[Finding]:
    """Report a parameter's TEST_PARAM_DOC, if that says something else than the markdown."""
    try:
        found = " ".join(file.parameter_doc_lines(parameter.name))
    except ValueError:
        return
    wanted = " ".join(documentation(parameter, spec))
    forms = [wanted]
    if may_leave_values_out(file, parameter):
        forms.append(" ".join(documentation(parameter._replace(values=()), spec)))
    if found not in forms and bare_words(unspell(found)) not in map(
        bare_words, map(unspell, forms)
    ):
        yield Finding.at(
            Position(file.path, file.code.line_at(file.parameter_docs[parameter.name])),
            "parameter-doc",
            f'TEST_PARAM_DOC of {parameter.name} says "{found}", the markdown "{wanted}"',
            severity="warning",
            related=Position(spec.path, parameter.line),
        )


def _unused(names: list[str], code: Code) -> list[str]:
    """Pick the parameters that the code never names, unless it may leave them to other code."""
    texts = [code.masked, *(text for _, text in code.defines)]

    def is_named(word: bytes) -> bool:
        return any(any(mentions(word, text)) for text in texts) or b'"%s"' % word in code.data

    unused = [name for name in names if name.isidentifier() and not is_named(name.encode())]
    if unused and (_may_fetch_in_a_macro(code) or any(map(_hands_on_arguments, texts))):
        return []
    return unused


def _may_fetch_in_a_macro(code: Code) -> bool:
    """Whether it uses a macro of the suite's own that may fetch parameters, in some header."""
    starts = (use.start() for macro in _FETCHING_MACROS for use in macro.finditer(code.masked))
    return any(not _NO_MACRO_NAME.search(code.masked, max(at - 80, 0), at) for at in starts)


def _hands_on_arguments(text: bytes) -> bool:
    """Whether some call gets `argc, argv`, other than to fetch one parameter that it names."""
    named = [call.span() for call in FETCH_BY_NAME.finditer(text)]
    return any(
        not _MAIN.search(text, max(use.start() - 40, 0), use.start())
        and not any(start < use.start() < end for start, end in named)
        for use in _ARGC_AND_ARGV.finditer(text)
    )
