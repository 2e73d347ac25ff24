"""History as text and JSON."""

from collections.abc import Sequence

from scenario.reports import overview, wording
from scenario.reports.findings import printable
from scenario.reports.run_json import json_text, result_facts, run_facts
from scenario.results.history import HistoryEntry, Summary
from scenario.results.verdict import verdict_of


def runs_as_json(summaries: Sequence[Summary]) -> str:
    facts = [{**run_facts(s.run), "outcome": _verdict(s), "counts": s.counts} for s in summaries]
    return json_text({"runs": facts})


def runs_as_text(summaries: Sequence[Summary]) -> str:
    rows = [
        [
            f"{_verdict(Summary(run, counts)):<7}",
            f"run {run.id}",
            wording.moment(run.started),
            run.project,
            wording.commit_name(run),
            "; ".join([wording.counts_line(counts), *overview.caveats(run)]),
        ]
        for run, counts in summaries
    ]
    return "".join(f"{line}\n" for line in wording.aligned(rows))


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
        for entry, row in zip(timeline, wording.aligned([*map(_row, timeline)]), strict=True):
            notes = [*entry.result.reason.splitlines(), *_change(entry, shown)]
            lines += [f"  {row}", *(f"      {note}" for note in notes)]
    return "".join(f"{printable(line)}\n" for line in lines)


def _verdict(summary: Summary) -> str:
    return verdict_of(summary.run, (outcome for outcome, n in summary.counts.items() if n))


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


def _row(entry: HistoryEntry) -> list[str]:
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
