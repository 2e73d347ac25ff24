"""The verbs that write to a suite, and `steps`, which shows what `import` would write."""

from pathlib import Path

import click

from scenario.cli.common import (
    Verb,
    complain,
    complete_reference,
    diff_option,
    references_argument,
    suite_option,
)
from scenario.cli.stored import db_option
from scenario.core.findings import has_errors
from scenario.languages import LANGUAGES, language_of
from scenario.reports.wording import printable, shown


@click.command("init", cls=Verb)
@click.argument("directory", type=click.Path(file_okay=False, path_type=Path), default=".")
@click.option(
    "--lang",
    type=click.Choice(LANGUAGES),
    default="case",
    show_default=True,
    help="The language of the example, and of the stubs that generate will write.",
)
def init_command(directory: Path, lang: str) -> None:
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
def generate_command(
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
    from scenario.authoring.generate import GenerateOptions, generate, write_stubs
    from scenario.suite.root import open_suite
    from scenario.suite.selection import UnknownName

    if register and stdout:
        raise click.UsageError("--stdout writes nothing, so it cannot go with --register")
    suite = open_suite(directory)
    try:
        options = GenerateOptions(lang or "", author, notice, force or stdout, register)
        generated = generate(suite, references, options)
    except UnknownName as unknown:  # the exit status that TE's script has for it
        click.echo(f"scenario: {unknown}", err=True)
        raise SystemExit(1) from unknown
    stubs, findings, written = generated.stubs, generated.findings, set[Path]()
    if stdout:
        click.echo(b"".join(change.after or b"" for _, change in stubs), nl=False)
    else:
        for path, backup in write_stubs(suite, generated):
            if path not in written:  # a new package's files are made, and then added to
                click.echo(shown(path))
            written.add(path)
            if backup:
                click.echo(f"the old file is kept as {shown(backup)}", err=True)
    complain(findings)
    if not (stubs or findings or written):
        click.echo("nothing to generate: no test there is pending", err=True)
    raise SystemExit(1 if has_errors(findings) else 0)


@click.command("import", cls=Verb)
@references_argument
@suite_option
@diff_option
def import_command(references: tuple[str, ...], directory: Path | None, diff: bool) -> None:
    """Describe existing C tests in package.md, with no build.

    It adds only the tests that are not described yet, and changes no C and no existing text.
    """
    from scenario.authoring.changes import write_all
    from scenario.authoring.hunks import patch
    from scenario.authoring.importing import plan_import
    from scenario.reports.wording import counted
    from scenario.suite.root import open_suite

    suite = open_suite(directory)
    folders = plan_import(suite, references)
    if not folders and not references:
        click.echo(f"there is no C file under {suite.root}; name the suite with -t", err=True)
    imported = {folder.change: folder.tests for folder in folders if folder.change}
    if diff:
        click.echo(patch(list(imported)), nl=False)
    else:
        write_all(imported)
        for change, tests in imported.items():
            click.echo(f"{shown(change.path)}: {counted(tests, 'test')}")
    left_out = [finding for folder in folders for finding in folder.left_out]
    total = counted(sum(folder.tests for folder in folders), "test")
    verb = "would import" if diff else "imported"
    if no_tests := sum(folder.no_tests for folder in folders):
        others = counted(no_tests, "file")
        click.echo(f"passed over {others}: libraries, prologues and the like", err=diff)
    click.echo(f"{verb} {total}, left out {counted(len(left_out), 'file')}", err=diff)
    for finding in left_out:
        line = f":{finding.line}" if finding.line > 1 else ""
        click.echo(f"  {shown(finding.path)}{line}: {printable(finding.message)}", err=diff)


@click.command("steps", cls=Verb)
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@suite_option
@click.option("--flat", is_flag=True, help="Print a line for each macro, as TE's script does.")
@click.option(
    "--param",
    "pairs",
    metavar="NAME=VALUE",
    multiple=True,
    help="Leave out the steps that this number or boolean rules out.",
)
@click.option("--show-skipped", is_flag=True, help="With --flat, print those steps after SKIP.")
@click.option("--compile-db", hidden=True, expose_value=False)  # TE's script needs a build
def steps_command(
    file: Path, directory: Path | None, flat: bool, pairs: tuple[str, ...], show_skipped: bool
) -> None:
    """Print the markdown that `import` would write for one C test."""
    from scenario.authoring.importing import markdown_of
    from scenario.suite.root import open_suite

    if file.suffix != ".c":
        raise click.BadParameter("this must be a .c file", param_hint="FILE")
    suite, values = open_suite(directory), {}
    for pair in pairs:
        name, equals, value = pair.partition("=")
        if not (name and equals):
            raise click.BadParameter(f"{pair} is not NAME=VALUE", param_hint="--param")
        values[name] = value.upper()
        if values[name] not in ("TRUE", "FALSE") and not value.lstrip("-")[:1].isdigit():
            click.echo(
                f"{printable(pair)} is no number or boolean, so it decides nothing", err=True
            )
    if flat:
        lines = language_of(".c").flat_steps(suite.source(file), values, show_skipped)
        text = "".join(f"{line}\n" for line in lines)
    else:
        text = markdown_of(suite, file, values)
    click.echo(text.encode(), nl=False)


@click.command("sync", cls=Verb)
@references_argument
@suite_option
@diff_option
@click.option("--to-markdown", is_flag=True, help="Change the markdown to fit the code instead.")
@click.option(
    "--wording-only",
    is_flag=True,
    help="Your word that the code still does what the reworded steps say. They get no mark.",
)
def sync_command(
    references: tuple[str, ...],
    directory: Path | None,
    diff: bool,
    to_markdown: bool,
    wording_only: bool,
) -> None:
    """Bring steps and C headers in line with the markdown, keeping all code.

    Each step that is reworded, added or dropped gets a TODO(scenario) mark. Until you have seen
    to the code and deleted the mark, check fails and the test does not run.

    It never reorders code: a test that it cannot do safely is reported and left unchanged, and
    the exit status is 1.
    """
    from scenario.authoring.changes import write_all
    from scenario.authoring.hunks import patch
    from scenario.authoring.sync import sync
    from scenario.reports.wording import counted
    from scenario.suite.root import open_suite

    if to_markdown and wording_only:
        raise click.UsageError("--to-markdown leaves no marks, so it takes no --wording-only")
    changes, findings, marks = sync(
        open_suite(directory), references, to_markdown, not diff, wording_only
    )
    if diff:
        click.echo(patch(changes), nl=False)
    else:
        write_all(changes)
        for change in changes:
            click.echo(shown(change.path))
    complain(findings)
    if marks and not (diff and changes):
        click.echo(
            f"{counted(marks, 'TODO mark')} to review; `scenario check` says where", err=True
        )
    elif not changes and not findings:
        click.echo("nothing to sync: code and markdown agree", err=True)
    raise SystemExit(1 if has_errors(findings) else 0)


@click.command("move", cls=Verb)
@click.argument("old", shell_complete=complete_reference)
@click.argument("new", shell_complete=complete_reference)
@suite_option
@diff_option
@db_option
def move_command(old: str, new: str, directory: Path | None, diff: bool, db: Path | None) -> None:
    """Rename a test, or take it to another package.

    NEW is a reference, a new name, or a package. The markdown, the code, TE's files and the
    history all follow, or nothing changes. What cannot be taken along is named in a warning.
    """
    from scenario.authoring.hunks import patch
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
