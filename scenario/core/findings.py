"""What is wrong and where, and the two ways in which a verb gives up."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from scenario.core.position import Position

Severity = Literal["error", "warning"]

DRIFT_RULES = ("step-missing", "step-extra", "step-changed", "step-moved", "step-depth")
MARK_RULES = ("step-added", "step-reworded", "step-dropped")
ERROR_RULES = (
    *DRIFT_RULES,
    *MARK_RULES,
    "step-unreadable",
    "step-unreached",
    "step-format",
    "capability-drift",
    "expectation-vacuous",
    "implementation-conflict",
    "undescribed",
    "unreadable",
    "limit",
    "package-heading",
    "front-matter",
    "test-link",
    "test-duplicate",
    "test-incomplete",
    "test-lost",
    "steps-list",
    "parameter",
    "case-file",
    "procedure",
    "settings",
    "template",
    "exists",
    "sync",
    "register",
    "move",
)
# Ignoring one of these would give a false `ok`: the test is not compared, or not yet reviewed.
BLOCKING_RULES = (
    *MARK_RULES,
    "unreadable",
    "limit",
    "test-link",
    "test-duplicate",
    "test-incomplete",
    "steps-list",
    "case-file",
    "procedure",
)
# Where more of the spec than its steps differs. These warnings are errors under --strict.
STRICT_RULES = (
    "header-drift",
    "parameter-unlisted",
    "parameter-doc",
    "parameter-undocumented",
    "parameter-values",
    "source-missing",
    "package-xml",
    "condition-note",
    "step-unreached",  # which is a warning only where the step's code does run
)
WARNING_RULES = (
    *STRICT_RULES,
    "steps-left-out",
    "deep-nesting",
    "renamed",
    "leftover",
    "parameter-unused",
    "script-formatted",
    "stub",  # reported only if the setting `errors` names it
    "unregistered",
    "left-behind",
)


class _FindingFields(NamedTuple):
    rule: str
    message: str
    position: Position[Path]
    severity: Severity = "error"
    test: str = ""
    related: Position[Path] | None = None  # the other side of a drift
    wording: tuple[str, str] | None = None  # the markdown's text and the implementation's


class Finding(_FindingFields):
    """One thing that is wrong, under one of the rules."""

    __slots__ = ()

    def __new__(
        cls,
        rule: str,
        message: str,
        path: Path,
        line: int = 1,
        severity: Severity = "error",
        test: str = "",
        related: Position | None = None,
    ) -> Self:
        """Make a finding about a whole line."""
        return cls.at(Position(path, line), rule, message, severity, test, related)

    @classmethod
    def at(
        cls,
        position: Position,
        rule: str,
        message: str,
        severity: Severity = "error",
        test: str = "",
        related: Position | None = None,
        wording: tuple[str, str] | None = None,
    ) -> Self:
        """Make a finding about any position."""
        return cls._make((rule, message, position, severity, test, related, wording))

    def __reduce__(self) -> tuple[Any, ...]:
        return self._make, (tuple(self),)  # pickle would hand the fields to __new__

    @property
    def path(self) -> Path:
        return self.position.path

    @property
    def line(self) -> int:
        return self.position.line

    @property
    def column(self) -> int:
        return self.position.column

    @property
    def end_line(self) -> int:
        return self.position.end_line

    @property
    def end_column(self) -> int:
        return self.position.end_column


class Refusal(Exception):
    """A file cannot be used as it is."""

    def __init__(self, *findings: Finding) -> None:
        super().__init__(*findings)
        self.findings = findings

    def __str__(self) -> str:
        return "\n".join(f"{f.path}:{f.line}: {f.rule}: {f.message}" for f in self.findings)


class WrongCall(Exception):
    """The arguments ask for something that is not there. The exit status is 2."""


def has_errors(findings: Iterable[Finding]) -> bool:
    return any(finding.severity == "error" for finding in findings)


def word_runs(one: str, other: str) -> list[tuple[str, str]]:
    """Cut two texts into pairs of runs of words, which are by turns the same and different."""
    from difflib import SequenceMatcher

    left, right = one.split(), other.split()
    runs = SequenceMatcher(None, left, right).get_opcodes()
    return [(" ".join(left[a:b]), " ".join(right[c:d])) for _, a, b, c, d in runs]


def suggestion(name: str, known: Iterable[str]) -> str:
    """Give "; did you mean ...?" for an unknown name, or nothing if no known one is near."""
    from difflib import get_close_matches

    nearest = get_close_matches(name, list(known), n=1)
    return f"; did you mean {nearest[0]}?" if nearest else ""
