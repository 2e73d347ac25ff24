"""The requests behind the methods of a driver that mark out cases."""

from typing import TYPE_CHECKING

from scenario.bench.driver import RawReply
from scenario.bench.requests import Request

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class BeginCase(Request, frozen=True):
    name = "begin_case"

    def perform(self, bench: "LocalDriver") -> RawReply:
        return bench.begin_case()


class EndCase(Request, frozen=True):
    name = "end_case"

    linger: bool = False

    def perform(self, bench: "LocalDriver") -> RawReply:
        return bench.end_case(self.linger)


class Keep(Request, frozen=True):
    name = "keep"

    def perform(self, bench: "LocalDriver") -> RawReply:
        bench.keep()
        return RawReply()


class Release(Request, frozen=True):
    name = "release"

    def perform(self, bench: "LocalDriver") -> RawReply:
        return bench.release()
