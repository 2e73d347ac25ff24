"""A run as plain text. Each line is made printable, so a device cannot drive the terminal."""

import re
from collections.abc import Iterator

from scenario.bench.screen import readable
from scenario.reports import captures, comparisons, overview, transcript, wording
from scenario.reports.findings import printable
from scenario.results.record import Result, Run, StepRecord
from scenario.results.verdict import tally, verdict, worst


def as_text(run: Run) -> str:
    lines = [heading(run), *(f"{name}: {value}" for name, value in overview.tested(run)), ""]
    for results in wording.by_capability([*run.results, *run.setups]):
        capability = results[0].capability
        lines.append(f"{capability.id}: {capability.title}")
        for result in results:
            lines += [f"  {line}" for line in _lines(result, wording.case_name(result))]
    return "".join(f"{printable(line)}\n" for line in [*lines, "", *_ending(run)])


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
    facts = {
        "run": run.id,
        "from": run.log and run.log.name,
        "project": run.project,
        "commit": wording.commit_name(run),
    }
    named = (f"{name} {value}" for name, value in facts.items() if value)
    return ", ".join([*named, wording.moment(run.started)])


def summary(run: Run) -> str:
    """What is said when a run ends: what it tested, any remarks, and a line with its counts."""
    tested = wording.values_line(dict(overview.tested(run)))
    return "\n".join(map(printable, [*[f"tested: {tested}"] * bool(tested), *_ending(run)]))


def explanation(result: Result) -> Iterator[str]:
    """Why a result is what it is: each step that went wrong, from its markdown to its bytes."""
    headings = wording.headings_of(result.steps)
    titled = [
        (step, " > ".join(path) or step.command)
        for step, (path, _) in zip(result.steps, headings, strict=True)
    ]
    faulty = [(step, title) for step, title in titled if step.outcome in ("failed", "error")]
    if result.cause != "step" or not faulty:
        yield from wording.reason_of(result).splitlines()
    elif result.outcome == "known":
        yield f"known as {result.known}"
    if result.cause == "unfinished" and titled:
        yield f"the last to finish was step {titled[-1][0].ordinal}: {titled[-1][1]}"
    for step, title in faulty:
        yield f"step {step.ordinal} {wording.step_outcome(step)}: {title}".removesuffix(": ")
        for label, text in _facts(step):
            lines = (
                re.split(r"\r*\n\r?", text.removesuffix("\n").removesuffix("\r")) if text else []
            )
            yield from (f"  {'' if n else label:<8} {line}" for n, line in enumerate(lines))
    if result.outcome in ("failed", "error") and (end := transcript.end_of(result)):
        yield from ("transcript:", *end)
    yield from (f"verdict: {text}" for text in result.verdicts if text not in result.reason)
    for step, title in titled:
        if step.outcome == "waived" and step.reason not in result.reason:
            yield f"step {step.ordinal} waived: {title} ({step.reason})"


def findings_of(result: Result) -> Iterator[str]:
    """What a result brought back, whatever its outcome: values, files and TE's artifacts."""
    for step in result.steps:
        for judged in step.expectations:
            if judged.passed and not judged.extractor.startswith("reply."):
                yield f"measured: {judged.extractor} = {comparisons.comparison(judged)[2]}"
        yield from (
            f"captured: {name} = {wording.shortened(value)}"
            for name, value in step.captured.items()
        )
        for file in step.attachments:
            yield f"attached: {file.name} ({wording.size_of(file)})"
    yield from (f"artifact: {text}" for text in result.artifacts)


def _ending(run: Run) -> list[str]:
    line = wording.counts_line(tally(run.results))
    if run.finished is not None:
        line += f" in {wording.duration((run.finished - run.started) * 1000)}"
    notes = overview.caveats(run)
    if verdict(run) != "passed" and worst(result.outcome for result in run.results) == "skipped":
        notes.append("none passed")
    if run.faults or overview.spoilt_between_cases(run):
        notes.append("something went wrong outside its cases")
    return [*overview.remarks(run), f"run {run.id}: {'; '.join([line, *notes])}"]


def _lines(result: Result, name: str) -> Iterator[str]:
    facts = [f"{result.outcome:<7}", name]
    if result.bench not in ("", "local"):
        facts.append(f"on {result.bench}")
    if result.elapsed_ms:
        facts.append(f"({wording.duration(result.elapsed_ms)})")
    yield "  ".join(facts)
    yield from (f"    {line}" for line in (*explanation(result), *findings_of(result)))


def _full_name(result: Result) -> str:
    return f"{result.capability.id}  {wording.case_name(result)}"


def _facts(step: StepRecord) -> Iterator[tuple[str, str]]:
    yield "reason", wording.further_reason(step)
    yield "at", ", ".join(str(place) for place in (step.source, step.described) if place.path)
    if step.script:
        script = wording.shortened(step.script)  # a payload's line ends are a part of it
        yield "command", f"{step.command} {printable(script) if step.request.data else script}"
    if step.attempts > 1 and step.command:
        yield "attempts", f"{step.attempts}"
    if reply := step.reply:
        display = captures.display_of(step)
        binary = display.is_binary(step.options)
        output = captures.as_line(reply.output, binary, step)
        if "raw" in display.json_keys:
            output = readable(output.encode()).decode()
        yield display.output_label, output
        yield from ((name, wording.shortened(str(value))) for name, value in reply.details.items())
        yield "stderr", captures.as_line(reply.stderr, False, step)
    if not wording.step_timed_out(step):  # half a reply is no wrong value
        unmet = (judged for judged in step.expectations if not judged.passed)
        yield from (("check", printable(comparisons.mismatch(judged))) for judged in unmet)
