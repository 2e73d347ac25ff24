import gc
from pathlib import Path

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
from scenario.cli.runs import conclude, html_option, junit_option, open_reports, progress
from scenario.cli.stored import db_option, emit
from scenario.reports.formats import DRY_RUN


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
@click.option("--failed", is_flag=True, help="Only what failed or erred in the last run.")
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
def command(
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
    from scenario.run.plan.plan import RunRequest, make_plan, read_pins
    from scenario.run.running import run_plan
    from scenario.run.schedule.choice import choose_benches, refuse_unserved, serving
    from scenario.run.schedule.dispatch import open_cluster
    from scenario.suite.cache import Cache
    from scenario.suite.root import open_suite

    if dry_run and (junit or html):
        raise click.UsageError("a dry run has no results for --junit or --html")
    pinned = read_pins(params, "--param")
    suite = open_suite(directory)
    reports = open_reports(suite.root, db, junit=junit, html=html)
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
        from scenario.run.plan.failures import last_failures, plan_again

        with open_store(suite.root, db, create=False) as store:
            last = last_failures(store)
        plan = plan_again(suite, request, last, cache)
        wrong = (*last.results, *(one for one in last.setups if one.outcome == "error"))
        names = names or tuple(one.bench for one in wrong if one.bench in suite.settings.bench)
    else:
        plan = make_plan(suite, request, cache)
    benches = [bench._replace(live=live) for bench in choose_benches(suite.settings, names)]
    wanted = [case.target for case in plan.cases if case.job]
    refuse_unserved(benches, wanted)
    if dry_run:
        from scenario.run import dry_run as dry

        run = dry.dry_run(plan, benches)
        emit(DRY_RUN.render(form, run))
        raise click.exceptions.Exit(dry.exit_status(run))
    gc.freeze()  # the plan lasts as long as the run, so no collection need look through it
    with (
        open_cluster(scheduler, serving(benches, wanted)) as remote,
        open_store(suite.root, db) as store,
    ):
        with progress(form) as announce:
            run = run_plan(plan, suite.root, benches, store, announce, remote)
        del plan  # the reports can use its memory
        conclude(run, store, form, reports)
