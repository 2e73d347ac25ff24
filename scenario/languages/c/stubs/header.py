"""A stub's doxygen header."""

from collections.abc import Iterator

from scenario.languages.c.parameters import documentation
from scenario.languages.c.spelling import spell_note
from scenario.languages.c.writing import COLUMNS, escaped, note_lines, wrapped
from scenario.spec.model import Note, Parameter, Spec

_WIDTH = COLUMNS - len(" * ")


def paragraphs(spec: Spec, author: str, param_doc: bool) -> Iterator[list[str]]:
    def paragraph(command: str, note: Note) -> list[str]:
        note = spell_note(note, spec)
        return note_lines(note._replace(text=escaped(note.text)), _WIDTH, command)

    yield paragraph("@objective ", Note(spec.objective))
    yield from (paragraph("@note ", note) for note in spec.notes if note.kind != "advice")
    if spec.parameters and not param_doc:
        width = min(max(len(parameter.name) for parameter in spec.parameters), 24)
        yield [line for p in spec.parameters for line in parameter_lines(p, spec, width + 2)]
    if spec.type:
        yield paragraph("@type ", Note(spec.type))
    yield wrapped(escaped(author), _WIDTH, "@author ")


def parameter_lines(parameter: Parameter, spec: Spec, width: int) -> Iterator[str]:
    """Write a `@param` whose description begins `width` columns after the start of its name."""
    description, *values = map(escaped, documentation(parameter, spec))
    margin = " " * len(f"@param {'':{width}}")
    yield from wrapped(description, _WIDTH, f"@param {parameter.name + ' ':{width}}", margin)
    for value in values:
        yield from wrapped(value.removeprefix("- "), _WIDTH, margin + "- ")
