from pathlib import Path

import click

from scenario.cli.common import BenchVerb, complete_reference, format_option, suite_option
from scenario.cli.stored import db_option, deliver
from scenario.reports.formats import HISTORY, RUNS


@click.command("history", cls=BenchVerb)
@click.argument("reference", metavar="[REF]", required=False, shell_complete=complete_reference)
@click.option(
    "-n",
    "--limit",
    type=click.IntRange(1, 10**9),
    metavar="N",
    default=20,
    help="Show the last N runs (20).",
)
@format_option(*HISTORY)
@db_option
@suite_option
def command(
    reference: str | None, limit: int, form: str, db: Path | None, directory: Path | None
) -> None:
    """List the runs, or one capability's results and changes."""
    from scenario.evidence.history import entries_of
    from scenario.results.history import latest_runs
    from scenario.results.store import open_store
    from scenario.suite.root import open_suite

    suite = open_suite(directory)
    with open_store(suite.root, db, create=False) as store:
        if reference is None:
            text = RUNS.stream(form, latest_runs(store, limit))
        else:
            text = HISTORY.stream(form, entries_of(suite, store, reference, limit))
    deliver(text, form)
