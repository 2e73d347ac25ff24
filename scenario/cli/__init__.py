"""The command line. A verb's module is imported only when the verb is called."""

import os
from importlib import import_module

import click

from scenario import __version__
from scenario.cli import verbs


class LazyVerbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._modules())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if module := self._modules().get(cmd_name):
            command: click.Command = import_module(f"{verbs.__name__}.{module}").command
            return command
        return None

    def _modules(self) -> dict[str, str]:
        stems = (name.removesuffix(".py") for name in os.listdir(verbs.__path__[0]))
        return {stem.rstrip("_"): stem for stem in stems if stem[0].isalpha()}


@click.group(cls=LazyVerbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="scenario", message="%(prog)s %(version)s")
def main() -> None:
    """Describe a test once in markdown; generate it, catch drift, and run it on benches.

    \b
    Start here:
      scenario init                    start a suite
      scenario generate PACKAGE/TEST   write a stub from package.md
      scenario import                  or describe an existing C suite
      scenario check                   fail when code and markdown differ

    \b
    Shell completion (zsh_source and fish_source work alike):
      eval "$(_SCENARIO_COMPLETE=bash_source scenario)"
    """
