"""Coverage as text, JSON and HTML."""

from scenario.reports import wording
from scenario.reports.findings import printable
from scenario.reports.run_json import json_text
from scenario.results.coverage import Coverage, CoverageRow, percent, state_counts


def _summary(coverage: Coverage) -> str:
    counts = state_counts(coverage.rows)
    return wording.counts_line({wording.spaced(state): n for state, n in counts.items()})


def as_text(coverage: Coverage) -> str:
    def states(row: CoverageRow) -> list[str]:
        cells = (row.cells.get(target) for target in coverage.targets)
        return [
            wording.spaced(cell.state) + "*" * bool(cell.note) if cell else "" for cell in cells
        ]

    head = ["capability", "covered", *map(wording.target_name, coverage.targets)]
    body = ([row.capability.id, f"{percent([row]):>6}%", *states(row)] for row in coverage.rows)
    last = f"{percent(coverage.rows)}% covered: {_summary(coverage)}"
    notes = [
        printable(f"* {row.capability.id}, {wording.target_name(target)}: {cell.note}")
        for row in coverage.rows
        for target, cell in row.cells.items()
        if cell.note
    ]
    return "\n".join([*wording.aligned([head, *body]), "", *notes, last, ""])


def as_json(coverage: Coverage) -> str:
    capabilities = [
        {
            "capability": row.capability.id,
            "title": row.capability.title,
            "reference": row.capability.reference,
            "percent": percent([row]),
            "targets": {
                target: cell._asdict() | {"evidence": [one._asdict() for one in cell.evidence]}
                for target, cell in row.cells.items()
            },
        }
        for row in coverage.rows
    ]
    totals = {"percent": percent(coverage.rows), "counts": state_counts(coverage.rows)}
    return json_text({**totals, "targets": coverage.targets, "capabilities": capabilities})


def as_html(coverage: Coverage) -> str:
    from scenario.core import templating

    page = templating.render(
        "reports/coverage.html.j2",
        coverage=coverage,
        counts=state_counts(coverage.rows),
        summary=_summary(coverage),
        percent=percent,
        words=wording,
    )
    return wording.printable_lines(page)
