"""Open a serial port, with the defaults for the exchanges on it."""

from scenario.steps.command import Call, Command, Context, Display, Given
from scenario.steps.serial import EXCHANGE_KEYS, LINE_KEYS, OpenPorts, port_key


def _prepare(given: Given, context: Context) -> Call:
    return Call((context.state(OpenPorts).open(given, context),))


COMMAND = Command(
    {"script": port_key("The port. By default SERIAL_PORT."), **LINE_KEYS, **EXCHANGE_KEYS},
    _prepare,
    display=Display(script_label="port"),
)
