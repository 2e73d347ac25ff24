"""Read what a device has said since the last step that was no read."""

from scenario.bench.requests import SerialRead
from scenario.steps.command import Call, Command, Context, Given
from scenario.steps.serial import DISPLAY, REPLY_FIELDS, OpenPorts, implied_by
from scenario.steps.serial_keys import PORT, READ_KEYS


def _prepare(given: Given, context: Context) -> Call:
    port = context.state(OpenPorts).in_use(given, context)
    options = port.options(given, READ_KEYS, "text" if "until_pattern" in given else "")
    read = SerialRead(port.name, **options)
    return Call((*port.opening, read), stream=port.name, implied=implied_by(options))


COMMAND = Command({"port": PORT, **READ_KEYS}, _prepare, REPLY_FIELDS, DISPLAY)
