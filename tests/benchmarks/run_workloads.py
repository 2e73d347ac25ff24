"""The same serial exchanges, written for scenario and for each of its peers.

Every request is different, so nothing gains from having seen a step before. Each side sets up
its port once and then only writes and compares. The peers are given their easiest form: all
tests in one file, and a port that Robot Framework and pytest open once. Pytest is also timed in
its usual form, which does the same work as ours.
"""

from pathlib import Path

EXCHANGES = 10
OPENING = '{command: open_serial, encoding: text, until: "\\n", timeout_ms: 2000}'


def exchanges(case, count=EXCHANGES):
    return [(f"PING {case} {n}", f"PONG {case} {n}") for n in range(count)]


def case_files(cases, count=EXCHANGES):
    for case in range(cases):
        steps = "".join(
            f"""\
      - command: serial_write
        script: "{request}\\n"
        assertions:
          - {{extractor: reply.text, matcher: equals, expected: {reply}}}
"""
            for request, reply in exchanges(case, count)
        )
        head = f"""\
id: tc.{case}
title: Case {case}
variants:
  - id: any
    steps:
      - {OPENING}
"""
        yield f"load/case_{case}.yaml", head + steps


def on_one_port(cases):
    """The same case files, with the port opened once by their package."""
    yield "load/package.yaml", f"setup:\n  - {OPENING}\n"
    for path, text in case_files(cases):
        yield path, text.replace(f"      - {OPENING}\n", "")


def procedures(cases, count=EXCHANGES):
    sections = ["# load: Serial exchanges\n"]
    for case in range(cases):
        code = "from scenario import Procedure, variant\n\n\n"
        code += "@variant()\ndef any_target(t: Procedure) -> None:\n"
        code += '    t.open_serial(encoding="text", until="\\n", timeout_ms=2000)\n'
        sections.append(f"\n## case_{case}: Case {case}\n\nThe device answers.\n\nSteps:\n\n")
        for request, reply in exchanges(case, count):
            sections.append(f"1. Send {request}.\n")
            code += f"""\
    with t.step("Send {request}."):
        t.serial_write("{request}\\n")
        t.expect("reply.text", "equals", "{reply}")
"""
        yield f"load/case_{case}.py", code
    yield "load/package.md", "".join(sections)


def variants(count):
    """One case, with a variant for each of many OEMs and a project that has them all."""
    [(path, text)] = case_files(1)
    text = text.replace("NG 0", "NG $OEM")
    for oem in range(count):
        text += f"  - {{id: v{oem}, extends: any, oem: oem{oem}, parameters: {{OEM: {oem}}}}}\n"
    yield path, text
    targets = "".join(f"  - CCC/google/oem{oem}\n" for oem in range(count))
    yield "projects/all.yaml", f"targets:\n{targets}"


def many_expectations(count):
    """One procedure, whose first reply is judged many times."""
    for path, text in procedures(1):
        judging = 't.expect("reply.text", "equals", "PONG 0 0")'
        yield path, text.replace(judging, f"for _ in range({count}): {judging}")


def bootloader():
    suites = Path(__file__).parents[2] / "suites"
    for path in (suites / "projects/qemu.yaml", *suites.glob("bootloader/*.*")):
        yield path.relative_to(suites), path.read_text()


def bootloader_for_pytest():
    yield "test_bootloader.py", Path(__file__).with_name("run_bootloader.py").read_text()


def long_replies(cases, size):
    for path, text in case_files(cases):
        text = text.replace("PING", f"PAD {size}").replace("2000", "30000")
        yield path, text.replace("matcher: equals", "matcher: starts_with")


def bare_loop(cases, port):
    """The floor: pyserial, and one write to a file for each step."""
    code = f"""\
import serial
store = open("floor.log", "wb", buffering=0)
for case in range({cases}):
    with serial.Serial({port!r}, timeout=2) as port:
        for n in range({EXCHANGES}):
            port.write(request := b"PING %d %d\\n" % (case, n))
            reply = b""
            while not reply.endswith(b"\\n"):
                reply += port.read(port.in_waiting or 1)
            assert reply == b"PONG %d %d\\n" % (case, n)
            store.write(request + reply)
"""
    yield "floor.py", code


def for_pytest(cases, port):
    code = f"""\
import pytest
import serial


@pytest.fixture(scope="session")
def port():
    with serial.Serial({port!r}, 115200, timeout=2) as port:
        yield port
"""
    for case in range(cases):
        code += f"\n\ndef test_case_{case}(port):\n"
        for request, reply in exchanges(case):
            code += (
                f'    port.write(b"{request}\\n")\n    assert port.readline() == b"{reply}\\n"\n'
            )
    yield "test_load.py", code


def for_pytest_as_usual(cases, port):
    """Like ours, each case opens the port afresh. The cases are data for one function."""
    table = "".join(f"    {exchanges(case)!r},\n" for case in range(cases))
    code = f"""\
import pytest
import serial

CASES = [
{table}]


@pytest.fixture
def port():
    with serial.Serial({port!r}, 115200, timeout=2) as port:
        yield port


@pytest.mark.parametrize("exchanges", CASES)
def test_case(port, exchanges):
    for request, reply in exchanges:
        port.write(f"{{request}}\\n".encode())
        assert port.readline().decode() == f"{{reply}}\\n"
"""
    yield "test_load.py", code


def for_robot(cases, port):
    code = f"""\
*** Settings ***
Library           SerialLibrary    encoding=ascii
Suite Setup       Add Port    {port}    baudrate=115200    timeout=2
Suite Teardown    Delete All Ports

*** Test Cases ***
"""
    for case in range(cases):
        code += f"Case {case}\n"
        for request, reply in exchanges(case):
            code += f"    Write Data    {request}\\n\n    ${{reply}} =    Read Until\n"
            code += f"    Should Be Equal    ${{reply}}    {reply}\\n\n"
    yield "load.robot", code


def for_openhtf(cases, port):
    code = f"""\
import openhtf as htf
import serial
from openhtf.output.callbacks import json_factory


class Port(htf.BasePlug):
    def __init__(self):
        self.port = serial.Serial({port!r}, 115200, timeout=2)

    def exchange(self, line):
        self.port.write(f"{{line}}\\n".encode())
        return self.port.readline().decode().strip()

    def tearDown(self):
        self.port.close()


def phase(case, n):
    @htf.PhaseOptions(name=f"exchange_{{n}}")
    @htf.plug(port=Port)
    @htf.measures(htf.Measurement("reply").equals(f"PONG {{case}} {{n}}"))
    def exchange(test, port):
        test.measurements.reply = port.exchange(f"PING {{case}} {{n}}")

    return exchange


for case in range({cases}):
    test = htf.Test(*(phase(case, n) for n in range({EXCHANGES})), test_name=f"case_{{case}}")
    test.add_output_callbacks(json_factory.OutputToJSON(f"out/{{case}}.json"))
    assert test.execute(test_start=lambda: "device")
"""
    yield "load.py", code
