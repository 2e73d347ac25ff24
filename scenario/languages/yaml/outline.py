"""The paths that a variant's `step` keys give, as rows, and rows as paths."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scenario.spec.model import Row, StepPath
from scenario.steps.model import CaseStep, Variant


class Naming(NamedTuple):
    """A row's origin."""

    variant: Variant
    step: CaseStep
    implied: bool  # the row is only a parent in the step's path


def rows_of(variant: Variant) -> tuple[Row, ...]:
    """A path begins its last step, and each of its parents that the path before it did not name."""
    rows, before = [], StepPath()
    for step in variant.steps:
        if path := step.step:
            place = step.origin_of("step").place("step")
            line = place.line if place.path == variant.origin.path else step.origins[0].line
            for depth, text in enumerate(path, 1):
                implied = depth < len(path)
                if not implied or path[:depth] != before[:depth]:
                    rows.append(Row(text, depth, line, (), Naming(variant, step, implied)))
            before = path
    return tuple(rows)


def paths_of(rows: Sequence[Row]) -> Iterator[tuple[StepPath, bool]]:
    """Each row's path, and whether the path of its first child is enough to begin it."""
    before = StepPath()
    for number, row in enumerate(rows, 1):
        path = (*before[: row.depth - 1], row.text)
        has_child = number < len(rows) and rows[number].depth > row.depth
        yield path, has_child and path != before[: row.depth]
        before = path
