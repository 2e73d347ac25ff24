"""The shape of case, step and project files: validated by pydantic, and printed for editors.

The shapes are given to pydantic's core, which loads in a fifth of the time that its models take.
"""

from functools import cache
from typing import Any

from pydantic_core import CoreSchema, ErrorDetails, SchemaValidator, ValidationError, core_schema

from scenario.core.findings import Finding, suggestion
from scenario.languages.yaml.loading.document import Table, line_of
from scenario.steps.commands import KEYS_BY_COMMAND, KINDS
from scenario.steps.expect.matchers import MATCHERS
from scenario.steps.model import STATUSES
from scenario.steps.targets import FAMILIES


def _text(description: str, *examples: str) -> CoreSchema:
    # An editor gives YAML's scalars a type, while to us they are all text.
    hints: dict[str, Any] = {"type": ["string", "number", "boolean"], "description": description}
    if examples:
        hints["examples"] = list(examples)
    return core_schema.str_schema(metadata={"pydantic_js_updates": hints})


def _either(one: CoreSchema, other: CoreSchema, wanted: str) -> CoreSchema:
    message = f"must be {wanted}"
    return core_schema.union_schema(
        [one, other], mode="left_to_right", custom_error_type="either", custom_error_message=message
    )


def _texts(description: str) -> CoreSchema:
    text = _text(description)
    return _either(text, core_schema.list_schema(text), "a value or a list of values")


def _table(*required: str, **shapes: CoreSchema) -> CoreSchema:
    fields = {
        key: core_schema.typed_dict_field(shape, required=key in required)
        for key, shape in shapes.items()
    }
    return core_schema.typed_dict_schema(fields, extra_behavior="forbid")


def _named(shape: CoreSchema) -> CoreSchema:
    return core_schema.dict_schema(core_schema.str_schema(), shape)


_SECRET = _table("env", env=_text("The environment variable that holds the secret."))
_PARAMETERS = _named(_either(_text("A value."), _SECRET, "a value, or {env: NAME} for a secret"))
_ASSERTION = _table(
    index=_text("Its number, by which `extends` merges. By default its position, from 0."),
    extractor=_text("The value to read.", "reply.hex[0:2]", "reply.text", "reply.json.state"),
    pattern=_text("A regular expression that narrows the value to its first group."),
    matcher=_text("How the value is judged.", *MATCHERS),
    expected=_texts("What the value is compared with; a list for between and one_of."),
    skip=_text("true drops the inherited assertion with this index."),
)
_STEP = _table(
    ordinal=_text("Its number, by which steps run and merge. By default its position, from 1."),
    step=_texts("The markdown step that begins here; when nested, a list from the outermost."),
    use=_text("A shared step from steps.yaml, whose fields this one takes."),
    skip=_text("true drops the inherited step with this ordinal."),
    todo=_text("true marks the variant as not implemented."),
    kind=_text("Cleanup steps run even after a failure.", *KINDS),
    command=_text("What the bench does.", *KEYS_BY_COMMAND),
    script=_text("The shell script, the serial payload, or the port to open or close."),
    timeout_ms=_text("How long the command may take. By default 30000."),
    port=_text("The port to write to, when several are open."),
    encoding=_text("How script and until are written.", "hex", "text"),
    until=_text("The bytes that end the reply."),
    length=_text("The number of bytes in the reply."),
    idle_ms=_text("The silence that ends a reply with no until or length. By default 100."),
    reply=_text("none writes without waiting for a reply.", "none", "read"),
    baudrate=_text("By default 115200."),
    bytesize=_text("5 to 8. By default 8."),
    parity=_text("By default none.", "none", "even", "odd", "mark", "space"),
    stopbits=_text("1, 1.5 or 2."),
    rtscts=_text("true turns on hardware flow control."),
    dtr=_text("The state of the DTR line as the port opens."),
    rts=_text("The state of the RTS line as the port opens."),
    assertions=core_schema.list_schema(_ASSERTION),
)
_VARIANT = _table(
    id=_text("Its name in results and in `extends`. By default its target."),
    extends=_text("The variant whose target, parameters and steps this one inherits."),
    protocol=_text('The protocol family, or "*".', *FAMILIES),
    device_type=_text('The kind of device, or "*".'),
    oem=_text('The manufacturer, or "*".'),
    parameters=_PARAMETERS,
    steps=core_schema.list_schema(_STEP),
)
_SHAPES = {
    "case": _table(
        "variants",
        id=_text("The capability's lasting name. Required unless markdown describes the test."),
        title=_text("One line. Required unless markdown describes the test."),
        description=_text("What is verified, and why."),
        category=_text("Free text.", "functional"),
        priority=_text("By default medium.", "low", "medium", "high", "critical"),
        status=_text("Only active capabilities run.", *STATUSES),
        preconditions=_texts("What must hold for the result to mean anything."),
        acceptance=_texts("The outcome that counts as success."),
        requirements=_texts("The ids of the requirements that it verifies."),
        suite=_texts("The suites that it belongs to."),
        parameters=_PARAMETERS,
        matrix=_named(core_schema.list_schema(_text("One of the parameter's values."))),
        variants=core_schema.list_schema(_VARIANT),
    ),
    "steps": _named(_STEP),
    "project": _table(
        name=_text("For people."),
        description=_text("For people."),
        parameters=_PARAMETERS,
        targets=_texts("The targets of a run that names none, as PROTOCOL/DEVICE[/OEM]."),
    ),
}
_WANTED = {
    "string_type": "must be one value; quote it if it starts with [ or { or holds a colon",
    "list_type": "must be a list",
    "dict_type": "must hold keys and their values",
}


def json_schema(kind: str) -> dict[str, Any]:
    from pydantic.json_schema import GenerateJsonSchema

    generator = GenerateJsonSchema()
    heading = {"$schema": generator.schema_dialect, "title": f"scenario {kind} file"}
    return heading | generator.generate(_SHAPES[kind])


@cache
def _validator(kind: str) -> SchemaValidator:
    return SchemaValidator(_SHAPES[kind])


def prune(table: Table, kind: str) -> list[Finding]:
    """Report whatever has the wrong shape and take it out, so that the rest can be checked."""
    try:
        _validator(kind).validate_python(table)
    except ValidationError as error:
        # From the last, so that taking an item out of a list moves none that is still to come.
        return [_take_out(table, kind, details) for details in reversed(error.errors())]
    return []


def _take_out(table: Table, kind: str, error: ErrorDetails) -> Finding:
    *way, last = error["loc"]
    holder: Any = table
    shape: Any = _SHAPES[kind]
    name = last
    for key in way:
        holder = holder[key]
        inner = shape.get("items_schema") or shape.get("values_schema")
        shape = inner or shape["fields"][key]["schema"]
        table, name = (holder, last) if isinstance(holder, Table) else (table, key)
    table.faulty = True
    if error["type"] == "missing":
        return table.finding(f"{last} is missing")
    del holder[last]
    if error["type"] == "extra_forbidden":
        hint = suggestion(str(last).lower(), shape["fields"])
        return table.finding(f"unknown key {last}{hint}", last)
    wanted = _WANTED.get(error["type"], error["msg"])
    if isinstance(last, int) and (entry := table.origin.entry(name)):
        finding = table.finding(f"each item of {name} {wanted}")
        return finding._replace(line=line_of(entry[1].value[last]))
    return table.finding(f"{name} {wanted}", name)
