from pathlib import Path

import click

from scenario.cli.common import BenchVerb, format_option, suite_option
from scenario.cli.runs import conclude, html_option, junit_option, open_reports, progress
from scenario.cli.stored import db_option, run_argument


@click.command("rejudge", cls=BenchVerb)
@run_argument
@format_option("text", "json")
@junit_option
@html_option
@db_option
@suite_option
def command(
    run_id: int | None,
    form: str,
    junit: Path | None,
    html: Path | None,
    db: Path | None,
    directory: Path | None,
) -> None:
    """Judge a stored run by today's expectations, with no bench.

    The verdicts are stored as a new run, which does not count in coverage.
    """
    from scenario.results.store import open_store
    from scenario.run.rejudge import rejudge
    from scenario.suite.root import open_suite

    suite = open_suite(directory)
    reports = open_reports(suite.root, db, junit=junit, html=html)
    with open_store(suite.root, db, create=False) as store:
        with progress(form) as announce:
            run = rejudge(suite, store, run_id, announce)
        conclude(run, store, form, reports)
