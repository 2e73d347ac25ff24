"""How a test is done, as plain data."""

from collections.abc import Collection, Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from scenario.core.findings import suggestion
from scenario.core.position import NOWHERE, Position
from scenario.spec.model import StepPath, collapse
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


class KnownFailure(NamedTuple):
    """Which failure a ticket was filed for. What it leaves out may be anything."""

    key: str
    step: str = ""  # a step's ordinal, or the text of a markdown step
    reasons: tuple[str, ...] = ()  # each thing that goes wrong must have one of these texts
    matrix: Mapping[str, tuple[str, ...]] = {}  # the values with which it fails

    def holds_for(self, combination: Mapping[str, str]) -> bool:
        """Whether the case with these values of the matrix is expected to fail."""
        return all(combination.get(name) in values for name, values in self.matrix.items())

    def unknown_parts(
        self, steps: Collection[str], matrix: Mapping[str, tuple[str, ...]]
    ) -> Iterator[str]:
        """Report what it names and its variant lacks. `steps` has both ordinals and texts."""
        if self.step and self.step not in steps:
            yield f'known_failure names the step "{self.step}", which its variant does not have'
        for name, values in self.matrix.items():
            if lacking := [value for value in values if value not in matrix.get(name, ())]:
                yield f"known_failure names {name}={lacking[0]}, which the matrix does not have"

    def as_written(self) -> str | dict[str, Any]:
        """Give it as a case file would have it."""
        matrix = {name: list(values) for name, values in self.matrix.items()}
        details = {"step": self.step, "reason": list(self.reasons), "matrix": matrix}
        given = {name: value for name, value in details.items() if value}
        return {"key": self.key, **given} if given else self.key


def read_known_failure(written: object) -> KnownFailure:
    """Read a key, or a mapping with `key`, `step`, `reason` and `matrix`. Raises ValueError."""
    given = written if isinstance(written, Mapping) else {"key": written}
    for name in given:
        if name not in (names := ("key", "step", "reason", "matrix")):
            raise ValueError(f"known_failure has no {name}{suggestion(str(name), names)}")
    if not (isinstance(key := given.get("key"), str) and key.strip()):
        raise ValueError("known_failure needs a key, such as a ticket's")
    if not isinstance(matrix := given.get("matrix", {}), Mapping):
        raise ValueError("the matrix of a known_failure has values by the names of parameters")
    return KnownFailure(
        key.strip(),
        collapse(_text(given["step"])) if "step" in given else "",
        _texts(given["reason"]) if "reason" in given else (),
        {name: _texts(values) for name, values in matrix.items()},
    )


def _texts(written: object) -> tuple[str, ...]:
    return tuple(
        map(_text, written if isinstance(written, list | tuple) and written else [written])
    )


def _text(written: object) -> str:
    if not (isinstance(written, str | int) and str(written).strip()):
        raise ValueError("each value in a known_failure must be a text or a number, and not blank")
    return str(written)
