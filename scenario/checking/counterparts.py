"""Which step of the code stands for which step of the markdown, whether or not they agree."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scenario.checking.compare import drifted_pairs, wanted_rows
from scenario.core.findings import Refusal
from scenario.languages.interface import Outline
from scenario.spec.model import Pair, Row
from scenario.suite.catalog import Test
from scenario.suite.implementations import implementation_of
from scenario.suite.root import Suite


class Counterpart(NamedTuple):
    """One way through an implementation, with its steps paired with the markdown's."""

    path: Path
    outline: Outline
    pairs: list[Pair]


def counterparts(suite: Suite, test: Test) -> Iterator[Counterpart]:
    """Pair the steps of each variant. A file that cannot be read counts as having none."""
    for path in test.files:
        outlines: tuple[Outline, ...] = ()
        with suppress(Refusal):
            outlines = implementation_of(suite, test, path).outlines
        wanted = wanted_rows(test.spec, path) if test.spec else []
        for outline in outlines or [Outline(())]:
            yield Counterpart(path, outline, paired_rows(wanted, outline))


def paired_rows(wanted: list[Row], outline: Outline) -> list[Pair]:
    """Pair the markdown's steps with those of the outline's nearest reading."""
    if pairs := drifted_pairs(wanted, outline):
        return pairs
    alone = (outline._replace(rows=rows, other_readings=()) for rows in outline.readings)
    return [*map(Pair, wanted, next(one for one in alone if not drifted_pairs(wanted, one)).rows)]
