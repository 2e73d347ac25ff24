"""What rewriting a file has in common across languages."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from scenario.core.findings import Finding, Refusal


class Splice(NamedTuple):
    start: int
    end: int
    text: str


def newline_of(text: str) -> str:
    return found[0] if (found := re.search(r"\r\n?|\n", text)) else "\n"


def with_last_line_ended(text: str, edit: Callable[[str], str]) -> str:
    """Edit a text as if its last line had an end, so that more lines can follow it."""
    missing = "" if text.endswith(("\r", "\n")) else newline_of(text)
    return edit(text + missing).removesuffix(missing)


def by_hand(why: str, path: Path, line: int = 1) -> Refusal:
    return Refusal(Finding("sync", f"{why}; make this change by hand", path, line))
