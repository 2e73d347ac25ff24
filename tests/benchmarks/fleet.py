"""Sixteen benches against one, and what the agent adds to a step.

Usage: python tests/benchmarks/fleet.py [CASES [SECONDS_EACH]]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import serial
from timing import SCENARIO, once, print_row

from scenario.bench.local import LocalDriver
from scenario.bench.remote import AgentDriver
from scenario.bench.requests import OpenSerial, SerialWrite

FRAME = b"ping\n"
CASE = """
id: wait
title: Wait for a slow device
matrix: {{NUMBER: {numbers}}}
variants:
  - id: any
    steps:
      - {{command: open_serial, script: "pty:read frame; sleep {seconds}; echo $frame; cat"}}
      - command: serial_write
        script: "$NUMBER\\n"
        encoding: text
        echo: keep
        until: "\\n"
        assertions: [{{extractor: reply.text, matcher: equals, expected: "$NUMBER"}}]
"""


def whole_run(benches, cases, seconds, settings=""):
    with tempfile.TemporaryDirectory() as root:
        names = [f"benchmark-{number}" for number in range(benches)]
        Path(root, "scenario.toml").write_text("".join(f"[bench.{n}]\n{settings}\n" for n in names))
        Path(root, "wait.yaml").write_text(CASE.format(numbers=list(range(cases)), seconds=seconds))
        measure = once([SCENARIO, "run", "--bench", "all", "--format", "json"], root)
    results = json.loads(measure.output)["results"]
    assert [result["outcome"] for result in results] == ["passed"] * cases
    assert {result["bench"] for result in results} == set(names)
    return measure.seconds


@contextmanager
def echoing_port():
    ours, theirs = os.openpty()
    with subprocess.Popen(["cat"], stdin=ours, stdout=ours) as device:
        try:
            yield os.ttyname(theirs)
        finally:
            device.kill()


def bare_case(port, read):
    with serial.Serial(port, 115200, timeout=5) as line:
        for _ in range(10):
            line.write(FRAME)
            assert read(line) == FRAME


def case_on(driver, port):
    driver.execute(OpenSerial(port))
    for _ in range(10):
        assert driver.execute(SerialWrite(FRAME, until=b"\n")).data == FRAME
    driver.end_case()


def ms_a_step(case, *arguments):
    """Over 300 cases of ten exchanges, with the port opened for each case."""
    rounds = []
    for _ in range(5):
        start = time.perf_counter()
        for _ in range(300):
            case(*arguments)
        rounds.append((time.perf_counter() - start) / 3)
    return statistics.median(rounds)


def main(cases=160, seconds=1.0):
    with echoing_port() as port, LocalDriver() as local, AgentDriver([SCENARIO, "agent"]) as agent:
        counted = ms_a_step(bare_case, port, lambda line: line.read(len(FRAME)))
        until = ms_a_step(bare_case, port, serial.Serial.read_until)
        near, far = ms_a_step(case_on, local, port), ms_a_step(case_on, agent, port)
    print_row("A serial step", "ms")
    print_row("---", "---")
    print_row("Bare pyserial, knowing the reply's length", f"{counted:.3f}")
    print_row("Bare pyserial, reading until the line end", f"{until:.3f}")
    print_row("The local driver", f"{near:.3f}")
    print_row("The agent over a pipe", f"{far:.3f} (adds {far - near:.3f})")

    print()
    print_row(f"{cases} cases that wait {seconds} s", "Seconds", "Times sooner")
    print_row("---", "---", "---")
    one = whole_run(1, int(cases), seconds)
    print_row("One bench", f"{one:.1f}", "")
    agents = f"command = {json.dumps([SCENARIO, 'agent'])}"
    for title, settings in [("16 local benches", ""), ("16 benches behind agents", agents)]:
        many = whole_run(16, int(cases), seconds, settings)
        print_row(title, f"{many:.1f}", f"{one / many:.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
