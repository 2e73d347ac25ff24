"""What the serial commands share: their keys, and the ports that a case has open."""

from typing import Any

from scenario.bench.driver import MAX_REPLY_BYTES
from scenario.bench.requests.open_serial import OpenSerial
from scenario.steps.command import Context, Given
from scenario.steps.expect.values import hex_digits
from scenario.steps.keys import TIMEOUT, Key, choice, switch, text, whole_number
from scenario.steps.placeholders import PLACEHOLDER, Unknown, Unusable

_ENDINGS = ("until", "length", "idle_ms")
_PARITIES = ("none", "even", "odd", "mark", "space")


def payload(value: object) -> str | bytes:
    """Read bytes for a device, or text that stands for them in some encoding."""
    return bytes(value) if isinstance(value, bytes | bytearray) else text(value)


def port_key(description: str) -> Key:
    return Key(description, is_script=lambda port: port.startswith("pty:"))


LINE_KEYS = {
    "baudrate": Key("By default SERIAL_BAUDRATE, or 115200.", whole_number()),
    "bytesize": Key("5 to 8. By default 8.", choice(**{str(bits): bits for bits in range(5, 9)})),
    "parity": Key(
        "By default none.",
        choice(**{name: word[0].upper() for word in _PARITIES for name in (word, word[0])}),
        _PARITIES,
    ),
    "stopbits": Key("1, 1.5 or 2.", choice(**{"1": 1, "1.5": 1.5, "2": 2})),
    "rtscts": Key("true turns on hardware flow control.", switch),
    "dtr": Key("The state of the DTR line as the port opens.", switch),
    "rts": Key("The state of the RTS line as the port opens.", switch),
}
EXCHANGE_KEYS = {
    "encoding": Key("How script and until are written.", choice("hex", "text"), ("hex", "text")),
    "until": Key("The bytes that end the reply.", payload),
    "length": Key("The number of bytes in the reply.", whole_number(MAX_REPLY_BYTES)),
    "idle_ms": Key("The silence that ends a reply. By default 100.", whole_number()),
    "reply": Key(
        "none does not wait for a reply.", choice(none=False, read=True), ("none", "read")
    ),
    "timeout_ms": TIMEOUT,
}


def encoded(key: str, value: str | bytes, encoding: str) -> bytes:
    """Turn a payload into its bytes."""
    if isinstance(value, bytes):
        return value
    if encoding != "hex" or isinstance(value, Unknown):
        return value.encode(errors="surrogateescape")
    digits = hex_digits(value)
    if digits is None or len(digits) % 2:
        hint = "for text, add encoding: text"
        if PLACEHOLDER.fullmatch(value):
            hint = 'a placeholder is not filled in here; in Python, write t.params["NAME"]'
        raise Unusable(f"{key} is not whole bytes of hex; {hint}", key)
    return bytes.fromhex(digits)


class OpenPorts:
    """The ports that a case has open, each with its defaults for an exchange."""

    def __init__(self) -> None:
        self._defaults: dict[str, Given] = {}

    def open(self, given: Given, context: Context) -> OpenSerial:
        """Note a port as open, and make the request that opens it."""
        usual = context.parameters.get("SERIAL_PORT")
        port = given.get("script", usual)
        if port is None:
            raise Unusable("no port is open, and the parameter SERIAL_PORT has no value")
        if not port.strip():
            raise Unusable("the port's name is empty", "script")
        line = {key: given[key] for key in LINE_KEYS if key in given}
        if port == usual and "baudrate" not in line and "SERIAL_BAUDRATE" in context.parameters:
            try:
                line["baudrate"] = whole_number()(context.parameters["SERIAL_BAUDRATE"])
            except ValueError as error:
                raise Unusable(f"the baudrate in SERIAL_BAUDRATE {error}") from None
        self._defaults[port] = {key: given[key] for key in EXCHANGE_KEYS if key in given}
        return OpenSerial(port, **line)

    def close(self, port: str, context: Context) -> None:
        """Note a port as closed, or all of them."""
        self._look_up(port, context)
        self._defaults = {p: keys for p, keys in self._defaults.items() if port not in ("", p)}

    def in_use(self, given: Given, context: Context) -> tuple[list[OpenSerial], str]:
        """Find the port of an exchange, with the request that opens it if none is open yet."""
        opening = [] if self._defaults else [self.open({}, context)]
        if "port" not in given and len(self._defaults) > 1:
            raise Unusable("several ports are open, so the step must name its port")
        port = given.get("port", next(iter(self._defaults)))
        if not self._look_up(port, context):
            raise Unusable("the step's port is not open", "port")
        return opening, port

    def exchange(self, port: str, given: Given) -> dict[str, Any]:
        """Lay an action's options over its port's, with `until` as bytes."""
        defaults = self._defaults[port]
        if not given.keys().isdisjoint(_ENDINGS):  # a step that says how its reply ends says all
            defaults = {key: value for key, value in defaults.items() if key not in _ENDINGS}
        own = {key: value for key, value in given.items() if key in EXCHANGE_KEYS}
        options = {"encoding": "hex", "reply": True, **defaults, **own}
        if "until" in options:
            written_with = defaults if "until" in defaults else own
            encoding = written_with.get("encoding", options["encoding"])
            options["until"] = encoded("until", options["until"], encoding)
        return options

    def _look_up(self, port: str, context: Context) -> bool:
        """Whether a port is open. Names that wait for a parameter may yet turn out to be one."""
        if port and port not in self._defaults:
            context.certain &= not any(isinstance(n, Unknown) for n in (port, *self._defaults))
        return port in self._defaults
