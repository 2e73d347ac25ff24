"""The warning about a parameter that a procedure or a case file never uses."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from scenario.cases.placeholders import PORT_PARAMETERS
from scenario.findings import Finding, Place
from scenario.model import Scenario


def declared_in(scenario: Scenario | None) -> dict[str, Place]:
    return {p.name: Place(scenario.path, p.line) for p in scenario.parameters} if scenario else {}


def unused(declared: Mapping[str, Place], used: Collection[str], path: Path) -> Iterator[Finding]:
    for name, place in declared.items():
        if name not in PORT_PARAMETERS and name not in used:
            message = f"the parameter {name} is never used"
            finding = Finding("parameter-unused", message, path, severity="warning")
            if place.path == path:
                yield finding._replace(line=place.line)
            else:
                yield finding._replace(related=place)
