"""Write to a serial port, and read one reply."""

from scenario.bench.requests.serial_write import SerialWrite
from scenario.steps.command import Call, Command, Context, Display, Given
from scenario.steps.keys import Key
from scenario.steps.serial import EXCHANGE_KEYS, OpenPorts, encoded, payload, port_key


def _prepare(given: Given, context: Context) -> Call:
    ports = context.state(OpenPorts)
    opening, port = ports.in_use(given, context)
    options = ports.exchange(port, given)
    encoding, replies = options.pop("encoding"), options.pop("reply")
    sent = encoded("script", given["script"], encoding)
    write = SerialWrite(sent, port, wants_reply=replies, **options)
    implied = {"encoding": "text"} if encoding == "text" else {}
    return Call((*opening, write), bool(replies), sent, port, implied)


COMMAND = Command(
    {
        "script": Key('The payload. "" reads without writing.', payload, required=True),
        "port": port_key("The port to write to, when several are open."),
        **EXCHANGE_KEYS,
    },
    _prepare,
    ("hex", "text", "json", "length"),
    Display(
        is_binary=lambda options: options.get("encoding") != "text",
        json_keys=("hex", "text", "length", "before", "after", "lost"),
    ),
)
