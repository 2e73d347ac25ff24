from pathlib import Path

import click

from scenario.cli.common import Verb, project_option, suite_option, target_option
from scenario.cli.stored import db_option


@click.command("publish", cls=Verb)
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option(
    "--title", default="", metavar="TEXT", help="The site's name. By default the suite's."
)
@click.option("--no-results", is_flag=True, help="Publish the spec alone.")
@target_option("Show results on this target. By default all that the suite names.")
@project_option("Show only this project's results.")
@db_option
@suite_option
def command(
    folder: Path,
    title: str,
    no_results: bool,
    targets: tuple[str, ...],
    project: str,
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
    done = publish(open_suite(directory), folder, title, results, db)
    what = counted(done.tests, "test") + " with results" * done.with_results
    click.echo(f"published {what}: {shown(folder / 'index.html')}")
