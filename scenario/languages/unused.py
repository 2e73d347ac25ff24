"""The warning about a parameter that a procedure or a case file never uses."""

import re
from collections.abc import Iterator
from pathlib import Path

from scenario.findings import Finding, Place
from scenario.model import Scenario

_IMPLICIT = ("SERIAL_PORT", "SERIAL_BAUDRATE")  # read by a write with no port open


def unused(scenario: Scenario, code: str, path: Path) -> Iterator[Finding]:
    for name, _, _, line in scenario.parameters:
        if name not in _IMPLICIT and not re.search(rf"(?<!\w){re.escape(name)}(?!\w)", code):
            message = f"the parameter {name} is never used"
            declared = Place(scenario.path, line)
            yield Finding("parameter-unused", message, path, severity="warning", related=declared)
