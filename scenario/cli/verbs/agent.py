"""The verb that a bench's host runs. It is apart, so that a small board loads nothing else."""

from io import FileIO

import click

from scenario import __version__


@click.command("agent")
def agent_command() -> None:
    """Serve this host as a bench, on standard input and output.

    `scenario run` starts it through ssh. It opens no port, and when its input ends or its
    controller goes silent it ends its children and closes its serial ports.
    """
    from scenario.bench.agent import Agent

    reading, writing = FileIO(0, "r", closefd=False), FileIO(1, "w", closefd=False)
    if trouble := Agent().serve(reading, writing, __version__):
        click.echo(f"scenario agent: lost the controller: {trouble}", err=True)
        raise SystemExit(2)
