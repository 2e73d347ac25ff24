"""A bench's own process, both forked and started afresh."""

import os
import random
import signal
import subprocess

import pytest

from scenario.run.execute.masking import Masker
from scenario.run.host.output import MaskedPipe
from tests.support.rig import eventually, is_gone, pid_in, scenario_after
from tests.support.writing import case, procedure, shell

SECRET = "s3cr3t-Zq81xKp0vW"
PROJECT = {"projects/p.yaml": "parameters: {TOKEN: {env: THE_TOKEN}}", "scenario.toml": ""}
A_THREAD = "import threading; threading.Thread(target=threading.Event().wait, daemon=True).start()"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}


@pytest.fixture(params=["", A_THREAD], ids=["forked", "spawned"])
def start(request, tree, monkeypatch):
    """Start `scenario run` on some files. A process that has a thread does not fork."""
    monkeypatch.setenv("THE_TOKEN", SECRET)

    def start(files, **options):
        tree(files | PROJECT)
        command = [*scenario_after(request.param), "run", "--project=p"]
        return subprocess.Popen(command, text=True, **PIPES, **options)

    return start


def test_every_way_of_printing_is_masked_and_comes_before_the_result(start):
    body = """
        secret = t.params["TOKEN"]
        print("print", secret)
        sys.stdout.buffer.write(f"buffer {secret}\\n".encode())
        print("original", secret, file=sys.__stderr__)
        os.write(2, f"descriptor {secret}\\n".encode())
        subprocess.run("echo child $THE_TOKEN", shell=True)
        print("odd \\udcff \\N{CHECK MARK}")
        t.shell("true")
    """
    output, _ = start(procedure(body, top="import os, subprocess, sys")).communicate()
    printed = set(output.partition("passed ")[0].splitlines())
    ways = ("print", "buffer", "original", "descriptor", "child")
    assert printed == {"odd \\udcff \N{CHECK MARK}", *(f"{way} ***" for way in ways)}


def test_a_crash_costs_one_case_and_its_last_words_are_masked(start, run):
    body = "t.shell('true')\nprint('last', t.params['TOKEN'], flush=True)\nctypes.string_at(0)"
    files = procedure(body, top="import ctypes") | {"z/z.yaml": case(shell("true"))}
    output, _ = (process := start(files)).communicate()
    crashed, later = run(verb="report").results
    assert (process.returncode, later["outcome"]) == (2, "passed")
    assert "its process died (Segmentation fault)" in crashed["reason"]
    assert crashed["steps"][0]["outcome"] == "passed"
    assert "last ***" in output


def test_a_breakpoint_takes_commands(start):
    process = start(procedure("answer = 41\nbreakpoint()\nt.shell('true')"))
    output, _ = process.communicate("p answer + 1\ncontinue\n")
    assert (process.returncode, "(Pdb) 42\n" in output) == (0, True)


def test_a_reader_that_leaves_does_not_fail_a_procedure_that_prints(start, run):
    process = start(procedure("for _ in range(9999): print('x' * 99)\nt.shell('true')"))
    process.stdout.close()
    process.wait()
    assert run(verb="report").outcomes == ["passed"]


WAITS = """
    try:
        with t.step("Wait."):
            t.shell("echo $$PPID > host")
            time.sleep(600)
    finally:
        with t.cleanup():
            t.shell("sleep 0.3; touch cleaned")
"""


@pytest.mark.parametrize("whom", ["the run", "the host", "both"])
def test_one_ctrl_c_runs_the_cleanup_whoever_gets_it(start, tmp_path, whom):
    process = start(procedure(WAITS, "import time", ["Wait."]), start_new_session=True)
    host = pid_in(tmp_path / "host")
    os.kill({"the run": process.pid, "the host": host, "both": -process.pid}[whom], signal.SIGINT)
    process.communicate()
    assert (process.returncode, (tmp_path / "cleaned").exists()) == (130, True)


INTERRUPTED_IN_STORING = """
import signal
from scenario.results.rows import StepRow

def of(position, number, step, usual=StepRow.of):
    if number == 0:
        signal.raise_signal(signal.SIGTERM)
    return usual(position, number, step)

StepRow.of = of
"""


def test_ctrl_c_while_a_step_is_stored_stops_the_procedure_there(start, tmp_path):
    body = WAITS.replace("time.sleep(600)", "open('went_on', 'w').close()")
    process = start(procedure(body, INTERRUPTED_IN_STORING, ["Wait."]))
    process.communicate()
    assert process.returncode == 130
    assert [(tmp_path / name).exists() for name in ("went_on", "cleaned")] == [False, True]


def test_a_host_does_not_outlive_a_killed_run(start, tmp_path):
    with start(procedure(WAITS, "import time", ["Wait."])) as process:
        host = pid_in(tmp_path / "host")
        process.kill()
    eventually(lambda: is_gone(host))


def test_the_third_ctrl_c_ends_a_procedure_that_swallows_them(start, tmp_path):
    body = """
        t.shell("echo $$PPID > host")
        while True:
            with contextlib.suppress(BaseException):
                time.sleep(600)
    """
    process = start(procedure(body, "import contextlib, time"))
    pid_in(tmp_path / "host")
    eventually(lambda: process.terminate() or process.poll() is not None)
    assert process.returncode in (130, -signal.SIGTERM)


@pytest.mark.parametrize("seed", range(20))
def test_a_secret_is_masked_however_its_bytes_are_cut(seed):
    rng, shown = random.Random(seed), []
    data = f"é {SECRET}\nprompt s3: {SECRET}!\nlast s".encode()
    pipe = MaskedPipe(Masker([SECRET]), shown.append)
    cuts = sorted(rng.sample(range(len(data)), 12))
    for start, stop in zip([0, *cuts], [*cuts, len(data)], strict=True):
        os.write(pipe.descriptor, data[start:stop])
        pipe.catch_up()
    os.close(pipe.descriptor)
    pipe.start()
    eventually(lambda: "".join(shown).endswith("last s"))
    assert "".join(shown) == "é ***\nprompt s3: ***!\nlast s"


def test_a_bench_whose_process_is_killed_is_lost(start, run):
    files = {
        "a.yaml": case(shell("true"), shell("kill -9 $$PPID")),
        "b.yaml": case(shell("true"), id="b"),
    }
    start(files).communicate()
    killed, later = run(verb="report").results
    assert (killed["outcome"], killed["steps"][0]["outcome"]) == ("error", "passed")
    assert later["reason"] == "not begun: bench local: its process died (Killed)"
