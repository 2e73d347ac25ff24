"""The benches that a run may use."""

import json
import os
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from scenario.bench.driver import BenchError, Driver
from scenario.bench.requests import GetSerialPorts, GetSystemInfo
from scenario.bench.waiting import TICK, Checkpoint, Interruption, never_interrupt
from scenario.core.findings import WrongCall, suggestion
from scenario.run.model import target_of
from scenario.steps.expect.values import as_text
from scenario.steps.model import Parameters, Secret
from scenario.steps.targets import ANY, Target, parse_target
from scenario.suite.settings import Settings

if TYPE_CHECKING:
    from scenario.reports.listing import Probe


class Bench(NamedTuple):
    """A bench as the settings describe it."""

    name: str
    command: tuple[str, ...] = ()  # starts its agent; a local bench has none
    targets: tuple[Target, ...] = ()  # with none listed it serves all
    parameters: Mapping[str, str | Secret] = {}
    holder: str = ""  # this run, as its lock names it; without one the bench is not locked

    def serves(self, target: str) -> bool:
        if not self.targets or target in ("", ANY):
            return True
        return any(mine.fits(target_of(target)) for mine in self.targets)

    def connect(self, root: Path, checkpoint: Checkpoint = never_interrupt) -> Driver:
        if self.command:
            from scenario.bench.remote import AgentDriver

            return AgentDriver(self.command, root, checkpoint)
        from scenario.bench.local import LocalDriver

        return LocalDriver(root, checkpoint)


LOCAL = Bench("local")


def choose_benches(settings: Settings, names: Sequence[str]) -> list[Bench]:
    """Find the benches of `--bench`: `local` by default, and for `all` those of the settings."""
    named = {name: _from_settings(settings, name) for name in settings.bench}
    known = {LOCAL.name: LOCAL, **named}
    for name in names:
        if name not in (*known, "all"):
            hint = suggestion(name, known) or f"; the benches are {', '.join(known)}"
            raise WrongCall(f"there is no bench {name}{hint}")
    chosen = [each for name in names for each in (named if name == "all" else [name])]
    return [known[name] for name in dict.fromkeys(chosen or [LOCAL.name])]


def serving(benches: Sequence[Bench], targets: Collection[str]) -> list[Bench]:
    """Pick the benches that serve any of the targets."""
    return [bench for bench in benches if any(map(bench.serves, targets))]


def refuse_unserved(benches: Sequence[Bench], targets: Iterable[str]) -> None:
    unserved = [t for t in dict.fromkeys(targets) if not serving(benches, [t])]
    if unserved:
        offers = "; ".join(f"{b.name} serves {', '.join(map(str, b.targets))}" for b in benches)
        raise WrongCall(f"no chosen bench serves {', '.join(unserved)} ({offers})")


def bench_parameters(table: Mapping[str, Any]) -> Parameters:
    """Read a bench's parameters from the settings' TOML, where scalars have types."""
    return {name: _bench_value(name, value) for name, value in table.items()}


def _bench_value(name: str, value: object) -> str | Secret:
    match value:
        case {"env": str(variable), **others} if not others:
            return Secret(variable)
        case str() | int() | float():
            return as_text(value)
    raise WrongCall(f'the bench\'s parameter {name} must be a value or {{env = "NAME"}}')


def probe_all(benches: Sequence[Bench], root: Path) -> list["Probe"]:
    """Look at the benches side by side, without taking their locks or opening their ports."""
    from concurrent.futures import ThreadPoolExecutor, wait

    from scenario.run.host.stopping import Stop

    stop, interruptions = Stop(), [Interruption() for _ in benches]
    with stop.heeding_signals(), ThreadPoolExecutor(len(benches)) as pool:
        visits = [
            pool.submit(_probe, root, *each) for each in zip(benches, interruptions, strict=True)
        ]
        while wait(visits, TICK).not_done and not stop.level:
            pass
        for interruption in interruptions:
            interruption.request()
    return [visit.result() for visit in visits]


def _probe(root: Path, bench: Bench, checkpoint: Checkpoint) -> "Probe":
    from scenario.reports.listing import Probe

    targets = list(map(str, bench.targets))
    try:
        with bench.connect(root, checkpoint) as driver:
            system = json.loads(driver.execute(GetSystemInfo()).data)
            ports = json.loads(driver.execute(GetSerialPorts()).data)
    except BenchError as error:
        return Probe(bench.name, targets, False, str(error))
    return Probe(bench.name, targets, True, "", system, ports)


def _from_settings(settings: Settings, name: str) -> Bench:
    row = settings.bench[name]
    if name in ("all", ""):
        settings.refuse(f'a bench cannot be named "{name}"', "bench", name)
    try:
        targets = tuple(parse_target(text, settings.protocols) for text in row.targets)
    except WrongCall as error:
        settings.refuse(f"bench.{name}: {error}", "bench", name, "targets")
    try:
        parameters = bench_parameters(row.parameters)
    except WrongCall as error:
        settings.refuse(f"bench.{name}: {error}", "bench", name, "parameters")
    command = row.command
    if row.ssh:
        from scenario.bench.remote import ssh_command

        command = ssh_command(row.ssh)
    return Bench(name, command, targets, parameters, _this_run())


def _this_run() -> str:
    import getpass
    import platform

    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container may run as a bare uid
        user = "someone"
    return f"{user} on {platform.node()}, pid {os.getpid()}"
