"""What changed in a suite's tests between two revisions, as plain data."""

from pathlib import Path
from typing import Literal, NamedTuple

from scenario.core.findings import Finding

Kind = Literal["added", "removed", "moved", "changed"]


class Difference(NamedTuple):
    """One part of a test that is not as it was."""

    part: str  # summary, objective, parameter, value, requirement, step, note, a label...
    kind: Kind
    name: str = ""  # a step's number, such as 2.1, or a parameter's name
    before: str = ""  # for a step that moved, its old number
    after: str = ""


class Flag(NamedTuple):
    """A step of which only the words or only the code changed. `check` cannot see either."""

    changed: Literal["words", "code"]
    step: str  # its number; empty for a test whose code is not divided into steps
    text: str
    path: Path  # of the code
    line: int
    variants: tuple[str, ...] = ()


class ChangedTest(NamedTuple):
    reference: str
    kind: Kind
    summary: str
    moved_from: str = ""
    differences: tuple[Difference, ...] = ()
    flags: tuple[Flag, ...] = ()


class SuiteDiff(NamedTuple):
    base: str  # the revision as it was asked for
    commit: str
    tests: list[ChangedTest]
    findings: list[Finding]  # what kept some tests from being compared
