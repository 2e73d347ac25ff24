"""The listing of `scenario benches`."""

import json
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from scenario.reports.findings import printable


class Probe(NamedTuple):
    """What a look at one bench found."""

    name: str
    targets: list[str]
    reachable: bool
    error: str = ""
    system: dict[str, str] | None = None
    serial_ports: Sequence[dict[str, Any]] = ()


def as_json(probes: Sequence[Probe]) -> str:
    return json.dumps({"benches": [probe._asdict() for probe in probes]}, indent=2)


def as_text(probes: Sequence[Probe]) -> str:
    return "\n".join(printable(line) for probe in probes for line in _lines(probe))


def _lines(probe: Probe) -> Iterator[str]:
    if probe.system is None:
        yield f"{probe.name}: unreachable: {probe.error}"
        return
    yield f"{probe.name}: reachable"
    system = "{hostname}, {system} {release} {machine}, Python {python}"
    yield f"  system   {system.format_map(probe.system)}"
    yield f"  targets  {', '.join(probe.targets) or 'any'}"
    for port in probe.serial_ports:
        facts = filter(None, (port["name"], port["vid"] and port["description"]))
        about = "".join(f"  {fact}" for fact in facts)
        yield f"  port     {port['device']}{about}"
    if not probe.serial_ports:
        yield "  no serial ports"
