"""Warnings: what is no drift, yet is seldom meant."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from scenario.core.findings import Finding, Refusal
from scenario.core.patterns import regex
from scenario.core.position import Position
from scenario.languages import NAME_BY_SUFFIX
from scenario.languages.interface import ADVICE_MARK
from scenario.suite.drift import wanted_rows
from scenario.suite.folders import Folder
from scenario.suite.root import Suite
from scenario.suite.test import Test

_ADVICE = regex(rb"(?:^\s*\*|/\*|//|#)\s*" + re.escape(ADVICE_MARK.encode()))


def leftovers(data: bytes, path: Path) -> Iterator[Finding]:
    """Warn of each comment with advice that a stub gave."""
    message = f"{ADVICE_MARK} advice is left in a finished test; delete it once it is followed"
    for number, line in enumerate(data.splitlines() if ADVICE_MARK.encode() in data else (), 1):
        if _ADVICE.search(line):
            yield Finding("leftover", message, path, number, "warning")


def renames(suite: Suite, folder: Folder, tests: list[Test]) -> Iterator[Finding]:
    """Warn of a pending test whose steps are all in a file that nothing describes."""
    pending = [test for test in tests if not test.files]
    described = {test.name for test in tests if test.spec}
    for suffix in NAME_BY_SUFFIX if pending else ():
        owners: dict[tuple[str, ...], Path] = {}
        for name in folder.ending(suffix):
            if name.removesuffix(suffix) not in described:
                path = folder.path / name
                with suppress(Refusal):
                    read = pending[0].implementation(path, folder.read(name))
                    owners |= {tuple(row.text for row in o.rows): path for o in read.outlines}
        for test in pending if owners else ():
            assert test.spec is not None
            texts = tuple(row.text for row in wanted_rows(test.spec, Path(test.name + suffix)))
            if texts and (owner := owners.get(texts)):
                message = (
                    f"{test.name} is pending, but {owner.name}, which nothing describes, has its "
                    "steps; rename one of the two"
                )
                place = test.spec.path, test.spec.line
                yield Finding(
                    "renamed", message, *place, "warning", test.reference, Position(owner, 1)
                )
