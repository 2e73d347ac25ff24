"""Looking at benches without taking their locks or opening their ports."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from scenario.bench.commands import BenchError, GetSerialPorts, GetSystemInfo
from scenario.bench.waiting import Checkpoint
from scenario.reports.findings import printable
from scenario.run.schedule.choice import Bench
from scenario.run.schedule.threads import on_threads


class Probe(NamedTuple):
    name: str
    targets: list[str]
    reachable: bool
    error: str = ""
    system: dict[str, str] | None = None
    serial_ports: Sequence[dict[str, Any]] = ()


def probe_all(benches: Sequence[Bench], root: Path) -> list[Probe]:
    return on_threads(partial(_visit, root), benches)


def as_json(probes: Sequence[Probe]) -> str:
    return json.dumps({"benches": [probe._asdict() for probe in probes]}, indent=2)


def as_text(probes: Sequence[Probe]) -> str:
    return "\n".join(printable(line) for probe in probes for line in _lines(probe))


def _visit(root: Path, bench: Bench, checkpoint: Checkpoint) -> Probe:
    targets = list(map(str, bench.targets))
    try:
        with bench.connect(root, checkpoint) as driver:
            system = json.loads(driver.execute(GetSystemInfo()).data)
            ports = json.loads(driver.execute(GetSerialPorts()).data)
    except BenchError as error:
        return Probe(bench.name, targets, False, str(error))
    return Probe(bench.name, targets, True, "", system, ports)


def _lines(probe: Probe) -> Iterator[str]:
    if probe.system is None:
        yield f"{probe.name}: unreachable: {probe.error}"
        return
    yield f"{probe.name}: reachable"
    system = "{hostname}, {system} {release} {machine}, Python {python}"
    yield f"  system   {system.format_map(probe.system)}"
    yield f"  targets  {', '.join(probe.targets) or 'any'}"
    for port in probe.serial_ports:
        usb = ":".join(filter(None, (port["vid"], port["pid"], port["serial_number"])))
        about = f"  usb:{usb}  {port['description']}" if usb else ""
        yield f"  port     {port['device']}{about}"
    if not probe.serial_ports:
        yield "  no serial ports"
