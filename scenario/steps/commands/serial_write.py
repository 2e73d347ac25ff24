"""Write to a serial port, and read one reply."""

from scenario.bench.requests import SerialWrite
from scenario.steps.command import Call, Command, Context, Given
from scenario.steps.keys import Key
from scenario.steps.serial import DISPLAY, REPLY_FIELDS, OpenPorts, implied_by
from scenario.steps.serial_keys import PORT, WRITE_KEYS, encoded, payload


def _prepare(given: Given, context: Context) -> Call:
    port = context.state(OpenPorts).in_use(given, context)
    options = port.options(given, WRITE_KEYS)
    replies = options.pop("reply", True)
    sent = encoded("script", given["script"], "text" if options["text"] else "hex")
    write = SerialWrite(sent, port.name, replies, **options)
    return Call((*port.opening, write), bool(replies), sent, port.name, implied_by(options))


COMMAND = Command(
    {
        "script": Key('The payload. "" reads without writing.', payload, required=True),
        "port": PORT,
        **WRITE_KEYS,
    },
    _prepare,
    REPLY_FIELDS,
    DISPLAY,
)
