"""How every report words a result, a time and a count."""

import time
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from scenario.core.position import NOWHERE, Position
from scenario.reports.findings import printable
from scenario.results.record import Attachment, Result, Run, StepRecord

if TYPE_CHECKING:
    from scenario.reports.site.model import Site
    from scenario.results.coverage import Coverage


def printable_lines(text: str) -> str:
    """Spell out the control characters of a text, but for its line ends."""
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
    """The counts that are not zero, such as `3 passed, 2 errors`."""
    words = (counted(n, name) if name == "error" else f"{n:,} {name}" for name, n in counts.items())
    return ", ".join(word for word, n in zip(words, counts.values(), strict=True) if n) or "nothing"


def spaced(state: str) -> str:
    return state.replace("_", " ")


def target_name(target: str) -> str:
    return "any target" if target in ("", "*") else target


def values_line(values: Mapping[str, str]) -> str:
    return ", ".join(f"{name}={value}" for name, value in values.items())


def name_on(target: str, combination: Mapping[str, str]) -> str:
    return target_name(target) + (f" [{values_line(combination)}]" if combination else "")


def case_name(result: Result) -> str:
    """What tells a result from the others of its capability."""
    name = name_on(result.target, result.combination)
    if result.role != "case":
        return f"{name} ({'between cases' if result.role == 'between' else result.role})"
    return f"{name} #{result.repetition}" if result.repetition else name


def reason_of(result: Result) -> str:
    """A result's reason, after the key of its known failure."""
    key = f"known as {result.known}" if result.outcome == "known" and result.known else ""
    return ": ".join(filter(None, (key, result.reason)))


def commit_name(state: "Run | Coverage | Site") -> str:
    return state.commit[:10] + (" with changes" if state.commit and state.dirty else "")


def step_timed_out(step: StepRecord) -> bool:
    return step.outcome == "failed" and step.reply is not None and step.reply.timed_out


def timed_out(result: Result) -> bool:
    """Whether a result failed for want of an answer, and not for a wrong one."""
    steps = result.steps if result.outcome == "failed" else ()
    first = next((step for step in steps if step.outcome in ("failed", "error")), None)
    return first is not None and step_timed_out(first)


def step_outcome(step: StepRecord) -> str:
    return "timed out" if step_timed_out(step) else spaced(step.outcome)


def headings_of(steps: Sequence[StepRecord]) -> list[tuple[tuple[str, ...], Position[str]]]:
    """The markdown step of each step. A cleanup that only trails one stands under its own name."""
    carried_out = {(step.step, step.described) for step in steps if step.kind != "cleanup"}
    return [
        (("Cleanup",), NOWHERE)
        if step.kind == "cleanup" and step.step and (step.step, step.described) in carried_out
        else (step.step, step.described)
        for step in steps
    ]


def size_of(file: Attachment) -> str:
    return "its first " * file.truncated + counted(len(file.data), "byte")


def further_reason(step: StepRecord) -> str:
    """A step's reason, unless an unmet expectation says it already."""
    return "" if step.mismatch else step.reason


def shortened(value: str, limit: int = 400) -> str:
    """Cut a long value, and quote one whose ends would not show."""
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


def setup_failure(setup: Result) -> str:
    """Say why a setup keeps its cases from running."""
    how = "skipped it" if setup.outcome == "skipped" else "went wrong"
    return f"the setup in {setup.source.path} {how} on bench {setup.bench}: {setup.reason}"
