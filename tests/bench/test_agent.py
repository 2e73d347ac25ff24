"""The agent and its driver when the other side, or the way to it, goes wrong."""

import json
import os
import signal
import subprocess
import threading
from contextlib import contextmanager
from queue import SimpleQueue

import pytest
import serial

from scenario.bench import link, remote
from scenario.bench.driver import BenchError
from scenario.bench.local import LocalDriver
from scenario.bench.remote import AgentDriver, ssh_command
from scenario.bench.requests import GetSystemInfo, OpenSerial, SerialWrite, Shell
from tests.support.rig import AGENT, HURRY, eventually, is_gone, scenario_after

GREET = """echo '{"agent":"scenario","protocol":3}'; read request; """


def is_free(port):
    try:
        serial.Serial(port, exclusive=True).close()
    except serial.SerialException:
        return False
    return True


@contextmanager
def bare_agent(prelude=""):
    """An agent, and a function that sends it one request and returns the answer."""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([*scenario_after(prelude), "agent"], text=True, **pipes) as process:

        def ask(command, **fields):
            request = {"id": 1, "command": command, "fields": fields}
            print(json.dumps(request), file=process.stdin, flush=True)
            return next(m for m in map(json.loads, process.stdout) if "id" in m)

        yield process, ask


@pytest.mark.parametrize(
    ("host", "cause"),
    [
        ("closed", "Connection refused"),
        ("stranger", "Permission denied"),
        ("impostor", "Host key verification failed"),
        ("unknown", "Host key verification failed"),
        ("bare", "scenario is not installed there"),
    ],
)
def test_ssh_faults_name_their_cause(ssh, host, cause):
    with pytest.raises(BenchError, match=f"cannot reach the agent: .*{cause}"):
        AgentDriver(ssh_command(host)).__enter__()


def test_a_remote_command_in_the_settings_of_ssh_gives_way(ssh):
    with AgentDriver(ssh_command("tmux")) as driver:
        assert driver.execute(Shell("echo hi")).data == b"hi\n"


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("""echo '{"agent":"scenario","protocol":1,"version":"9"}'; cat""", "version mismatch"),
        ("echo broken >&2; exit 3", r"sh ended with status 3 \(broken\)"),
        ("(echo why; echo; echo so) >&2", r"\(why; so\)"),
        ("no-such-wrapper", "sh ended with status 127 .*no-such-wrapper"),
        ("head -c 40000000 /dev/zero", "garbage on the stream: a line of over 32 MiB"),
        (GREET + "echo Segmentation fault; cat", "lost the agent: garbage on the stream"),
        (GREET + """echo '{"id":7,"reply":{}}'; cat""", "an answer to nothing"),
        (GREET + """echo '{"id":1,"reply":{"data":"!"}}'; cat""", "garbage on the stream"),
        (GREET + """printf '{"id":1,"re'""", "lost the agent: sh ended with status 0"),
    ],
)
def test_a_peer_that_is_no_sound_agent(script, cause):
    with pytest.raises(BenchError, match=cause), AgentDriver(["sh", "-c", script]) as driver:
        driver.execute(GetSystemInfo())


@pytest.mark.parametrize("script", ["cat > /dev/null", "while read beat; do echo banner; done"])
def test_a_peer_that_never_greets(monkeypatch, script):
    monkeypatch.setattr(link, "PATIENCE", 0.2)
    with pytest.raises(BenchError, match=r"cannot reach the agent: silent for 0\.2 s"):
        AgentDriver(["sh", "-c", script]).__enter__()


def test_a_peer_that_has_a_heartbeat_but_never_answers(monkeypatch):
    with AgentDriver(["sh", "-c", GREET + "while read beat; do echo {}; done"]) as driver:
        monkeypatch.setattr(remote, "OVERDUE_MS", 100)
        with pytest.raises(BenchError, match="its answer is long overdue"):
            driver.execute(GetSystemInfo())


def test_a_command_that_is_not_there():
    with pytest.raises(BenchError, match=r"cannot start the agent: .*no-such-program"):
        AgentDriver(["no-such-program"]).__enter__()


def test_a_banner_need_not_be_text_or_end_its_line():
    script = rf"printf 'Welcome\r\n{{}}\n\377 no line end'; exec {' '.join(AGENT)}"
    with AgentDriver(["sh", "-c", script]) as driver:
        assert driver.execute(Shell("echo hi")).data == b"hi\n"


@pytest.mark.parametrize(
    ("command", "victim"),
    [(AGENT, "agent"), (ssh_command("rig"), "agent"), (ssh_command("rig"), "ssh")],
    ids=["agent on a pipe", "agent over ssh", "ssh"],
)
def test_a_kill_in_mid_step_leaves_nothing_behind(ssh, device, bench_name, command, victim):
    with AgentDriver(command) as driver:
        driver.lock(bench_name(), "me")
        child, agent = map(int, driver.execute(Shell("sleep 300 & echo $! $PPID")).data.split())
        pid = agent if victim == "agent" else driver._process.pid
        rig = device(lambda device, line: os.kill(pid, signal.SIGKILL))
        driver.execute(OpenSerial(rig.port))
        for _ in range(2):
            with pytest.raises(BenchError, match="lost the agent"):
                driver.execute(SerialWrite(b"once\n", timeout_ms=300_000))
    eventually(lambda: is_gone(child) and is_gone(agent) and is_free(rig.port))
    assert rig.frames == [b"once"]
    with LocalDriver() as local:
        assert local.lock(bench_name(), "next") == ""


def test_a_connection_frozen_in_mid_step(ssh, device, monkeypatch):
    def freeze(device, line):
        os.kill(driver._process.pid, signal.SIGSTOP)
        monkeypatch.setattr(link, "PATIENCE", 0.5)

    with AgentDriver(ssh_command("rig")) as driver:
        child = int(driver.execute(Shell("sleep 300 & echo $!")).data)
        rig = device(freeze)
        driver.execute(OpenSerial(rig.port))
        with pytest.raises(BenchError, match="lost the agent: silent for"):
            driver.execute(SerialWrite(b"once\n", timeout_ms=300_000))
    eventually(lambda: is_gone(child) and is_free(rig.port))
    assert rig.frames == [b"once"]


def test_heartbeats_carry_a_link_that_outlasts_the_patience(monkeypatch):
    monkeypatch.setattr(link, "PATIENCE", 1.0)
    echoed, beats, delivered = SimpleQueue(), [], []
    ours = link.Link(
        iter(echoed.get, None),
        lambda beat: echoed.put(beat) or beats.append(beat),
        delivered.append,
    )
    eventually(lambda: len(beats) > 12 or delivered)
    ours.close()
    assert delivered == []
    echoed.put(None)


def test_the_agent_keeps_up_its_heartbeat_during_a_step():
    with bare_agent() as (agent, ask):
        ask("end_case")
        print(
            '{"id":2,"command":"shell","fields":{"script":"sleep 300"}}',
            file=agent.stdin,
            flush=True,
        )
        assert agent.stdout.readline() == "{}\n"


@pytest.mark.parametrize(
    ("controller", "status", "words"),
    [("ends", 0, ""), ("babbles", 2, "garbage"), ("freezes", 2, "silent for")],
)
def test_the_agent_tidies_up_without_its_controller(tmp_path, controller, status, words):
    with bare_agent() as (agent, ask):
        ask("shell", script=f"sleep 300 & echo $! > {tmp_path}/pid")
        print('{"id":2,"command":"shell","fields":{"script":"sleep 300"}}', file=agent.stdin)
        late = {"id": 3, "command": "shell", "fields": {"script": f"touch {tmp_path}/late"}}
        print(json.dumps(late), file=agent.stdin, flush=True)
        if controller == "ends":
            agent.stdin.close()
        elif controller == "babbles":
            print("nonsense", file=agent.stdin, flush=True)
        else:
            agent.send_signal(HURRY)
        assert agent.wait() == status
        assert words in agent.stderr.read()
        if controller == "freezes":
            assert "the agent lost its controller: silent for" in agent.stdout.read()
    eventually(lambda: is_gone(int((tmp_path / "pid").read_text())))
    assert not (tmp_path / "late").exists()


def test_the_agent_loads_only_the_bench():
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    with bare_agent(report) as (agent, ask):
        assert "reply" in ask("get_serial_ports")
        loaded = set(agent.communicate()[1].split())
    ours = {name for name in loaded if name.startswith("scenario.") and ".bench" not in name}
    assert {name.split(".")[1] for name in ours} == {"cli", "core"}
    assert not loaded & {"yaml", "pydantic", "jinja2", "rich", "markdown_it", "sqlite3"}


def test_a_lock_names_its_holder_and_is_shared_with_local_runs(bench_name):
    name = bench_name("../a rig")
    with LocalDriver() as local:
        with AgentDriver(AGENT) as remote:
            assert remote.lock(name, "first") == ""
            assert local.lock(name, "second") == "first"
            assert local.lock(bench_name("other"), "second") == ""
        assert local.lock(name, "second") == ""


def test_no_thread_outlives_the_driver():
    before = set(threading.enumerate())
    with AgentDriver(AGENT) as driver:
        driver.execute(GetSystemInfo())
    eventually(lambda: set(threading.enumerate()) <= before)
