from pathlib import Path

import click

from scenario.cli.common import BenchVerb, complete_bench, format_option, suite_option


@click.command("benches", cls=BenchVerb)
@click.argument("names", metavar="[NAME]...", nargs=-1, shell_complete=complete_bench)
@format_option("text", "json")
@suite_option
def command(names: tuple[str, ...], form: str, directory: Path | None) -> None:
    """Show each bench's reachability, system and serial ports.

    It takes no lock and opens no port. The exit status is 2 if a bench is unreachable.
    """
    from scenario.reports.listing import benches_as_json, benches_as_text
    from scenario.run.schedule.choice import choose_benches
    from scenario.run.schedule.probe import probe_all
    from scenario.suite.root import open_suite

    suite = open_suite(directory)
    probes = probe_all(choose_benches(suite.settings, names or ["all"]), suite.root)
    click.echo(benches_as_json(probes) if form == "json" else benches_as_text(probes))
    if not all(one.reachable for one in probes):
        raise SystemExit(2)
