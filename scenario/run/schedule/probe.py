"""Looking at benches without taking their locks or opening their ports."""

import json
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from scenario.bench.driver import BenchError
from scenario.bench.requests import GetSerialPorts, GetSystemInfo
from scenario.bench.waiting import Checkpoint, Interruption
from scenario.reports.listing import Probe
from scenario.run.schedule.choice import Bench
from scenario.run.schedule.threads import on_threads


def probe_all(benches: Sequence[Bench], root: Path) -> list[Probe]:
    """Visit the benches side by side."""
    checkpoints = [Interruption() for _ in benches]

    def interrupt() -> None:
        for checkpoint in checkpoints:
            checkpoint.request()

    visits = [partial(_visit, root, *each) for each in zip(benches, checkpoints, strict=True)]
    return on_threads(visits, interrupt)


def _visit(root: Path, bench: Bench, checkpoint: Checkpoint) -> Probe:
    targets = list(map(str, bench.targets))
    try:
        with bench.connect(root, checkpoint) as driver:
            system = json.loads(driver.execute(GetSystemInfo()).data)
            ports = json.loads(driver.execute(GetSerialPorts()).data)
    except BenchError as error:
        return Probe(bench.name, targets, False, str(error))
    return Probe(bench.name, targets, True, "", system, ports)
