from pathlib import Path

import click

from scenario.cli.common import (
    BenchVerb,
    format_option,
    project_option,
    references_argument,
    suite_option,
    target_option,
)
from scenario.cli.stored import db_option, deliver, destination, output_option
from scenario.reports.formats import COVERAGE


@click.command("coverage", cls=BenchVerb)
@references_argument
@target_option("Count this target. By default all that the suite names.")
@project_option("Count only this project's runs.")
@format_option(*COVERAGE)
@output_option
@db_option
@suite_option
def command(
    references: tuple[str, ...],
    targets: tuple[str, ...],
    project: str,
    form: str,
    output: Path | None,
    db: Path | None,
    directory: Path | None,
) -> None:
    """Show on which targets each capability, as it stands, has passed."""
    from scenario.evidence.coverage import coverage
    from scenario.run.plan.plan import Request
    from scenario.suite.root import open_suite

    suite = open_suite(directory)
    request = Request(references, targets=targets, project=project)
    report = COVERAGE.stream(form, coverage(suite, request, db))
    deliver(report, form, destination(output, suite.root, db))
