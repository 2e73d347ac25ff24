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
from scenario.core.findings import WrongCall
from scenario.reports.formats import COVERAGE, REQUIREMENTS


@click.command("coverage", cls=BenchVerb)
@references_argument
@target_option("Count this target. By default all that the suite names.")
@project_option("Count only this project's runs.")
@click.option(
    "--by",
    type=click.Choice(["capability", "requirement"]),
    default="capability",
    help="What a row is. By default a capability.",
)
@format_option(*COVERAGE)
@output_option
@db_option
@suite_option
def command(
    references: tuple[str, ...],
    targets: tuple[str, ...],
    project: str,
    by: str,
    form: str,
    output: Path | None,
    db: Path | None,
    directory: Path | None,
) -> None:
    """Show on which targets each capability, as it stands, has passed."""
    from scenario.evidence.coverage import coverage, requirement_coverage, result_reader
    from scenario.run.plan.plan import RunRequest
    from scenario.suite.root import open_suite

    suite = open_suite(directory)
    request = RunRequest(references, targets=targets, project=project)
    covered = (requirement_coverage if by == "requirement" else coverage)(suite, request, db)
    if by == "requirement" and not covered.requirements:
        raise WrongCall("no test names a requirement; add a line such as Requirements: REQ-17")
    formats = REQUIREMENTS if by == "requirement" else COVERAGE
    with result_reader(suite.root, db) as read:
        deliver(formats.stream(form, covered, read), form, destination(output, suite.root, db))
