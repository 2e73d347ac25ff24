"""Describe the bench's host."""

from scenario.bench.requests import GetSystemInfo
from scenario.steps.command import Call, Command
from scenario.steps.keys import TIMEOUT

COMMAND = Command({"timeout_ms": TIMEOUT}, lambda *_: Call((GetSystemInfo(),)), ("json", "text"))
