"""The benches that a run may use, and getting hold of one."""

import os
import platform
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from scenario.bench.local import LocalDriver
from scenario.bench.remote import AgentDriver, ssh_command
from scenario.bench.waiting import TICK, Checkpoint, never_interrupt
from scenario.cases.targets import ANY, Target, parse_target
from scenario.findings import WrongCall, suggestion
from scenario.reports.findings import printable
from scenario.suite.settings import Settings


def say(bench: str, text: str) -> None:
    print(printable(f"scenario: bench {bench}: {text}"), file=sys.stderr, flush=True)


class Bench(NamedTuple):
    name: str
    command: tuple[str, ...] = ()  # starts its agent; a local bench has none
    targets: tuple[Target, ...] = ()  # with none listed it serves all
    parameters: Mapping[str, Any] = {}
    exclusive: bool = True

    def serves(self, target: str) -> bool:
        if not self.targets or target in ("", ANY):
            return True
        return any(mine.fits(Target(*target.split("/"))) for mine in self.targets)

    def driver(
        self, root: Path, checkpoint: Checkpoint = never_interrupt
    ) -> LocalDriver | AgentDriver:
        if self.command:
            return AgentDriver(self.command, root, checkpoint)
        return LocalDriver(root, checkpoint)

    @contextmanager
    def open(
        self,
        root: Path,
        checkpoint: Checkpoint = never_interrupt,
        while_waiting: Callable[[], None] = lambda: None,
        tell: Callable[[str], None] | None = None,
    ) -> Iterator[LocalDriver | AgentDriver]:
        """Connect, and wait for any other run to finish with the bench."""
        user = os.environ.get("USER") or os.environ.get("USERNAME") or "someone"
        us, told = f"{user} on {platform.node()}, pid {os.getpid()}", ""
        with self.driver(root, checkpoint) as driver:
            while self.exclusive and (holder := driver.lock(self.name, us)):
                if holder != told:
                    told = holder
                    (tell or (lambda text: say(self.name, text)))(f"waiting for {holder}")
                while_waiting()
                checkpoint()
                time.sleep(4 * TICK)
            yield driver


IMPLICIT = Bench("local", exclusive=False)


def choose_benches(settings: Settings, names: Sequence[str]) -> list[Bench]:
    """The benches of `--bench`: `local` by default, and for `all` those of the settings."""
    named = {name: _from_settings(settings, name) for name in settings.bench}
    known = {IMPLICIT.name: IMPLICIT, **named}
    for name in names:
        if name not in (*known, "all"):
            hint = suggestion(name, known) or f"; the benches are {', '.join(known)}"
            raise WrongCall(f"there is no bench {name}{hint}")
    chosen = [each for name in names for each in (named if name == "all" else [name])]
    return [known[name] for name in dict.fromkeys(chosen or [IMPLICIT.name])]


def refuse_unserved(benches: Sequence[Bench], targets: Iterable[str]) -> None:
    unserved = [t for t in dict.fromkeys(targets) if not any(bench.serves(t) for bench in benches)]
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
    return Bench(name, ssh_command(row.ssh) if row.ssh else row.command, targets, row.parameters)
