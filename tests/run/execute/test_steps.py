"""Case files on real processes and pseudo-terminals, with the faults that benches have."""

import json
import os
import pty
import signal
import subprocess
import sys
import time
from contextlib import suppress

import pytest

from scenario.bench.driver import MAX_REPLY_BYTES
from tests.support.rig import SCENARIO, echo, eventually, is_gone, pid_in
from tests.support.writing import ask, case, expect, procedure, shell

CLEANUP = shell("touch cleaned", kind="cleanup")
NEXT_CASE = {"z.yaml": case(shell("true"), id="next")}


def test_the_first_failure_ends_the_case_and_cleanup_still_runs(tree, run, cli):
    checks = (
        expect("text", "equals", "b"),
        expect("length", "equals", 2),
        expect("json", "equals", 1),
    )
    root = tree({"a.yaml": case(shell("echo a", *checks), shell("touch later"), CLEANUP)})
    answer = run()
    assert (answer.status, answer.steps) == (1, ["failed", "not_run", "passed"])
    judged = answer.result["steps"][0]["expectations"]
    assert [(e["actual"], e["passed"]) for e in judged] == [
        ("a", False),
        ("2", True),
        (None, False),
    ]
    assert [(root / name).exists() for name in ("later", "cleaned")] == [False, True]
    assert "reply.text equals: expected b, actual a" in cli("run").output


@pytest.mark.parametrize(
    ("steps", "outcome"),
    [
        ([shell("exit 3")], "failed"),
        ([shell("false; echo fine")], "failed"),
        ([shell("echo ok; exit 3", expect("text", "equals", "ok"))], "failed"),
        ([shell("exit 3", expect("exit_code", "equals", 3))], "passed"),
        ([shell("exit 3", expect("exit_code", "equals", 4))], "failed"),
        ([shell("sleep 60", expect("exit_code", "not_equals", 0), timeout_ms=50)], "failed"),
        ([shell("true"), shell("false", kind="cleanup")], "error"),
        ([shell("false"), shell("false", kind="cleanup")], "failed"),
        ([shell("echo 1", expect("json", "not_equals", "one"))], "error"),
        ([shell("echo a"), {"assertions": [expect("text", "equals", "a")]}], "passed"),
        ([shell("echo a"), {"assertions": [expect("text", "equals", "b")]}], "failed"),
        ([{"step": "Only a heading."}], "error"),
        (
            [
                {
                    "command": "get_system_info",
                    "assertions": [expect("json.python", "matches", "^3")],
                }
            ],
            "passed",
        ),
        (
            [{"command": "get_serial_ports", "assertions": [expect("text", "starts_with", "[")]}],
            "passed",
        ),
    ],
)
def test_outcomes(tree, run, steps, outcome):
    tree({"a.yaml": case(*steps)})
    answer = run()
    assert (answer.outcomes, answer.status) == (
        [outcome],
        ["passed", "failed", "error"].index(outcome),
    )


def test_a_value_reaches_the_command_as_that_text(tree, run):
    value = "a  'b\" ; $(touch pwned) `touch pwned` $V"
    step = shell("printf '%s\\n' $V | awk '{print $0}'", expect("stdout", "equals", "$V"))
    root = tree({"a.yaml": case(step)})
    assert run("--param", f"V={value}").result["steps"][0]["reply"]["stdout"] == f"{value}\n"
    assert not (root / "pwned").exists()


def test_a_child_left_running_past_the_timeout_is_gone(tree, run):
    root = tree(
        {"a.yaml": case(shell("sleep 600 & echo $! > pid; echo up; wait", timeout_ms=1500))}
    )
    step = run().result["steps"][0]
    assert (step["outcome"], step["reply"]["stdout"]) == ("failed", "up\n")
    eventually(lambda: is_gone(pid_in(root / "pid")))


FLOOD = "echo start; head -c 100000000 /dev/zero | tr '\\0' x; echo ERROR"


@pytest.mark.parametrize(
    ("check", "outcome"),
    [
        (expect("text", "contains", "start"), "passed"),
        (expect("text[0:5]", "equals", "stop!"), "failed"),
        (expect("text", "not_contains", "ERROR"), "error"),
    ],
)
def test_100_mb_of_output_is_judged_only_where_the_cut_cannot_matter(tree, check, outcome):
    tree({"a.yaml": case(shell(FLOOD, check))})
    # From a fresh process, since a child's peak starts at that of its parent.
    measured = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:]);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    lines = subprocess.check_output([sys.executable, "-c", measured, SCENARIO, "run"]).splitlines()
    assert lines[0].startswith(outcome.encode())
    assert int(lines[-1]) < 100_000  # KiB


def on(device):
    return "--param", f"SERIAL_PORT={device.port}"


def test_fragments_join_and_a_second_line_can_be_read_next(tree, run, device):
    def stutter(device, line):
        for fragment in (b"on", b"e", b"\ntwo\n"):
            device.send(fragment)
            time.sleep(0.02)

    steps = ask("go", expect("text", "equals", "one")), ask("", expect("text", "equals", "two"))
    tree({"a.yaml": case(*steps)})
    assert run(*on(device(stutter))).steps == ["passed", "passed"]


def test_old_bytes_never_pass_a_step(tree, run, device):
    wants_ok = ask("mute", expect("text", "equals", "OK"), timeout_ms=200)
    chatty = device(lambda device, line: device.send(b"OK\nOK\n") if line == b"talk" else None)
    tree({"a.yaml": case(ask("talk"), wants_ok), "b.yaml": case(ask("talk", settle_ms=50), id="b")})
    tree({"c.yaml": case(wants_ok, id="c")})
    answer = run(*on(chatty))
    assert answer.outcomes == ["failed", "passed", "failed"]
    assert answer.results[0]["steps"][1]["reply"]["before"] == b"OK\n".hex()


def endless(device, line):
    while device.plugged:
        device.send(b"x" * 65536)


@pytest.mark.parametrize(
    ("behave", "outcome", "start"),
    [
        (lambda device, line: None, "failed", ""),
        (lambda device, line: device.send(b"half"), "failed", "half"),
        (endless, "failed", "xxxx"),
        (lambda device, line: device.unplug(), "error", None),
    ],
    ids=["silent", "falls silent", "endless", "unplugged"],
)
def test_after_a_device_s_fault_cleanup_runs_and_so_does_the_next_case(
    tree, run, device, behave, outcome, start
):
    step = ask("go", expect("text", "not_contains", "ERROR"), timeout_ms=1500 if start else 500)
    step["timeout_ms"] = 30_000 if start is None else step["timeout_ms"]
    root = tree({"a.yaml": case(step, ask("later"), CLEANUP)} | NEXT_CASE)
    answer = run(*on(device(behave)))
    steps = answer.results[0]["steps"]
    assert answer.outcomes == [outcome, "passed"]
    assert [step["outcome"] for step in steps] == [outcome, "not_run", "passed"]
    assert (root / "cleaned").exists()
    if start is not None:
        assert steps[0]["reply"]["text"][:4] == start
        assert steps[0]["reply"]["length"] <= MAX_REPLY_BYTES


def test_a_missing_port_is_an_error_that_names_it(tree, run):
    tree({"a.yaml": case(ask("go"))})
    result = run("--param", "SERIAL_PORT=./no-such-tty").result
    assert result["outcome"] == "error"
    assert "no-such-tty" in result["reason"]
    assert "SERIAL_PORT has no value; name a --project" in run().result["reason"]


def test_each_open_port_has_its_own_defaults(tree, run, device):
    one, two = device(echo), device(echo)
    write = {"command": "serial_write"}
    lines = {"encoding": "text", "until": "\n", "echo": "keep"}
    steps = [
        {"command": "open_serial", "script": one.port, **lines},
        {"command": "open_serial", "script": two.port, "length": 2},
        {
            **write,
            "port": one.port,
            "script": "ab\n",
            "assertions": [expect("text", "equals", "ab")],
        },
        {
            **write,
            "port": two.port,
            "script": "0x41:0A",
            "assertions": [expect("hex", "equals", "410a")],
        },
        {"command": "close_serial", "script": two.port},
        {
            **write,
            "script": "42 0a",
            "encoding": "hex",
            "assertions": [expect("length", "equals", 2)],
        },
        {**write, "script": "xyz\n", "length": 1, "assertions": [expect("text", "equals", "x")]},
    ]
    tree({"a.yaml": case(*steps)})
    assert run().steps == ["passed"] * 7
    assert (one.frames, two.frames) == ([b"ab", b"B", b"xyz"], [b"A"])


def test_a_value_in_a_simulator_s_command_is_data(tree, run):
    opening = {"command": "open_serial", "script": "pty:echo $V; cat"}
    tree({"a.yaml": case(opening, ask("", expect("text", "equals", "$V")))})
    assert run("--param", "V=a;  b").outcomes == ["passed"]


WAITS = "echo $$$$ > pid; sleep 600"
INTERRUPTIBLE = {
    "case": {"a.yaml": case(shell("true"), shell(WAITS), shell("touch later"), CLEANUP)},
    "python": procedure(f"""
        try:
            t.shell("true")
            t.shell({WAITS!r})
            t.shell("touch later")
        finally:
            with t.cleanup():
                t.shell("touch cleaned")
    """),
}


@pytest.mark.parametrize("language", INTERRUPTIBLE)
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM], ids=["Ctrl-C", "SIGTERM"])
def test_ctrl_c_runs_the_cleanup_and_keeps_the_results(tree, run, language, stop):
    root = tree(INTERRUPTIBLE[language] | {"z/z.yaml": NEXT_CASE["z.yaml"]})
    with subprocess.Popen(
        [SCENARIO, "run", "--junit", "out.xml"],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        script = pid_in(root / "pid")
        process.send_signal(stop)
    assert process.returncode == 130
    assert [(root / name).exists() for name in ("later", "cleaned", "out.xml")] == [
        False,
        True,
        True,
    ]
    stored = run(verb="report")
    assert stored.outcomes == ["error", "error"]
    ran = [step["outcome"] for step in stored.results[0]["steps"] if step["outcome"] != "not_run"]
    assert ran == ["passed", "error", "passed"]
    eventually(lambda: is_gone(script))


@pytest.mark.parametrize("language", INTERRUPTIBLE)
def test_a_killed_run_keeps_its_finished_steps_and_is_not_green(tree, run, language):
    root = tree(INTERRUPTIBLE[language])
    with subprocess.Popen([SCENARIO, "run"]) as process:
        script = pid_in(root / "pid")
        process.kill()
    with suppress(ProcessLookupError):
        os.killpg(os.getpgid(script), signal.SIGKILL)
    stored = run(verb="report")
    assert (stored.outcomes, stored.steps) == (["error"], ["passed"])
    assert stored.result["procedure_hash"]


def test_a_store_that_fails_in_mid_run_does_not_stop_the_cleanup(tree):
    root = tree({"a.yaml": case(shell("head -c 900000 /dev/zero"), shell("touch later"), CLEANUP)})
    little_room = ["sh", "-c", 'ulimit -f 1000; exec "$@"', "sh", SCENARIO, "run"]
    answer = subprocess.run(little_room, capture_output=True, text=True)
    assert answer.returncode == 2
    assert "results.db" in answer.stderr
    assert [(root / name).exists() for name in ("later", "cleaned")] == [False, True]


def test_a_terminal_shows_progress_and_the_failure(tree):
    tree({"a.yaml": case(shell("printf '\\033[2Jno'", expect("raw", "equals", "[b]yes")))})
    ours, theirs = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "120"}
    shown = b""
    with subprocess.Popen([SCENARIO, "run"], stdout=theirs, stderr=theirs, env=environment):
        os.close(theirs)
        with suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while chunk := terminal.read(65536):
                shown += chunk
    assert b"0/1" in shown
    assert rb"expected [b]yes, actual \x1b[2Jno" in shown


def test_a_result_names_the_commit(tree, cli, need):
    tree({"a.yaml": case(shell("true"))})
    git = [need("git"), "-c", "user.name=T", "-c", "user.email=t@example.com"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Add a case"]):
        subprocess.run([*git, *arguments], check=True)
    head = subprocess.check_output([*git, "rev-parse", "HEAD"], text=True).strip()
    for dirty in (False, True):
        stored = json.loads(cli("run", "--format=json").stdout)
        assert (stored["commit"], stored["dirty"]) == (head, dirty)
        tree({"a.yaml": case(shell("true; true"))})


def test_a_second_ctrl_c_gives_up_on_the_cleanup(tree):
    stuck = shell(WAITS.replace("pid", "cleaning"), kind="cleanup")
    root = tree({"a.yaml": case(shell(WAITS), stuck, CLEANUP)})
    with subprocess.Popen([SCENARIO, "run"], stdout=subprocess.DEVNULL) as process:
        for name in ("pid", "cleaning"):
            pid_in(root / name)
            process.terminate()
            time.sleep(0.6)  # or the two would be one stop
    assert (process.returncode, (root / "cleaned").exists()) == (130, False)
