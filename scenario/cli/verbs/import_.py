from pathlib import Path

import click

from scenario.cli.common import Verb, diff_option, references_argument, suite_option
from scenario.reports.wording import printable, shown


@click.command("import", cls=Verb)
@references_argument
@suite_option
@diff_option
def command(references: tuple[str, ...], directory: Path | None, diff: bool) -> None:
    """Describe existing C tests in package.md, with no build.

    It adds only the tests that are not described yet, and changes no C and no existing text.
    """
    from scenario.authoring.changes import patch, write_all
    from scenario.authoring.importing import adopt
    from scenario.reports.wording import counted
    from scenario.suite.root import open_suite

    suite = open_suite(directory)
    adoptions = adopt(suite, references)
    if not adoptions and not references:
        click.echo(f"there is no C file under {suite.root}; name the suite with -t", err=True)
    imported = {change: tests for change, tests, _ in adoptions if change}
    if diff:
        click.echo(patch(list(imported)), nl=False)
    else:
        write_all(imported)
        for change, tests in imported.items():
            click.echo(f"{shown(change.path)}: {counted(tests, 'test')}")
    left_out = [finding for adoption in adoptions for finding in adoption.left_out]
    total = counted(sum(adoption.tests for adoption in adoptions), "test")
    verb = "would import" if diff else "imported"
    click.echo(f"{verb} {total}, left out {counted(len(left_out), 'file')}", err=diff)
    for finding in left_out:
        line = f":{finding.line}" if finding.line > 1 else ""
        click.echo(f"  {shown(finding.path)}{line}: {printable(finding.message)}", err=diff)
