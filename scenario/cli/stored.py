"""What the verbs over the store share: their options, and where their text goes."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from scenario.reports.formats import Destination

FILE = click.Path(dir_okay=False, path_type=Path)
_COLOURS = {
    "passed": "green",
    "failed": "red",
    "error": "magenta",
    "skipped": "yellow",
    "known": "cyan",
}
_LEADING_OUTCOME = re.compile(rf"(?m)^ {{0,2}}({'|'.join(_COLOURS)})(?=  )")

db_option = click.option(
    "--db", type=FILE, help="The store. By default .scenario/results.db under the root."
)
output_option = click.option("-o", "--output", type=FILE, help="Write to this file.")
run_argument = click.argument("run_id", metavar="[RUN]", type=int, required=False)


def emit(text: str) -> None:
    """Print text as it is, but on a terminal with colour on the outcome that opens a line."""
    coloured = _LEADING_OUTCOME.sub(lambda word: click.style(word[0], _COLOURS[word[1]]), text)
    click.echo(coloured, nl=not text.endswith("\n"))


def destination(path: Path | None, root: Path, db: Path | None) -> "Destination | None":
    """Give the file that a report goes to, or None for standard output."""
    from scenario.reports.formats import Destination
    from scenario.results.store import store_path

    if path is None or path == Path("-"):
        return None
    return Destination(path, root, store_path(root), store_path(root, db))


def deliver(report: Iterable[str], form: str, output: "Destination | None" = None) -> None:
    """Write a report's pieces to a file, or print them."""
    if output:
        output.save(report)
    elif form == "text":
        emit("".join(report))
    else:
        for piece in report:
            click.echo(piece.encode(), nl=False)  # these declare UTF-8, whatever the locale
