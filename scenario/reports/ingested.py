"""What `ingest` says of a log."""

from collections.abc import Mapping

from scenario.reports import wording
from scenario.reports.findings import printable
from scenario.results.history import Summary


def as_text(summary: Summary, new: bool) -> str:
    run, counts = summary
    assert run.log is not None
    lines = [
        *([] if new else [f"this log was ingested before, as run {run.id}"]),
        *_named("prologues and epilogues", run.log.auxiliary),
        *_named("tests that no markdown describes", run.log.undescribed),
        *(f"error  {fault}" for fault in run.faults),
        f"run {run.id}: {wording.counts_line(counts)}",
    ]
    return "".join(f"{printable(line)}\n" for line in lines)


def _named(kind: str, counts: Mapping[str, int]) -> list[str]:
    rows = [f"  {name} ({wording.counted(n, 'iteration')})" for name, n in counts.items()]
    return [f"{kind}: {len(rows):,}", *rows] if rows else []
