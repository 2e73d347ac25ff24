"""The JSON Schema of case, step, project and setup files, and holding a file against it."""

from collections.abc import Iterable
from functools import cache

from scenario.core.findings import Finding, suggestion
from scenario.core.yaml_nodes import line_of
from scenario.languages.yaml.document import Table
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
    return {"$schema": dialect, "title": f"scenario {kind} file", **_file_shape(kind, plugins=True)}


def _file_shape(kind: str, plugins: bool = False) -> Shape:
    """Give the shape of a `case`, `steps`, `project` or `package` file."""
    action = _action(plugins)
    variant = table_of(
        id=_field("Its name in results and in `extends`. By default its target."),
        extends=_field("The variant whose target, parameters and steps this one inherits."),
        protocol=_field('The protocol family, or "*".', FAMILIES),
        device_type=_field('The kind of device, or "*".'),
        oem=_field('The manufacturer, or "*".'),
        known_failure=_KNOWN_FAILURE,
        parameters=_PARAMETERS,
        steps=list_of(action),
    )
    case = table_of(
        "variants",
        id=_field("The capability's lasting name. Required unless markdown describes the test."),
        title=_field("One line. Required unless markdown describes the test."),
        description=_field("What is verified, and why."),
        category=_field("Free text.", ["functional"]),
        priority=_field("By default medium.", ["low", "medium", "high", "critical"]),
        status=_field("Only active capabilities run.", STATUSES),
        preconditions=_field_of_texts("What must hold for the result to mean anything."),
        acceptance=_field_of_texts("The outcome that counts as success."),
        requirements=_field_of_texts("The ids of the requirements that it verifies."),
        suite=_field_of_texts("The suites that it belongs to."),
        targets=_field_of_texts("The only targets that it applies to, such as CCC/*."),
        parameters=_PARAMETERS,
        matrix=mapping_of(list_of(_field("One of the parameter's values."))),
        variants=list_of(variant),
    )
    project = table_of(
        name=_field("For people."),
        description=_field("For people."),
        parameters=_PARAMETERS,
        targets=_field_of_texts(
            "The targets of a run that names none, such as CCC/apple or nucleo."
        ),
    )
    package = table_of(
        setup=_field("Run once, before the cases of this folder and below.", (), list_of(action)),
        teardown=_field("Run after those cases, whatever happened.", (), list_of(action)),
    )
    return {"case": case, "steps": mapping_of(action), "project": project, "package": package}[kind]


def _action(plugins: bool) -> Shape:
    commands, extractors, matchers = (
        list(table if plugins else table.built_in) for table in (COMMANDS, EXTRACTORS, MATCHERS)
    )
    meanings: dict[str, dict[str, Key]] = {}
    for name in commands:
        if command := COMMANDS.get(name):  # a plugin may fail to load
            for key, meaning in command.keys.items():
                meanings.setdefault(key, {})[name] = meaning
    general = ACTION_KEYS | {"command": ACTION_KEYS["command"]._replace(examples=(*commands,))}
    assertion = table_of(
        index=_field("Its number, by which `extends` merges. By default its position, from 0."),
        extractor=_field("The value to read.", [f"reply.{name}" for name in extractors]),
        pattern=_field("A regular expression that narrows the value to its first group."),
        matcher=_field("How the value is judged.", matchers),
        expected=_field_of_texts("What the value is compared with; a list for between and one_of."),
        skip=_field("true drops the inherited assertion with this index."),
    )
    return table_of(
        ordinal=_field(
            "Its number, by which steps run and merge. By default its position, from 1."
        ),
        step=_field_of_texts(
            "The markdown step that begins here; when nested, a list from the outermost."
        ),
        use=_field("A shared step from steps.yaml, whose fields this one takes."),
        skip=_field("true drops the inherited step with this ordinal."),
        todo=_field("true marks the variant as not implemented."),
        **{key: _field(one.description, one.examples, one.shape) for key, one in general.items()},
        **{key: _shared_key(by_command) for key, by_command in meanings.items()},
        assertions=list_of(assertion),
    )


def _shared_key(by_command: dict[str, Key]) -> Shape:
    """Describe a key to which several commands may each give a meaning."""
    users: dict[str, list[str]] = {}
    for name, key in by_command.items():
        users.setdefault(key.description, []).append(name)
    shapes = list({repr(key.shape): key.shape for key in by_command.values()}.values())
    return _field(
        "\n".join(f"{', '.join(names)}: {description}" for description, names in users.items()),
        {example: None for key in by_command.values() for example in key.examples},
        shapes[0] if len(shapes) == 1 else {"anyOf": shapes},
    )


def _field(description: str, examples: Iterable[str] = (), shape: Shape = SCALAR) -> Shape:
    return {**shape, "description": description} | ({"examples": [*examples]} if examples else {})


def _field_of_texts(description: str) -> Shape:
    return _field(description, (), either(SCALAR, list_of(SCALAR), "a value or a list of values"))


_KNOWN_FAILURE = _field(
    "The key, such as a ticket's, under which it is expected to fail.",
    shape=either(
        SCALAR,
        table_of(
            "key",
            key=_field("Such as a ticket's."),
            step=_field("The ordinal of the step that fails, or the text of its markdown step."),
            reason=_field_of_texts("A text of the reason for which it fails."),
            matrix=mapping_of(_field_of_texts("The values with which it fails.")),
        ),
        "a ticket's key, or hold key and any of step, reason and matrix",
    ),
)
_SECRET = table_of("env", env=_field("The environment variable that holds the secret."))
_PARAMETERS = mapping_of(
    either(_field("A value."), _SECRET, "a value, or {env: NAME} for a secret")
)


# Holding a file against its schema.


def prune(table: Table, kind: str) -> list[Finding]:
    """Report and take out what has the wrong shape, so that the rest of a file can be checked.

    Whatever is left fits the schema of this kind of file, but for keys that the top level lacks.
    """
    findings: list[Finding] = []
    _file_form(kind).prune_table(table, findings)
    return findings


@cache
def _file_form(kind: str) -> "_Form":
    return _Form(_file_shape(kind))


@cache
def _action_form_with_plugins() -> "_Form":
    return _Form(_action(plugins=True))


class _Form:
    """A piece of the schema, laid out for checking values: a text, a list or a mapping may fit."""

    def __init__(self, shape: Shape) -> None:
        options = _options(shape)
        lists = [option for option in options if _kind_of(option) == "list"]
        mapping = next((option for option in options if _kind_of(option) == "mapping"), {})
        others = mapping.get("additionalProperties")
        self.takes_text = any(_kind_of(option) == "text" for option in options)
        self.items = _Form(lists[0]["items"]) if lists else None
        self.takes_mapping = bool(mapping)
        self.keys = {key: _Form(inner) for key, inner in mapping.get("properties", {}).items()}
        self.other_keys = _Form(others) if isinstance(others, dict) else None
        self.required: list[str] = mapping.get("required", [])
        self.is_choice = "anyOf" in shape
        self.is_action = "command" in self.keys
        self.wanted = _wanted(shape)

    def fits(self, value: object) -> bool:
        """Tell whether a value is of a kind that may stand here, whatever is inside it."""
        if isinstance(value, Table):
            is_another_choice = self.is_choice and self._lacks_a_key(value)
            return self.takes_mapping and not is_another_choice
        return self.takes_text if isinstance(value, str) else self.items is not None

    def _lacks_a_key(self, table: Table) -> bool:
        return bool(self.required) and not all(key in table for key in self.required)

    def prune_table(self, table: Table, findings: list[Finding]) -> None:
        known, refused = self.keys, []
        for key, value in table.items():
            form = known.get(key, self.other_keys)
            if form and form.takes_text and type(value) is str:
                continue
            if form is None and self.is_action:  # only now is it worth looking for plugins
                known = _action_form_with_plugins().keys
                form = known.get(key)
            if form is None:
                hint = suggestion(key.lower(), known)
                findings.append(table.finding(f"unknown key {key}{hint}", key))
                refused.append(key)
            elif not form.fits(value):
                findings.append(table.finding(f"{key} {form.wanted}", key))
                refused.append(key)
            elif isinstance(value, Table):
                form.prune_table(value, findings)
                if form._lacks_a_key(value):  # which has its finding
                    refused.append(key)
                elif value.faulty and not form.is_action:
                    table.faulty = True
            elif form.items and isinstance(value, list):
                form.items.prune_items(table, key, findings)
        for key in self.required:
            if key not in table:
                table.faulty = True
                findings.append(table.finding(f"{key} is missing"))
        for key in refused:
            table.faulty = True
            del table[key]

    def prune_items(self, table: Table, key: str, findings: list[Finding]) -> None:
        """Prune the list under a key, each of whose items should have this form."""
        items = table[key]
        for index in reversed(range(len(items))):
            item = items[index]
            is_sound = self.fits(item)
            if not is_sound:
                findings.append(_item_finding(table, key, index, self.wanted))
            elif isinstance(item, Table):
                self.prune_table(item, findings)
                is_sound = not self._lacks_a_key(item)
            if not is_sound:
                table.faulty = True
                del items[index]


def _item_finding(table: Table, key: str, index: int, wanted: str) -> Finding:
    entry = table.origin.entry(key)
    line = line_of(entry.value.value[index]) if entry else table.origin.line
    return Finding("case-file", f"each item of {key} {wanted}", table.origin.path, line)


def _options(shape: Shape) -> list[Shape]:
    if "anyOf" not in shape:
        return [shape]
    return [option for choice in shape["anyOf"] for option in _options(choice)]


def _kind_of(shape: Shape) -> str:
    if "items" in shape:
        return "list"
    return "mapping" if shape.get("type") == "object" else "text"


def _wanted(shape: Shape) -> str:
    """Say what a value must be, in words that follow its key."""
    if "title" in shape:
        return f"must be {shape['title']}"
    if "anyOf" in shape:
        return _wanted(shape["anyOf"][0])
    return {
        "list": "must be a list",
        "mapping": "must hold keys and their values",
        "text": "must be one value; quote it if it starts with [ or { or holds a colon",
    }[_kind_of(shape)]
