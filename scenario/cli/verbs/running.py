"""The verbs that run cases, and those of the benches that they run on."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import combinations
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn, TypeVar

import click

from scenario.cli.common import (
    BenchVerb,
    complete_bench,
    format_option,
    no_cache_option,
    project_option,
    references_argument,
    suite_option,
    target_option,
)
from scenario.cli.stored import FILE, db_option, deliver, destination, emit, run_argument
from scenario.core.findings import WrongCall
from scenario.reports.formats import DRY_RUN, RUN, Destination, DrawnResults

if TYPE_CHECKING:
    from scenario.results.record import Result, Run
    from scenario.results.store import Store
    from scenario.run.plan.plan import Plan, RunRequest
    from scenario.run.recorder import Listener
    from scenario.suite.cache import Cache
    from scenario.suite.root import Suite

T = TypeVar("T")
Reports = dict[str, Destination | None]  # by format; None is standard output

junit_option = click.option("--junit", type=FILE, help="Also write JUnit XML to this file.")
html_option = click.option("--html", type=FILE, help="Also write an HTML report to this file.")


@click.command("run", cls=BenchVerb)
@references_argument
@click.option("--suite", "suites", multiple=True, metavar="NAME", help="Only this suite's cases.")
@click.option(
    "--requirement",
    "requirements",
    multiple=True,
    metavar="ID",
    help="Only the tests that verify this.",
)
@target_option("What to test. By default the project's targets.")
@project_option("Take data from projects/NAME.yaml.")
@click.option("--param", "params", multiple=True, metavar="K=V", help="Set a parameter.")
@click.option(
    "--bench",
    "names",
    multiple=True,
    metavar="NAME",
    shell_complete=complete_bench,
    help="A bench, or all.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Hand the work to a Dask cluster.")
@click.option("--failed", is_flag=True, help="Only the failures that have not run again.")
@click.option("-x", "--exit-first", is_flag=True, help="Stop after the first case that goes wrong.")
@click.option(
    "--max-failures", type=click.IntRange(1), metavar="N", help="Stop after N such cases."
)
@click.option(
    "--repeat",
    type=click.IntRange(1, 10_000),
    default=1,
    metavar="N",
    help="Run each case N times.",
)
@click.option("--label", "labels", multiple=True, metavar="K=V", help="A fact for every report.")
@click.option("--live", is_flag=True, help="Print what goes through the ports as it happens.")
@click.option("--dry-run", is_flag=True, help="Print the rendered steps and their hash.")
@format_option("text", "json")
@junit_option
@html_option
@db_option
@no_cache_option
@suite_option
def run_command(
    references: tuple[str, ...],
    suites: tuple[str, ...],
    requirements: tuple[str, ...],
    targets: tuple[str, ...],
    project: str,
    params: tuple[str, ...],
    names: tuple[str, ...],
    scheduler: str | None,
    failed: bool,
    exit_first: bool,
    max_failures: int | None,
    repeat: int,
    labels: tuple[str, ...],
    live: bool,
    dry_run: bool,
    form: str,
    junit: Path | None,
    html: Path | None,
    db: Path | None,
    no_cache: bool,
    directory: Path | None,
) -> None:
    """Run case files and Python procedures, and record the results.

    The exit status is 1 if any failed; else 2 if any erred or none passed; else 0.
    """
    from scenario.results.store import open_store
    from scenario.run.benches import choose_benches, refuse_unserved, serving
    from scenario.run.plan.plan import RunRequest, make_plan, read_pins
    from scenario.suite.cache import Cache
    from scenario.suite.root import open_suite

    if dry_run and (junit or html):
        raise click.UsageError("a dry run has no results for --junit or --html")
    pinned = read_pins(params, "--param")
    suite = open_suite(directory)
    reports = _open_reports(suite.root, db, junit=junit, html=html)
    request = RunRequest(
        references,
        suites,
        targets,
        project,
        pinned,
        requirements=requirements,
        labels=read_pins(labels, "--label"),
        repeat=repeat,
        max_failures=1 if exit_first else max_failures,
    )
    cache = None if dry_run or no_cache else Cache(suite)
    if failed:
        plan, went_wrong_on = _plan_failures(suite, request, db, cache)
        names = names or tuple(name for name in went_wrong_on if name in suite.settings.bench)
    else:
        plan = make_plan(suite, request, cache)
    benches = choose_benches(suite.settings, names)
    wanted = [case.target for case in plan.to_carry_out]
    refuse_unserved(benches, wanted)
    benches = serving(benches, set(wanted))
    if dry_run:
        from scenario.run import dry_run as dry

        run = dry.dry_run(plan, benches)
        emit(DRY_RUN.render(form, run))
        raise click.exceptions.Exit(dry.exit_status(run))

    from scenario.run.controller import Controller, open_cluster
    from scenario.run.execute.live import LiveSource

    masker = plan.masker
    sources = [LiveSource(bench, masker, suite.root, live) for bench in benches]
    gc.freeze()  # the plan lasts as long as the run, so no collection need look through it
    with (
        open_cluster(scheduler, benches) as cluster,
        open_store(suite.root, db) as store,
        DrawnResults(reports) as drawn,
    ):
        with _listening(form, reports, drawn) as listener:
            run = Controller(plan, sources, store, suite.root, listener).run(cluster)
        del plan  # the reports can use its memory
        _conclude(run, store, form, reports, drawn)


@click.command("rejudge", cls=BenchVerb)
@run_argument
@format_option("text", "json")
@junit_option
@html_option
@db_option
@suite_option
def rejudge_command(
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
    from scenario.run.controller import Controller
    from scenario.run.rejudge import plan_rejudging
    from scenario.suite.root import open_suite

    suite = open_suite(directory)
    reports = _open_reports(suite.root, db, junit=junit, html=html)
    with open_store(suite.root, db, create=False) as store, DrawnResults(reports) as drawn:
        plan, source = plan_rejudging(suite, store, run_id)
        with _listening(form, reports, drawn) as listener:
            run = Controller(plan, [source], store, suite.root, listener).run()
        _conclude(run, store, form, reports, drawn)


@click.command("benches", cls=BenchVerb)
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete_bench)
@format_option("text", "json")
@suite_option
def benches_command(names: tuple[str, ...], form: str, directory: Path | None) -> None:
    """Show each bench's reachability, system and serial ports.

    It takes no lock and opens no port. The exit status is 2 if a bench is unreachable.
    """
    from scenario.reports.listing import benches_as_json, benches_as_text
    from scenario.run.benches import choose_benches, probe_all
    from scenario.suite.root import open_suite

    suite = open_suite(directory)
    probes = probe_all(choose_benches(suite.settings, names or ["all"]), suite.root)
    click.echo(benches_as_json(probes) if form == "json" else benches_as_text(probes))
    if not all(one.reachable for one in probes):
        raise SystemExit(2)


def _plan_failures(
    suite: "Suite", request: "RunRequest", db: Path | None, cache: "Cache | None"
) -> tuple["Plan", list[str]]:
    """Plan `run --failed`, and name the benches on which those cases went wrong."""
    from scenario.reports.wording import counted
    from scenario.results.store import open_store
    from scenario.run.plan.failures import find_failures, plan_again

    with open_store(suite.root, db, create=False) as store:
        failures = find_failures(store)
    plan = plan_again(suite, request, failures, cache)
    if failures.others:
        others = f"{counted(failures.others, 'more failure')} of another project or --param"
        click.echo(f"scenario: once these pass, --failed has {others}", err=True)
    return plan, failures.benches


def _open_reports(root: Path, db: Path | None, **paths: Path | None) -> Reports:
    """Empty the files that were asked for, and give them."""
    reports = {form: destination(path, root, db) for form, path in paths.items() if path}
    files = [file for file in reports.values() if file]
    _for_each(files, Destination.empty)
    for one, other in combinations(files, 2):
        one.refuse_to_share(other)
    return reports


def _for_each(reports: Iterable[T], write: Callable[[T], None]) -> None:
    """Write each report, though another cannot be written. Then raise for those that could not."""
    faults: list[str] = []
    for report in reports:
        try:
            write(report)
        except WrongCall as fault:
            faults.append(str(fault))
    if faults:
        raise WrongCall("; ".join(faults))


@contextmanager
def _listening(form: str, reports: Reports, drawn: DrawnResults) -> Iterator["Listener"]:
    """Give what prints and draws each result as it ends."""
    from scenario.reports.run_text import result_lines
    from scenario.run.recorder import Listener

    def announce(position: int, result: "Result") -> None:
        if form == "text":
            emit("\n".join(result_lines(result)))

    # Whatever a procedure prints is no JSON.
    with redirect_stdout(sys.stdout if form == "text" else sys.stderr):
        yield Listener(announce, drawn.draw if reports else None)


def _conclude(
    run: "Run", store: "Store", form: str, reports: Reports, drawn: DrawnResults
) -> NoReturn:
    """Write the reports, print the last words, and exit with the run's status."""
    from scenario.reports.run_text import summary
    from scenario.results.verdict import exit_status

    with store.reading() as reader:
        whole = reader.with_steps_on_demand(run)
        try:
            _for_each(
                reports, lambda one: deliver(RUN.stream(one, whole, drawn), one, reports[one])
            )
        finally:
            deliver([summary(whole)] if form == "text" else RUN.stream(form, whole), form)
    raise click.exceptions.Exit(exit_status(run))
