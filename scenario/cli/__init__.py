"""The command line. A verb's module is imported only when the verb is called."""

from importlib import import_module

import click

from scenario import __version__

# Each verb's command, as "module:name" in `verbs/`.
_VERBS = {
    "agent": "agent:agent_command",
    "benches": "running:benches_command",
    "check": "reading:check_command",
    "coverage": "results:coverage_command",
    "diff": "reading:diff_command",
    "generate": "writing:generate_command",
    "history": "results:history_command",
    "import": "writing:import_command",
    "ingest": "results:ingest_command",
    "init": "writing:init_command",
    "list": "reading:list_command",
    "lsp": "reading:lsp_command",
    "move": "writing:move_command",
    "publish": "results:publish_command",
    "rejudge": "running:rejudge_command",
    "report": "results:report_command",
    "run": "running:run_command",
    "schema": "reading:schema_command",
    "show": "reading:show_command",
    "steps": "writing:steps_command",
    "sync": "writing:sync_command",
}


class _LazyVerbs(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(_VERBS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _VERBS:
            return None
        module, _, name = _VERBS[cmd_name].partition(":")
        command: click.Command = getattr(import_module(f"{__name__}.verbs.{module}"), name)
        return command


@click.group(cls=_LazyVerbs, context_settings={"help_option_names": ["-h", "--help"]})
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
