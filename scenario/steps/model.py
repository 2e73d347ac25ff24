"""A case file after `extends` and `use`, as plain data with source positions."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from scenario.core.findings import Finding, Place
from scenario.steps.placeholders import names_in, render
from scenario.steps.targets import Target

if TYPE_CHECKING:
    from scenario.languages.yaml.loading.document import Origin


STATUSES = ("active", "draft", "deprecated")


class Secret(NamedTuple):
    """A parameter whose value is in the environment."""

    env: str


Parameters = Mapping[str, str | Secret]


class Assertion(NamedTuple):
    number: int  # written `index`
    extractor: str
    matcher: str
    expected: str | tuple[str, ...]
    pattern: str = ""
    place: Place | None = None

    @property
    def texts(self) -> tuple[str, ...]:
        items = (self.expected,) if isinstance(self.expected, str) else self.expected
        return self.extractor, self.matcher, *items, self.pattern

    @property
    def names(self) -> list[str]:
        """The parameters that its placeholders name."""
        return names_in("\n".join(self.texts))

    def rendered(self, values: Mapping[str, str]) -> "Assertion":
        written = self.expected
        if "$" not in f"{self.extractor}{self.matcher}{written}{self.pattern}":
            return self
        return Assertion(
            self.number,
            render(self.extractor, values),
            render(self.matcher, values),
            render(written, values)
            if isinstance(written, str)
            else tuple(render(item, values) for item in written),
            render(self.pattern, values),
        )


class CaseStep(NamedTuple):
    ordinal: int
    step: tuple[str, ...]  # the markdown step that begins here, after its parents
    todo: bool
    fields: Mapping[str, str]  # kind, command, script and the command's options, as written
    assertions: tuple[Assertion, ...]
    origins: tuple["Origin", ...]  # the mappings that it was merged from; the first one wins

    def origin_of(self, key: str) -> "Origin":
        return next((origin for origin in self.origins if origin.entry(key)), self.origins[0])


class Variant(NamedTuple):
    id: str
    target: Target
    parameters: Parameters
    steps: tuple[CaseStep, ...]
    extends: str
    origin: "Origin"

    @property
    def unfinished(self) -> bool:
        return any(step.todo for step in self.steps)


class Project(NamedTuple):
    name: str = ""
    parameters: Mapping[str, str | Secret] = {}
    targets: tuple[Target, ...] = ()


class CaseFile(NamedTuple):
    path: Path
    capability: Mapping[str, Any] = {}  # the fields given; preconditions and suite are tuples
    parameters: Mapping[str, str | Secret] = {}
    matrix: Mapping[str, tuple[str, ...]] = {}
    variants: tuple[Variant, ...] = ()
    findings: tuple[Finding, ...] = ()  # with any, the variants may not be the intended ones
    legible: bool = False  # whatever else is wrong, the capability is the intended one
    origin: "Origin | None" = None
