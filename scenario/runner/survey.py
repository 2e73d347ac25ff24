"""Looking at benches without taking their locks or opening their ports."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from scenario.bench.commands import BenchError, GetSerialPorts, GetSystemInfo
from scenario.bench.waiting import Checkpoint
from scenario.reports.findings import printable
from scenario.runner.benches import Bench
from scenario.runner.side_by_side import side_by_side


class Sighting(NamedTuple):
    name: str
    targets: list[str]
    reachable: bool
    error: str = ""
    system: dict[str, str] | None = None
    serial_ports: Sequence[dict[str, Any]] = ()


def survey(benches: Sequence[Bench], root: Path) -> list[Sighting]:
    return side_by_side(partial(_visit, root), benches)


def as_json(sightings: Sequence[Sighting]) -> str:
    return json.dumps({"benches": [sighting._asdict() for sighting in sightings]}, indent=2)


def as_text(sightings: Sequence[Sighting]) -> str:
    return "\n".join(printable(line) for sighting in sightings for line in _lines(sighting))


def _visit(root: Path, bench: Bench, checkpoint: Checkpoint) -> Sighting:
    targets = list(map(str, bench.targets))
    try:
        with bench.connect(root, checkpoint) as driver:
            system = json.loads(driver.execute(GetSystemInfo()).data)
            ports = json.loads(driver.execute(GetSerialPorts()).data)
    except BenchError as error:
        return Sighting(bench.name, targets, False, str(error))
    return Sighting(bench.name, targets, True, "", system, ports)


def _lines(sighting: Sighting) -> Iterator[str]:
    if sighting.system is None:
        yield f"{sighting.name}: unreachable: {sighting.error}"
        return
    yield f"{sighting.name}: reachable"
    system = "{hostname}, {system} {release} {machine}, Python {python}"
    yield f"  system   {system.format_map(sighting.system)}"
    yield f"  targets  {', '.join(sighting.targets) or 'any'}"
    for port in sighting.serial_ports:
        usb = ":".join(filter(None, (port["vid"], port["pid"], port["serial_number"])))
        about = f"  usb:{usb}  {port['description']}" if usb else ""
        yield f"  port     {port['device']}{about}"
    if not sighting.serial_ports:
        yield "  no serial ports"
