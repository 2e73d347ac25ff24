"""What checking one directory gives, as the cache keeps it."""

from collections.abc import Mapping
from typing import NamedTuple

from scenario.core.findings import Finding
from scenario.spec.model import CheckedTest

Examined = tuple[CheckedTest, list[Finding]]  # one test, and what is wrong in its implementations


class Verdict(NamedTuple):
    tests: list[Examined]
    faults: list[Finding]  # of the descriptions
    hints: list[Finding]  # that take the whole directory to see
    shared: list[Finding]  # of projects and shared steps
    digests: Mapping[str, bytes] = {}  # of the code that it is about, by file name

    def still_true(self, digests: Mapping[str, bytes]) -> dict[str, Examined]:
        """By reference, the tests of which no file has changed since."""
        return {
            status.reference: (status, findings)
            for status, findings in self.tests
            if all(digests.get(name) == self.digests.get(name) for name in status.files)
        }
