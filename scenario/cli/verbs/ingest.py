import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, RawIOBase
from pathlib import Path
from typing import cast

import click

from scenario.cli.common import BenchVerb, project_option, suite_option
from scenario.cli.stored import db_option, emit


@click.command("ingest", cls=BenchVerb)
@click.argument(
    "log", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
@click.option("--target", default="", metavar="NAME", help="What was tested, such as a card.")
@click.option("--label", "labels", multiple=True, metavar="K=V", help="A fact about the run.")
@project_option("Count the run as this project's.")
@db_option
@suite_option
def command(
    log: Path,
    target: str,
    labels: tuple[str, ...],
    project: str,
    db: Path | None,
    directory: Path | None,
) -> None:
    """Store the XML log of a TE run, so that its C tests have results.

    LOG may be compressed, or - for standard input. The exit status is that of `run`.
    """
    from scenario.evidence.ingest import Tested, ingest
    from scenario.reports.history import ingested_as_text
    from scenario.results.store import open_store
    from scenario.results.verdict import exit_status_of
    from scenario.run.model import target_text
    from scenario.run.plan.plan import read_pins
    from scenario.steps.targets import parse_tested
    from scenario.suite.root import open_suite

    suite = open_suite(directory)
    tested = Tested(
        target and target_text(parse_tested(target, suite.settings.protocols)),
        suite.project(project).name,
        read_pins(labels, "--label"),
    )
    with _opened(log) as file, open_store(suite.root, db) as store:
        summary, new = ingest(suite, store, file, log, tested)
    emit(ingested_as_text(summary, new))
    raise click.exceptions.Exit(exit_status_of(summary.run, summary.outcomes))


@contextmanager
def _opened(log: Path) -> Iterator[BufferedReader]:
    """Open the log. On a terminal, a bar shows how much of the file has been read."""
    if log.is_file() and sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import DownloadColumn, Progress

        columns = (*Progress.get_default_columns(), DownloadColumn())
        progress = Progress(*columns, console=Console(stderr=True), transient=True)
        with progress, progress.open(log, "rb", description="reading") as file:
            yield BufferedReader(cast(RawIOBase, file), 2**16)
    else:
        with click.open_file(log, "rb") as file:
            yield BufferedReader(cast(RawIOBase, file), 2**16)
