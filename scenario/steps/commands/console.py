"""Type a command at a device's prompt, and read its output."""

from scenario.bench.requests import Console
from scenario.steps.command import Call, Command, Context, Display, Given
from scenario.steps.keys import Key
from scenario.steps.placeholders import Unusable
from scenario.steps.serial import DISPLAY, REPLY_FIELDS, OpenPorts
from scenario.steps.serial_keys import CONSOLE_KEYS, PORT, encoded, typed_line


def _prepare(given: Given, context: Context) -> Call:
    port = context.state(OpenPorts).in_use(given, context)
    if not port.is_console:
        raise Unusable("the port has no prompt: open it first, with open_serial and a prompt")
    options = port.options(given, CONSOLE_KEYS)
    options["idle_ends"] = False
    typing = Console(encoded("script", given["script"], "text"), port.name, **options)
    return Call((typing,), sent=typing.line + typing.newline, stream=port.name)


COMMAND = Command(
    {
        "script": Key("The line to type.", typed_line, required=True),
        "port": PORT,
        **CONSOLE_KEYS,
    },
    _prepare,
    (*REPLY_FIELDS, "exit_code"),
    Display("command", "output", json_keys=(*DISPLAY.json_keys, "exit_code")),
)
