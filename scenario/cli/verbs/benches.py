from pathlib import Path

import click

from scenario.cli.common import BenchVerb, format_option, suite_option


@click.command("benches", cls=BenchVerb)
@click.argument("names", metavar="[NAME]...", nargs=-1)
@format_option("text", "json")
@suite_option
def command(names: tuple[str, ...], form: str, directory: Path | None) -> None:
    """Show each bench's reachability, system and serial ports.

    It takes no lock and opens no port. The exit status is 2 if a bench is unreachable.
    """
    from scenario.runner import survey
    from scenario.runner.benches import choose_benches
    from scenario.suite.root import open_suite

    suite = open_suite(directory)
    sightings = survey.survey(choose_benches(suite.settings, names or ["all"]), suite.root)
    click.echo(survey.as_json(sightings) if form == "json" else survey.as_text(sightings))
    if not all(sighting.reachable for sighting in sightings):
        raise SystemExit(2)
