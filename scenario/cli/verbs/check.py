from pathlib import Path

import click

from scenario.cli.common import (
    Verb,
    format_option,
    no_cache_option,
    on_terminal,
    references_argument,
    suite_option,
)
from scenario.reports.formats import CHECK


@click.command("check", cls=Verb)
@references_argument
@suite_option
@click.option("--strict", is_flag=True, help="Also report tests that no markdown describes.")
@format_option(*CHECK)
@no_cache_option
def command(
    references: tuple[str, ...], directory: Path | None, strict: bool, form: str, no_cache: bool
) -> None:
    """Compare each implementation's steps with its markdown.

    A REF is a test, a package or a path; without one, the whole suite. The exit status is 0 with
    no errors, 1 with errors, and 2 for a wrong call or nothing to check.
    """
    from scenario.checking.check import check
    from scenario.reports.findings import last_line
    from scenario.suite.root import open_suite

    report = check(open_suite(directory), references, strict, use_cache=not no_cache)
    if form != "text":
        click.echo(CHECK.render(form, *report).encode())
    elif report.findings and on_terminal():
        from scenario.reports.excerpts import print_findings

        print_findings(report.findings, last_line(*report), failed=not report.ok)
    else:
        click.secho(CHECK.render(form, *report), fg="green", bold=True)
    raise SystemExit(0 if report.ok else 1)
