"""The warning about a parameter that a procedure or a case file never uses."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

from scenario.core.findings import Finding
from scenario.core.position import Position
from scenario.spec.model import Spec
from scenario.steps.placeholders import PORT_PARAMETERS


def declared_in(spec: Spec | None) -> dict[str, Position]:
    return {p.name: Position(spec.path, p.line) for p in spec.parameters} if spec else {}


def unused(
    declared: Mapping[str, Position], used: Collection[str], path: Path
) -> Iterator[Finding]:
    for name, place in declared.items():
        if name not in PORT_PARAMETERS and name not in used:
            message = f"the parameter {name} is never used"
            finding = Finding("parameter-unused", message, path, severity="warning")
            if place.path == path:
                yield finding._replace(position=Position(path, place.line))
            else:
                yield finding._replace(related=place)
