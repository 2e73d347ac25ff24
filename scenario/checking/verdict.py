"""What checking one directory gives, as the cache keeps it."""

from typing import NamedTuple

from scenario.core.files import Inputs
from scenario.core.findings import Finding
from scenario.suite.test import TestSummary


class Examined(NamedTuple):
    """One test, what is wrong in its implementations, and what that was worked out from."""

    status: TestSummary
    findings: list[Finding]
    description: bytes  # the fingerprint of its Test
    inputs: Inputs


class Verdict(NamedTuple):
    tests: list[Examined]
    faults: list[Finding]  # of the descriptions
    hints: list[Finding]  # that take the whole directory to see
    shared: list[Finding]  # of projects and shared steps
