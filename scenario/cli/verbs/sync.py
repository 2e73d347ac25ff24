from pathlib import Path

import click

from scenario.cli.common import Verb, complain, diff_option, references_argument, suite_option
from scenario.core.findings import has_errors
from scenario.reports.wording import shown


@click.command("sync", cls=Verb)
@references_argument
@suite_option
@diff_option
@click.option("--to-markdown", is_flag=True, help="Change the markdown to fit the code instead.")
@click.option(
    "--wording-only",
    is_flag=True,
    help="Your word that the code still does what the reworded steps say. They get no mark.",
)
def command(
    references: tuple[str, ...],
    directory: Path | None,
    diff: bool,
    to_markdown: bool,
    wording_only: bool,
) -> None:
    """Bring steps and C headers in line with the markdown, keeping all code.

    Each step that is reworded, added or dropped gets a TODO(scenario) mark. Until you have seen
    to the code and deleted the mark, check fails and the test does not run.

    It never reorders code: a test that it cannot do safely is reported and left unchanged, and
    the exit status is 1.
    """
    from scenario.authoring.changes import patch, write_all
    from scenario.authoring.sync import sync
    from scenario.reports.wording import counted
    from scenario.suite.root import open_suite

    if to_markdown and wording_only:
        raise click.UsageError("--to-markdown leaves no marks, so it takes no --wording-only")
    changes, findings, marks = sync(
        open_suite(directory), references, to_markdown, not diff, wording_only
    )
    if diff:
        click.echo(patch(changes), nl=False)
    else:
        write_all(changes)
        for change in changes:
            click.echo(shown(change.path))
    complain(findings)
    if marks and not (diff and changes):
        click.echo(
            f"{counted(marks, 'TODO mark')} to review; `scenario check` says where", err=True
        )
    elif not changes and not findings:
        click.echo("nothing to sync: code and markdown agree", err=True)
    raise SystemExit(1 if has_errors(findings) else 0)
