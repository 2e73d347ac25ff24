from pathlib import Path

import click

from scenario.cli.common import Verb, complain, diff_option, references_argument, suite_option
from scenario.reports.findings import shown


@click.command("sync", cls=Verb)
@references_argument
@suite_option
@diff_option
@click.option("--to-markdown", is_flag=True, help="Change the markdown to fit the code instead.")
def command(
    references: tuple[str, ...], directory: Path | None, diff: bool, to_markdown: bool
) -> None:
    """Bring steps in line with their markdown, keeping all code.

    It rewords steps, changes their depth, adds new ones and marks dropped ones. It never reorders
    code: a test that it cannot do safely is reported and left unchanged, and the exit status is 1.
    """
    from scenario.authoring.changes import patch, write_all
    from scenario.authoring.sync import sync
    from scenario.suite.root import open_suite

    changes, findings = sync(open_suite(directory), references, to_markdown, use_cache=not diff)
    if diff:
        click.echo(patch(changes), nl=False)
    else:
        write_all(changes)
        for change in changes:
            click.echo(shown(change.path))
    complain(findings)
    if not changes and not findings:
        click.echo("nothing to sync: code and markdown agree", err=True)
    raise SystemExit(1 if findings else 0)
