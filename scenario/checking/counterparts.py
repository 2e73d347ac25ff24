"""Which step of the code stands for which step of the markdown, whether or not they agree."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from scenario.core.findings import Refusal
from scenario.languages.interface import Outline
from scenario.spec.model import Pair
from scenario.suite.drift import paired_rows, wanted_rows
from scenario.suite.root import Suite
from scenario.suite.test import Test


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
            outlines = test.implementation(path).outlines
        wanted = wanted_rows(test.spec, path) if test.spec else []
        for outline in outlines or [Outline(rows=())]:
            yield Counterpart(path, outline, paired_rows(wanted, outline))
