"""The table of commands, and those that need no serial port."""

from scenario.bench.requests import GetSerialPorts, GetSystemInfo, Shell
from scenario.core.tables import PluginTable
from scenario.steps import serial
from scenario.steps.command import Call, Command, Context, Display, Given
from scenario.steps.keys import TIMEOUT, Key
from scenario.steps.placeholders import Unusable
from scenario.steps.shell import FilledScript, check_script, script_text


def _prepare_shell(given: Given, context: Context) -> Call:
    script, variables = given["script"], dict[str, str]()
    if not script.strip():
        raise Unusable("the script is empty", "script")
    if isinstance(script, FilledScript):
        script, variables = script.runnable()
    check_script(script)
    private = context.holds_secret(script)  # Python may have written one into the script's own text
    return Call((Shell(**{**given, "script": script}, variables=variables, private=private),))


SHELL = Command(
    {
        "script": Key("The shell script.", script_text, required=True, is_script=lambda text: True),
        "timeout_ms": TIMEOUT,
    },
    _prepare_shell,
    ("stdout", "stderr", "exit_code", "text", "raw", "json", "hex", "length"),
    Display(output_label="stdout", json_keys=("stdout", "stderr", "exit_code", "stderr_truncated")),
)
GET_SYSTEM_INFO = Command(
    {"timeout_ms": TIMEOUT}, lambda given, context: Call((GetSystemInfo(),)), ("json", "text")
)
GET_SERIAL_PORTS = Command(
    {"timeout_ms": TIMEOUT}, lambda given, context: Call((GetSerialPorts(),)), ("json", "text")
)

COMMANDS: PluginTable[Command] = PluginTable(
    "command",
    "scenario.commands",
    Command,
    {
        "close_serial": serial.CLOSE_SERIAL,
        "console": serial.CONSOLE,
        "get_serial_ports": GET_SERIAL_PORTS,
        "get_system_info": GET_SYSTEM_INFO,
        "open_serial": serial.OPEN_SERIAL,
        "serial_read": serial.SERIAL_READ,
        "serial_write": serial.SERIAL_WRITE,
        "shell": SHELL,
    },
)
