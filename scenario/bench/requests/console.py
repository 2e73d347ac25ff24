from typing import TYPE_CHECKING

from scenario.bench.driver import RawReply
from scenario.bench.requests.exchange import Exchange

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class Console(Exchange, frozen=True):
    """Type a line at a port's prompt. The reply is the output, with no echo and no prompt."""

    name = "console"

    line: bytes
    port: str = ""
    newline: bytes = b"\r"

    def perform(self, bench: "LocalDriver") -> RawReply:
        from scenario.bench.conversation.console import run_command

        talk = bench.port(self.port)
        with talk.port:
            return run_command(talk, self)

    @property
    def longest_ms(self) -> float:
        return 2 * (super().longest_ms + self.pace_ms * len(self.line))  # the status is asked too
