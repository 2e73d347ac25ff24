"""A run as plain text. Each line is made printable, so a device cannot drive the terminal."""

from collections.abc import Iterator

from scenario.reports import captures, wording
from scenario.reports.findings import printable
from scenario.results.record import Result, Run, StepRecord
from scenario.results.verdict import tally, verdict, worst


def as_text(run: Run) -> str:
    lines = [heading(run), ""]
    for results in wording.by_capability(run.results):
        capability = results[0].capability
        lines.append(f"{capability.id}: {capability.title}")
        for result in results:
            lines += [f"  {line}" for line in _lines(result, wording.case_name(result))]
    return "".join(f"{printable(line)}\n" for line in [*lines, "", summary(run)])


def as_rehearsal(run: Run) -> str:
    """A dry run: each case's rendered steps and their hash, or why it would not run."""
    lines = []
    for result in run.results:
        if result.cause == "dry_run":
            lines.append(f"{_full_name(result)}  variant {result.variant}")
            lines += (f"    {line}" for line in result.procedure.split("\n")[:-1])
            lines.append(f"    sha256 {result.procedure_hash}")
        else:
            lines += result_lines(result)
    return "".join(f"{printable(line)}\n" for line in lines)


def result_lines(result: Result) -> list[str]:
    """One result as it ends: its outcome, and all about the steps that went wrong."""
    return [printable(line) for line in _lines(result, _full_name(result))]


def heading(run: Run) -> str:
    facts = {"run": run.id, "project": run.project, "commit": wording.commit_name(run)}
    named = (f"{name} {value}" for name, value in facts.items() if value)
    return ", ".join([*named, wording.moment(run.started)])


def summary(run: Run) -> str:
    line = wording.counts_line(tally(run.results))
    if run.finished is not None:
        line += f" in {wording.duration((run.finished - run.started) * 1000)}"
    notes = wording.caveats(run)
    if verdict(run) != "passed" and worst(result.outcome for result in run.results) == "skipped":
        notes.append("none passed")
    return f"run {run.id}: {'; '.join([line, *notes])}"


def explanation(result: Result) -> Iterator[str]:
    """Each step that went wrong, from the markdown that asked for it to the bytes."""
    faulty = [step for step in result.steps if step.outcome in ("failed", "error")]
    if result.cause != "step" or not faulty:
        yield from result.reason.splitlines()
    if result.cause == "unfinished" and result.steps:
        last = result.steps[-1]
        yield f"the last to finish was step {last.ordinal}: {_title(last)}"
    for step in faulty:
        yield f"step {step.ordinal} {step.outcome}: {_title(step)}"
        yield from (f"  {label:<9}{text}" for label, text in _facts(step) if text)


def _lines(result: Result, name: str) -> Iterator[str]:
    facts = [f"{result.outcome:<7}", name]
    if result.bench not in ("", "local"):
        facts.append(f"on {result.bench}")
    if result.elapsed_ms:
        facts.append(f"({wording.duration(result.elapsed_ms)})")
    yield "  ".join(facts)
    yield from (f"    {line}" for line in explanation(result))


def _full_name(result: Result) -> str:
    return f"{result.capability.id}  {wording.case_name(result)}"


def _title(step: StepRecord) -> str:
    return " > ".join(step.step) or step.command


def _facts(step: StepRecord) -> Iterator[tuple[str, str]]:
    yield "at", ", ".join(str(place) for place in (step.source, step.described) if place.path)
    if step.script:
        yield "command", f"{step.command} {wording.shortened(step.script)}"
    if reply := step.reply:
        binary = captures.is_binary(step)
        yield (
            "stdout" if step.command == "shell" else "reply",
            captures.as_line(reply.output, binary),
        )
        yield "stderr", captures.as_line(reply.stderr, False)
    yield from (("check", wording.mismatch(e)) for e in step.expectations if not e.passed)
    yield "reason", wording.further_reason(step)
