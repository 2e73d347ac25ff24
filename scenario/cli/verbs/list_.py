from pathlib import Path

import click

from scenario.cli.common import (
    Verb,
    complain,
    format_option,
    on_terminal,
    references_argument,
    suite_option,
)
from scenario.reports.formats import LISTING


@click.command("list", cls=Verb)
@references_argument
@suite_option
@click.option("--pending", is_flag=True, help="Only tests with no implementation.")
@click.option("--implemented", is_flag=True, help="Only tests with one.")
@click.option("--stubs", is_flag=True, help="Only implementations that are marked unfinished.")
@format_option(*LISTING)
def command(references: tuple[str, ...], directory: Path | None, form: str, **only: bool) -> None:
    """List the tests, each as pending or implemented."""
    from scenario.checking.check import listing
    from scenario.reports.listing import print_table
    from scenario.suite.root import open_suite

    if sum(only.values()) > 1:
        raise click.UsageError("give only one of --pending, --implemented and --stubs")
    report = listing(open_suite(directory), references)
    tests = report.tests
    if any(only.values()):
        tests = [test for test in tests if only[test.state] or (only["stubs"] and test.stub)]
    if form == "text" and on_terminal():
        print_table(tests, report.tests)
    else:
        click.echo(LISTING.render(form, tests), nl=False)
    complain(report.findings)
    raise SystemExit(0 if report.ok else 1)
