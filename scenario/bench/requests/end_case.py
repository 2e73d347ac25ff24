from typing import TYPE_CHECKING

from scenario.bench.driver import RawReply
from scenario.bench.requests import Request

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class EndCase(Request, frozen=True):
    """Close the ports and end the processes that the case left."""

    name = "end_case"

    def perform(self, bench: "LocalDriver") -> RawReply:
        bench.end_case()
        return RawReply()
