"""The serial commands, and the ports that they have open."""

from collections.abc import Collection
from typing import Any

from scenario.bench.driver import DEFAULT_IDLE_MS
from scenario.bench.requests import CloseSerial, Console, OpenSerial, SerialRead, SerialWrite
from scenario.steps.command import Call, Command, Context, Display, Given, PortInUse
from scenario.steps.keys import TIMEOUT, Key, whole_number
from scenario.steps.placeholders import Unknown, Unusable
from scenario.steps.serial_keys import (
    CONSOLE_KEYS,
    ENDING_KEYS,
    LINE_KEYS,
    PORT,
    PORT_KEYS,
    READ_KEYS,
    WRITE_KEYS,
    encoded,
    payload,
    port_key,
    typed_line,
)
from scenario.steps.shell import FilledScript, script_text

_REPLY_FIELDS = ("hex", "text", "lines", "raw", "json", "length")
_DISPLAY = Display(
    is_binary=lambda options: options.get("encoding") != "text",
    json_keys=("hex", "text", "raw", "length", "before", "after", "lost"),
)
_ENDINGS = frozenset(ENDING_KEYS)
_AS_TEXT = {"encoding": "text"}  # is recorded, so that reports know how to show the bytes


def _prepare_open(given: Given, context: Context) -> Call:
    return Call((_open(given, context).request,))


def _prepare_write(given: Given, context: Context) -> Call:
    port, opening = _port_of(given, context)
    options = _exchange_options(port, given, WRITE_KEYS, context)
    replies, is_text = options.pop("reply", True), options["text"]
    sent = encoded("script", given["script"], "text" if is_text else "hex")
    write = SerialWrite(sent, port.request.port, replies, **options)
    implied = _AS_TEXT if is_text else {}
    return Call((*opening, write), bool(replies), sent=sent, stream=write.port, implied=implied)


def _prepare_read(given: Given, context: Context) -> Call:
    port, opening = _port_of(given, context)
    encoding = "text" if "until_pattern" in given else ""
    options = _exchange_options(port, given, READ_KEYS, context, encoding)
    read = SerialRead(port.request.port, **options)
    return Call((*opening, read), stream=read.port, implied=_AS_TEXT if read.text else {})


def _prepare_console(given: Given, context: Context) -> Call:
    port, opening = _port_of(given, context)
    if not port.request.prompt_pattern:
        raise Unusable("the port has no prompt: open it first, with open_serial and a prompt")
    options = _exchange_options(port, given, CONSOLE_KEYS, context)
    options["idle_ends"] = False
    typing = Console(encoded("script", given["script"], "text"), port.request.port, **options)
    return Call((*opening, typing), sent=typing.line + typing.newline, stream=typing.port)


def _prepare_close(given: Given, context: Context) -> Call:
    name = given.get("script", "")
    if not name:
        context.ports = {other: port for other, port in context.ports.items() if port.is_kept}
        return Call((CloseSerial(),))
    port = _look_up(name, context)
    context.ports = {other: port for other, port in context.ports.items() if other != name}
    opening = (port.request,) if port and port.is_lost else ()
    return Call((*opening, CloseSerial(name)))


OPEN_SERIAL = Command(
    {
        "script": port_key("The port. By default SERIAL_PORT.")._replace(read=script_text),
        **PORT_KEYS,
    },
    _prepare_open,
    display=Display(script_label="port"),
)
SERIAL_WRITE = Command(
    {
        "script": Key('The payload. "" reads without writing.', payload, required=True),
        "port": PORT,
        **WRITE_KEYS,
    },
    _prepare_write,
    _REPLY_FIELDS,
    _DISPLAY,
)
SERIAL_READ = Command({"port": PORT, **READ_KEYS}, _prepare_read, _REPLY_FIELDS, _DISPLAY)
CONSOLE = Command(
    {"script": Key("The line to type.", typed_line, required=True), "port": PORT, **CONSOLE_KEYS},
    _prepare_console,
    (*_REPLY_FIELDS, "exit_code"),
    Display("command", "output", json_keys=(*_DISPLAY.json_keys, "exit_code")),
)
CLOSE_SERIAL = Command(
    {
        "script": port_key("The port. By default all that the case has opened."),
        "timeout_ms": TIMEOUT,
    },
    _prepare_close,
    display=Display(script_label="port"),
)


def _open(given: Given, context: Context, implicit: bool = False) -> PortInUse:
    """Make the request that opens a port, and note the port as open."""
    usual = context.parameters.get("SERIAL_PORT")
    name = given.get("script", usual)
    if name is None:
        raise Unusable(
            "no port is open, and the parameter SERIAL_PORT has no value;"
            " name a --project that has it, or give --param SERIAL_PORT=..."
        )
    if not name.strip():
        raise Unusable("the port's name is empty", "script")
    script, variables = "", dict[str, str]()
    if isinstance(name, FilledScript):
        script, variables = name.runnable()
        name = str(name)
    line = {key: value for key, value in given.items() if key in LINE_KEYS}
    if name == usual and "baudrate" not in line and "SERIAL_BAUDRATE" in context.parameters:
        try:
            line["baudrate"] = whole_number()(context.parameters["SERIAL_BAUDRATE"])
        except ValueError as error:
            raise Unusable(f"the baudrate in SERIAL_BAUDRATE {error}") from None
    request = OpenSerial(
        name,
        script=script.partition(":")[2],
        variables=variables,
        **line,
        prompt_pattern=given.get("prompt") or given.get("prompt_pattern", ""),
        exit_code_from=encoded("exit_code_from", given.get("exit_code_from", ""), "text"),
        fail_on=given.get("fail_on", ()),
        idle_ms=given.get("idle_ms", DEFAULT_IDLE_MS),
        wait_ms=given.get("timeout_ms", 0),
        implicit=implicit,
    )
    port = PortInUse(given, request)
    context.ports = {**context.ports, name: port}  # before any refusal, to spare later steps theirs
    _refuse_two_endings(given)
    if "prompt" in given and "prompt_pattern" in given:
        raise Unusable("give prompt or prompt_pattern, not both", "prompt_pattern")
    if "exit_code_from" in given and not request.prompt_pattern:
        raise Unusable("exit_code_from needs a prompt to be typed at", "exit_code_from")
    return port


def _port_of(given: Given, context: Context) -> tuple[PortInUse, tuple[OpenSerial, ...]]:
    """Find the port of an exchange, and any request that must open it first.

    While no port is open, that is SERIAL_PORT.
    """
    opening = () if context.ports else (_open({}, context, implicit=True).request,)
    if "port" not in given and len(context.ports) > 1:
        raise Unusable("several ports are open, so the step must name its port")
    name = given["port"] if "port" in given else next(iter(context.ports))
    port = _look_up(name, context)
    if port is None:
        raise Unusable("the step's port is not open", "port")
    if port.is_lost:
        context.ports = {**context.ports, name: port._replace(is_lost=False)}
        opening = (port.request,)
    return port, opening


def _look_up(name: str, context: Context) -> PortInUse | None:
    """Find an open port. Names that wait for a parameter may yet turn out to be the same."""
    port = context.ports.get(name)
    if port is None and any(isinstance(one, Unknown) for one in (name, *context.ports)):
        context.is_known = False
    return port


def _exchange_options(
    port: PortInUse,
    given: Given,
    keys: Collection[str],
    context: Context,
    default_encoding: str = "",
) -> dict[str, Any]:
    """Lay an action's keys over the port's, and give them as the fields of a request."""
    inherited = port.defaults
    if not _ENDINGS.isdisjoint(given):  # the action says how its reply ends, so the port does not
        inherited = {key: value for key, value in inherited.items() if key not in _ENDINGS}
    options = {key: value for key, value in {**inherited, **given}.items() if key in keys}
    usual_encoding = "text" if port.request.prompt_pattern else "hex"
    encoding = options.pop("encoding", default_encoding or usual_encoding)
    if "until" in options:  # the port's is in the port's encoding, whatever the action's is
        written_with = given if "until" in given else port.defaults
        until_encoding = written_with.get("encoding", encoding)
        options["until"] = encoded("until", options["until"], until_encoding)
    _refuse_two_endings(options)
    if "idle_ms" in options and "until" not in options and "until_pattern" not in options:
        # Silence ends a reply if the step asks for that, or beside a `length`. A port's `idle_ms`
        # alone only says how long a silence is, and leaves the ending to the prompt, if any.
        options["idle_ends"] = "length" in options or "idle_ms" in given
    if context.retrying:  # a further attempt does not wait for the reply to an earlier one
        options["settle_ms"] = 0
    options["text"] = encoding != "hex"  # one that is not known yet may be text
    drops_by_default = options["text"] and not port.request.port.lower().startswith("loop:")
    options["drops_echo"] = options.pop("echo", "drop" if drops_by_default else "keep") == "drop"
    return options


def _refuse_two_endings(options: Given) -> None:
    for sole in ("listen_ms", "until_gone"):
        if options.get(sole):
            for other in ENDING_KEYS:
                if other != sole and options.get(other):
                    raise Unusable(f"{sole} takes all that arrives, so {other} would do nothing")
