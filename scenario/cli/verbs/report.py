from pathlib import Path

import click

from scenario.cli.common import BenchVerb, format_option, suite_option
from scenario.cli.stored import db_option, deliver, destination, output_option, run_argument
from scenario.reports.formats import RUN


@click.command("report", cls=BenchVerb)
@run_argument
@format_option(*RUN)
@output_option
@db_option
@suite_option
def command(
    run_id: int | None, form: str, output: Path | None, db: Path | None, directory: Path | None
) -> None:
    """Show a stored run, the last by default."""
    from scenario.results.on_demand import steps_on_demand
    from scenario.results.store import open_store
    from scenario.suite.root import open_suite

    root = open_suite(directory).root
    with (
        open_store(root, db, create=False) as store,
        steps_on_demand(store, store.read(run_id, steps=False)) as run,
    ):
        deliver(RUN.stream(form, run), form, destination(output, root, db))
