"""What a test verifies, as frozen plain data with source positions.

Users' templates are handed named tuples. `Row` is a struct, as a check makes tens of thousands.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec import Struct

from scenario.core.position import Position, Range

TEST_NAME = "[a-z0-9_]+"
MAX_DEPTH = 32  # of steps, and of any other blocks

StepPath = tuple[str, ...]  # a step's text, after those of the steps above it


class Note(NamedTuple):
    """A block that describes a test or a step. Only `verbatim` text keeps its line breaks."""

    text: str
    kind: Literal["prose", "verbatim", "advice"] = "prose"
    line: int = 0


class Step(NamedTuple):
    """One item of a test's list of steps, with its notes and its sub-steps."""

    text: str
    line: int = 0
    notes: tuple[Note, ...] = ()
    steps: tuple["Step", ...] = ()
    range: Range | None = None  # of its text


class Value(NamedTuple):
    """One of the values that are listed for a parameter."""

    text: str
    comment: str = ""


class Parameter(NamedTuple):
    """A named input of a test."""

    name: str
    description: str = ""
    values: tuple[Value, ...] = ()
    line: int = 0


class Label(NamedTuple):
    """A note such as `Priority: high`: its own text, or else the list under it."""

    name: str  # in lower case and in the plural, such as status, suites or requirements
    items: tuple[str, ...]
    line: int


class Spec(NamedTuple):
    """One test, as its markdown describes it."""

    name: str
    summary: str
    path: Path
    line: int = 0
    objective: str = ""
    type: str = ""
    notes: tuple[Note, ...] = ()
    labels: tuple[Label, ...] = ()
    parameters: tuple[Parameter, ...] = ()
    steps: tuple[Step, ...] = ()
    language: str = ""
    broken: bool = False  # its markdown has an error, so the steps may not be the intended ones
    group: str = ""  # its doxygen group, if that is not the package's

    def label(self, name: str) -> str:
        """Give the text of a labelled note, less any backticks around it."""
        items = (item for label in self.labels if label.name == name for item in label.items)
        return " ".join(items).strip("`")


class Row(Struct, frozen=True):
    """A step out of its tree. Rows in order, with depths from 1, are what the aligner compares."""

    text: str
    depth: int
    line: int
    notes: tuple[Note, ...] = ()
    origin: object = None  # whatever the row's language needs to edit it
    range: Range | None = None  # of the step in its file, from somewhere on `line`

    def position(self, path: Path) -> Position:
        return self.range.in_file(path) if self.range else Position(path, self.line)


class Pair(NamedTuple):
    """A row of the markdown and the implementation's row for it; either may be absent."""

    wanted: Row | None
    found: Row | None
    moved: bool = False


def matrix_of(
    spec: Spec | None, of_case_file: Mapping[str, Sequence[str]] = {}
) -> dict[str, tuple[str, ...]]:
    """Give the values of each parameter that has any: the markdown's, then a case file's."""
    parameters = spec.parameters if spec else ()
    listed = [(one.name, [value.text for value in one.values]) for one in parameters]
    matrix: dict[str, tuple[str, ...]] = {}
    for name, values in (*listed, *of_case_file.items()):
        if values:
            matrix[name] = tuple(dict.fromkeys((*matrix.get(name, ()), *values)))
    return matrix


def flatten(steps: Iterable[Step], depth: int = 1) -> Iterator[Row]:
    """Turn a tree of steps into rows, each step before its sub-steps."""
    for step in steps:
        yield Row(step.text, depth, step.line, step.notes, None, step.range)
        if step.steps:
            yield from flatten(step.steps, depth + 1)


def numbers_of(depths: Iterable[int]) -> Iterator[str]:
    """Number steps of these depths as people do: 1, 1.1, 1.2, 2."""
    counts: list[int] = []
    for depth in depths:
        counts = [*counts, 0][:depth]
        counts[-1] += 1
        yield ".".join(map(str, counts))


def nest(rows: Iterable[Row]) -> tuple[Step, ...]:
    """Turn rows into the tree of steps that `flatten` would turn into them."""
    later: dict[int, list[Step]] = {}  # by depth, the steps that have no parent yet, last first
    for row in reversed(list(rows)):
        substeps = tuple(reversed(later.pop(row.depth + 1, [])))
        later.setdefault(row.depth, []).append(Step(row.text, row.line, row.notes, substeps))
    return tuple(reversed(later.get(1, [])))


def collapse(text: str) -> str:
    """Put a text on one line, with one space for each run of white space."""
    if text.isprintable() and "  " not in text:  # the plain space is the only printable one
        return text.strip()
    return " ".join(text.split())
