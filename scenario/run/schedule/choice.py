"""The benches that a run may use."""

import getpass
import os
import platform
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from scenario.bench.driver import Driver
from scenario.bench.local import LocalDriver
from scenario.bench.waiting import Checkpoint
from scenario.core.findings import WrongCall, suggestion
from scenario.run.model import target_of
from scenario.run.plan.readying import bench_parameters
from scenario.steps.targets import ANY, Target, parse_target
from scenario.suite.settings import Settings


class Bench(NamedTuple):
    """A bench as the settings describe it."""

    name: str
    command: tuple[str, ...] = ()  # starts its agent; a local bench has none
    targets: tuple[Target, ...] = ()  # with none listed it serves all
    parameters: Mapping[str, Any] = {}
    holder: str = ""  # this run, as its lock names it; without one the bench is not locked
    live: bool = False  # what goes through its ports is printed as it happens

    def serves(self, target: str) -> bool:
        if not self.targets or target in ("", ANY):
            return True
        return any(mine.fits(target_of(target)) for mine in self.targets)

    def connect(self, root: Path, checkpoint: Checkpoint) -> Driver:
        if self.command:
            from scenario.bench.remote import AgentDriver

            return AgentDriver(self.command, root, checkpoint)
        return LocalDriver(root, checkpoint)


IMPLICIT = Bench("local")


def choose_benches(settings: Settings, names: Sequence[str]) -> list[Bench]:
    """Find the benches of `--bench`: `local` by default, and for `all` those of the settings."""
    named = {name: _from_settings(settings, name) for name in settings.bench}
    known = {IMPLICIT.name: IMPLICIT, **named}
    for name in names:
        if name not in (*known, "all"):
            hint = suggestion(name, known) or f"; the benches are {', '.join(known)}"
            raise WrongCall(f"there is no bench {name}{hint}")
    chosen = [each for name in names for each in (named if name == "all" else [name])]
    return [known[name] for name in dict.fromkeys(chosen or [IMPLICIT.name])]


def serving(benches: Sequence[Bench], targets: Collection[str]) -> list[Bench]:
    """Pick the benches that serve any of the targets."""
    return [bench for bench in benches if any(map(bench.serves, targets))]


def refuse_unserved(benches: Sequence[Bench], targets: Iterable[str]) -> None:
    unserved = [t for t in dict.fromkeys(targets) if not serving(benches, [t])]
    if unserved:
        offers = "; ".join(f"{b.name} serves {', '.join(map(str, b.targets))}" for b in benches)
        raise WrongCall(f"no chosen bench serves {', '.join(unserved)} ({offers})")


def _from_settings(settings: Settings, name: str) -> Bench:
    row = settings.bench[name]
    if name in ("all", ""):
        settings.refuse(f'a bench cannot be named "{name}"', "bench", name)
    try:
        targets = tuple(parse_target(text, settings.protocols) for text in row.targets)
    except WrongCall as error:
        settings.refuse(f"bench.{name}: {error}", "bench", name, "targets")
    try:
        bench_parameters(row.parameters)
    except WrongCall as error:
        settings.refuse(f"bench.{name}: {error}", "bench", name, "parameters")
    from scenario.bench.remote import ssh_command

    command = ssh_command(row.ssh) if row.ssh else row.command
    return Bench(name, command, targets, row.parameters, _this_run())


def _this_run() -> str:
    try:
        user = getpass.getuser()
    except (KeyError, OSError):  # a container may run as a bare uid
        user = "someone"
    return f"{user} on {platform.node()}, pid {os.getpid()}"
