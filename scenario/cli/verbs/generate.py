from pathlib import Path

import click

from scenario.cli.common import Verb, complain, complete_reference, suite_option
from scenario.core.findings import has_errors
from scenario.languages import LANGUAGES
from scenario.reports.wording import shown


@click.command("generate", cls=Verb)
@click.argument(
    "references", metavar="REF...", nargs=-1, required=True, shell_complete=complete_reference
)
@suite_option
@click.option(
    "--lang",
    type=click.Choice(LANGUAGES),
    help="By default the front matter's language, else the settings', else c.",
)
@click.option("--force", is_flag=True, help="Replace an existing file, and keep a backup of it.")
@click.option("--author", default="", help="For the header. By default git's user.")
@click.option("--copyright", "notice", metavar="LINE", default="", help="For the header.")
@click.option("--register", is_flag=True, help="Add C tests to meson.build and package.xml.")
@click.option("--stdout", is_flag=True, help="Print the stub and write nothing.")
def command(
    references: tuple[str, ...],
    directory: Path | None,
    lang: str | None,
    force: bool,
    author: str,
    notice: str,
    register: bool,
    stdout: bool,
) -> None:
    """Write a test's stub from its markdown.

    A REF is a test, or a package for all of its pending tests.
    """
    from scenario.authoring.generate import Options, generate, write_stubs
    from scenario.suite.root import open_suite
    from scenario.suite.selection import UnknownName

    if register and stdout:
        raise click.UsageError("--stdout writes nothing, so it cannot go with --register")
    suite = open_suite(directory)
    try:
        options = Options(lang or "", author, notice, force or stdout, register)
        stubs, findings, _ = generated = generate(suite, references, options)
    except UnknownName as unknown:  # the exit status that TE's script has for it
        click.echo(f"scenario: {unknown}", err=True)
        raise SystemExit(1) from unknown
    written = False
    if stdout:
        click.echo(b"".join(change.after or b"" for _, change in stubs), nl=False)
    else:
        for path, backup in write_stubs(suite, generated):
            written = True
            click.echo(shown(path))
            if backup:
                click.echo(f"the old file is kept as {shown(backup)}", err=True)
    complain(findings)
    if not (stubs or findings or written):
        click.echo("nothing to generate: no test there is pending", err=True)
    raise SystemExit(1 if has_errors(findings) else 0)
