"""A case file after `extends` and `use`. Each action's origins are the mappings that it is from."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from scenario.core.findings import Finding
from scenario.languages.yaml.loading.document import Origin
from scenario.steps.model import Action, Parameters, Secret
from scenario.steps.targets import Target


class Variant(NamedTuple):
    """One entry of `variants`, with all that it inherits."""

    id: str
    target: Target
    parameters: Parameters
    steps: tuple[Action, ...]
    extends: str
    origin: Origin
    unfinished: bool = False  # one of its steps says `todo: true`
    known_failure: str = ""


class CaseFile(NamedTuple):
    """All that a case file says."""

    path: Path
    capability: Mapping[str, Any] = {}  # the fields given; preconditions and suite are tuples
    parameters: Mapping[str, str | Secret] = {}
    matrix: Mapping[str, tuple[str, ...]] = {}
    variants: tuple[Variant, ...] = ()
    findings: tuple[Finding, ...] = ()  # with any, the variants may not be the intended ones
    legible: bool = False  # whatever else is wrong, the capability is the intended one
    origin: Origin | None = None


def origin_of(action: Action, key: str) -> Origin:
    """Find the mapping in which one of an action's keys is written."""
    origins: tuple[Origin, ...] = action.origins
    return next((origin for origin in origins if origin.entry(key)), origins[0])
