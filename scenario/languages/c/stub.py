"""What goes into a C stub. The template `test.c.j2` lays it out."""

import re
from collections import Counter
from collections.abc import Iterator

from msgspec.structs import replace

from scenario.core.findings import Finding, Refusal
from scenario.core.templating import render
from scenario.languages.c.getters import ChosenFetch, Fetch, FinishedTest, fetches_of, neighbours_of
from scenario.languages.c.parameters import documentation
from scenario.languages.c.spelling import comment_safe, spell, spell_note, xml_escaped
from scenario.languages.c.steps import POP, macro_for, pops_before
from scenario.languages.c.writing import COLUMNS, call, comment, literals, note_lines, wrapped
from scenario.languages.interface import Stub
from scenario.spec.model import Note, Parameter, Row, Spec, flatten

_INDENT = 4
_TAKEN = re.compile(
    # C's own words, then what TE's start and end macros and the C library declare or use.
    r"auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if"
    r"|inline|int|long|register|restrict|return|short|signed|sizeof|static|struct|switch|typedef"
    r"|union|unsigned|void|volatile|while|asm|typeof|bool|true|false|alignas|alignof|constexpr"
    r"|nullptr|static_assert|thread_local|_[A-Z_]\w*"
    r"|rc|result|argc|argv|jmp_rc|te_(?:bool|errno|test_\w+|log_\w+)|test_(?:get|behaviour)_\w+"
    r"|signal|srand|s?n?f?printf|sa_handler|si_[pu]id|errno"
    r"|stdin|stdout|stderr|linux|unix|NULL|TRUE|FALSE|EOF|(?:EXIT|TE|TEST)_\w+"
)

_WIDTH = COLUMNS - len(" * ")

_PLAIN_TYPE = re.compile(r"(?:const|unsigned|char|u?int(?:\d+_t)?|long|double|(?:te_)?bool|[ *])+")
_PLAIN_GETTER = re.compile(r"TEST_GET_(?:BOOL|U?INT|DOUBLE|STRING)_PARAM")


def c_stub(request: Stub) -> str:
    """Write a C test that logs its steps and then skips itself."""
    spec, style = request.spec, request.style
    _refuse_bad_names(spec)
    choices, nearest = fetches_of(spec, style), neighbours_of(style.neighbours).nearest
    chosen = {fetch.name: fetch for fetch, _ in choices}
    needed = (need for fetch in chosen.values() for need in _with_needs(fetch))
    fetches = list({need.name: chosen.get(need.name, need) for need in needed}.values())
    docs = {}
    if style.param_doc:
        docs = {one.name: doc_call(one, spec) for one in spec.parameters if "*" not in one.name}
    advice = [spell_note(note, spec) for note in spec.notes if note.kind == "advice"]
    return render(
        "test.c.j2",
        style.templates,
        scenario=spec,
        test_name=" ".join(literals(request.reference, 0)),
        package=comment_safe(request.package),
        group=comment_safe(request.group),
        summary=xml_escaped(comment_safe(spell(spec.summary, spec))),
        licence=comment_safe(style.licence or _usual_licence(nearest)),
        copyright=comment_safe(style.copyright),
        sections=list(_header_paragraphs(spec, style.author, style.param_doc)),
        hooks=_hooks(choices),
        includes=_includes(style.includes, nearest, choices),
        declarations=_declarations(fetches),
        fetches=fetches,
        docs=docs,
        advice=comment(advice, _INDENT),
        steps=list(_steps(spec)),
    )


def step_lines(macro: str, row: Row, spec: Spec, column: int) -> list[str]:
    """Write the macro of a step whose text is spelt already, under its comment."""
    notes = [spell_note(note, spec) for note in row.notes]
    return [*comment(notes, column), *call(f"{macro}(", row.text.replace("%", "%%"), column)]


def _refuse_bad_names(spec: Spec) -> None:
    findings = []
    for parameter in spec.parameters:
        name = parameter.name
        usable = name.isascii() and name.isidentifier() and not _TAKEN.fullmatch(name)
        if not usable and "*" not in name:  # a family of names is only documented
            message = f"{name} cannot be a variable in a C test; rename it"
            findings.append(Finding("parameter", message, spec.path, parameter.line))
    if findings:
        raise Refusal(*findings)


def doc_call(parameter: Parameter, spec: Spec) -> list[str]:
    """Write a parameter's TEST_PARAM_DOC, without its indent."""
    arguments = [literals(text, 2 * _INDENT) for text in documentation(parameter, spec)]
    lines = ",\n".join("\n".join(argument) for argument in arguments).split("\n")
    head = f"TEST_PARAM_DOC({parameter.name},"
    if len(lines) == 1 and _INDENT + len(f"{head} {lines[0]});") <= COLUMNS:
        return [f"{head} {lines[0]});"]
    return [head, *(" " * _INDENT + line for line in [*lines[:-1], lines[-1] + ");"])]


def _with_needs(fetch: Fetch) -> Iterator[Fetch]:
    for need in fetch.needs:
        yield from _with_needs(need)
    yield fetch


def _declarations(fetches: list[Fetch]) -> list[str]:
    """Declare the variables, with their names in one column and any stars just before it."""
    bases = [fetch.type.rstrip("* ") for fetch in fetches]
    stars = [
        "*" * fetch.type.count("*", len(base)) for fetch, base in zip(fetches, bases, strict=True)
    ]
    column = max(map(len, bases), default=0) + 1 + max(map(len, stars), default=0)
    return [
        f"{base:{column - len(star)}}{star}{fetch.name}{' = NULL' if star else ''};"
        for fetch, base, star in zip(fetches, bases, stars, strict=True)
    ]


def _steps(spec: Spec) -> Iterator[list[str]]:
    """Write each step's lines, with the pops that close it."""
    rows = [replace(row, text=spell(row.text, spec)) for row in flatten(spec.steps)]
    level = 0
    for row, next_depth in zip(rows, [*(row.depth for row in rows[1:]), 1], strict=True):
        lines = step_lines(macro_for(row.depth, level), row, spec, _INDENT)
        level = row.depth
        yield lines + [f'{POP}("");'] * pops_before(next_depth, level)


def _header_paragraphs(spec: Spec, author: str, param_doc: bool) -> Iterator[list[str]]:
    """Write the lines of each paragraph of the doxygen header."""

    def paragraph(command: str, note: Note) -> list[str]:
        note = spell_note(note, spec)
        return note_lines(note._replace(text=xml_escaped(note.text)), _WIDTH, command)

    yield paragraph("@objective ", Note(spec.objective))
    yield from (paragraph("@note ", note) for note in spec.notes if note.kind != "advice")
    if spec.parameters and not param_doc:
        width = min(max(len(parameter.name) for parameter in spec.parameters), 24)
        yield [line for p in spec.parameters for line in parameter_lines(p, spec, width + 2)]
    if spec.type:
        yield paragraph("@type ", Note(spec.type))
    yield wrapped(xml_escaped(author), _WIDTH, "@author ")


def parameter_lines(parameter: Parameter, spec: Spec, width: int) -> Iterator[str]:
    """Write a `@param` whose description begins `width` columns after the start of its name."""
    description, *values = map(xml_escaped, documentation(parameter, spec))
    margin = " " * len(f"@param {'':{width}}")
    yield from wrapped(description, _WIDTH, f"@param {parameter.name + ' ':{width}}", margin)
    for value in values:
        yield from wrapped(value.removeprefix("- "), _WIDTH, margin + "- ")


def _usual_licence(nearest: list[FinishedTest]) -> str:
    counts = Counter(test.licence for test in nearest if test.licence)
    return max(counts, key=counts.__getitem__, default="")


def _hooks(choices: list[ChosenFetch]) -> tuple[str, ...]:
    """Give the macros that set up the environment, in suites where each test defines those."""
    models = (tests[0] for fetch, tests in choices if tests and "_PARAM" not in fetch.getter)
    return next((test.hooks for test in models if test.hooks), ())


def _includes(
    given: tuple[str, ...], nearest: list[FinishedTest], choices: list[ChosenFetch]
) -> list[str]:
    """List what most neighbours include, and what all users of each chosen getter include."""
    if given:
        return [name if name.startswith(("<", '"')) else f'"{name}"' for name in given]
    models = [test.includes for test in nearest if test.includes]
    if not models:
        return ['"te_config.h"', '"tapi_test.h"']
    counts = Counter(name for includes in models for name in set(includes))
    usual = {name for name, count in counts.items() if 2 * count > len(models)}
    # The order of includes matters, and a real test has one that works.
    model = max(models, key=lambda includes: len(usual.intersection(includes)))
    names = [name for name in model if name in usual or not usual]
    for fetch, tests in choices:
        is_plain = _PLAIN_TYPE.fullmatch(fetch.type) and _PLAIN_GETTER.fullmatch(fetch.getter)
        if tests and not is_plain:
            names += (name for name in tests[0].includes if all(name in t.includes for t in tests))
    return list(dict.fromkeys(names))
