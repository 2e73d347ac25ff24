"""However a case is stopped, its cleanup and its package's teardown run."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest

from scenario.run.host.stopping import CLEAN_UP, GIVE_UP, Stop, Stopped
from tests.support.lab import outcomes
from tests.support.rig import SCENARIO, eventually, is_gone, pid_in
from tests.support.writing import ask, case, procedure, shell

SLOW = "echo $$$$ > began; until test -e go_on; do sleep 0.01; done; touch ended"
IN_PYTHON = f"""
    try:
        t.shell("true")
    finally:
        with t.cleanup():
            t.shell({SLOW!r})
        with t.cleanup():
            t.shell("touch later")
"""
LATER = shell("touch later", kind="cleanup")
CLEANUPS = {
    "a cleanup step": {"a.yaml": case(shell("true"), shell(SLOW, kind="cleanup"), LATER)},
    "a block of cleanup": procedure(IN_PYTHON),
    "a teardown": {
        "a.yaml": case(shell("true")),
        "package.yaml": json.dumps({"teardown": [shell(SLOW), LATER]}),
    },
    "a teardown in Python": {
        "a.yaml": case(shell("true")),
        "package.py": "import scenario\n@scenario.teardown\ndef down(t):\n"
        f"    t.shell({SLOW!r})\n    t.shell('touch later')",
    },
}


def package(setup=(), teardown=()):
    return json.dumps({"setup": setup, "teardown": teardown})


@pytest.mark.parametrize("files", CLEANUPS.values(), ids=CLEANUPS)
def test_a_first_stop_lets_a_running_cleanup_finish(tree, run, files):
    root = tree({**files, "scenario.toml": ""})
    with subprocess.Popen([SCENARIO, "run"]) as process:
        pid_in("began")
        process.terminate()
        time.sleep(0.2)  # for the stop to reach the worker
        tree({"go_on": ""})
    assert (process.returncode, (root / "ended").exists(), (root / "later").exists()) == (130, 1, 1)
    assert run(verb="report").outcomes == ["passed"]


def test_the_reports_are_written_after_a_third_stop(tree, run):
    def waits(name, **fields):
        return shell(f"echo $$$$ > {name}; sleep 600", **fields)

    teardown = package(teardown=[waits("third")])
    files = {
        "a.yaml": case(waits("first"), waits("second", kind="cleanup")),
        "package.yaml": teardown,
    }
    root = tree({**files, "scenario.toml": ""})
    with subprocess.Popen([SCENARIO, "run", "--junit=j.xml"]) as process:
        for name in ("first", "second", "third"):
            pid_in(name)
            process.terminate()
            time.sleep(0.6)  # or the next would be the same stop
    assert (process.returncode, "interrupted" in (root / "j.xml").read_text()) == (130, True)


def test_a_stop_that_a_wrapper_delivers_twice_is_one_stop(tree):
    waits = shell("echo $$$$ > waits; sleep 600")
    root = tree({"a.yaml": case(waits, shell(SLOW, kind="cleanup"))})
    with subprocess.Popen([SCENARIO, "run"], start_new_session=True) as process:
        pid_in("waits")
        process.terminate()
        time.sleep(0.05)
        os.killpg(process.pid, signal.SIGTERM)  # as `timeout` does, after the one to its child
        pid_in("began")
        time.sleep(0.2)
        tree({"go_on": ""})
    assert (process.returncode, (root / "ended").exists()) == (130, True)


def test_a_stop_is_raised_once_and_only_where_it_may_interrupt():
    stop = Stop()
    stop.request(CLEAN_UP)
    stop.check()
    with stop.interruptible(is_cleanup=True):
        stop.check()
    with stop.interruptible():
        with pytest.raises(Stopped, match="interrupted"):
            stop.check()
        stop.check()
    stop.request(GIVE_UP, OSError("the disk is full"))
    with stop.interruptible(is_cleanup=True), pytest.raises(Stopped, match="the disk is full"):
        stop.check()


CRASH = procedure("t.shell('true'); os._exit(3)", "import os")


def test_after_a_crash_the_teardowns_run_with_their_values_and_ports(tree, run, cli, device):
    board = device(lambda device, line: device.send(b"done\n"))
    opening = {"command": "open_serial", "script": board.port, "encoding": "text", "until": "\n"}
    booking = shell("echo up >> log; echo 42", capture={"ID": {"extractor": "reply.text"}})
    off = {"command": "serial_write", "script": "off $ID\n"}
    files = {
        "package.yaml": package([opening, booking], [off, shell("echo down >> log")]),
        "pkg/package.yaml": package([], [shell("echo inner >> log")]),
        "z.yaml": case(ask("next")),
    }
    root = tree({**CRASH, **files, "scenario.toml": ""})
    assert sorted(run().outcomes) == ["error", "passed"]
    assert (root / "log").read_text().split()[:3] == ["up", "inner", "down"]
    assert (root / "log").read_text().split().count("up") == board.frames.count(b"off 42")
    assert set(outcomes(json.loads(cli("report", "--format=json").stdout)["setups"])) == {"passed"}


@pytest.mark.parametrize("role", ["setup", "teardown"])
def test_a_crash_in_a_package_loses_the_bench_and_not_the_outer_teardown(tree, run, role):
    crashing = f"import os, scenario\n@scenario.{role}\ndef it(t): os._exit(3)"
    files = {"package.yaml": package([], [shell("echo down >> log")]), "p/package.py": crashing}
    root = tree({**files, "p/a.yaml": case(shell("true")), "scenario.toml": ""})
    assert (run().status, (root / "log").read_text()) == (2, "down\n")


def test_a_wrong_prompt_is_not_waited_for_again_in_the_teardown(tree, cli):
    opening = {"command": "open_serial", "script": "pty:PS1='box> ' sh -i", "prompt": "=> "}
    typing = {"command": "console", "script": "true"}
    setup, teardown = [opening, {**typing, "timeout_ms": 200}], [{**typing, "timeout_ms": 600_000}]
    tree({"package.yaml": package(setup, teardown), "a.yaml": case(typing)})
    assert "no prompt within 1000 ms" in cli("run").output


SIMULATOR = """
    simulator = subprocess.Popen("sleep 600 & echo $! > simulator; wait", shell=True)
    t.shell("until test -s simulator; do sleep 0.01; done; echo $$PPID > worker")
"""


def test_a_procedure_s_process_ends_with_its_case(tree, run):
    later = case(shell("! grep -s '(sleep) S' /proc/$$(cat simulator)/stat"))
    tree(procedure(SIMULATOR, "import subprocess") | {"z/z.yaml": later, "scenario.toml": ""})
    assert run().outcomes == ["passed", "passed"]


@pytest.mark.parametrize("victim", ["the run", "the worker"])
def test_a_procedure_s_process_does_not_outlive_a_kill(tree, victim):
    tree(procedure(SIMULATOR + "    time.sleep(600)", "import subprocess, time"))
    with subprocess.Popen([SCENARIO, "run"]) as process:
        worker = pid_in("worker")
        os.kill(process.pid if victim == "the run" else worker, signal.SIGKILL)
    eventually(lambda: is_gone(pid_in("simulator")))


def test_what_a_library_has_started_for_a_procedure_ends_with_the_run(tree, run):
    body = "print(os.spawnlp(os.P_NOWAIT, 'sleep', 'sleep', '600'), file=open('child', 'w'))"
    tree(procedure(f"t.shell('true')\n{body}", "import os"))
    assert run().outcomes == ["passed"]
    eventually(lambda: is_gone(pid_in("child")))


@pytest.mark.parametrize("call", ["os.system(%r)", "subprocess.run(%r, shell=True)"])
def test_what_a_procedure_s_shell_has_left_behind_ends_with_the_run(tree, run, call):
    body = call % "sleep 600 & echo $! > child"
    tree(procedure(f"t.shell('true')\n{body}", "import os, subprocess"))
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE) as stranger:
        assert run().outcomes == ["passed"]
        eventually(lambda: is_gone(pid_in("child")))
        assert stranger.poll() is None


def test_the_results_outlast_a_step_that_deletes_the_store(tree, cli):
    tree({"a.yaml": case(shell("true"))})
    cli("run")
    tree({"a.yaml": case(shell("rm -r .scenario"), shell("echo after"))})
    assert subprocess.run([sys.executable, "-m", "scenario", "run"]).returncode == 0
    assert [line.split()[0] for line in cli("history").output.splitlines()] == ["passed"] * 2
    assert "after" in cli("report", "--format=json").output


@pytest.mark.parametrize("deleted", [".scenario", ".scenario/*", ".scenario/results.db"])
def test_the_results_outlast_a_kill_after_the_store_was_deleted(tree, cli, deleted):
    root = tree({"a.yaml": case(shell("true"))})
    cli("run")
    waits = shell("until [ -s .scenario/results.db ]; do sleep 0.02; done; echo after")
    tree({"a.yaml": case(shell(f"rm -r {deleted}"), waits, shell("touch ready; sleep 600"))})
    with subprocess.Popen([sys.executable, "-m", "scenario", "run"]) as process:
        try:
            eventually((root / "ready").exists)
            eventually(lambda: "after\\n" in cli("report", "--format=json").output)
        finally:
            process.kill()
    assert [line.split()[0] for line in cli("history").output.splitlines()] == ["passed", "error"]
    assert "after\\n" in cli("report", "--format=json").output
