from pathlib import Path

import click

from scenario.cli.common import Verb, suite_option


@click.command("steps", cls=Verb)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@suite_option
def command(file: Path, directory: Path | None) -> None:
    """Print the markdown that `import` would write for one C test."""
    from scenario.authoring.importing import imported
    from scenario.suite.root import open_suite

    if file.suffix != ".c":
        raise click.BadParameter("this must be a .c file", param_hint="FILE")
    click.echo(imported(open_suite(directory), file).text.encode(), nl=False)
