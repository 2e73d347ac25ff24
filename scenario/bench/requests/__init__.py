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
    def only_reads(self) -> bool:
        """Whether it only reads a port, and so cannot be what made a device speak."""
        return False

    @property
    def longest_ms(self) -> float:
        """How long it may take. An agent that takes a minute longer is given up."""
        return getattr(self, "timeout_ms", 0)


def _built_in(names: str, module: str = "") -> dict[str, str]:
    """Where the classes of these names are: in `module`, or else each in its own."""
    return {n: f"{__name__}.{module or n}:{n.title().replace('_', '')}" for n in names.split()}


REQUESTS: PluginTable[type[Request]] = PluginTable(
    "request",
    "scenario.requests",
    Request,
    _built_in("shell get_system_info get_serial_ports read_file lock")
    | _built_in("open_serial serial_write serial_read console close_serial")
    | _built_in("begin_case end_case keep release", module="cases"),
)
