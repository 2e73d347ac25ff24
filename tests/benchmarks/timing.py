"""Timing whole processes, for every benchmark here."""

import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

SCENARIO = str(Path(sys.executable).with_name("scenario"))

# The benchmarks have a cache of their own, which they empty to time a first run.
_CACHE = tempfile.TemporaryDirectory()
os.environ["XDG_CACHE_HOME"] = _CACHE.name


def empty_cache():
    shutil.rmtree(Path(_CACHE.name, "scenario"), ignore_errors=True)


class Measure(NamedTuple):
    seconds: float
    peak_mb: float
    output: str
    cpu_seconds: float  # of the process and all that it waited for


# A child's peak memory starts at its parent's, so a small process stands in between.
_LAUNCHER = """import os, sys, time
start = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as figures:
    code = os.waitstatus_to_exitcode(status)
    seconds = time.perf_counter() - start
    print(seconds, usage.ru_maxrss, code, usage.ru_utime + usage.ru_stime, file=figures)
"""


def once(command, cwd, status=0):
    """Run a command, which must exit with that status, unless it is None."""
    with tempfile.TemporaryFile() as output, tempfile.NamedTemporaryFile("r") as figures:
        launcher = [sys.executable, "-S", "-c", _LAUNCHER, figures.name]
        subprocess.run([*launcher, *command], cwd=cwd, stdout=output, stderr=output, check=True)
        seconds, peak_kb, exit_status, cpu_seconds = map(float, figures.read().split())
        output.seek(0)
        text = output.read().decode(errors="replace")
    assert status in (exit_status, None), f"{command} gave {exit_status:.0f}:\n{text[-2000:]}"
    return Measure(seconds, peak_kb / 1024, text, cpu_seconds)


def median(command, cwd, runs=5, before=lambda: None, status=0, enough=math.inf):
    """The median time and the highest peak of several runs, each after an untimed `before`.

    No further run begins once they have taken `enough` seconds.
    """
    measures = []
    for _ in range(runs):
        before()
        measures.append(once(command, cwd, status))
        if sum(measure.seconds for measure in measures) > enough:
            break
    seconds = statistics.median(measure.seconds for measure in measures)
    cpu_seconds = statistics.median(measure.cpu_seconds for measure in measures)
    peak_mb = max(measure.peak_mb for measure in measures)
    return Measure(seconds, peak_mb, measures[-1].output, cpu_seconds)


def print_row(*cells):
    """One row of a markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
