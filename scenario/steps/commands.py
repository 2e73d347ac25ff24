"""From a step's fields, which are text, to the commands that a driver takes."""

import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from scenario.bench.driver import MAX_REPLY_BYTES
from scenario.bench.requests import Request
from scenario.bench.requests.close_serial import CloseSerial
from scenario.bench.requests.get_serial_ports import GetSerialPorts
from scenario.bench.requests.get_system_info import GetSystemInfo
from scenario.bench.requests.open_serial import OpenSerial
from scenario.bench.requests.serial_write import SerialWrite
from scenario.bench.requests.shell import Shell
from scenario.core.findings import suggestion
from scenario.steps.expect.values import Hex, hex_digits
from scenario.steps.placeholders import PLACEHOLDER, Unusable

KINDS = ("check", "action", "cleanup")

_Fields = tuple[tuple[str, str, type], ...]  # with each text's type, since Hex equals plain text

_ENDINGS = ("until", "length", "idle_ms")
_EXCHANGE = ("encoding", *_ENDINGS, "reply", "timeout_ms")
_LINE = ("baudrate", "bytesize", "parity", "stopbits", "rtscts", "dtr", "rts")
KEYS_BY_COMMAND = {
    "shell": ("script", "timeout_ms"),
    "get_system_info": ("timeout_ms",),
    "get_serial_ports": ("timeout_ms",),
    "open_serial": ("script", *_LINE, *_EXCHANGE),
    "serial_write": ("script", "port", *_EXCHANGE),
    "close_serial": ("script", "timeout_ms"),
}
REPLY_FIELDS_BY_COMMAND = {
    "shell": ("stdout", "stderr", "exit_code", "text", "json", "hex", "length"),
    "get_system_info": ("json", "text"),
    "get_serial_ports": ("json", "text"),
    "serial_write": ("hex", "text", "json", "length"),
}


def _count(key: str, text: str) -> int:
    most = MAX_REPLY_BYTES if key == "length" else 2**31 - 1
    if not re.fullmatch(r"[0-9]{1,10}", text) or not 0 < int(text) <= most:
        raise Unusable(f"{key} must be a whole number from 1 to {most:,}", key)
    return int(text)


def _choice(choices: Mapping[str, object]) -> Callable[[str, str], Any]:
    def choose(key: str, text: str) -> object:
        if text.lower() not in choices:
            hint = suggestion(text.lower(), choices)
            raise Unusable(f"{key} must be one of {', '.join(choices)}{hint}", key)
        return choices[text.lower()]

    return choose


_PARITIES = ("none", "even", "odd", "mark", "space")
_SWITCH = _choice({"true": True, "false": False})
_READERS: dict[str, Callable[[str, str], Any]] = {
    **dict.fromkeys(("timeout_ms", "baudrate", "length", "idle_ms"), _count),
    **dict.fromkeys(("rtscts", "dtr", "rts", "skip", "todo"), _SWITCH),
    "kind": _choice({kind: kind for kind in KINDS}),
    "command": _choice({command: command for command in KEYS_BY_COMMAND}),
    "bytesize": _choice({str(bits): bits for bits in range(5, 9)}),
    "parity": _choice({name: word[0].upper() for word in _PARITIES for name in (word, word[0])}),
    "stopbits": _choice({"1": 1, "1.5": 1.5, "2": 2}),
    "encoding": _choice({"hex": "hex", "text": "text"}),
    "reply": _choice({"none": False, "read": True}),
}


@lru_cache(maxsize=256)
def read_field(key: str, text: str) -> Any:
    return _READERS[key](key, text.strip()) if key in _READERS else text


def check_keys(command: str, keys: Mapping[str, str]) -> None:
    for key in keys:
        if key not in KEYS_BY_COMMAND[command] and key not in ("kind", "command"):
            hint = suggestion(key, KEYS_BY_COMMAND[command])
            raise Unusable(f"{command} takes no {key}{hint}", key)
    if command in ("shell", "serial_write") and "script" not in keys:
        hint = '; write script: "" to read without writing' if command == "serial_write" else ""
        raise Unusable(f"{command} needs a script{hint}", "command")
    if command == "shell" and not keys["script"].strip():
        raise Unusable("the script is empty", "script")


def check_reply_field(field: str, command: str) -> None:
    own = REPLY_FIELDS_BY_COMMAND.get(command, ())
    if field not in own and field != "elapsed_ms":
        known = ", ".join((*own, "elapsed_ms"))
        raise Unusable(f"the reply of {command} has no {field}; it has {known}", "extractor")


def encode(key: str, text: str, encoding: str) -> bytes:
    if encoding == "text" and not isinstance(text, Hex):
        return text.encode(errors="surrogateescape")
    digits = hex_digits(text)
    if digits is None or len(digits) % 2:
        hint = "for text, add encoding: text"
        if PLACEHOLDER.fullmatch(text):
            hint = 'a placeholder is not filled in here; in Python, write t.params["NAME"]'
        raise Unusable(f"{key} is not whole bytes of hex; {hint}", key)
    return bytes.fromhex(digits)


def replies(command: Request) -> bool:
    return not isinstance(command, SerialWrite) or command.wants_reply


class Commands:
    """Makes one procedure's commands in order, keeping track of the ports that they open."""

    def __init__(self, parameters: Mapping[str, str]) -> None:
        self._parameters = parameters
        self._open: dict[str, _Fields] = {}  # each port's defaults for serial_write
        self.encoding = "hex"  # of the latest serial_write

    def of(
        self, command: str, fields: Mapping[str, str], variables: Mapping[str, str]
    ) -> list[Request]:
        """What a step asks of the bench. The last command gives the step's reply."""
        script = fields.get("script", "")
        match command:
            case "shell":
                return [Shell(script, variables, **_options(fields, ("timeout_ms",)))]
            case "serial_write":
                return self._write(fields)
            case "open_serial":
                return [self._opening(fields)]
            case "close_serial":
                self._open = {p: v for p, v in self._open.items() if script not in ("", p)}
                return [CloseSerial(script)]
        return [GetSystemInfo() if command == "get_system_info" else GetSerialPorts()]

    def _opening(self, fields: Mapping[str, str]) -> OpenSerial:
        usual = self._parameters.get("SERIAL_PORT")
        port = fields.get("script", usual)
        if port is None:
            raise Unusable("no port is open, and the parameter SERIAL_PORT has no value")
        if not port.strip():
            raise Unusable("the port's name is empty", "script")
        if port == usual and "SERIAL_BAUDRATE" in self._parameters:
            fields = {"baudrate": self._parameters["SERIAL_BAUDRATE"], **fields}
        self._open[port] = _exchange_fields(fields)
        return OpenSerial(port, **_options(fields, _LINE))

    def _write(self, own: Mapping[str, str]) -> list[Request]:
        opening = [] if self._open else [self._opening({})]
        if "port" not in own and len(self._open) > 1:
            raise Unusable("several ports are open, so the step must name its port")
        port = own.get("port", next(iter(self._open)))
        if port not in self._open:
            raise Unusable("the step's port is not open", "port")
        self.encoding, options = _exchange(self._open[port], _exchange_fields(own))
        payload = encode("script", own["script"], self.encoding)
        return [*opening, SerialWrite(payload, port, **options)]


def _exchange_fields(fields: Mapping[str, str]) -> _Fields:
    return tuple([(key, text, type(text)) for key, text in fields.items() if key in _EXCHANGE])


@lru_cache(maxsize=256)
def _exchange(of_port: _Fields, of_step: _Fields) -> tuple[str, Mapping[str, Any]]:
    """The payload's encoding, and the other options of a write."""
    defaults, own = ({key: text for key, text, _ in fields} for fields in (of_port, of_step))
    # A step that says how its reply ends says all of it.
    if not own.keys().isdisjoint(_ENDINGS):
        defaults = {key: text for key, text in defaults.items() if key not in _ENDINGS}
    fields = {"encoding": "hex", "reply": "read", "until": "", **defaults, **own}
    options = _options(fields, _EXCHANGE)
    encoding = of_until = options.pop("encoding")
    if "until" not in own and "encoding" in defaults:
        of_until = read_field("encoding", defaults["encoding"])
    options["until"] = encode("until", fields["until"], of_until)
    options["wants_reply"] = options.pop("reply")
    return encoding, options


def _options(fields: Mapping[str, str], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: read_field(key, text) for key, text in fields.items() if key in keys}
