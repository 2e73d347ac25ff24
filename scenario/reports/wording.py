"""The words that all reports share: for texts, times, counts, cases and runs."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from scenario.core import files
from scenario.core.position import NOWHERE

if TYPE_CHECKING:  # every verb loads this module, and most of them need no records
    from scenario.results.record import Result, Run, StepRecord

_CONTROL = r"[\x00-\x08\x0a-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]"
_PLAIN = b"\n" + bytes(range(0x20, 0x7F))
_LONGEST_VALUE = 400


def printable(text: str) -> str:
    """One line with its control characters spelt out, safe for a terminal and for XML."""
    if text.isprintable():
        return text
    return re.sub(_CONTROL, lambda control: ascii(control[0]).strip("'"), text)


def printable_lines(text: str) -> str:
    """Spell out the control characters of a text, but for its line ends."""
    unusual = text.encode(errors="surrogatepass").translate(None, _PLAIN)  # a report has megabytes
    if unusual.decode(errors="surrogatepass").isprintable():
        return text
    return "\n".join(map(printable, text.split("\n")))


def printable_text(lines: Iterable[str]) -> str:
    """Join lines, each made printable and each with a line end."""
    return "".join(f"{printable(line)}\n" for line in lines)


def shown(path: Path) -> str:
    """A path from the current directory, safe to print."""
    return printable(files.shown(path))


def shortened(value: str, limit: int = _LONGEST_VALUE) -> str:
    """Cut a long value, and quote one whose ends would not show."""
    if len(value) > limit:
        return f"{value[:limit]}... ({len(value):,} characters)"
    return value if value and value == value.strip() else f'"{value}"'


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Printable lines with the cells in columns. A column that is all empty is left out."""
    table = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = []
    for row in table:
        padded = [cell.ljust(width) for cell, width in zip(row, widths, strict=True) if width]
        lines.append("  ".join(padded).rstrip())
    return lines


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(seconds))


def duration(ms: float) -> str:
    if ms < 9.95:
        return f"{ms:.1f} ms"
    if ms < 999.5:
        return f"{ms:.0f} ms"
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes else f"{ms / 1000:.1f} s"


def plural(count: int, noun: str) -> str:
    return noun if count == 1 else f"{noun}s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {plural(count, noun)}"


def counts_line(counts: Mapping[Any, int]) -> str:
    """The counts that are not zero, such as `3 passed, 2 errors`."""
    words = [
        counted(count, name) if name == "error" else f"{count:,} {name}"
        for name, count in counts.items()
        if count
    ]
    return ", ".join(words) or "nothing"


def spaced(state: str) -> str:
    return state.replace("_", " ")


def values_line(values: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def commit_name(commit: str, is_dirty: bool) -> str:
    return f"{commit[:10]} with changes" if commit and is_dirty else commit[:10]


def target_name(target: str) -> str:
    return "any target" if target in ("", "*") else target


def name_on(target: str, combination: Mapping[str, str]) -> str:
    name = target_name(target)
    return f"{name} [{values_line(combination)}]" if combination else name


def case_name(result: "Result") -> str:
    """The name that tells a result from the others of its capability."""
    name = name_on(result.target, result.combination)
    if result.role == "between":
        return f"{name} (between cases)"
    if result.role != "case":
        return f"{name} ({result.role})"
    return f"{name} #{result.repetition}" if result.repetition else name


def step_name(step: "StepRecord") -> str:
    """Name a step of TE's by the markdown's number, if it has one, and any other by its ordinal."""
    if step.logged and step.described == NOWHERE:  # the markdown lacks it
        return "step"
    return f"step {step.number or step.ordinal}"


def reason_of(result: "Result") -> str:
    """A result's reason, after the key of its known failure."""
    if result.outcome != "known" or not result.known:
        return result.reason
    key = f"known as {result.known}"
    return f"{key}: {result.reason}" if result.reason else key


def setup_failure(setup: "Result") -> str:
    """Say why a setup keeps its cases from running."""
    how = "skipped it" if setup.outcome == "skipped" else "went wrong"
    return f"the setup in {setup.source.path} {how} on bench {setup.bench}: {setup.reason}"


def labels_of(run: "Run") -> list[tuple[str, str]]:
    """A run's labels. Those with no value, as TRC's tags are, go together."""
    labels = [(name, value) for name, value in run.labels.items() if value]
    tags = " ".join(name for name, value in run.labels.items() if not value)
    return [*labels, ("tags", tags)] if tags else labels


def caveats(run: "Run") -> list[str]:
    """What a reader must know before trusting a run's counts, each to follow "the run was"."""
    notes = [f"judged again from run {run.rejudges}, with no bench"] if run.rejudges else []
    if run.interrupted:
        notes.append("interrupted")
    elif run.finished is None:
        notes.append("unfinished: killed, or still going")
    not_begun = sum(not result.has_ended and not result.started for result in run.results)
    if notes and not_begun:
        notes[-1] += f", with {counted(not_begun, 'case')} not begun"
    return notes
