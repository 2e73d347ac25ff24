"""History as text and JSON."""

from collections.abc import Sequence

from scenario.reports import wording
from scenario.reports.findings import printable
from scenario.reports.run_json import json_text, result_facts, run_facts
from scenario.results.history import Entry, Summary
from scenario.results.verdict import verdict_of


def of_runs(summaries: Sequence[Summary], form: str) -> str:
    outcomes = [verdict_of(run, (o for o in counts if counts[o])) for run, counts in summaries]
    runs = list(zip(outcomes, summaries, strict=True))
    if form == "json":
        facts = [{**run_facts(run), "outcome": o, "counts": counts} for o, (run, counts) in runs]
        return json_text({"runs": facts})
    rows = [
        [
            f"{outcome:<7}",
            f"run {run.id}",
            wording.moment(run.started),
            run.project,
            wording.commit_name(run),
            "; ".join([wording.counts_line(counts), *wording.caveats(run)]),
        ]
        for outcome, (run, counts) in runs
    ]
    return "".join(f"{line}\n" for line in wording.aligned(rows))


def of_capability(entries: Sequence[Entry], form: str) -> str:
    capability = entries[-1].result.capability
    if form == "json":
        return json_text({"capability": capability.id, "results": list(map(_facts, entries))})
    cases: dict[str, list[Entry]] = {}
    for entry in entries:
        cases.setdefault(wording.case_name(entry.result), []).append(entry)
    lines, shown = [f"{capability.id}: {capability.title}"], set[tuple[str, ...]]()
    for name, timeline in cases.items():
        lines += ["", name]
        for entry, row in zip(timeline, wording.aligned([*map(_row, timeline)]), strict=True):
            notes = [*entry.result.reason.splitlines(), *_change(entry, shown)]
            lines += [f"  {row}", *(f"      {note}" for note in notes)]
    return "".join(f"{printable(line)}\n" for line in lines)


def _change(entry: Entry, shown: set[tuple[str, ...]]) -> list[str]:
    """One edit often changes every target alike, and is then spelt out once."""
    if entry.changed_since is None:
        return []
    heading = f"the procedure changed since run {entry.changed_since}"
    if not entry.difference:
        return [f"{heading}, in masked text"]
    if entry.difference in shown:
        return [f"{heading}, as above"]
    shown.add(entry.difference)
    return [f"{heading}:", *entry.difference]


def _row(entry: Entry) -> list[str]:
    run, result = entry.run, entry.result
    return [
        f"{result.outcome:<7}",
        f"run {run.id}",
        wording.moment(run.started),
        result.project,
        f"rejudged from run {run.rejudges}" if run.rejudges else result.bench,
        result.procedure_hash[:12],
    ]


def _facts(entry: Entry) -> dict[str, object]:
    run = entry.run
    return {
        "run": run.id,
        "rejudges": run.rejudges,
        "commit": run.commit,
        **result_facts(entry.result),
        "changed_since": entry.changed_since,
        "difference": "\n".join(entry.difference),
    }
