"""List the bench's serial ports."""

from scenario.bench.requests import GetSerialPorts
from scenario.steps.command import Call, Command
from scenario.steps.keys import TIMEOUT

COMMAND = Command({"timeout_ms": TIMEOUT}, lambda *_: Call((GetSerialPorts(),)), ("json", "text"))
