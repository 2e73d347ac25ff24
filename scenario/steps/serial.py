"""The ports that a case has open, and the options of an exchange on one of them."""

from collections.abc import Collection
from typing import Any, NamedTuple

from scenario.bench.requests import OpenSerial
from scenario.steps.command import Context, Display, Given
from scenario.steps.keys import whole_number
from scenario.steps.placeholders import Unknown, Unusable
from scenario.steps.serial_keys import ENDING_KEYS, LINE_KEYS, encoded
from scenario.steps.shell import FilledScript

REPLY_FIELDS = ("hex", "text", "lines", "raw", "json", "length")
DISPLAY = Display(
    is_binary=lambda options: options.get("encoding") != "text",
    json_keys=("hex", "text", "raw", "length", "before", "after", "lost"),
)


class PortInUse(NamedTuple):
    """The port of an exchange."""

    name: str
    defaults: Given  # the keys that it was opened with
    opening: tuple[OpenSerial, ...]  # the request that opens it, if no step has
    retrying: bool  # a further attempt does not wait for the reply to an earlier one

    @property
    def is_console(self) -> bool:
        return "prompt" in self.defaults or "prompt_pattern" in self.defaults

    def options(self, given: Given, keys: Collection[str], encoding: str = "") -> dict[str, Any]:
        """Lay an action's keys over the port's, and give them as the fields of a request."""
        own = {key: value for key, value in given.items() if key in keys}
        says_its_end = not own.keys().isdisjoint(ENDING_KEYS)  # so it says all of it
        defaults = {
            key: value
            for key, value in self.defaults.items()
            if key in keys and not (says_its_end and key in ENDING_KEYS)
        }
        options = defaults | own
        encoding = options.pop("encoding", encoding or ("text" if self.is_console else "hex"))
        if "until" in options:
            written_with = defaults if "until" in defaults else own
            until, its_encoding = options["until"], written_with.get("encoding", encoding)
            options["until"] = encoded("until", until, its_encoding)
        _refuse_two_endings(options)
        if "idle_ms" in options and "until" not in options and "until_pattern" not in options:
            options["idle_ends"] = "length" in options or "idle_ms" in own
        if self.retrying:
            options["settle_ms"] = 0
        options["text"] = encoding != "hex"  # one that is not known yet may be text
        by_default = options["text"] and not self.name.lower().startswith("loop:")
        options["drops_echo"] = options.pop("echo", "drop" if by_default else "keep") == "drop"
        return options


class OpenPorts:
    """The ports that a case has open, each with the keys that it was opened with."""

    def __init__(self) -> None:
        self._open: dict[str, Given] = {}
        self._kept: set[str] = set()  # those that a package's setup opened

    def __deepcopy__(self, _: object) -> "OpenPorts":
        """Hand the ports on, from a setup to what it serves."""
        heir = OpenPorts()
        heir._open, heir._kept = dict(self._open), set(self._open)
        return heir

    def open(self, given: Given, context: Context, implicit: bool = False) -> OpenSerial:
        """Note a port as open, and make the request that opens it."""
        usual = context.parameters.get("SERIAL_PORT")
        port = given.get("script", usual)
        if port is None:
            raise Unusable(
                "no port is open, and the parameter SERIAL_PORT has no value;"
                " name a --project that has it, or give --param SERIAL_PORT=..."
            )
        if not port.strip():
            raise Unusable("the port's name is empty", "script")
        script, variables = "", dict[str, str]()
        if isinstance(port, FilledScript):
            (script, variables), port = port.runnable(), str(port)
        line = {key: given[key] for key in LINE_KEYS if key in given}
        if port == usual and "baudrate" not in line and "SERIAL_BAUDRATE" in context.parameters:
            try:
                line["baudrate"] = whole_number()(context.parameters["SERIAL_BAUDRATE"])
            except ValueError as error:
                raise Unusable(f"the baudrate in SERIAL_BAUDRATE {error}") from None
        self._open[port] = given
        self._kept.discard(port)
        _refuse_two_endings(given)
        if "prompt" in given and "prompt_pattern" in given:
            raise Unusable("give prompt or prompt_pattern, not both", "prompt_pattern")
        prompt = given.get("prompt") or given.get("prompt_pattern", "")
        if "exit_code_from" in given and not prompt:
            raise Unusable("exit_code_from needs a prompt to be typed at", "exit_code_from")
        return OpenSerial(
            port,
            script=script.partition(":")[2],
            variables=variables,
            **line,
            prompt_pattern=prompt,
            exit_code_from=encoded("exit_code_from", given.get("exit_code_from", ""), "text"),
            fail_on=given.get("fail_on", ()),
            wait_ms=given.get("timeout_ms", 0),
            implicit=implicit,
        )

    def close(self, port: str, context: Context) -> None:
        """Note a port as closed, or all of the case's own."""
        self._look_up(port, context)
        for name in [port] if port else self._open.keys() - self._kept:
            self._open.pop(name, None)

    def in_use(self, given: Given, context: Context) -> PortInUse:
        """Find the port of an exchange, opening SERIAL_PORT if none is open yet."""
        opening = () if self._open else (self.open({}, context, implicit=True),)
        if "port" not in given and len(self._open) > 1:
            raise Unusable("several ports are open, so the step must name its port")
        port = given.get("port", next(iter(self._open)))
        if not self._look_up(port, context):
            raise Unusable("the step's port is not open", "port")
        return PortInUse(port, self._open[port], opening, context.retrying)

    def _look_up(self, port: str, context: Context) -> bool:
        """Whether a port is open. Names that wait for a parameter may yet turn out to be one."""
        if port and port not in self._open:
            context.certain &= not any(isinstance(n, Unknown) for n in (port, *self._open))
        return port in self._open


def implied_by(options: Given) -> dict[str, str]:
    """Give the options to record for an exchange, so that reports know how to show its bytes."""
    return {"encoding": "text"} if options["text"] else {}


def _refuse_two_endings(options: Given) -> None:
    for sole in filter(options.get, ("listen_ms", "until_gone")):
        if others := [key for key in ENDING_KEYS if options.get(key) and key != sole]:
            raise Unusable(f"{sole} takes all that arrives, so {others[0]} would do nothing")
