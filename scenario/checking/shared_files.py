"""Projects, shared steps and package setups, which belong to no one test."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from scenario.core.findings import Finding, Refusal
from scenario.languages import RUNNABLE, language_of
from scenario.languages.setups import setups_of
from scenario.languages.yaml.sniff import PROJECTS, SHARED_STEPS, YAML_SUFFIXES, project_files
from scenario.suite.folders import Folder
from scenario.suite.root import Suite
from scenario.suite.test import TestSummary


def shared_faults(suite: Suite, folder: Folder) -> Iterator[Finding]:
    """Check the projects or shared steps of a directory, and the setups that its tests need."""
    paths = setups_of(folder.path, suite.root) if folder.ending(*RUNNABLE) else []
    if folder.reference == PROJECTS and "package.md" not in folder.names:
        paths += project_files(suite.root).values()
    elif SHARED_STEPS in folder.names:
        paths.append(folder.path / SHARED_STEPS)
    for path in paths:
        try:
            yield from language_of(path.suffix).shared_faults(suite.source(path))
        except Refusal as refusal:
            yield from refusal.findings


def concerns(fault: Finding, root: Path, tests: Sequence[TestSummary]) -> bool:
    """Whether a test could read the file. If none could, it is some other tool's."""
    folder = fault.path.parent
    home = root if folder == root / PROJECTS else folder
    only_for_case_files = fault.path.name == SHARED_STEPS and not setups_of(folder, root)
    suffixes = YAML_SUFFIXES if only_for_case_files else RUNNABLE
    readers = (test for test in tests if any(name.endswith(suffixes) for name in test.files))
    return any((root / test.reference).is_relative_to(home) for test in readers)
