"""All that a plugin imports. `docs/extending.md` shows each kind of plugin."""

from scenario.bench.driver import BenchError, RawReply
from scenario.bench.local import LocalDriver
from scenario.bench.ports.wire import PortKind, Wire
from scenario.bench.requests import OpenSerial, Request
from scenario.steps.command import Call, Command, Context, Display, Given
from scenario.steps.expect.extractors import Extractor
from scenario.steps.expect.matchers import Matcher
from scenario.steps.expect.values import Hex, Missing, as_text, number
from scenario.steps.keys import (
    SCALAR,
    TIMEOUT,
    Key,
    choice,
    list_of,
    mapping_of,
    switch,
    table_of,
    whole_number,
)
from scenario.steps.placeholders import Unknown, Unusable

__all__ = [
    "SCALAR",
    "TIMEOUT",
    "BenchError",
    "Call",
    "Command",
    "Context",
    "Display",
    "Extractor",
    "Given",
    "Hex",
    "Key",
    "LocalDriver",
    "Matcher",
    "Missing",
    "OpenSerial",
    "PortKind",
    "RawReply",
    "Request",
    "Unknown",
    "Unusable",
    "Wire",
    "as_text",
    "choice",
    "list_of",
    "mapping_of",
    "number",
    "switch",
    "table_of",
    "whole_number",
]
