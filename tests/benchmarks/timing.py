"""Timing whole processes, for every benchmark here."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

SCENARIO = str(Path(sys.executable).with_name("scenario"))


class Measure(NamedTuple):
    seconds: float
    peak_mb: float
    output: str


def once(command, cwd, status=0):
    with tempfile.TemporaryFile() as output:
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=cwd, stdout=output, stderr=output)
        _, wait_status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(wait_status)
        output.seek(0)
        text = output.read().decode(errors="replace")
    assert process.returncode == status, f"{command} gave {process.returncode}:\n{text[-2000:]}"
    return Measure(seconds, usage.ru_maxrss / 1024, text)


def median(command, cwd, runs=5, before=lambda: None, status=0):
    """The median time and the highest peak of several runs, each after an untimed `before`."""
    measures = []
    for _ in range(runs):
        before()
        measures.append(once(command, cwd, status))
    seconds = statistics.median(measure.seconds for measure in measures)
    return Measure(seconds, max(measure.peak_mb for measure in measures), measures[-1].output)


def print_row(*cells):
    """One row of a markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
