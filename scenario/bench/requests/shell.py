from collections.abc import Mapping
from typing import TYPE_CHECKING

from scenario.bench.driver import DEFAULT_TIMEOUT_MS, RawReply
from scenario.bench.requests import Request

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class Shell(Request, frozen=True):
    """Run `sh -ec script`. Values travel in `variables`, which are added to its environment."""

    name = "shell"

    script: str
    variables: Mapping[str, str] = {}
    timeout_ms: int = DEFAULT_TIMEOUT_MS

    def perform(self, bench: "LocalDriver") -> RawReply:
        return bench.processes.run(self, bench.deadline(self.timeout_ms))
