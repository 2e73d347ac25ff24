from pathlib import Path

import click

from scenario.cli.common import Verb, complete_reference, format_option, suite_option
from scenario.reports.formats import TEST


@click.command("show", cls=Verb)
@click.argument("reference", metavar="REF", shell_complete=complete_reference)
@suite_option
@click.option(
    "--target", metavar="PROTOCOL/DEVICE[/OEM]", help="Show only the variant for this target."
)
@format_option(*TEST)
def command(reference: str, directory: Path | None, target: str | None, form: str) -> None:
    """Show one test as it was parsed, with its variants."""
    from scenario.suite.details import details
    from scenario.suite.root import open_suite

    data = details(open_suite(directory), reference, target)
    click.echo(TEST.render(form, data), nl=False)
