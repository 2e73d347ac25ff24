"""The half of each command that runs on the bench, as plain data that can travel to an agent."""

from typing import TYPE_CHECKING, ClassVar

from msgspec import Struct

from scenario.bench.driver import RawReply
from scenario.core.tables import PluginTable

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class Request(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """Something to do on a bench. Its fields may be of any type that msgspec can convert."""

    name: ClassVar[str]  # its name in REQUESTS, by which an agent finds the class

    def perform(self, bench: "LocalDriver") -> RawReply:
        """Do it, on the bench's own host. Raises BenchError if the bench is at fault."""
        raise NotImplementedError

    @property
    def longest_ms(self) -> float:
        """How long it may take. An agent that takes a minute longer is given up."""
        return getattr(self, "timeout_ms", 0)


def _built_in(*names: str) -> dict[str, str]:
    return {name: f"{__name__}.{name}:{name.title().replace('_', '')}" for name in names}


REQUESTS: PluginTable[type[Request]] = PluginTable(
    "request",
    "scenario.requests",
    Request,
    _built_in(
        "shell",
        "get_system_info",
        "get_serial_ports",
        "open_serial",
        "serial_write",
        "close_serial",
        "lock",
        "end_case",
    ),
)
