from pathlib import Path

import click

from scenario.cli.common import Verb, complain, format_option, suite_option
from scenario.core.findings import has_errors
from scenario.reports.formats import DIFF


@click.command("diff", cls=Verb)
@click.argument("base", default="HEAD")
@suite_option
@format_option(*DIFF)
def command(base: str, directory: Path | None, form: str) -> None:
    """Show what changed in the spec since a git revision, by default HEAD.

    It flags each step of which only the words or only the code changed. For a pull request, give
    origin/main... with its three dots, which is where the branch began.
    """
    from scenario.authoring.diff import diff
    from scenario.suite.root import open_suite

    changes = diff(open_suite(directory), base)
    click.echo(DIFF.render(form, changes))
    complain(changes.findings)
    raise SystemExit(1 if has_errors(changes.findings) else 0)
