import click

from scenario.cli.common import Verb


@click.command("schema", cls=Verb)
@click.argument("kind", type=click.Choice(["case", "steps", "project", "package"]), default="case")
def command(kind: str) -> None:
    """Print the JSON Schema of case files, for editors.

    With an argument, print that of steps.yaml, of project files or of package.yaml.
    """
    import json

    from scenario.languages.yaml.loading.schema import json_schema

    click.echo(json.dumps(json_schema(kind), indent=2))
