"""Time `scenario run` on a pseudo-terminal: by size, against its floor, and against its peers.

    python tests/benchmarks/run.py [--robot PATH] [--pytest PATH] [--openhtf PYTHON]

After every run, the device must have seen each request once and the reports must hold every pass.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import threading
import tty
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

import run_workloads as workloads
from timing import SCENARIO, once, print_row


class Device:
    """Answers `PING x` with `PONG x`, and `PAD n x` with `PONG x` padded to n bytes."""

    def __init__(self):
        self.master, slave = os.openpty()  # the slave stays open, so the device outlives each user
        tty.setraw(slave)
        self.port, self.requests = os.ttyname(slave), Counter()
        threading.Thread(target=self.serve, daemon=True).start()

    def serve(self):
        with open(self.master, "rb") as lines, open(self.master, "wb", closefd=False) as replies:
            for line in lines:
                *size, case, number = line.split()[1:]
                self.requests[case, number] += 1
                reply = b"PONG %s %s" % (case, number)
                replies.write(reply.ljust(int(size[0]) if size else 0, b".") + b"\n")
                replies.flush()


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
    fresh: bool = False  # it starts with no cache and no store, as in a new checkout


class Stopwatch:
    def __init__(self, runs):
        self.runs, self.device = runs, Device()

    def scenario(self, name, cases, files, *more):
        command = [SCENARIO, "run", "--param", f"SERIAL_PORT={self.device.port}", *more]
        reports = ["--junit", "out/junit.xml", "--html", "out/report.html"]
        return Work(name, cases, list(files), command + reports, junit_and_html_passes)

    def ours(self, cases):
        yield self.scenario("scenario, case files", cases, workloads.case_files(cases))
        yield self.scenario("scenario, Python", cases, workloads.procedures(cases))

    def measure(self, works):
        """The median time and the peak memory of each. They take turns, to share any noise."""
        with tempfile.TemporaryDirectory() as top:
            folders = [Path(top, str(number)) for number in range(len(works))]
            for work, folder in zip(works, folders, strict=True):
                for name, text in work.files:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).write_text(text)
            # The first round only fills the caches.
            _, *rounds = [list(map(self.verified, works, folders)) for _ in range(1 + self.runs)]
        return [
            (statistics.median(m.seconds for m in column), max(m.peak_mb for m in column))
            for column in zip(*rounds, strict=True)
        ]

    def verified(self, work, folder):
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "out").mkdir()
        os.environ["XDG_CACHE_HOME"] = f"{folder}.cache"
        if work.fresh:
            shutil.rmtree(folder / ".scenario", ignore_errors=True)
            shutil.rmtree(f"{folder}.cache", ignore_errors=True)
        self.device.requests.clear()
        measure = once(work.command, folder)
        seen = self.device.requests
        assert len(seen) == seen.total() == work.cases * workloads.EXCHANGES, work.name
        assert work.passes is None or work.passes(folder / "out") == work.cases, work.name
        return measure._replace(output="")

    def table(self, groups):
        heading("Work", "Cases", "Seconds", "ms a case", "Peak MB")
        for works in groups:
            for work, (seconds, peak) in zip(works, self.measure(works), strict=True):
                each = f"{seconds / work.cases * 1000:.1f}"
                print_row(work.name, work.cases, f"{seconds:.2f}", each, f"{peak:.0f}")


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

    watch.table([[replies(1), replies(4)], [variants(100), variants(1000)], [plugin(300)]])


def peers(watch, options, cases=300):
    port, theirs = watch.device.port, []
    if options.robot:
        command = [options.robot, "--outputdir=out", "--xunit=junit.xml", "load.robot"]
        files = workloads.for_robot(cases, port)
        theirs.append(Work("Robot Framework", cases, files, command, junit_and_html_passes))
    if options.openhtf:
        files = workloads.for_openhtf(cases, port)
        theirs.append(Work("OpenHTF", cases, files, [options.openhtf, "load.py"], openhtf_passes))
    if options.pytest:
        command = [options.pytest, "-q", "--junitxml=out/junit.xml"]
        for name, more in ("pytest", []), ("pytest, fresh checkout", ["PYTHONDONTWRITEBYTECODE=1"]):
            files = workloads.for_pytest(cases, port)  # whose rewritten asserts it keeps if it may
            theirs.append(Work(name, cases, files, ["env", *more, *command], junit_passes))
        files = workloads.for_pytest_as_usual(cases, port)
        theirs.append(Work("pytest, a port for each test", cases, files, command, junit_passes))
    if theirs:
        ours = list(watch.ours(cases))
        ours += [work._replace(name=f"{work.name}, fresh checkout", fresh=True) for work in ours]
        works = [*ours, *theirs]
        figures = watch.measure(works)
        against = [work.name.replace("scenario,", "Against") for work in ours]
        heading(f"{cases} cases", "Seconds", "Peak MB", *against)
        for work, (seconds, peak) in zip(works, figures, strict=True):
            ratios = (f"{seconds / own:.1f}x" for own, _ in figures[: len(ours)])
            print_row(work.name, f"{seconds:.2f}", f"{peak:.0f}", *ratios)


def main():
    parts = {part.__name__: part for part in (sizes, shapes, peers)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--robot", type=os.path.abspath, help="robot, with SerialLibrary")
    parser.add_argument("--pytest", type=os.path.abspath, help="pytest, with pyserial")
    parser.add_argument("--openhtf", type=os.path.abspath, help="python, with OpenHTF and pyserial")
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
