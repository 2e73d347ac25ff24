from pathlib import Path

import click

from scenario.cli.common import Verb, complain, complete_reference, diff_option, suite_option
from scenario.cli.stored import db_option
from scenario.reports.wording import shown


@click.command("move", cls=Verb)
@click.argument("old", shell_complete=complete_reference)
@click.argument("new", shell_complete=complete_reference)
@suite_option
@diff_option
@db_option
def command(old: str, new: str, directory: Path | None, diff: bool, db: Path | None) -> None:
    """Rename a test, or take it to another package.

    NEW is a reference, a new name, or a package. The markdown, the code, TE's files and the
    history all follow, or nothing changes. What cannot be taken along is named in a warning.
    """
    from scenario.authoring.changes import patch
    from scenario.authoring.move import carry_out, plan_move
    from scenario.suite.root import open_suite

    suite = open_suite(directory)
    move = plan_move(suite, old, new)
    if diff:
        click.echo(patch(move.changes), nl=False)
    else:
        carry_out(suite, move, db)
        for change in move.changes:
            source = f"{shown(change.source)} -> " if change.moved_from else ""
            click.echo(source + shown(change.path))
        click.echo(f"moved {move.old} to {move.new}")
    complain(move.left_behind)
