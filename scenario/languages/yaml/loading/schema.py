"""The JSON Schema of case, step, project and setup files: for editors, and for our own reading."""

from collections.abc import Iterable
from functools import cache

from scenario.steps.actions import ACTION_KEYS
from scenario.steps.commands import COMMANDS
from scenario.steps.expect.extractors import EXTRACTORS
from scenario.steps.expect.matchers import MATCHERS
from scenario.steps.keys import SCALAR, Key, Shape, either, list_of, mapping_of, table_of
from scenario.steps.model import STATUSES
from scenario.steps.targets import FAMILIES


def json_schema(kind: str) -> Shape:
    """Give the schema of one kind of file, with all that the installed plugins add."""
    dialect = "https://json-schema.org/draft/2020-12/schema"
    return {"$schema": dialect, "title": f"scenario {kind} file", **file_shape(kind, plugins=True)}


@cache
def file_shape(kind: str, plugins: bool = False) -> Shape:
    """Give the shape of a `case`, `steps`, `project` or `package` file."""
    action = _action(plugins)
    variant = table_of(
        id=_text("Its name in results and in `extends`. By default its target."),
        extends=_text("The variant whose target, parameters and steps this one inherits."),
        protocol=_text('The protocol family, or "*".', FAMILIES),
        device_type=_text('The kind of device, or "*".'),
        oem=_text('The manufacturer, or "*".'),
        known_failure=_text("The key, such as a ticket's, under which it is expected to fail."),
        parameters=_PARAMETERS,
        steps=list_of(action),
    )
    case = table_of(
        "variants",
        id=_text("The capability's lasting name. Required unless markdown describes the test."),
        title=_text("One line. Required unless markdown describes the test."),
        description=_text("What is verified, and why."),
        category=_text("Free text.", ["functional"]),
        priority=_text("By default medium.", ["low", "medium", "high", "critical"]),
        status=_text("Only active capabilities run.", STATUSES),
        preconditions=_texts("What must hold for the result to mean anything."),
        acceptance=_texts("The outcome that counts as success."),
        requirements=_texts("The ids of the requirements that it verifies."),
        suite=_texts("The suites that it belongs to."),
        parameters=_PARAMETERS,
        matrix=mapping_of(list_of(_text("One of the parameter's values."))),
        variants=list_of(variant),
    )
    project = table_of(
        name=_text("For people."),
        description=_text("For people."),
        parameters=_PARAMETERS,
        targets=_texts("The targets of a run that names none, as PROTOCOL/DEVICE[/OEM]."),
    )
    package = table_of(
        setup=_text("Run once, before the cases of this folder and below.", (), list_of(action)),
        teardown=_text("Run after those cases, whatever happened.", (), list_of(action)),
    )
    return {"case": case, "steps": mapping_of(action), "project": project, "package": package}[kind]


def _action(plugins: bool) -> Shape:
    commands, extractors, matchers = (
        list(table if plugins else table.built_in) for table in (COMMANDS, EXTRACTORS, MATCHERS)
    )
    meanings: dict[str, dict[str, Key]] = {}
    for name in commands:
        for key, meaning in COMMANDS[name].keys.items() if COMMANDS.get(name) else ():
            meanings.setdefault(key, {})[name] = meaning
    general = ACTION_KEYS | {"command": ACTION_KEYS["command"]._replace(examples=(*commands,))}
    assertion = table_of(
        index=_text("Its number, by which `extends` merges. By default its position, from 0."),
        extractor=_text("The value to read.", [f"reply.{name}" for name in extractors]),
        pattern=_text("A regular expression that narrows the value to its first group."),
        matcher=_text("How the value is judged.", matchers),
        expected=_texts("What the value is compared with; a list for between and one_of."),
        skip=_text("true drops the inherited assertion with this index."),
    )
    return table_of(
        ordinal=_text("Its number, by which steps run and merge. By default its position, from 1."),
        step=_texts("The markdown step that begins here; when nested, a list from the outermost."),
        use=_text("A shared step from steps.yaml, whose fields this one takes."),
        skip=_text("true drops the inherited step with this ordinal."),
        todo=_text("true marks the variant as not implemented."),
        **{key: _text(one.description, one.examples, one.shape) for key, one in general.items()},
        **{key: _shared_key(by_command) for key, by_command in meanings.items()},
        assertions=list_of(assertion),
    )


def _shared_key(by_command: dict[str, Key]) -> Shape:
    """Describe a key to which several commands may each give a meaning."""
    users: dict[str, list[str]] = {}
    for name, key in by_command.items():
        users.setdefault(key.description, []).append(name)
    shapes = list({repr(key.shape): key.shape for key in by_command.values()}.values())
    return _text(
        "\n".join(f"{', '.join(names)}: {description}" for description, names in users.items()),
        {example: None for key in by_command.values() for example in key.examples},
        shapes[0] if len(shapes) == 1 else {"anyOf": shapes},
    )


def _text(description: str, examples: Iterable[str] = (), shape: Shape = SCALAR) -> Shape:
    return {**shape, "description": description} | ({"examples": [*examples]} if examples else {})


def _texts(description: str) -> Shape:
    return _text(description, (), either(SCALAR, list_of(SCALAR), "a value or a list of values"))


_SECRET = table_of("env", env=_text("The environment variable that holds the secret."))
_PARAMETERS = mapping_of(either(_text("A value."), _SECRET, "a value, or {env: NAME} for a secret"))
