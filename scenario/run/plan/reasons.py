"""Findings as the reason why a test cannot run."""

from collections.abc import Sequence
from pathlib import Path

from scenario.core.findings import Finding
from scenario.run.model import position

_MOST_TOLD = 10


def told(root: Path, findings: Sequence[Finding]) -> str:
    lines = [f"{position(root, f.path, f.line)}: {f.rule}: {f.message}" for f in findings]
    if len(lines) > _MOST_TOLD:
        lines[_MOST_TOLD:] = ["and more, which `scenario check` lists"]
    return "\n".join(lines)
