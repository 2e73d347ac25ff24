"""Open a serial port, with the defaults for the exchanges on it."""

from scenario.steps.command import Call, Command, Context, Display, Given
from scenario.steps.serial import OpenPorts
from scenario.steps.serial_keys import CONSOLE_KEYS, DEVICE_KEYS, LINE_KEYS, WRITE_KEYS, port_key
from scenario.steps.shell import script_text


def _prepare(given: Given, context: Context) -> Call:
    return Call((context.state(OpenPorts).open(given, context),))


COMMAND = Command(
    {
        "script": port_key("The port. By default SERIAL_PORT.")._replace(read=script_text),
        **LINE_KEYS,
        **DEVICE_KEYS,
        **WRITE_KEYS,
        **CONSOLE_KEYS,
    },
    _prepare,
    display=Display(script_label="port"),
)
