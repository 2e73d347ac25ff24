from importlib.util import find_spec
from pathlib import Path

import click

from scenario.cli.common import Verb, suite_option
from scenario.core.findings import WrongCall


@click.command("lsp", cls=Verb)
@suite_option
@click.option("--stdio", is_flag=True, hidden=True, expose_value=False)  # some editors add it
def command(directory: Path | None) -> None:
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
