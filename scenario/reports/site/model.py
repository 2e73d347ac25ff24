"""What a site shows, as plain data, and where each page of it lies."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from scenario.results.coverage import Coverage
from scenario.results.record import Capability
from scenario.spec.model import Spec

HOME = "index.html"


class SiteTest(NamedTuple):
    capability: Capability
    spec: Spec  # for a case file that stands alone, what that file says
    files: Sequence[str]  # the names of its implementations
    stub: bool = False

    @property
    def package(self) -> str:
        return self.capability.reference.rpartition("/")[0]

    @property
    def page(self) -> str:
        return f"tests/{self.capability.reference}.html"

    @property
    def progress(self) -> str:
        return "stub" if self.stub else "implemented" if self.files else "pending"

    @property
    def mark(self) -> str:
        """What a reader must know of it at a glance, if anything."""
        if self.capability.status != "deprecated" and self.progress != "implemented":
            return self.progress
        return "" if self.capability.status == "active" else self.capability.status


class Site(NamedTuple):
    root: Path
    title: str  # empty for the suite's own
    tests: Sequence[SiteTest]
    coverage: Coverage | None  # None where no results are shown
    commit: str
    dirty: bool
    at: float


def package_page(reference: str) -> str:
    return f"packages/{reference}.html" if reference else HOME


def address(page: str, from_page: str = HOME) -> str:
    """The relative URL of one page on another."""
    return "../" * from_page.count("/") + quote(page, errors="surrogateescape")
