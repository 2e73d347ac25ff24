"""How a test is done, as plain data."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from scenario.core.position import NOWHERE, Position
from scenario.spec.model import StepPath
from scenario.steps.placeholders import Unknown, is_known
from scenario.steps.targets import Target

STATUSES = ("active", "draft", "deprecated")


class Secret(NamedTuple):
    """A parameter whose value is in the environment."""

    env: str


Parameters = Mapping[str, str | Secret]


class Assertion(Struct, frozen=True):
    """What a value of a reply should be. A tuple of expected values is for a matcher of several."""

    number: int  # written `index`
    extractor: str
    matcher: str
    expected: Any  # text from a case file, or any value from Python
    pattern: str = ""
    source: Position[str] = NOWHERE

    @property
    def is_known(self) -> bool:
        """Whether, once it is filled in, no part of it waits for a parameter."""
        kinds = type(self.extractor), type(self.matcher), type(self.pattern)
        return Unknown not in kinds and is_known(self.expected)

    @property
    def expected_values(self) -> tuple[Any, ...]:
        return self.expected if isinstance(self.expected, tuple) else (self.expected,)

    @property
    def texts(self) -> list[str]:
        expected = (value for value in self.expected_values if type(value) is str)
        return [self.extractor, self.matcher, *expected, self.pattern]


class Action(Struct, frozen=True):
    """One command with its assertions, from a case file or from Python. Either may be absent."""

    ordinal: int
    fields: Mapping[str, Any]  # `command`, its keys, and the keys that any action may have
    assertions: tuple[Assertion, ...] = ()
    source: Position[str] = NOWHERE
    step: StepPath = ()  # the markdown step that begins here, after its parents
    literal: bool = False  # it has no placeholders, whatever its texts look like
    origins: tuple[Any, ...] = ()  # whatever its language needs to point at it and to edit it
    is_validated: bool = False  # loading has found no fault in its texts as they are now


class Project(NamedTuple):
    """The data of one project."""

    name: str = ""
    parameters: Mapping[str, str | Secret] = {}
    targets: tuple[Target, ...] = ()
