"""Findings as plain text."""

import re
from pathlib import Path

from scenario.core import files
from scenario.core.findings import Finding

_CONTROL = r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"


def printable(text: str) -> str:
    """One line with its control characters spelt out, safe for a terminal and for XML."""
    return text if text.isprintable() else re.sub(_CONTROL, lambda c: ascii(c[0])[1:-1], text)


def shown(path: Path) -> str:
    """A path from the current directory, safe to print."""
    return printable(files.shown(path))


def explanation(finding: Finding) -> str:
    """A finding's message, with the other place that it is about."""
    text = printable(finding.message)
    if finding.related:
        text += f" (see {shown(finding.related.path)}:{finding.related.line})"
    return text


def as_line(finding: Finding) -> str:
    """A finding as editors and CI servers read it: `path:line: rule: message`."""
    warning = "warning: " if finding.severity == "warning" else ""
    return f"{shown(finding.path)}:{finding.line}: {finding.rule}: {warning}{explanation(finding)}"
