"""How every report words a result, a time and a count."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from scenario.reports.findings import printable
from scenario.results.record import Expectation, Result, Run, StepRecord


def printable_lines(text: str) -> str:
    if text.replace("\n", "").isprintable():
        return text
    return "\n".join(map(printable, text.split("\n")))


def moment(seconds: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M:%S %Z", time.localtime(seconds))


def duration(ms: float) -> str:
    if ms < 999.5:
        return f"{ms:.1f} ms" if ms < 9.95 else f"{ms:.0f} ms"
    minutes, seconds = divmod(round(ms / 1000), 60)
    return f"{minutes} min {seconds} s" if minutes else f"{ms / 1000:.1f} s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def counts_line(counts: Mapping[Any, int]) -> str:
    """Such as `3 passed, 2 errors`."""
    words = (counted(n, name) if name == "error" else f"{n:,} {name}" for name, n in counts.items())
    return ", ".join(word for word, n in zip(words, counts.values(), strict=True) if n) or "nothing"


def spaced(state: str) -> str:
    return state.replace("_", " ")


def target_name(target: str) -> str:
    return "any target" if target in ("", "*") else target


def values_line(values: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def case_name(result: Result) -> str:
    """What tells a result from the others of its capability."""
    matrix = f" [{values_line(result.combination)}]" if result.combination else ""
    return target_name(result.target) + matrix


def commit_name(run: Run) -> str:
    return run.commit[:10] + (" with changes" if run.commit and run.dirty else "")


def caveats(run: Run) -> list[str]:
    """What a reader must know before trusting a run's counts."""
    notes = [f"judged again from run {run.rejudges}, with no bench"] if run.rejudges else []
    if run.interrupted:
        notes.append("interrupted")
    elif run.finished is None:
        notes.append("unfinished: killed, or still going")
    if count := sum(one.cause == "unfinished" and not one.started for one in run.results):
        notes[-1:] = [f"{note}, with {counted(count, 'case')} not begun" for note in notes[-1:]]
    return notes


def comparison(judged: Expectation) -> tuple[str, str, str]:
    """What was compared and how, the expected value and the actual one."""
    pattern = f" ~ {judged.pattern}" if judged.pattern else ""
    actual = "(not there)" if judged.actual is None else shortened(judged.actual)
    return f"{judged.extractor}{pattern} {judged.matcher}", shortened(judged.expected), actual


def mismatch(judged: Expectation) -> str:
    subject, expected, actual = comparison(judged)
    reason = f" ({judged.reason})" if judged.reason else ""
    return f"{subject}: expected {expected}, actual {actual}{reason}"


def further_reason(step: StepRecord) -> str:
    """A step's reason, unless an unmet expectation says it already."""
    return "" if step.mismatch else step.reason


def shortened(value: str, limit: int = 400) -> str:
    if len(value) > limit:
        return f"{value[:limit]}... ({len(value):,} characters)"
    return value if value and value == value.strip() else f'"{value}"'


def by_capability(results: Iterable[Result]) -> list[list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.capability.id, []).append(result)
    return list(groups.values())


def aligned(rows: Sequence[Sequence[str]]) -> list[str]:
    """Printable lines with the cells in columns. A column that is all empty is left out."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    padded = ([c.ljust(w) for c, w in zip(row, widths, strict=True) if w] for row in cells)
    return ["  ".join(row).rstrip() for row in padded]
