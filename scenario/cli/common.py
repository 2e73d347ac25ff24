"""What the verbs share: their options, and turning failures into messages."""

import os
import sys
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from scenario.core.findings import Finding, Refusal, WrongCall

if TYPE_CHECKING:
    from scenario.suite.root import Suite

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]
Completion = Callable[[click.Context, click.Parameter, str], list[str]]


class Verb(click.Command):
    """A command that ends with a message where a traceback would be."""

    refusal_status = 1

    def invoke(self, ctx: click.Context) -> None:
        try:
            if "directory" in ctx.params:
                _undo_killed_writes(ctx.params["directory"])
            super().invoke(ctx)
        except Refusal as refusal:
            complain(refusal.findings)
            ctx.exit(2 if refusal.findings[0].rule == "settings" else self.refusal_status)
        except KeyboardInterrupt:
            ctx.exit(130)
        except (WrongCall, OSError) as error:
            click.echo(f"scenario: {error}", err=True)
            ctx.exit(2)


class BenchVerb(Verb):
    """A verb whose exit status 1 is kept for a product that failed."""

    refusal_status = 2


def _undo_killed_writes(directory: Path | None) -> None:
    """Undo what a killed verb left half changed, before this one works on the suite."""
    from scenario.suite.cache import cache_home

    if os.path.isdir(cache_home() / "undo") and (directory is None or directory.is_dir()):
        from scenario.authoring.changes import undo_killed_writes
        from scenario.suite.root import open_suite

        for message in undo_killed_writes(open_suite(directory).root):
            click.echo(f"scenario: {message}", err=True)


def complain(findings: Iterable[Finding]) -> None:
    """Print findings on standard error."""
    from scenario.reports.findings import as_line

    for finding in findings:
        click.echo(as_line(finding), err=True)


def on_terminal() -> bool:
    return sys.stdout.isatty()


def _completion(names: Callable[["Suite"], Iterable[str]]) -> Completion:
    """Make a shell completion of a function that lists a suite's names of some kind."""

    def complete(ctx: click.Context, _: click.Parameter, typed: str) -> list[str]:
        from scenario.suite.root import open_suite

        with suppress(Refusal, WrongCall, OSError):
            known = names(open_suite(ctx.params.get("directory")))
            return [name for name in known if name.startswith(typed)]
        return []

    return complete


@_completion
def complete_reference(suite: "Suite") -> Iterable[str]:
    from scenario.suite.selection import references

    return references(suite)


@_completion
def complete_project(suite: "Suite") -> Iterable[str]:
    return sorted(suite.project_names())


@_completion
def complete_bench(suite: "Suite") -> Iterable[str]:
    return [*suite.settings.bench, "all"]


def project_option(help: str) -> Decorator:
    return click.option(
        "--project", default="", metavar="NAME", shell_complete=complete_project, help=help
    )


def target_option(help: str) -> Decorator:
    return click.option("--target", "targets", multiple=True, metavar="TARGET", help=help)


def format_option(*formats: str) -> Decorator:
    choice = click.Choice(formats)
    return click.option(
        "--format", "form", type=choice, default=formats[0], show_default=True, help="The output."
    )


suite_option = click.option(
    "-t",
    "--test-suite",
    "directory",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="The suite. By default it is found from the current directory.",
)
no_cache_option = click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
diff_option = click.option("--diff", is_flag=True, help="Print a patch and write nothing.")
references_argument = click.argument(
    "references", metavar="[REF]...", nargs=-1, shell_complete=complete_reference
)
