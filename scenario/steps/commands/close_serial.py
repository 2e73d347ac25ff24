"""Close one serial port, or all."""

from scenario.bench.requests import CloseSerial
from scenario.steps.command import Call, Command, Context, Display, Given
from scenario.steps.keys import TIMEOUT
from scenario.steps.serial import OpenPorts
from scenario.steps.serial_keys import port_key


def _prepare(given: Given, context: Context) -> Call:
    port = given.get("script", "")
    context.state(OpenPorts).close(port, context)
    return Call((CloseSerial(port),))


COMMAND = Command(
    {
        "script": port_key("The port. By default all that the case has opened."),
        "timeout_ms": TIMEOUT,
    },
    _prepare,
    display=Display(script_label="port"),
)
