"""The verbs that read a suite and change nothing."""

from importlib.util import find_spec
from pathlib import Path

import click

from scenario.cli.common import (
    Verb,
    complain,
    complete_reference,
    format_option,
    no_cache_option,
    on_terminal,
    references_argument,
    suite_option,
)
from scenario.core.findings import WrongCall, has_errors
from scenario.reports.formats import CHECK, DIFF, LISTING, TEST


@click.command("check", cls=Verb)
@references_argument
@suite_option
@click.option(
    "--strict", is_flag=True, help="Also fail on undescribed tests, headers and parameters."
)
@format_option(*CHECK)
@no_cache_option
def check_command(
    references: tuple[str, ...], directory: Path | None, strict: bool, form: str, no_cache: bool
) -> None:
    """Compare each implementation's steps with its markdown.

    A REF is a test, a package or a path; without one, the whole suite. The exit status is 0 with
    no errors, 1 with errors, and 2 for a wrong call or nothing to check.
    """
    from scenario.checking.check import check
    from scenario.reports.findings import last_line
    from scenario.suite.root import open_suite

    report = check(open_suite(directory), references, strict, use_cache=not no_cache)
    findings, tests = report.findings, report.tests
    if form != "text":
        click.echo(CHECK.render(form, findings, tests).encode())
    elif findings and on_terminal():
        from scenario.reports.excerpts import print_findings

        print_findings(findings, last_line(findings, tests), failed=not report.ok)
    else:
        click.secho(CHECK.render(form, findings, tests), fg="green", bold=True)
    raise SystemExit(0 if report.ok else 1)


@click.command("list", cls=Verb)
@references_argument
@suite_option
@click.option("--pending", is_flag=True, help="Only tests with no implementation.")
@click.option("--implemented", is_flag=True, help="Only tests with one.")
@click.option(
    "--stubs", is_flag=True, help="Only those that are marked unfinished, or have no code."
)
@format_option(*LISTING)
def list_command(
    references: tuple[str, ...],
    directory: Path | None,
    pending: bool,
    implemented: bool,
    stubs: bool,
    form: str,
) -> None:
    """List the tests, each as pending or implemented."""
    from scenario.checking.listing import iteration_counts, listing
    from scenario.reports.listing import print_table
    from scenario.suite.root import open_suite

    if [pending, implemented, stubs].count(True) > 1:
        raise click.UsageError("give only one of --pending, --implemented and --stubs")
    suite = open_suite(directory)
    report = listing(suite, references)
    tests = report.tests
    if pending:
        tests = [test for test in tests if not test.files]
    elif implemented:
        tests = [test for test in tests if test.files]
    elif stubs:
        tests = [test for test in tests if test.stub]
    if form == "text" and on_terminal():
        print_table(tests, report.tests)
    else:
        iterations = iteration_counts(suite, tests) if form == "json" else {}
        click.echo(LISTING.render(form, tests, iterations), nl=False)
        # The lines are those of TE's script, which has no word for a stub.
        if form == "text" and not stubs and (count := sum(test.stub for test in tests)):
            click.echo(f"stubs among these: {count}; `scenario list --stubs` names them", err=True)
    complain(report.findings)
    raise SystemExit(0 if report.ok else 1)


@click.command("show", cls=Verb)
@click.argument("reference", metavar="REF", shell_complete=complete_reference)
@suite_option
@click.option("--target", metavar="TARGET", help="Show only the variant for this target.")
@format_option(*TEST)
def show_command(reference: str, directory: Path | None, target: str | None, form: str) -> None:
    """Show one test as it was parsed, with its variants."""
    from scenario.checking.listing import details
    from scenario.suite.root import open_suite

    data = details(open_suite(directory), reference, target)
    click.echo(TEST.render(form, data), nl=False)


@click.command("diff", cls=Verb)
@click.argument("base", default="HEAD")
@suite_option
@format_option(*DIFF)
def diff_command(base: str, directory: Path | None, form: str) -> None:
    """Show what changed in the spec since a git revision, by default HEAD.

    It flags each step of which only the words or only the code changed. For a pull request, give
    origin/main... with its three dots, which is where the branch began.
    """
    from scenario.authoring.diff import diff
    from scenario.suite.root import open_suite

    changes = diff(open_suite(directory), base)
    click.echo(DIFF.render(form, changes))
    complain(changes.findings)
    raise SystemExit(1 if has_errors(changes.findings) else 0)


@click.command("schema", cls=Verb)
@click.argument("kind", type=click.Choice(["case", "steps", "project", "package"]), default="case")
def schema_command(kind: str) -> None:
    """Print the JSON Schema of case files, for editors.

    With an argument, print that of steps.yaml, of project files or of package.yaml.
    """
    import json

    from scenario.languages.yaml.schema import json_schema

    click.echo(json.dumps(json_schema(kind), indent=2))


@click.command("lsp", cls=Verb)
@suite_option
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some editors add it
def lsp_command(directory: Path | None) -> None:
    """Serve an editor as a language server, on standard input and output.

    It shows findings as you type, goes between a step and its code, and offers generate, sync and
    move as edits. It never runs a procedure.
    """
    if find_spec("pygls") is None:
        raise WrongCall("the language server needs pygls: pip install 'scenario-md[lsp]'")
    if directory and not directory.is_dir():
        raise WrongCall(f"there is no such directory: {directory}")
    from scenario.lsp.server import serve

    serve(directory)
