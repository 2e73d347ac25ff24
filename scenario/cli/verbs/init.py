from pathlib import Path

import click

from scenario.cli.common import Verb
from scenario.languages import LANGUAGES
from scenario.reports.wording import shown


@click.command("init", cls=Verb)
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option(
    "--lang",
    type=click.Choice(LANGUAGES),
    default="case",
    show_default=True,
    help="The language of the example, and of the stubs that generate will write.",
)
def command(directory: Path, lang: str) -> None:
    """Start a suite, with one test that needs no hardware.

    The suite goes into DIRECTORY, by default the current one. No file is ever replaced.
    """
    from scenario.authoring.changes import write_all
    from scenario.authoring.init import new_suite

    changes = new_suite(directory, lang)
    write_all(changes)
    for change in changes:
        click.echo(shown(change.path))
    there = "" if directory.samefile(".") else f" in {shown(directory)}"
    then = "build it with TE" if lang == "c" else "`scenario run`"
    click.echo(f"next{there}: `scenario check`, and then {then}", err=True)
