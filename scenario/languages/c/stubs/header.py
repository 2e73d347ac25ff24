"""A stub's doxygen header."""

from collections.abc import Iterator

from scenario.languages.c.parameters import documentation
from scenario.languages.c.spelling import spell_note
from scenario.languages.c.writing import COLUMNS, note_lines, wrapped
from scenario.model import Note, Parameter, Scenario

_WIDTH = COLUMNS - len(" * ")


def paragraphs(scenario: Scenario, author: str, param_doc: bool) -> Iterator[list[str]]:
    def paragraph(command: str, note: Note) -> list[str]:
        note = spell_note(note, scenario)
        return note_lines(note._replace(text=escaped(note.text)), _WIDTH, command)

    yield paragraph("@objective ", Note(scenario.objective))
    yield from (paragraph("@note ", note) for note in scenario.notes if note.kind != "advice")
    if scenario.parameters and not param_doc:
        width = min(max(len(parameter.name) for parameter in scenario.parameters), 24)
        yield [line for p in scenario.parameters for line in _parameter(p, scenario, width)]
    if scenario.type:
        yield paragraph("@type ", Note(scenario.type))
    yield wrapped(escaped(author), _WIDTH, "@author ")


def _parameter(parameter: Parameter, scenario: Scenario, width: int) -> Iterator[str]:
    description, *values = map(escaped, documentation(parameter, scenario))
    margin = " " * len(f"@param {'':{width}}  ")
    yield from wrapped(description, _WIDTH, f"@param {parameter.name:{width}}  ", margin)
    for value in values:
        yield from wrapped(value, _WIDTH, margin, margin + "  ")


def escaped(text: str) -> str:
    """TE copies the header into XML, and with a bare ampersand there its Tester runs nothing."""
    return text.replace("&", "&amp;")
