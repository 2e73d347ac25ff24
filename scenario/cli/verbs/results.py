"""The verbs over the store."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from io import BufferedReader, RawIOBase
from pathlib import Path
from typing import cast

import click

from scenario.cli.common import (
    BenchVerb,
    Verb,
    complete_reference,
    format_option,
    project_option,
    references_argument,
    suite_option,
    target_option,
)
from scenario.cli.stored import db_option, deliver, destination, emit, output_option, run_argument
from scenario.core.findings import WrongCall
from scenario.reports.formats import COVERAGE, HISTORY, REQUIREMENTS, RUN, RUNS

all_iterations_option = click.option(
    "--all-iterations", is_flag=True, help="Cover a C test only if all its iterations have passed."
)


@click.command("report", cls=BenchVerb)
@run_argument
@format_option(*RUN)
@output_option
@db_option
@suite_option
def report_command(
    run_id: int | None, form: str, output: Path | None, db: Path | None, directory: Path | None
) -> None:
    """Show a stored run, the last by default."""
    from scenario.results.store import open_store
    from scenario.suite.root import open_suite

    root = open_suite(directory).root
    with open_store(root, db, create=False) as store:
        run = store.read(run_id, steps=False)
        with store.reading() as reader:
            report = RUN.stream(form, reader.with_steps_on_demand(run))
            deliver(report, form, destination(output, root, db))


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
def history_command(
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
@all_iterations_option
@format_option(*COVERAGE)
@output_option
@db_option
@suite_option
def coverage_command(
    references: tuple[str, ...],
    targets: tuple[str, ...],
    project: str,
    by: str,
    all_iterations: bool,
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
    if by == "requirement":
        covered, formats = requirement_coverage(suite, request, db, all_iterations), REQUIREMENTS
        if not covered.requirements:
            raise WrongCall("no test names a requirement; add a line such as Requirements: REQ-17")
    else:
        covered, formats = coverage(suite, request, db, all_iterations), COVERAGE
    with result_reader(suite.root, db) as read:
        deliver(formats.stream(form, covered, read), form, destination(output, suite.root, db))


@click.command("ingest", cls=BenchVerb)
@click.argument(
    "log", type=click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)
)
@click.option("--target", default="", metavar="NAME", help="What was tested, such as a card.")
@click.option("--label", "labels", multiple=True, metavar="K=V", help="A fact about the run.")
@project_option("Count the run as this project's.")
@db_option
@suite_option
def ingest_command(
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
        target_text(parse_tested(target, suite.settings.protocols)) if target else "",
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


@click.command("publish", cls=Verb)
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--title", default="", metavar="TEXT", help="The site's name. By default the suite's."
)
@click.option("--no-results", is_flag=True, help="Publish the spec alone.")
@target_option("Show results on this target. By default all that the suite names.")
@project_option("Show only this project's results.")
@all_iterations_option
@db_option
@suite_option
def publish_command(
    folder: Path,
    title: str,
    no_results: bool,
    targets: tuple[str, ...],
    project: str,
    all_iterations: bool,
    db: Path | None,
    directory: Path | None,
) -> None:
    """Write the whole spec, with its results, as a static site.

    It replaces only files that it wrote.
    """
    from scenario.core.files import shown
    from scenario.evidence.publish import publish
    from scenario.reports.wording import counted
    from scenario.run.plan.plan import RunRequest
    from scenario.suite.root import open_suite

    if no_results and (targets or project or db):
        raise click.UsageError("--target, --project and --db choose results; --no-results has none")
    results = None if no_results else RunRequest(targets=targets, project=project)
    done = publish(open_suite(directory), folder, title, results, db, all_iterations)
    what = counted(done.tests, "test")
    if done.with_results:
        what += " with results"
    click.echo(f"published {what}: {shown(folder / 'index.html')}")
