"""Time `scenario run`: against its peers, by size, and in unusual shapes.

    python tests/benchmarks/run.py [--robot PATH] [--pytest PATH] [--openhtf PYTHON] [--old PATH]

After every run, the device must have seen each request once and the reports must hold every pass.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import run_workloads as workloads
from run_devices import Device
from timing import SCENARIO, once, print_row

JUNIT, HTML = ("--junit", "out/junit.xml"), ("--html", "out/report.html")


def junit_passes(out):
    passes = 0
    for _, element in ElementTree.iterparse(out / "junit.xml"):
        if element.tag == "testcase":
            passes += not any(child.tag in ("failure", "error", "skipped") for child in element)
            element.clear()
    return passes


def junit_and_html_passes(out):
    assert (out / "report.html").stat().st_size > 1000
    return junit_passes(out)


def openhtf_passes(out):
    return sum(json.loads(path.read_text())["outcome"] == "PASS" for path in out.iterdir())


class Work(NamedTuple):
    name: str
    cases: int
    files: object  # pairs of a path and its text
    command: list[str]
    passes: Callable[[Path], int] | None  # counts them in the reports
    exchanges: int = workloads.EXCHANGES  # that each case has with our device


class Stopwatch:
    def __init__(self, runs):
        self.runs, self.device = runs, Device()

    def scenario(self, name, cases, files, *more, html=True, port=None, program=SCENARIO):
        command = [program, "run", "--param", f"SERIAL_PORT={port or self.device.port}", *more]
        command += JUNIT + HTML * html
        passes = junit_and_html_passes if html else junit_passes
        return Work(name, cases, list(files), command, passes)

    def ours(self, cases, html=True):
        yield self.scenario("scenario, case files", cases, workloads.case_files(cases), html=html)
        yield self.scenario("scenario, Python", cases, workloads.procedures(cases), html=html)

    def measure(self, works):
        """The median time and the peak memory of each. They take turns, to share any noise."""
        with tempfile.TemporaryDirectory() as top:
            folders = [Path(top, str(number)) for number in range(len(works))]
            for work, folder in zip(works, folders, strict=True):
                write_files(folder, work.files)
            if self.runs > 1:  # a round that only fills the caches
                list(map(self.verified, works, folders))
            rounds = [list(map(self.verified, works, folders)) for _ in range(self.runs)]
        return [
            (statistics.median(m.seconds for m in column), max(m.peak_mb for m in column))
            for column in zip(*rounds, strict=True)
        ]

    def verified(self, work, folder):
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "out").mkdir()
        os.environ["XDG_CACHE_HOME"] = f"{folder}.cache"
        self.device.requests.clear()
        measure = once(work.command, folder)
        seen = self.device.requests
        assert len(seen) == seen.total() == work.cases * work.exchanges, work.name
        assert work.passes is None or work.passes(folder / "out") == work.cases, work.name
        return measure._replace(output="")

    def table(self, groups):
        heading("Work", "Cases", "Seconds", "ms a case", "Peak MB")
        for works in groups:
            for work, (seconds, peak) in zip(works, self.measure(works), strict=True):
                each = f"{seconds / work.cases * 1000:.1f}"
                print_row(work.name, work.cases, f"{seconds:.2f}", each, f"{peak:.0f}")

    def compare(self, title, ours, theirs):
        """Print how many times as long each of theirs takes as each of ours."""
        figures = self.measure(works := [*ours, *theirs])
        against = [f"Against {work.name.removeprefix('scenario, ')}" for work in ours]
        heading(title, "Seconds", "Peak MB", *against)
        for work, (seconds, peak) in zip(works, figures, strict=True):
            ratios = (f"{seconds / own:.2f}x" * (work in theirs) for own, _ in figures[: len(ours)])
            print_row(work.name, f"{seconds:.2f}", f"{peak:.0f}", *ratios)


def write_files(folder, files):
    for name, text in files:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def heading(*cells):
    print()
    print_row(*cells)
    print_row(*["---"] * len(cells))


def sizes(watch, options):
    def group(cases):
        files = workloads.bare_loop(cases, watch.device.port)
        floor = Work("Bare loop", cases, files, [sys.executable, "floor.py"], None)
        return [*watch.ours(cases), floor]

    watch.table(map(group, options.cases))


def shapes(watch, _):
    def replies(cases):
        files = workloads.long_replies(cases, 10**6)
        return watch.scenario("Replies of 1 MB", cases, files)

    def variants(count):
        return watch.scenario(
            "Variants of one case", count, workloads.variants(count), "--project=all"
        )

    def plugin(cases):
        command = [sys.executable, "-m", "pytest", "-q", "--junitxml=out/junit.xml", "--scenario"]
        command += [f"--scenario-param=SERIAL_PORT={watch.device.port}"]
        files = workloads.case_files(cases)  # each gives two items: its check and its run
        return Work("The pytest plugin", cases, files, command, lambda out: junit_passes(out) / 2)

    def expectations(count):
        files = workloads.many_expectations(count)
        return watch.scenario(f"{count:,} `t.expect` on one reply", 1, files)

    scales = {replies: (1, 10), variants: (100, 1000), expectations: (400, 4000), plugin: (30, 300)}
    watch.table([*map(shape, sizes)] for shape, sizes in scales.items())


def calls(watch, _):
    """Count the function calls of all our processes, which the machine's load does not change."""
    counter = [sys.executable, str(Path(__file__).with_name("count_calls.py")), "out/calls"]

    def count(files, cases, exchanges):
        work = watch.scenario("counting calls", cases, files(cases, exchanges))
        with tempfile.TemporaryDirectory() as top:
            write_files(folder := Path(top, "suite"), work.files)
            command = [*counter, *work.command[1:]]
            watch.verified(work._replace(command=command, exchanges=exchanges), folder)
            return sum(map(int, (folder / "out/calls").read_text().split()))

    heading("Function calls", "For each exchange", "For each case")
    for name, files in (("Case files", workloads.case_files), ("Python", workloads.procedures)):
        base = count(files, 50, 10)
        each_exchange = (count(files, 50, 20) - base) / (50 * 10)
        each_case = (count(files, 100, 10) - base) / 50 - 10 * each_exchange
        print_row(name, f"{round(each_exchange, -1):,.0f}", f"{round(each_case, -2):,.0f}")


def under_pytest(options, name, cases, files, *variables):
    command = ["env", *variables, options.pytest, "-q", "--junitxml=out/junit.xml"]
    return Work(name, cases, files, command, junit_passes)


def bootloader(watch, options, cases=14):
    """Twelve tests, one of which has three cases, on the real U-Boot in QEMU."""
    if options.pytest:
        command = [SCENARIO, "run", "--project=qemu", *JUNIT]
        ours = Work("scenario", cases, workloads.bootloader(), command, junit_passes)
        peer = under_pytest(options, "pytest, pexpect", cases, workloads.bootloader_for_pytest())
        watch.compare("U-Boot", [ours._replace(exchanges=0)], [peer._replace(exchanges=0)])


def sockets(watch, options, cases=30):
    def work(name, files, program=SCENARIO):
        port = watch.device.url
        return watch.scenario(name, cases, files(cases), html=False, port=port, program=program)

    others = [work("scenario, a port for each case", workloads.case_files)]
    if options.old:
        others.append(work("0.1.0, a port for each case", workloads.case_files, options.old))
    ours = work("scenario, package setup", workloads.on_one_port)
    watch.compare(f"{cases} cases over `socket://`", [ours], others)


def full_reports(watch, options, cases=300):
    port, theirs = watch.device.port, []
    if options.robot:
        command = [options.robot, "--outputdir=out", "--xunit=junit.xml", "load.robot"]
        files = workloads.for_robot(cases, port)
        theirs.append(Work("Robot Framework", cases, files, command, junit_and_html_passes))
    if options.openhtf:
        files = workloads.for_openhtf(cases, port)
        theirs.append(Work("OpenHTF", cases, files, [options.openhtf, "load.py"], openhtf_passes))
    if theirs:
        watch.compare(f"{cases} cases, JUnit and HTML", list(watch.ours(cases)), theirs)


def junit_only(watch, options, cases=300):
    def peer(name, files, *variables):
        return under_pytest(options, name, cases, files(cases, watch.device.port), *variables)

    if options.pytest:
        theirs = [
            peer("pytest", workloads.for_pytest),
            peer("pytest, a port for each test", workloads.for_pytest_as_usual),
            peer("pytest, fresh checkout", workloads.for_pytest, "PYTHONDONTWRITEBYTECODE=1"),
        ]
        watch.compare(f"{cases} cases, JUnit", list(watch.ours(cases, html=False)), theirs)


def main():
    everything = bootloader, sockets, full_reports, junit_only, sizes, shapes, calls
    parts = {part.__name__: part for part in everything}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", type=os.path.abspath, help="robot, with SerialLibrary")
    parser.add_argument("--pytest", type=os.path.abspath, help="pytest, with pyserial and pexpect")
    parser.add_argument("--openhtf", type=os.path.abspath, help="python, with OpenHTF and pyserial")
    parser.add_argument("--old", type=os.path.abspath, help="scenario 0.1.0")
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    parser.add_argument("--cases", type=int, nargs="+", default=[1, 300, 3000], help="for sizes")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    for name in ("PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED"):  # Python as it comes, for all
        os.environ.pop(name, None)
    watch = Stopwatch(options.runs)
    for name in options.only:
        parts[name](watch, options)


if __name__ == "__main__":
    main()
