"""Which commit a suite is at."""

import subprocess
from pathlib import Path


def commit_of(root: Path) -> tuple[str, bool]:
    """Give the commit that the suite is at, and whether its files differ from it."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--", "."]
    try:
        output = subprocess.run(command, cwd=root, capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return "", False
    lines = output.decode(errors="replace").splitlines()
    commit = lines[0].removeprefix("# branch.oid ") if lines else ""
    return commit if commit.isalnum() else "", any(line[0] != "#" for line in lines)
