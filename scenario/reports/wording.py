"""How every report words a result, a time and a count."""

import re
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from scenario.reports.findings import printable
from scenario.results.record import Attachment, Expectation, Location, Result, Run, StepRecord
from scenario.results.verdict import flaky

if TYPE_CHECKING:
    from scenario.reports.site.model import Site
    from scenario.results.coverage import Cell, Coverage, CoverageRow

LONG_VALUE = 200  # characters; of a longer value, the part that matters is shown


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


def labels_of(run: Run) -> list[tuple[str, str]]:
    """A run's labels. Those with no value, as TRC's tags are, go together."""
    tags = " ".join(name for name, value in run.labels.items() if not value)
    return [(name, value) for name, value in (*run.labels.items(), ("tags", tags)) if value]


def tested(run: Run) -> list[tuple[str, str]]:
    """What a run tested: its labels, and the values that its packages' setups captured."""
    found: dict[str, dict[str, dict[str, None]]] = {}
    for setup in run.setups:
        for name, value in setup.captured.items():
            place = f"{setup.target} on {setup.bench}".removeprefix(" on ")
            found.setdefault(name, {}).setdefault(value, {})[place] = None
    facts = labels_of(run)
    for name, values in found.items():
        told = (
            f"{value} ({', '.join(at)})" if len(values) > 1 else value
            for value, at in values.items()
        )
        facts.append((name, "; ".join(told)))
    return facts


def caveats(run: Run) -> list[str]:
    """What a reader must know before trusting a run's counts, each to follow "the run was"."""
    notes = [f"judged again from run {run.rejudges}, with no bench"] if run.rejudges else []
    if run.interrupted:
        notes.append("interrupted")
    elif run.finished is None:
        notes.append("unfinished: killed, or still going")
    if count := sum(one.cause == "unfinished" and not one.started for one in run.results):
        notes[-1:] = [f"{note}, with {counted(count, 'case')} not begun" for note in notes[-1:]]
    return notes


def remarks(run: Run) -> list[str]:
    """What else happened in a run that no one result tells."""
    notes = [f"error: {fault}" for fault in run.faults]
    notes += (
        f"flaky: {one.capability.id} on {case_name(one._replace(repetition=0))}"
        for one in flaky(run.results)
    )
    if run.log:
        for title, counts in (
            ("prologues and epilogues", run.log.auxiliary),
            ("tests that no markdown describes", run.log.undescribed),
        ):
            if counts:
                names = ", ".join(f"{name} ({count:,})" for name, count in counts.items())
                notes.append(f"{title}: {names}")
    return notes


def step_timed_out(step: StepRecord) -> bool:
    return step.outcome == "failed" and step.reply is not None and step.reply.timed_out


def timed_out(result: Result) -> bool:
    """Whether a result failed for want of an answer, and not for a wrong one."""
    first = next((step for step in result.steps if step.outcome in ("failed", "error")), None)
    return result.outcome == "failed" and first is not None and step_timed_out(first)


def step_outcome(step: StepRecord) -> str:
    return "timed out" if step_timed_out(step) else spaced(step.outcome)


def headings_of(steps: Sequence[StepRecord]) -> list[tuple[tuple[str, ...], Location]]:
    """The markdown step of each step. A cleanup that only trails one stands under its own name."""
    carried_out = {(step.step, step.described) for step in steps if step.kind != "cleanup"}
    return [
        (("Cleanup",), Location())
        if step.kind == "cleanup" and step.step and (step.step, step.described) in carried_out
        else (step.step, step.described)
        for step in steps
    ]


def comparison(judged: Expectation) -> tuple[str, str, str]:
    """What was compared and how, the expected value and the actual one."""
    pattern = f" ~ {judged.pattern}" if judged.pattern else ""
    unit = f" {judged.unit}" if judged.unit else ""
    expected, actual = _excerpts(judged.expected, judged.actual or "")
    actual = "(not there)" if judged.actual is None else actual + unit
    return f"{judged.extractor}{pattern} {judged.matcher}", expected + unit, actual


def agreeing(one: str, other: str) -> int:
    """How many characters two texts begin with alike."""
    differing = (at for at, (a, b) in enumerate(zip(one, other, strict=False)) if a != b)
    return next(differing, min(len(one), len(other)))


def _excerpts(expected: str, actual: str) -> tuple[str, str]:
    """Two values, cut to where they part or to the line of one that holds the other."""
    if max(len(expected), len(actual)) <= LONG_VALUE:
        return shortened(expected), shortened(actual)
    digits = re.sub(r"0x|[\s:]", "", expected.lower())
    if re.fullmatch("[0-9a-f]+", actual) and re.fullmatch("[0-9a-f]+", digits):
        expected = digits
    if (alike := agreeing(expected, actual)) > LONG_VALUE // 2:
        start = (alike - LONG_VALUE // 5) // 2 * 2  # even, to keep a byte's digits together
        return _excerpt(expected, start), _excerpt(actual, start)
    if (found := actual.find(expected)) < 0 or not expected:
        return _excerpt(expected, 0), _excerpt(actual, 0)
    start = max(actual.rfind("\n", 0, found) + 1, found - LONG_VALUE // 2)
    return _excerpt(expected, 0), _excerpt(actual, start, actual.find("\n", found + len(expected)))


def _excerpt(value: str, start: int, end: int = -1) -> str:
    if not start and len(value) <= LONG_VALUE:
        return shortened(value)
    end = min(start + LONG_VALUE, len(value) if end < 0 else end)
    before, after = "..." * (start > 0), "..." * (end < len(value))
    return f"{before}{value[start:end]}{after} ({len(value):,} characters)"


def mismatch(judged: Expectation) -> str:
    subject, expected, actual = comparison(judged)
    reason = f" ({judged.reason})" if judged.reason else ""
    return f"{subject}: expected {expected}, actual {actual}{reason}"


def size_of(file: Attachment) -> str:
    return "its first " * file.truncated + counted(len(file.data), "byte")


def further_reason(step: StepRecord) -> str:
    """A step's reason, unless an unmet expectation says it already."""
    return "" if step.mismatch else step.reason


def blamed_project(cell: "Cell") -> str:
    """Which project a cell's state comes from, where others passed."""
    worst = cell.evidence[0].project
    passed = {one.project for one in cell.evidence if one.state == "passed"}
    blamed = {one.project for one in cell.evidence if one.state != "passed"}
    if cell.state == "passed" or passed <= blamed:
        return ""
    return f"under {worst}" if worst else "with no project"


def unreached(row: "CoverageRow") -> str:
    return "no iteration reached: " + "; ".join(row.unreached) if row.unreached else ""


def verified_line(states: Sequence[str]) -> str:
    return f"{states.count('passed'):,} of {counted(len(states), 'requirement')} verified"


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
