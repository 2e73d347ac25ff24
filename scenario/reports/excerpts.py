"""Findings for a person at a terminal: colour, both excerpts, and the words that differ."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from rich.console import Console
from rich.text import Text

from scenario.core.files import read_bytes
from scenario.core.findings import Finding, Refusal, word_runs
from scenario.core.position import Position
from scenario.reports.wording import printable, shown

_COLOURS = {"error": "red", "warning": "yellow"}
_MAX_EXCERPTS = 200  # nobody scrolls further, and drawing takes longer than checking


def print_findings(findings: Sequence[Finding], last_line: str, failed: bool) -> None:
    """Draw each finding with the lines that it is about, and then the last line."""
    console, lines_of = Console(highlight=False, soft_wrap=True), cache(_lines_of)
    for number, finding in enumerate(findings):
        lines = [_headline(finding)]
        if number < _MAX_EXCERPTS:
            lines += [*_details(finding, lines_of), Text()]
        console.print(Text("\n").join(lines))
    console.print(Text(last_line, "bold red" if failed else "bold green"))


def _headline(finding: Finding) -> Text:
    return Text.assemble(
        (f"{shown(finding.path)}:{finding.line}: ", "bold"),
        (f"{finding.rule}: ", f"bold {_COLOURS[finding.severity]}"),
        "warning: " if finding.severity == "warning" else "",
        printable(finding.message),
    )


def _details(finding: Finding, lines_of: Callable[[Path], list[str]]) -> Iterator[Text]:
    yield from _excerpt(finding.line, lines_of(finding.path), _COLOURS[finding.severity])
    if related := finding.related:
        yield _heading(related)
        yield from _excerpt(related.line, lines_of(related.path), "cyan")
    if finding.wording:
        runs = word_runs(*finding.wording)
        yield _wording("markdown", "green", runs)
        yield _wording("code", "red", [(code, markdown) for markdown, code in runs])


def _wording(side: str, colour: str, runs: list[tuple[str, str]]) -> Text:
    """One side's text, given as runs of its own words and the other's. What differs stands out."""
    words = (
        Text(printable(own), f"bold underline {colour}" if own != other else "")
        for own, other in runs
        if own
    )
    return Text.assemble((f"  {side:>8}: ", "dim"), Text(" ").join(words))


def _heading(place: Position) -> Text:
    return Text(f"  {shown(place.path)}:{place.line}", "cyan")


def _excerpt(line: int, lines: list[str], colour: str) -> Iterator[Text]:
    for number in range(max(line - 1, 1), min(line + 1, len(lines)) + 1):
        source = printable(lines[number - 1].expandtabs(4)[:160])
        if number == line:
            yield Text.assemble((f"  {number:5} > ", f"bold {colour}"), source)
        elif source.strip():
            yield Text(f"  {number:5} | {source}", "dim")


def _lines_of(path: Path) -> list[str]:
    with suppress(Refusal):
        return [line.decode("utf-8-sig", "replace") for line in read_bytes(path).splitlines()]
    return []
