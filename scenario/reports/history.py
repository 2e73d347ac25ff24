"""Stored runs in short: a list of runs, one test's history, and a log that was ingested."""

from collections.abc import Mapping, Sequence

from scenario.reports import wording
from scenario.reports.run_json import json_text, result_facts, run_facts
from scenario.reports.wording import printable_text
from scenario.results.history import HistoryEntry, Summary
from scenario.results.verdict import verdict_of


def runs_as_json(summaries: Sequence[Summary]) -> str:
    facts = [
        {**run_facts(summary.run), "outcome": _verdict(summary), "counts": summary.counts}
        for summary in summaries
    ]
    return json_text({"runs": facts})


def runs_as_text(summaries: Sequence[Summary]) -> str:
    return printable_text(wording.aligned([_run_row(summary) for summary in summaries]))


def as_json(entries: Sequence[HistoryEntry]) -> str:
    capability = entries[-1].result.capability
    return json_text({"capability": capability.id, "results": list(map(_facts, entries))})


def as_text(entries: Sequence[HistoryEntry]) -> str:
    capability = entries[-1].result.capability
    cases: dict[str, list[HistoryEntry]] = {}
    for entry in entries:
        cases.setdefault(wording.case_name(entry.result), []).append(entry)
    lines, shown = [f"{capability.id}: {capability.title}"], set[tuple[str, ...]]()
    for name, timeline in cases.items():
        lines += ["", name]
        rows = wording.aligned([_result_row(entry) for entry in timeline])
        for entry, row in zip(timeline, rows, strict=True):
            notes = [*entry.result.reason.splitlines(), *_change(entry, shown)]
            lines += [f"  {row}", *(f"      {note}" for note in notes)]
    return printable_text(lines)


def ingested_as_text(summary: Summary, is_new: bool) -> str:
    """What `ingest` says of a log."""
    run = summary.run
    assert run.log is not None
    lines = [] if is_new else [f"this log was ingested before, as run {run.id}"]
    lines += _iterations("prologues and epilogues", run.log.auxiliary)
    lines += _iterations("tests that no markdown describes", run.log.undescribed)
    lines += (f"error  {fault}" for fault in run.faults)
    return printable_text([*lines, f"run {run.id}: {wording.counts_line(summary.counts)}"])


def _iterations(title: str, counts: Mapping[str, int]) -> list[str]:
    rows = [f"  {name} ({wording.counted(count, 'iteration')})" for name, count in counts.items()]
    return [f"{title}: {len(rows):,}", *rows] if rows else []


def _run_row(summary: Summary) -> list[str]:
    run = summary.run
    return [
        f"{_verdict(summary):<7}",
        f"run {run.id}",
        wording.moment(run.started),
        run.project,
        wording.commit_name(run.commit, run.dirty),
        "; ".join([wording.counts_line(summary.counts), *wording.caveats(run)]),
    ]


def _verdict(summary: Summary) -> str:
    return verdict_of(summary.run, (outcome for outcome, count in summary.counts.items() if count))


def _change(entry: HistoryEntry, shown: set[tuple[str, ...]]) -> list[str]:
    """How the procedure changed. An edit that changed many targets alike is spelt out once."""
    if entry.changed_since is None:
        return []
    heading = f"the procedure changed since run {entry.changed_since}"
    if not entry.difference:
        return [f"{heading}, in masked text"]
    if entry.difference in shown:
        return [f"{heading}, as above"]
    shown.add(entry.difference)
    return [f"{heading}:", *entry.difference]


def _result_row(entry: HistoryEntry) -> list[str]:
    run, result = entry.run, entry.result
    return [
        f"{result.outcome:<7}",
        f"run {run.id}",
        wording.moment(run.started),
        result.project,
        f"rejudged from run {run.rejudges}" if run.rejudges else result.bench,
        result.procedure_hash[:12],
    ]


def _facts(entry: HistoryEntry) -> dict[str, object]:
    run = entry.run
    return {
        "run": run.id,
        "rejudges": run.rejudges,
        "commit": run.commit,
        **result_facts(entry.result),
        "changed_since": entry.changed_since,
        "difference": "\n".join(entry.difference),
    }
