import json
import platform
from typing import TYPE_CHECKING

from scenario.bench.driver import RawReply
from scenario.bench.requests import Request

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class GetSystemInfo(Request, frozen=True):
    """Describe the bench's host, as a JSON object."""

    name = "get_system_info"

    def perform(self, bench: "LocalDriver") -> RawReply:
        facts = {
            "hostname": platform.node(),
            "system": platform.system(),
            "release": platform.release(),
            "machine": platform.machine(),
            "python": platform.python_version(),
        }
        return RawReply(data=json.dumps(facts).encode())
