"""A run as plain text, and the sentences about it that the other formats repeat.

Each line is made printable, so a device cannot drive the terminal.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from scenario.bench.console.text import without_codes
from scenario.reports import wording
from scenario.reports.steps import (
    ShownStep,
    check_of,
    shown_steps,
    size_of,
    split_lines,
    transcript_end,
)
from scenario.reports.wording import case_name, duration, printable, printable_text, shortened
from scenario.results.record import Result, Run
from scenario.results.verdict import faults_between_cases, flaky, tally, verdict, went_wrong, worst

_TRANSCRIPT_LINES = 20  # that a failure shows
# Waiting for silence is worth a word from this length on, and from this share of the cases' time.
_MUCH_SILENCE_MS, _MUCH_SILENCE_SHARE = 1000, 0.2


def as_text(run: Run) -> str:
    lines = [heading(run), *(f"{name}: {value}" for name, value in tested(run)), ""]
    for results in by_capability([*run.results, *run.setups]):
        capability = results[0].capability
        lines.append(f"{capability.id}: {capability.title}")
        for result in results:
            lines += [f"  {line}" for line in _lines(result, case_name(result))]
    return printable_text([*lines, "", *_last_lines(run)])


def as_dry_run(run: Run) -> str:
    """Each case's rendered steps and their hash, or why it would not run."""
    lines = []
    for result in run.results:
        if result.cause == "dry_run":
            lines.append(f"{_full_name(result)}  variant {result.variant}")
            lines += (f"    {line}" for line in result.procedure.split("\n")[:-1])
            lines.append(f"    sha256 {result.procedure_hash}")
        else:
            lines += result_lines(result)
    return printable_text(lines)


def by_capability(results: Iterable[Result]) -> list[list[Result]]:
    groups: dict[str, list[Result]] = {}
    for result in results:
        groups.setdefault(result.capability.id, []).append(result)
    return list(groups.values())


# The run as a whole


def heading(run: Run) -> str:
    facts = {
        "run": run.id,
        "from": run.log and run.log.name,
        "project": run.project,
        "commit": wording.commit_name(run.commit, run.dirty),
    }
    named = (f"{name} {value}" for name, value in facts.items() if value)
    return ", ".join([*named, wording.moment(run.started)])


def summary(run: Run) -> str:
    """What is said when a run ends: what it tested, any remarks, and a line with its counts."""
    lines = _last_lines(run)
    if facts := tested(run):
        lines.insert(0, f"tested: {wording.values_line(dict(facts))}")
    return "\n".join(map(printable, lines))


def tested(run: Run) -> list[tuple[str, str]]:
    """What a run tested: its labels, and the values that its packages' setups captured."""
    captured: dict[str, dict[str, list[str]]] = {}  # the places, by name and then by value
    for setup in run.setups:
        place = f"{setup.target} on {setup.bench}" if setup.target else setup.bench
        for name, value in setup.captured.items():
            places = captured.setdefault(name, {}).setdefault(value, [])
            if place not in places:
                places.append(place)
    facts = wording.labels_of(run)
    for name, values in captured.items():
        if len(values) == 1:
            facts.append((name, next(iter(values))))
        else:
            told = (f"{value} ({', '.join(places)})" for value, places in values.items())
            facts.append((name, "; ".join(told)))
    return facts


def remarks(run: Run) -> list[str]:
    """What else happened in a run that no one result tells."""
    notes = [f"error: {fault}" for fault in run.faults]
    for result in flaky(run.results):
        notes.append(f"flaky: {result.capability.id} on {case_name(replace(result, repetition=0))}")
    if run.log:
        for title, counts in (
            ("prologues and epilogues", run.log.auxiliary),
            ("tests that no markdown describes", run.log.undescribed),
        ):
            if counts:
                names = ", ".join(f"{name} ({count:,})" for name, count in counts.items())
                notes.append(f"{title}: {names}")
    return notes + _remarks_on_silence(run)


def _remarks_on_silence(run: Run) -> list[str]:
    """Say how long a run waited for silence to end its replies, if that is much."""
    results = [*run.results, *run.setups]
    waited = sum(result.silence_ms for result in results)
    elapsed = sum(result.elapsed_ms for result in results)
    if waited < max(_MUCH_SILENCE_MS, _MUCH_SILENCE_SHARE * elapsed):
        return []
    share = waited / max(waited, elapsed)
    slowest = max(results, key=lambda result: result.silence_ms)
    return [
        f"slow: {duration(waited)} ({share:.0%} of the cases' time) went on "
        f"waiting for silence to end a reply, most of all in {slowest.capability.id}; "
        "say where replies end with until, length or prompt, or else lower idle_ms"
    ]


def _last_lines(run: Run) -> list[str]:
    counts = wording.counts_line(tally(run.results))
    if run.finished is not None:
        counts += f" in {duration((run.finished - run.started) * 1000)}"
    notes = wording.caveats(run)
    if verdict(run) != "passed" and worst(result.outcome for result in run.results) == "skipped":
        notes.append("none passed")
    if run.faults or faults_between_cases(run):
        notes.append("something went wrong outside its cases")
    return [*remarks(run), f"run {run.id}: {'; '.join([counts, *notes])}"]


# One result


def result_lines(result: Result) -> list[str]:
    """One result as it ends: its outcome, and all about the steps that went wrong."""
    return [printable(line) for line in _lines(result, _full_name(result))]


def explanation(result: Result) -> Iterator[str]:
    """Why a result is what it is: each step that went wrong, from its markdown to its bytes."""
    has_steps_to_tell = not result.has_ended or any(
        step.outcome != "passed" for step in result.steps
    )
    steps = shown_steps(result) if has_steps_to_tell else []
    faulty = [step for step in steps if went_wrong(step.record.outcome)]
    if result.cause != "step" or not faulty:
        yield from wording.reason_of(result).splitlines()
    elif result.outcome == "known":
        yield f"known as {result.known}"
    if not result.has_ended and steps:
        yield f"the last to finish was {wording.step_name(steps[-1].record)}: {steps[-1].title}"
    for step in faulty:
        yield from _step_lines(step)
    if went_wrong(result.outcome) and (end := transcript_end(result, _TRANSCRIPT_LINES)):
        yield "transcript:"
        yield from end
    for text in result.verdicts:
        if text not in result.reason:
            yield f"verdict: {text}"
    for step in steps:
        if step.record.outcome == "waived" and step.record.reason not in result.reason:
            yield f"{wording.step_name(step.record)} waived: {step.title} ({step.record.reason})"


def brought_back(result: Result) -> Iterator[str]:
    """What a result brought back, whatever its outcome: values, files and TE's artifacts."""
    for step in result.steps:
        for judged in step.expectations:
            if judged.passed and not judged.extractor.startswith("reply."):
                yield f"measured: {judged.extractor} = {check_of(judged).actual}"
        for name, value in step.captured.items():
            yield f"captured: {name} = {shortened(value)}"
        for file in step.attachments:
            yield f"attached: {file.name} ({size_of(file)})"
    for text in result.artifacts:
        yield f"artifact: {text}"


def _full_name(result: Result) -> str:
    return f"{result.capability.id}  {case_name(result)}"


def _lines(result: Result, name: str) -> list[str]:
    facts = [f"{result.outcome:<7}", name]
    if result.bench not in ("", "local"):
        facts.append(f"on {result.bench}")
    if result.elapsed_ms:
        facts.append(f"({duration(result.elapsed_ms)})")
    details = [*explanation(result), *brought_back(result)]
    return ["  ".join(facts), *(f"    {line}" for line in details)]


def _step_lines(step: ShownStep) -> Iterator[str]:
    yield f"{wording.step_name(step.record)} {step.outcome}: {step.title}".removesuffix(": ")
    for label, text in _step_facts(step):
        if text:
            first, *further = split_lines(text.removesuffix("\n").removesuffix("\r"))
            yield f"  {label:<8} {first}"
            yield from (f"  {'':<8} {line}" for line in further)


def _step_facts(step: ShownStep) -> Iterator[tuple[str, str]]:
    """Each label of a step that went wrong, with its text or with none."""
    record = step.record
    yield "reason", step.reason
    yield "at", ", ".join(str(place) for place in (record.source, record.described) if place.path)
    if record.script:
        script = shortened(record.script)
        if record.request.data:  # a payload's line ends are a part of it
            script = printable(script)
        yield "command", f"{record.command} {script}"
    if record.attempts > 1 and record.command:
        yield "attempts", str(record.attempts)
    if record.reply:
        output = step.short_form(record.reply.output, step.is_binary)
        if "raw" in step.display.json_keys:  # a port's reply: show it as a person would read it
            output = without_codes(output.encode()).decode()
        yield step.display.output_label, output
        yield from step.details
        yield "stderr", step.short_form(record.reply.stderr, is_binary=False)
    for check in step.checks:
        if check.state == "unmet":
            yield "check", printable(str(check))
