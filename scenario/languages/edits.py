"""What rewriting a file has in common across languages."""

from pathlib import Path

from scenario.core.findings import Finding, Refusal


def by_hand(why: str, path: Path, line: int = 1) -> Refusal:
    return Refusal(Finding("sync", f"{why}; make this change by hand", path, line))
