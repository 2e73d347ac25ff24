"""What every driver does: the local one, and the agent over a pipe and over OpenSSH."""

import json
import os
import platform
import signal
import time
from contextlib import ExitStack

import pytest
import serial

from scenario.bench.driver import MAX_REPLY_BYTES, BenchError
from scenario.bench.local import LocalDriver
from scenario.bench.remote import AgentDriver, ssh_command
from scenario.bench.requests import (
    CloseSerial,
    GetSerialPorts,
    GetSystemInfo,
    OpenSerial,
    SerialWrite,
    Shell,
)
from tests.support.rig import AGENT, echo, eventually, is_gone, pid_in

LINE = b"\n"
INTERRUPT_WHEN = []


def checkpoint():
    if INTERRUPT_WHEN and INTERRUPT_WHEN[0]():
        INTERRUPT_WHEN.clear()
        raise KeyboardInterrupt


@pytest.fixture(scope="module", params=["local", "pipe", "ssh"])
def connected(request):
    """One driver serves all these tests, as it serves all the cases of a run."""
    if request.param == "local":
        driver = LocalDriver(checkpoint=checkpoint)
    elif request.param == "pipe":
        driver = AgentDriver(AGENT, checkpoint=checkpoint)
    else:
        ssh = str(request.getfixturevalue("sshd") / "ssh")
        driver = AgentDriver((ssh, *ssh_command("rig")[1:]), checkpoint=checkpoint)
    with driver:
        yield driver


@pytest.fixture
def driver(connected):
    yield connected
    connected.end_case()
    assert not connected.lost


@pytest.fixture
def attach(driver, device, tmp_path_factory):
    def open_device(*behave):
        made = device(*behave)
        # Terminals' names are used again, and a port's name carries the replies that it owes.
        (link := tmp_path_factory.mktemp("device") / "port").symlink_to(made.port)
        made.port = str(link)
        driver.execute(OpenSerial(made.port))
        return made

    return open_device


def test_a_script_gives_its_output_and_status(driver):
    reply = driver.execute(Shell(r"printf 'a\0\377'; echo oops >&2; exit 3"))
    assert (reply.data, reply.stderr, reply.exit_code) == (b"a\0\xff", b"oops\n", 3)
    assert (reply.failure, reply.truncated) == ("", False)


@pytest.mark.parametrize(
    ("script", "exit_code", "output"),
    [
        ("false; echo on", 1, b""),
        ("cat; echo no input", 0, b"no input\n"),
        ("echo a b | awk '{print $1}'", 0, b"a\n"),
        ("kill -TERM $$", 128 + signal.SIGTERM, b""),
        ("-x", 127, b""),
        ("", 0, b""),
    ],
)
def test_scripts_run_in_sh_e(driver, script, exit_code, output):
    reply = driver.execute(Shell(script))
    assert (reply.exit_code, reply.data) == (exit_code, output)


def test_values_are_data_and_on_no_command_line(driver):
    value = "a  'b' \"c\"; $(echo d) `e` \\ ключ\n"
    reply = driver.execute(Shell('printf %s "$V"; cat /proc/$$/cmdline >&2; :', {"V": value}))
    assert reply.data == value.encode()
    assert b"printf" in reply.stderr
    assert "ключ".encode() not in reply.stderr


@pytest.mark.parametrize("value", ["a\0b", "a" * 2**21], ids=["nul", "huge"])
def test_a_value_that_no_environment_can_hold_is_an_error(driver, value):
    with pytest.raises(BenchError, match="cannot start sh"):
        driver.execute(Shell("true", {"V": value}))


@pytest.mark.parametrize("wrapper", ["", "setsid", "timeout 300", "nohup"])
def test_a_timeout_kills_the_whole_tree(driver, tmp_path, wrapper):
    script = f"echo begun; {wrapper} sh -c 'echo $$ > {tmp_path}/pid; exec sleep 300' & wait"
    for timeout_ms in (200, 2000, 20_000):  # longer only when the machine is slow to start it
        reply = driver.execute(Shell(script, timeout_ms=timeout_ms))
        if (tmp_path / "pid").exists() and (tmp_path / "pid").read_text():
            break
    assert reply.failure == f"the script did not end within {timeout_ms} ms"
    assert (reply.data, reply.exit_code) == (b"begun\n", None)
    eventually(lambda: is_gone(pid_in(tmp_path / "pid")))


def test_a_child_in_the_background_lives_until_the_case_ends(driver):
    reply = driver.execute(Shell("sleep 300 & echo $!"))
    assert (reply.failure, is_gone(int(reply.data))) == ("", False)
    driver.end_case()
    eventually(lambda: is_gone(int(reply.data)))


def test_100_mb_of_output_is_cut(driver):
    reply = driver.execute(Shell("head -c 100000000 /dev/zero; head -c 5000000 /dev/zero >&2"))
    assert (len(reply.data), reply.truncated, reply.exit_code) == (MAX_REPLY_BYTES, True, 0)
    assert (len(reply.stderr), reply.stderr_truncated) == (MAX_REPLY_BYTES, True)


def test_output_of_exactly_the_cap_is_whole(driver):
    reply = driver.execute(Shell(f"head -c {MAX_REPLY_BYTES} /dev/zero"))
    assert (len(reply.data), reply.truncated) == (MAX_REPLY_BYTES, False)


def test_an_interrupted_script_is_killed_and_cleanup_can_run(driver, tmp_path):
    pid = tmp_path / "pid"
    INTERRUPT_WHEN.append(lambda: pid.exists() and pid.read_text())
    with pytest.raises(KeyboardInterrupt):
        driver.execute(Shell(f"echo $$ > {pid}; sleep 300", timeout_ms=300_000))
    assert driver.execute(Shell("echo cleaned")).data == b"cleaned\n"
    assert is_gone(pid_in(pid))


def test_an_interrupted_exchange_leaves_the_port_open_for_cleanup(driver, attach):
    device = attach(echo)
    INTERRUPT_WHEN.append(lambda: device.frames)
    with pytest.raises(KeyboardInterrupt):
        driver.execute(SerialWrite(b"a\n", until=b"never", timeout_ms=300_000))
    assert driver.execute(SerialWrite(b"reset\n", until=b"reset", settle_ms=0)).failure == ""


def test_the_system_and_its_ports(driver):
    assert json.loads(driver.execute(GetSystemInfo()).data)["hostname"] == platform.node()
    ports = json.loads(driver.execute(GetSerialPorts()).data)
    assert all(os.path.exists(port["device"]) for port in ports)


@pytest.mark.parametrize("end", [{"until": b"\r\n"}, {"length": 6}, {"idle_ms": 700}], ids=str)
def test_three_fragments_are_one_reply(driver, attach, end):
    def stutter(device, line):
        for fragment in (b"\x00\xff", b"ab\r", b"\n"):
            time.sleep(0.02)
            device.send(fragment)

    attach(stutter)
    reply = driver.execute(SerialWrite(b"go\n", **end))
    assert (reply.data, reply.failure) == (b"\x00\xffab\r\n", "")
    assert reply.elapsed_ms >= 40


def test_a_second_line_in_the_chunk_is_read_next(driver, attach):
    attach(lambda device, line: device.send(b"one\ntwo\n"))
    first = driver.execute(SerialWrite(b"go\n", until=LINE))
    assert (first.data, first.after) == (b"one\n", b"two\n")
    assert driver.execute(SerialWrite(b"", until=LINE)).data == b"two\n"


def test_old_bytes_are_recorded_and_answer_no_write(driver, attach):
    device = attach(lambda device, line: device.send(b"one\nOK\n" if line == b"go" else b""))
    driver.execute(SerialWrite(b"go\n", until=LINE))
    device.send_early(b"late OK\n")
    reply = driver.execute(SerialWrite(b"again\n", until=LINE, timeout_ms=200))
    assert (reply.before, reply.data) == (b"OK\nlate OK\n", b"")
    assert reply.failure == "no reply within 200 ms"


def test_bytes_left_from_the_previous_case_answer_nothing(driver, attach):
    device = attach()
    driver.end_case()
    device.send_early(b"OK\n")
    driver.execute(OpenSerial(device.port))
    assert driver.execute(SerialWrite(b"", until=LINE, timeout_ms=100)).data == b""


@pytest.mark.parametrize(
    ("end", "lack"),
    [({"until": LINE}, "without the end"), ({"length": 9}, "4 of 9 bytes")],
    ids=["until", "length"],
)
def test_half_a_reply_fails_and_is_kept(driver, attach, end, lack):
    attach().send_early(b"half")
    reply = driver.execute(SerialWrite(b"", timeout_ms=100, **end))
    assert reply.data == b"half"
    assert lack in reply.failure
    assert reply.elapsed_ms >= 99


@pytest.mark.parametrize("end", [{"until": LINE}, {"idle_ms": 5000}], ids=str)
def test_a_device_that_never_stops_fails_at_the_timeout(driver, attach, end):
    def babble(device, line):
        while device.plugged:
            device.send(b"x" * 4096)

    attach(babble)
    assert driver.execute(SerialWrite(b"go\n", length=1)).after  # it is under way
    reply = driver.execute(SerialWrite(b"", timeout_ms=100, **end))
    assert reply.failure.startswith("no complete reply within 100 ms")
    assert set(reply.data) == set(b"x")


def test_a_reply_past_the_cap_is_cut_and_still_ends(driver, attach):
    attach(lambda device, line: device.send(b"x" * MAX_REPLY_BYTES + b"yz\n"))
    reply = driver.execute(SerialWrite(b"go\n", until=LINE))
    assert (reply.data, reply.truncated, reply.failure) == (b"x" * MAX_REPLY_BYTES, True, "")


def test_a_device_unplugged_in_mid_step_is_an_error(driver, attach):
    device = attach(lambda device, line: device.unplug())
    with pytest.raises(BenchError, match=f"port {device.port} was lost"):
        driver.execute(SerialWrite(b"go\n"))
    driver.execute(CloseSerial())
    attach(echo)
    assert driver.execute(SerialWrite(b"next\n", until=LINE)).data == b"next\n"


def test_a_device_that_takes_nothing_fails_the_write(driver):
    with ExitStack() as stack:
        for descriptor in (ends := os.openpty()):
            stack.callback(os.close, descriptor)
        driver.execute(OpenSerial(os.ttyname(ends[1])))
        reply = driver.execute(SerialWrite(b"x" * 2**20, wants_reply=False, timeout_ms=200))
    assert reply.failure == "the port did not take the whole payload in 200 ms"


def test_a_missing_port(driver):
    with pytest.raises(BenchError, match="port /dev/ttyNONE is missing"):
        driver.execute(OpenSerial("/dev/ttyNONE"))


def test_a_busy_port_and_one_that_the_case_gave_back(driver, attach):
    device = attach()
    driver.end_case()
    with serial.Serial(device.port, exclusive=True), pytest.raises(BenchError, match="is busy"):
        driver.execute(OpenSerial(device.port))


def test_several_ports(driver, attach):
    first, second = attach(echo), attach(echo)
    with pytest.raises(BenchError, match="several ports are open"):
        driver.execute(SerialWrite(b"which\n"))
    driver.execute(SerialWrite(b"one\n", first.port, until=LINE))
    driver.execute(CloseSerial(first.port))
    driver.execute(SerialWrite(b"two\n", until=LINE))
    assert (first.frames, second.frames) == ([b"one"], [b"two"])
    with pytest.raises(BenchError, match="is not open"):
        driver.execute(SerialWrite(b"gone\n", first.port))


@pytest.mark.parametrize(("port", "size"), [("pty:cat", 2**20), ("loop://", 10_000)])
def test_every_byte_value_in_a_long_payload_comes_back(driver, port, size):
    payload = (bytes(range(256)) * 2**12)[:size]
    driver.execute(OpenSerial(port))
    assert driver.execute(SerialWrite(payload, length=size)).data == payload


def test_a_simulator_is_on_a_terminal_and_ends_with_its_port(driver):
    driver.execute(OpenSerial("pty:test -t 0; echo $$; exec sleep 300"))
    pid = int(driver.execute(SerialWrite(b"", until=LINE)).data)
    driver.execute(CloseSerial())
    assert is_gone(pid)


def test_a_simulator_gets_a_last_frame_that_wants_no_reply(driver, tmp_path):
    driver.execute(OpenSerial(f"pty:sleep 0.1; cat > {tmp_path}/got"))
    driver.execute(SerialWrite(b"bye", wants_reply=False))
    driver.end_case()
    assert (tmp_path / "got").read_bytes() == b"bye"


def test_a_simulator_that_dies_says_why(driver):
    driver.execute(OpenSerial("pty:echo no firmware >&2; exit 3"))
    with pytest.raises(BenchError, match=r"could not start.* ended with status 3") as lost:
        driver.execute(SerialWrite(b""))
    assert lost.value.arrived.data == b"no firmware\n"


def test_kept_ports_and_processes_outlive_cases_until_they_are_released(driver, attach):
    outer, child = attach(echo), int(driver.execute(Shell("sleep 300 & echo $!")).data)
    driver.keep()
    inner = attach(echo)
    driver.keep()
    own = attach(echo)
    driver.execute(CloseSerial())
    assert not driver.end_case().disturbed
    assert driver.execute(SerialWrite(b"a\n", inner.port, until=LINE)).data == b"a\n"
    driver.release()
    for closed in (own, inner):
        with pytest.raises(BenchError, match="is not open"):
            driver.execute(SerialWrite(b"b\n", closed.port))
    assert not driver.begin_case().disturbed
    driver.execute(CloseSerial(outer.port))
    assert (driver.end_case().disturbed, is_gone(child)) == (True, False)
    driver.release()
    assert not driver.begin_case().disturbed
    eventually(lambda: is_gone(child))


def test_a_kept_port_that_vanishes_is_reported(driver, attach):
    device = attach()
    driver.keep()
    device.unplug()
    eventually(lambda: driver.begin_case().disturbed)
    driver.release()


def test_traffic_is_followed_as_it_happens_and_reported_once(driver, attach):
    live = []
    driver.follow(live.append)
    attach(echo)
    reply = driver.execute(SerialWrite(b"hi\n", until=LINE))
    for passages in (live, reply.traffic):
        assert [(each.sent, each.data) for each in passages] == [(True, b"hi\n"), (False, b"hi\n")]
    assert driver.end_case().traffic == ()


def test_opening_waits_for_a_port_that_is_missing(driver, device, tmp_path):
    driver.execute(Shell(f"(sleep 0.2; ln -s {device().port} {tmp_path}/port) &"))
    assert driver.execute(OpenSerial(f"{tmp_path}/port", wait_ms=60_000)).failure == ""
