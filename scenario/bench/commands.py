"""The names that run/schedule still imports from here."""

from typing import Protocol

from scenario.bench.driver import BenchError, RawReply
from scenario.bench.requests import Request as Command
from scenario.bench.requests.get_serial_ports import GetSerialPorts
from scenario.bench.requests.get_system_info import GetSystemInfo
from scenario.bench.requests.open_serial import OpenSerial

__all__ = ["BenchError", "Command", "GetSerialPorts", "GetSystemInfo", "OpenSerial", "RawReply"]
__all__ += ["Driver"]


class Driver(Protocol):
    def execute(self, command: Command, cleanup: bool = False) -> RawReply: ...
