"""Whole runs over several benches, with the frames counted at the devices."""

import json
import os
import re
import signal
import subprocess
import threading
import time
from contextlib import suppress

import pytest

from scenario.bench.local import LocalDriver
from tests.support.lab import after, finish, outcomes, unless
from tests.support.rig import AGENT, SCENARIO, echo, eventually, is_gone, pid_in
from tests.support.writing import ask, case, procedure

COMPUTES = """
import pathlib, time
from scenario import variant

@variant()
def any_target(t):
    try:
        with t.step("Begin."):
            t.serial_write(b"begun\\n", until=b"\\n")
        pathlib.Path("computing").touch()
        time.sleep(600)
    finally:
        with t.cleanup():
            t.serial_write(b"clean\\n", until=b"\\n")
    t.serial_write(b"late\\n", until=b"\\n")
"""


def agent_that_tells_its_pid(lab):
    return ["sh", "-c", f"echo $$ > {lab.root}/agent.pid; exec {' '.join(AGENT)}"]


def test_benches_work_at_the_same_time(lab, ssh):
    together = threading.Barrier(3, timeout=120)

    def meet(device, line):
        if line.endswith(b".1"):
            together.wait()
        echo(device, line)

    lab.cases(6)
    names = [lab.bench("a", meet), lab.bench("b", meet, command=AGENT)]
    names.append(lab.bench("c", meet, ssh="rig"))
    status, results, _ = lab.run()
    assert (status, len(lab.frames)) == (0, 18)
    assert sorted(result["bench"] for result in results) == sorted(names * 2)


def test_each_bench_takes_only_its_targets(lab):
    lab.cases(2)
    apple, icce = lab.bench("a", targets=["ccc/Apple"]), lab.bench("b", targets=["ICCE/*"])
    status, results, _ = lab.run("--target", "CCC/apple/acme", "--target", "ICCE/google")
    assert status == 0
    pairs = {(result["target"], result["bench"]) for result in results}
    assert pairs == {("CCC/apple/acme", apple), ("ICCE/google", icce)}


@pytest.mark.parametrize(
    ("targets", "options", "message"),
    [
        (["CCC/apple"], ["--target", "CCC/apple", "--target", "COT/x"], "bench serves COT/x"),
        (["CCC/apple/acme"], ["--target", "CCC/apple"], "no chosen bench serves CCC/apple "),
        (["CCC/apple"], ["--bench", "nowhere"], "there is no bench nowhere"),
        (["CCX/apple"], [], "scenario.toml:3: settings: "),
    ],
)
def test_a_wrong_choice_stops_the_run_before_it_starts(lab, targets, options, message):
    lab.cases(1)
    lab.bench("a", targets=targets)
    status, _, errors = lab.run(*options)
    assert (status, lab.frames) == (2, [])
    assert message in errors


def test_the_others_take_the_cases_of_a_bench_that_is_unreachable(lab, ssh):
    lab.cases(3)
    down, _ = lab.bench("down", ssh="closed"), lab.bench("up")
    status, results, errors = lab.run()
    assert (status, outcomes(results)) == (0, ["passed"] * 3)
    assert re.search(f"bench {down}: cannot reach the agent: .*refused", errors)


def test_cases_that_only_a_lost_bench_serves_are_errors(lab, ssh):
    lab.cases(1)
    down = lab.bench("down", ssh="stranger", targets=["CCC/a"])
    lab.bench("up", targets=["COT/a"])
    status, results, _ = lab.run("--target", "CCC/a", "--target", "COT/a")
    assert (status, outcomes(results)) == (2, ["error", "passed"])
    assert re.match(f"not begun: bench {down}: .*Permission denied", results[0]["reason"])


def test_an_agent_killed_in_mid_step_costs_one_case(lab):
    killed = threading.Event()

    def doomed(device, line):
        if line.endswith(b".1"):
            return echo(device, line)
        os.kill(pid_in(lab.root / "agent.pid"), signal.SIGKILL)
        return killed.set()

    lab.cases(4)
    lost = lab.bench("lost", doomed, command=agent_that_tells_its_pid(lab))
    lab.bench("sound", after(killed))
    status, results, errors = lab.run()
    (broken,) = (result for result in results if result["outcome"] != "passed")
    assert (status, broken["outcome"], broken["bench"]) == (2, "error", lost)
    assert "lost the agent" in broken["reason"]
    assert f"bench {lost}: lost the agent" in errors
    assert (broken["steps"][0]["outcome"], len(lab.frames)) == ("passed", 3 * 3 + 2)


def test_a_case_whose_agent_is_lost_after_its_last_command_does_not_pass(lab, tree):
    body = """
        t.open_serial("loop://", fail_on=["PANIC"])
        os.kill(int(open("agent.pid").read()), 9)
    """
    tree(procedure(body, top="import os"))
    lab.bench("a", command=agent_that_tells_its_pid(lab))
    status, (result,), _ = lab.run()
    assert (status, result["outcome"], result["steps"][0]["outcome"]) == (2, "error", "passed")
    assert "lost the agent" in result["reason"]


def test_a_secret_that_an_agent_s_command_prints_is_masked(lab, tree, monkeypatch):
    monkeypatch.setenv("RIG_TOKEN", "hunter2-hunter3")
    tree({"a.yaml": case(ask("$TOKEN"), parameters={"TOKEN": {"env": "RIG_TOKEN"}})})
    lab.bench("a", command=["sh", "-c", "echo refused $RIG_TOKEN >&2"])
    status, (result,), errors = lab.run()
    assert (status, "refused" in result["reason"], "refused" in errors) == (2, True, True)
    assert "hunter" not in result["reason"] + errors


@pytest.mark.parametrize("remote", [False, True], ids=["local", "agent"])
def test_a_killed_controller_frees_its_bench_and_keeps_its_steps(lab, remote):
    lab.cases(3)
    settings = {"command": agent_that_tells_its_pid(lab)} if remote else {}
    name = lab.bench("a", unless(b"c1.2", lambda: run.kill()), **settings)
    run = lab.start()
    run.wait()
    with LocalDriver() as local:
        eventually(lambda: not local.lock(name, "next"))
    if remote:
        eventually(lambda: is_gone(pid_in(lab.root / "agent.pid")))
    results = lab.stored()
    assert outcomes(results) == ["passed", "error", "error"]
    assert results[1]["steps"][0]["outcome"] == "passed"
    assert lab.frames == ["c0.1", "c0.2", "c0.clean", "c1.1", "c1.2"]


@pytest.mark.parametrize("settings", [{}, {"command": AGENT}], ids=["local", "agent"])
def test_a_second_run_waits_and_says_for_whom(lab, settings):
    lab.cases(1)
    name = lab.bench("a", **settings)
    with LocalDriver() as first:
        first.lock(name, "the nightly run")
        second = lab.start()
        assert second.stderr.readline() == f"scenario: bench {name}: waiting for the nightly run\n"
        assert lab.frames == []
    assert finish(second)[0] == 0


def test_a_run_does_not_wait_for_a_bench_that_it_no_longer_needs(lab):
    lab.cases(2)
    held, _ = lab.bench("held"), lab.bench("free")
    with LocalDriver() as other:
        other.lock(held, "the nightly run")
        assert lab.run()[0] == 0


def test_ctrl_c_cleans_up_on_every_bench(lab):
    def hang(device, line):
        if line.endswith(b".clean"):
            echo(device, line)

    lab.cases(3)
    lab.bench("a", hang)
    lab.bench("b", hang, command=AGENT)
    run = lab.start()
    eventually(lambda: len(lab.frames) == 2)
    run.send_signal(signal.SIGINT)
    assert finish(run)[0] == 130
    assert sorted(lab.frames) == ["c0.1", "c0.clean", "c1.1", "c1.clean"]
    assert outcomes(lab.stored()) == ["error"] * 3


def test_ctrl_c_reaches_a_procedure_in_the_middle_of_its_own_code(lab):
    lab.procedure(COMPUTES)
    lab.bench("a")
    lab.bench("b", command=AGENT)
    run = lab.start()
    eventually((lab.root / "computing").exists)
    run.send_signal(signal.SIGINT)
    assert (finish(run)[0], lab.frames) == (130, ["begun", "clean"])


def test_a_second_ctrl_c_ends_the_cleanup_on_every_bench(lab):
    lab.cases(2)
    lab.bench("a", lambda device, line: None)
    lab.bench("b", lambda device, line: None, command=AGENT)
    run = lab.start()
    eventually(lambda: len(lab.frames) == 2)
    run.send_signal(signal.SIGINT)
    eventually(lambda: len(lab.frames) == 4)
    time.sleep(0.6)  # or the two would be one stop
    run.send_signal(signal.SIGINT)
    assert finish(run)[0] == 130
    assert [result["steps"][2]["reason"] for result in lab.stored()] == ["interrupted"] * 2


@pytest.mark.parametrize("settings", [{}, {"command": AGENT}], ids=["local", "agent"])
def test_a_bench_with_its_device_unplugged_does_not_take_every_case(lab, settings):
    lab.cases(5)
    broken, sound = lab.bench("broken", port="/dev/ttyNONE", **settings), lab.bench("sound")
    with LocalDriver() as other:
        other.lock(sound, "the nightly run")
        run = lab.start()
        assert any(f"{broken}: its SERIAL_PORT cannot be opened" in line for line in run.stderr)
    assert outcomes(finish(run)[1]) == ["error"] + ["passed"] * 4


def test_an_unplugged_bench_still_tries_what_no_other_can_take(lab):
    lab.cases(3)
    lab.bench("broken", port="/dev/ttyNONE", targets=["CCC/a"])
    lab.bench("sound", targets=["COT/a"])
    _, results, _ = lab.run("--target", "CCC/a", "--target", "COT/a")
    assert outcomes(results) == ["error", "passed"] * 3
    assert all("/dev/ttyNONE is missing" in result["reason"] for result in results[::2])


def test_a_parameter_of_the_wrong_kind_names_its_bench_and_file(lab, cli):
    name = lab.bench("a", **{"parameters.PINS": [1, 2]})
    refused = cli("benches", "-t", lab.root)
    assert refused.exit_code == 2
    assert re.search(f"scenario.toml:\\d: settings: bench.{name}: .*PINS", refused.stderr)


def test_a_terminal_shows_a_row_for_each_bench(lab):
    shown = threading.Event()
    lab.cases(2)
    names = [lab.bench(name, after(shown)) for name in "ab"]
    ours, theirs = os.openpty()
    command, screen = [SCENARIO, "run", "--bench", "all"], ""
    environment = {**os.environ, "TERM": "xterm", "NO_COLOR": "1"}
    with subprocess.Popen(command, cwd=lab.root, env=environment, stdout=theirs, stderr=theirs):
        os.close(theirs)
        with open(ours, "rb", buffering=0) as terminal, suppress(OSError):
            while chunk := terminal.read(4096):
                screen += re.sub(r"\x1b\[[0-9;?]*\w", "", chunk.decode(errors="ignore"))
                if all(re.search(rf"{name} +0 +c[01]", screen) for name in names):
                    shown.set()
    assert shown.is_set()
    assert "0/2" in screen
    assert re.search(rf"{names[1]} +0 +c[01] +\r\n", screen)  # room for the echo of Ctrl-C
    assert "2 passed" in screen
    assert len(re.findall(r"[\r\n]passed +c[01] ", screen)) == 2  # not run into the rows


def test_benches_shows_each_one(lab, ssh, cli):
    up, down = lab.bench("up", ssh="rig", targets=["cot/x"]), lab.bench("down", ssh="closed")
    text = cli("benches", "-t", lab.root)
    assert text.exit_code == 2
    assert re.search(f"{up}: reachable\n  system .*Linux.*\n  targets  COT/x\n", text.stdout)
    assert re.search(f"{down}: unreachable: .*Connection refused", text.stdout)
    one = cli("benches", "local", "-t", lab.root, "--format", "json")
    (local,) = json.loads(one.stdout)["benches"]
    assert (one.exit_code, local["reachable"], local["system"]["system"]) == (0, True, "Linux")


def test_ctrl_c_ends_a_look_at_a_bench_that_does_not_answer(lab):
    lab.bench("mute", command=["sh", "-c", "echo $$ > pid; cat > /dev/null"])
    look = lab.call("benches", prelude="link.PATIENCE = 3600")
    peer = pid_in(lab.root / "pid")
    look.send_signal(signal.SIGINT)
    assert (finish(look)[0], is_gone(peer)) == (130, True)


def test_the_longest_case_by_history_goes_first_on_several_benches(lab):
    def slow(device, line):
        time.sleep(1 if line == b"c2.1" else 0)
        echo(device, line)

    lab.cases(3)
    held, _ = lab.bench("held"), lab.bench("free", slow)
    with LocalDriver() as other:
        other.lock(held, "the nightly run")
        runs = [lab.run()[1] for _ in range(2)]
    firsts = [min(results, key=lambda one: one["started"])["capability"] for results in runs]
    assert firsts == ["c0", "c2"]


@pytest.mark.parametrize("settings", [{}, {"command": AGENT}], ids=["local", "agent"])
def test_a_silent_bench_that_is_alone_goes_on(lab, settings):
    for name in "abcde":
        step = ask(name, timeout_ms=60_000 if name == "e" else 50)
        (lab.root / f"{name}.yaml").write_text(case(step, id=name))
    lab.bench("a", port="pty:read line; test $line != e || echo yes; sleep 99", **settings)
    _, results, errors = lab.run()
    assert (outcomes(results), errors) == ([*["failed"] * 4, "passed"], "")


@pytest.mark.parametrize("settings", [{}, {"command": AGENT}], ids=["local", "agent"])
def test_after_three_silent_cases_in_a_row_a_bench_leaves_the_rest_to_another(lab, settings):
    for name in "abcdefgh":
        step = ask(name, timeout_ms=60_000 if name in "cgh" else 50)
        (lab.root / f"{name}.yaml").write_text(case(step, id=name))
    port = "pty:read line; test $line != c || echo yes; sleep 99"
    silent = lab.bench("silent", port=port, **settings)
    sound = lab.bench("sound", port="pty:read line; echo yes; sleep 99")
    with LocalDriver() as other:
        other.lock(sound, "the nightly run")
        run = lab.start()
        assert any(f"{silent}: 3 cases in a row timed out" in line for line in run.stderr)
    results = finish(run)[1]
    assert outcomes(results) == [*["failed"] * 2, "passed", *["failed"] * 3, "passed", "passed"]
    assert [result["bench"] for result in results] == [silent] * 6 + [sound] * 2


def test_a_silent_bench_takes_the_rest_once_the_other_is_lost(lab):
    for name in "abcde":
        step = ask(name, timeout_ms=60_000 if name == "e" else 50)
        (lab.root / f"{name}.yaml").write_text(case(step, id=name))
    silent = lab.bench("silent", port="pty:read line; test $line != e || echo yes; sleep 99")
    lab.bench("lost", command=["sh", "-c", "until test -e give_up; do sleep 0.01; done; exit 1"])
    run = lab.start(prelude="link.PATIENCE = 3600")
    assert any(f"{silent}: 3 cases in a row timed out" in line for line in run.stderr)
    with LocalDriver() as other:  # it is free while it stands back
        eventually(lambda: not other.lock(silent, "the nightly run"))
    (lab.root / "give_up").touch()
    assert outcomes(finish(run)[1]) == [*["failed"] * 4, "passed"]
