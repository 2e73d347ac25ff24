from pathlib import Path

import click

from scenario.cli.common import Verb, complete_reference, format_option, suite_option


@click.command("show", cls=Verb)
@click.argument("reference", metavar="REF", shell_complete=complete_reference)
@suite_option
@click.option(
    "--target", metavar="PROTOCOL/DEVICE[/OEM]", help="Show only the variant for this target."
)
@format_option("text", "json")
def command(reference: str, directory: Path | None, target: str | None, form: str) -> None:
    """Show one test as it was parsed, with its variants."""
    import json

    from scenario.suite.details import details
    from scenario.suite.root import open_suite

    data = details(open_suite(directory), reference, target)
    if form == "json":
        click.echo(json.dumps(data, indent=2))
    else:
        from scenario.core.templating import render
        from scenario.reports.wording import printable_lines

        click.echo(printable_lines(render("show.txt.j2", None, **data)), nl=False)
