"""What the verbs over the store share: their options, and where their text goes."""

import re
from pathlib import Path

import click

_FILE = click.Path(dir_okay=False, path_type=Path)
_COLOURS = {"passed": "green", "failed": "red", "error": "magenta", "skipped": "yellow"}
_LEADING_OUTCOME = re.compile(rf"(?m)^ {{0,2}}({'|'.join(_COLOURS)})(?=  )")

db_option = click.option(
    "--db", type=_FILE, help="The store. By default .scenario/results.db under the root."
)
output_option = click.option("-o", "--output", type=_FILE, help="Write to this file.")
run_argument = click.argument("run_id", metavar="[RUN]", type=int, required=False)


def emit(text: str) -> None:
    """Print text as it is, but on a terminal with colour on the outcome that opens a line."""
    coloured = _LEADING_OUTCOME.sub(lambda word: click.style(word[0], _COLOURS[word[1]]), text)
    click.echo(coloured, nl=not text.endswith("\n"))


def deliver(text: str, form: str, output: Path | None) -> None:
    from scenario.reports.run import save

    if output and output != Path("-"):
        save(text, output)
    elif form == "text":
        emit(text)
    else:
        click.echo(text.encode(), nl=False)  # these declare UTF-8, whatever the locale
