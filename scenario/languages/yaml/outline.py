"""The paths that a variant's `step` keys give, as rows, and rows as paths."""

from collections.abc import Iterator, Sequence
from sys import maxsize
from typing import NamedTuple

from scenario.core.findings import Finding
from scenario.core.position import Range
from scenario.languages.marks import marks_of
from scenario.languages.yaml.loading.document import line_of
from scenario.languages.yaml.model import CaseFile, Variant, origin_of
from scenario.languages.yaml.ordinals import lineage
from scenario.spec.model import Row, StepPath
from scenario.steps.model import Action


class Naming(NamedTuple):
    """A row's origin."""

    variant: Variant
    step: Action
    implied: bool  # the row is only a parent in the step's path


def rows_of(variant: Variant) -> tuple[Row, ...]:
    """A path begins its last step, and each of its parents that the path before it did not name."""
    rows, before = [], StepPath()
    for step in variant.steps:
        if path := step.step:
            place = origin_of(step, "step").place("step")
            is_own = place.path == variant.origin.path
            line = place.line if is_own else step.origins[0].line
            exact = Range(place.line, place.column, place.end_line, place.end_column)
            range_ = exact if is_own and place.column else None
            for depth, text in enumerate(path, 1):
                implied = depth < len(path)
                if not implied or path[:depth] != before[:depth]:
                    rows.append(Row(text, depth, line, (), Naming(variant, step, implied), range_))
            before = path
    return tuple(rows)


def variant_marks(marks: Sequence[Finding], case: CaseFile, variant: Variant) -> Sequence[Finding]:
    """Pick the marks of `sync` that are in a variant, or in one from which it has any steps."""
    nodes = (one.origin.node for one in case.variants)
    # A block's keys stand to the right of its dash. Beside braces, no indent says "inside".
    parts = [(line_of(n), maxsize if n.flow_style else n.start_mark.column - 1) for n in nodes]
    origins = [one.origin for one in lineage(variant, case)]
    origins += (origin for step in variant.steps for origin in step.origins)
    return marks_of(marks, sorted(parts), (one.line for one in origins if one.path == case.path))


def paths_of(rows: Sequence[Row]) -> Iterator[tuple[StepPath, bool]]:
    """Each row's path, and whether the path of its first child is enough to begin it."""
    before = StepPath()
    for number, row in enumerate(rows, 1):
        path = (*before[: row.depth - 1], row.text)
        has_child = number < len(rows) and rows[number].depth > row.depth
        yield path, has_child and path != before[: row.depth]
        before = path
