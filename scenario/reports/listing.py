"""What `list`, `show` and `benches` print: tests and their states, one test, and benches."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

from scenario.reports.wording import printable, printable_lines

if TYPE_CHECKING:
    from scenario.suite.test import TestSummary

_COLOURS = {"implemented": "green", "stub": "cyan", "pending": "yellow"}
_BAR_WIDTH = 20


def as_text(tests: Sequence["TestSummary"], _: Mapping[str, int | None]) -> str:
    return "".join(f"{printable(test.reference)} {test.state}\n" for test in tests)


def as_json(tests: Sequence["TestSummary"], iterations: Mapping[str, int | None]) -> str:
    entries = [
        {
            "test": test.reference,
            "status": test.state,
            "stub": test.stub,
            "summary": test.summary,
            "files": test.files,
        }
        | ({"iterations": iterations[test.reference]} if test.reference in iterations else {})
        for test in tests
    ]
    return json.dumps(entries, indent=2) + "\n"


def test_as_text(details: Mapping[str, object]) -> str:
    from scenario.core.templating import render

    return printable_lines(render("show.txt.j2", None, **details))


def test_as_json(details: Mapping[str, object]) -> str:
    return json.dumps(details, indent=2) + "\n"


def print_table(tests: Sequence["TestSummary"], every: Sequence["TestSummary"]) -> None:
    """Draw the tests on a terminal, under each package's progress through `every` test of it."""
    from rich.console import Console
    from rich.text import Text

    done, total = Counter[str](), Counter[str]()
    for test in every:
        total[_package(test)] += 1
        if test.files and not test.stub:
            done[_package(test)] += 1
    width = max((len(test.reference) for test in tests), default=0)
    console = Console(highlight=False)
    for package, own in groupby(tests, _package):
        filled = _BAR_WIDTH * done[package] // total[package]
        bar = ("━" * filled, "green"), ("━" * (_BAR_WIDTH - filled), "bright_black")
        title = (printable(package or ".").ljust(width + 4), "bold")
        lines = [Text.assemble(title, *bar, f" {done[package]} of {total[package]} done")]
        for test in own:
            state = "stub" if test.stub else test.state
            name = f"  {printable(test.reference):{width}}  "
            lines.append(
                Text.assemble(name, (f"{state:13}", _COLOURS[state]), printable(test.summary))
            )
        console.print(Text("\n").join(lines), overflow="ellipsis", no_wrap=True)


def _package(test: "TestSummary") -> str:
    return test.reference.rpartition("/")[0]


class Probe(NamedTuple):
    """What a look at one bench found."""

    name: str
    targets: list[str]
    reachable: bool
    error: str = ""
    system: dict[str, str] | None = None
    serial_ports: Sequence[dict[str, Any]] = ()


def benches_as_json(probes: Sequence[Probe]) -> str:
    return json.dumps({"benches": [probe._asdict() for probe in probes]}, indent=2)


def benches_as_text(probes: Sequence[Probe]) -> str:
    return "\n".join(printable(line) for probe in probes for line in _bench_lines(probe))


def _bench_lines(probe: Probe) -> Iterator[str]:
    if probe.system is None:
        yield f"{probe.name}: unreachable: {probe.error}"
        return
    yield f"{probe.name}: reachable"
    system = "{hostname}, {system} {release} {machine}, Python {python}"
    yield f"  system   {system.format_map(probe.system)}"
    yield f"  targets  {', '.join(probe.targets) or 'any'}"
    for port in probe.serial_ports:
        description = port["description"] if port["vid"] else ""
        about = "".join(f"  {fact}" for fact in (port["name"], description) if fact)
        yield f"  port     {port['device']}{about}"
    if not probe.serial_ports:
        yield "  no serial ports"
