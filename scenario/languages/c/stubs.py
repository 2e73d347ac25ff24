"""What goes into a C stub. The template `test.c.j2` lays it out."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator

from scenario.findings import Finding, Refusal
from scenario.languages.c.getters import fetches_of
from scenario.languages.c.habits import Fetch, Habits
from scenario.languages.c.literals import COLUMNS, call, comment, harmless, literals, note_lines
from scenario.languages.c.literals import wrapped as wrapped_comment
from scenario.languages.c.neighbourhood import neighbourhood_of
from scenario.languages.c.parameters import documentation
from scenario.languages.c.spelling import spell, spell_note
from scenario.languages.c.steps import POP, plain_macro
from scenario.languages.interface import Stub
from scenario.model import Note, Parameter, Row, Scenario, flatten
from scenario.templating import render

_INDENT = 4
_HEADER_WIDTH = COLUMNS - len(" * ")
_TAKEN = re.compile(
    # C's own words, then what TE's start and end macros and the C library declare or use.
    r"auto|break|case|char|const|continue|default|do|double|else|enum|extern|float|for|goto|if"
    r"|inline|int|long|register|restrict|return|short|signed|sizeof|static|struct|switch|typedef"
    r"|union|unsigned|void|volatile|while|asm|typeof|bool|true|false|alignas|alignof|constexpr"
    r"|nullptr|static_assert|thread_local|_[A-Z_]\w*"
    r"|rc|result|argc|argv|jmp_rc|te_(?:bool|errno|test_\w+|log_\w+)|test_(?:get|behaviour)_\w+"
    r"|signal|srand|s?n?f?printf|sa_handler|si_[pu]id|errno|stdin|stdout|stderr|linux|unix|NULL|TRUE|FALSE|EOF|(?:EXIT|TE|TEST)_\w+"
)


def c_stub(request: Stub) -> str:
    scenario, style = request.scenario, request.style
    _refuse_bad_names(scenario)
    learnt = {fetch.name: (fetch, tests) for fetch, tests in fetches_of(scenario, style)}
    nearest = neighbourhood_of(style.neighbours).nearest
    teachers = [
        (fetch, tests) for fetch, tests in learnt.values() if tests and not _is_standard(fetch)
    ]

    fetches: dict[str, Fetch] = {}
    for fetch, _ in learnt.values():
        for needed in _with_needs(fetch):
            fetches.setdefault(needed.name, learnt.get(needed.name, (needed,))[0])
    docs = {
        p.name: _doc_call(p, scenario)
        for p in scenario.parameters
        if style.param_doc and "*" not in p.name
    }
    advice = [spell_note(note, scenario) for note in scenario.notes if note.kind == "advice"]
    return render(
        "test.c.j2",
        style.templates,
        scenario=scenario,
        test_name=literals(request.reference, -len(request.reference) * 4)[0],
        package=harmless(request.package),
        group=harmless(request.group),
        summary=_in_header(harmless(spell(scenario.summary, scenario))),
        licence=harmless(style.licence or _commonest(habits.licence for habits in nearest)),
        copyright=harmless(style.copyright),
        sections=list(_sections(scenario, style.author, style.param_doc)),
        hooks=_hooks(teachers),
        includes=_includes(style.includes, nearest, [tests for _, tests in teachers]),
        declarations=_declarations(list(fetches.values())),
        fetches=list(fetches.values()),
        docs=docs,
        advice=comment(advice, _INDENT),
        steps=list(_steps(scenario)),
    )


def step_lines(macro: str, row: Row, scenario: Scenario, column: int) -> list[str]:
    """A step whose text is spelt, under its comment."""
    notes = [spell_note(note, scenario) for note in row.notes]
    return [*comment(notes, column), *call(f"{macro}(", row.text.replace("%", "%%"), column)]


def _refuse_bad_names(scenario: Scenario) -> None:
    findings = [
        Finding(
            "parameter", f"{name} cannot be a variable in a C test; rename it", scenario.path, n
        )
        for name, _, _, n in scenario.parameters
        if "*" not in name  # a family of names is only documented
        and (not (name.isascii() and name.isidentifier()) or _TAKEN.fullmatch(name))
    ]
    if findings:
        raise Refusal(*findings)


def _sections(scenario: Scenario, author: str, param_doc: bool) -> Iterator[list[str]]:
    """The header's paragraphs."""

    def paragraph(command: str, note: Note) -> list[str]:
        note = spell_note(note, scenario)
        return note_lines(note._replace(text=_in_header(note.text)), _HEADER_WIDTH, command)

    yield paragraph("@objective ", Note(scenario.objective))
    yield from (paragraph("@note ", note) for note in scenario.notes if note.kind != "advice")
    if scenario.parameters and not param_doc:
        width = min(max(len(parameter.name) for parameter in scenario.parameters), 24)
        yield [line for p in scenario.parameters for line in _parameter(p, scenario, width)]
    if scenario.type:
        yield paragraph("@type ", Note(scenario.type))
    yield wrapped_comment(_in_header(author), _HEADER_WIDTH, "@author ")


def _parameter(parameter: Parameter, scenario: Scenario, width: int) -> Iterator[str]:
    description, *values = map(_in_header, documentation(parameter, scenario))
    margin = " " * len(f"@param {'':{width}}  ")
    yield from wrapped_comment(
        description, _HEADER_WIDTH, f"@param {parameter.name:{width}}  ", margin
    )
    for value in values:
        yield from wrapped_comment(value, _HEADER_WIDTH, margin, margin + "  ")


def _in_header(text: str) -> str:
    """TE copies the header into XML, and with a bare ampersand there its Tester runs nothing."""
    return text.replace("&", "&amp;")


def _doc_call(parameter: Parameter, scenario: Scenario) -> list[str]:
    arguments = [literals(text, 2 * _INDENT) for text in documentation(parameter, scenario)]
    lines = ",\n".join("\n".join(argument) for argument in arguments).split("\n")
    head = f"TEST_PARAM_DOC({parameter.name},"
    if len(lines) == 1 and _INDENT + len(f"{head} {lines[0]});") <= COLUMNS:
        return [f"{head} {lines[0]});"]
    return [head, *(" " * _INDENT + line for line in [*lines[:-1], lines[-1] + ");"])]


def _is_standard(fetch: Fetch) -> bool:
    """Whether TE's own header is all that it needs."""
    plain_type = re.fullmatch(
        r"(?:const|unsigned|char|int|long|double|(?:te_)?bool|u?int\d+_t|size_t|[ *])+", fetch.type
    )
    return bool(
        plain_type and re.fullmatch(r"TEST_GET_(?:BOOL|U?INT|DOUBLE|STRING)_PARAM", fetch.getter)
    )


def _with_needs(fetch: Fetch) -> Iterator[Fetch]:
    for need in fetch.needs:
        yield from _with_needs(need)
    yield fetch


def _declarations(fetches: list[Fetch]) -> list[str]:
    """Names in one column, with any stars just before it."""
    bases = [fetch.type.rstrip("* ") for fetch in fetches]
    stars = [
        "*" * fetch.type.count("*", len(base)) for fetch, base in zip(fetches, bases, strict=True)
    ]
    column = max(map(len, bases), default=0) + 1 + max(map(len, stars), default=0)
    return [
        f"{base:{column - len(star)}}{star}{fetch.name}{' = NULL' if star else ''};"
        for fetch, base, star in zip(fetches, bases, stars, strict=True)
    ]


def _includes(
    given: tuple[str, ...], nearest: list[Habits], teachers: list[list[Habits]]
) -> list[str]:
    """What most neighbours include, and what all who use one of the chosen getters do."""
    if given:
        return [name if name.startswith(("<", '"')) else f'"{name}"' for name in given]
    if not any(habits.includes for habits in nearest):
        return ['"te_config.h"', '"tapi_test.h"']
    counts = Counter(name for habits in nearest for name in dict.fromkeys(habits.includes))
    usual = {name for name, count in counts.items() if 2 * count > len(nearest)}
    # The order of includes matters, and a real test has one that works.
    model = max(
        nearest, key=lambda habits: (len(usual & {*habits.includes}), bool(habits.includes))
    )
    names = [name for name in model.includes if name in usual or not usual]
    for first, *others in teachers:
        names += (n for n in first.includes if all(n in other.includes for other in others))
    return list(dict.fromkeys(names))


def _hooks(teachers: list[tuple[Fetch, list[Habits]]]) -> tuple[str, ...]:
    """Some suites leave it to each test to set up the environment that its getters read."""
    from_environment = (tests for fetch, tests in teachers if not fetch.getter.endswith("_PARAM"))
    return next((tests[0].hooks for tests in from_environment if tests[0].hooks), ())


def _commonest(texts: Iterable[str]) -> str:
    return next((text for text, _ in Counter(filter(None, texts)).most_common(1)), "")


def _steps(scenario: Scenario) -> Iterator[list[str]]:
    """Each step's lines, with the pops that close it."""
    rows = [row._replace(text=spell(row.text, scenario)) for row in flatten(scenario.steps)]
    level = 0
    for row, next_depth in zip(rows, [*(row.depth for row in rows[1:]), 1], strict=True):
        lines = step_lines(plain_macro(level, row.depth)[1], row, scenario, _INDENT)
        level = row.depth
        yield lines + [f'{POP}("");'] * plain_macro(level, next_depth)[0]
