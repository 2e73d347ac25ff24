"""Kinds of port, and replies under any fragmentation."""

import os
import signal
import socket
import subprocess
import termios
import threading
import tracemalloc
from contextlib import nullcontext
from types import SimpleNamespace

import pytest
import serial
from serial import rfc2217
from serial.tools import list_ports
from serial.tools.list_ports_common import ListPortInfo

from scenario.bench.driver import MAX_REPLY_BYTES, BenchError
from scenario.bench.local import LocalDriver
from scenario.bench.ports import usb
from scenario.bench.requests import OpenSerial, SerialWrite, Shell
from tests.support.rig import echo, is_gone


@pytest.fixture
def driver(tmp_path):
    with LocalDriver(tmp_path) as local:
        yield local


@pytest.fixture
def adapters(device, monkeypatch):
    """Real terminals, listed as the system would list USB adapters."""
    listed, devices = [], []
    for number, location in [("A1", "1-1"), ("B2", "1-2:1.0"), ("B2", "1-2:1.1")]:
        devices.append(device(echo))
        listed.append(info := ListPortInfo(devices[-1].port))
        info.vid, info.pid, info.serial_number, info.location = 0x403, 0x601A, number, location
    monkeypatch.setattr(list_ports, "comports", lambda: listed)
    return devices


@pytest.mark.parametrize(
    ("port", "index"), [("usb:0403:601a:A1", 0), ("USB:0x403:601A:b2:0", 1), ("usb:403:601a::1", 2)]
)
def test_a_usb_id_finds_its_adapter(driver, adapters, port, index):
    driver.execute(OpenSerial(port))
    driver.execute(SerialWrite(b"hi\n", until=b"\n"))
    assert adapters[index].frames == [b"hi"]


@pytest.mark.parametrize("spoilt_scans", [1, 100])
def test_a_device_that_leaves_during_a_scan(driver, adapters, monkeypatch, spoilt_scans):
    scans, sound = iter(range(1000)), list_ports.comports

    def scan():
        return int(None, 16) if next(scans) < spoilt_scans else sound()  # as pyserial fails

    monkeypatch.setattr(list_ports, "comports", scan)
    with pytest.raises(BenchError, match="keep leaving") if spoilt_scans > 1 else nullcontext():
        driver.execute(OpenSerial("usb:0403:601a:A1"))
        assert driver.execute(SerialWrite(b"hi\n", length=3)).data == b"hi\n"


@pytest.mark.parametrize(
    ("port", "message"),
    [
        ("usb:0403:601a:B2", r"ambiguous: .*\(usb:0403:601a:B2:1\)"),
        ("usb:0403:6001", "is missing"),
        ("usb:ftdi", "not of the form usb:VID:PID"),
        ("nothing://here", "cannot be opened"),
        ("loop://?bad=1", "cannot be opened"),
        ("socket://127.0.0.1", "cannot be opened"),
        ("hwgrep://(", "cannot be opened"),
        ("/dev/null", "cannot be opened"),
        ("a\0b", "cannot be opened"),
        ("", "is missing"),
    ],
)
def test_a_port_that_cannot_be_opened(driver, adapters, port, message):
    with pytest.raises(BenchError, match=message):
        driver.execute(OpenSerial(port))


@pytest.mark.parametrize("bad", [{"parity": "X"}, {"bytesize": 9}, {"baudrate": 2**40}], ids=str)
def test_bad_line_settings(driver, device, bad):
    with pytest.raises(BenchError, match="cannot be opened"):
        driver.execute(OpenSerial(device().port, **bad))


def test_a_forbidden_port(driver, device):
    os.chmod(port := device().port, 0)
    user = os.geteuid()
    os.seteuid(user or 65534)  # nothing is forbidden to root
    try:
        with pytest.raises(BenchError, match="is forbidden"):
            driver.execute(OpenSerial(port))
    finally:
        os.seteuid(user)


def test_opening_again_changes_the_settings(driver, device):
    port = device().port
    driver.execute(OpenSerial(port, dtr=False, rts=False))
    driver.execute(OpenSerial(port, baudrate=9600, stopbits=2, rtscts=True))
    _, _, flags, _, speed, *_ = termios.tcgetattr(seen := os.open(port, os.O_RDONLY | os.O_NOCTTY))
    os.close(seen)
    wanted = termios.CSTOPB | termios.CRTSCTS
    assert (speed, flags & wanted) == (termios.B9600, wanted)


def test_a_socket_gives_a_megabyte_and_then_hangs_up(driver):
    def serve():
        with server.accept()[0] as peer:
            peer.recv(2)
            peer.sendall(b"x" * 2**20 + b"\n")

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve).start()
        driver.execute(OpenSerial(f"socket://127.0.0.1:{server.getsockname()[1]}"))
        assert len(driver.execute(SerialWrite(b"go", until=b"\n")).data) == 2**20 + 1
        with pytest.raises(BenchError, match="was lost"):
            driver.execute(SerialWrite(b""))


@pytest.mark.filterwarnings("ignore::DeprecationWarning:serial")
def test_rfc2217(driver):
    def serve():
        with server.accept()[0] as peer, serial.serial_for_url("loop://") as settings:
            manager = rfc2217.PortManager(settings, SimpleNamespace(write=peer.sendall))
            while data := peer.recv(4096):
                peer.sendall(b"".join(manager.escape(b"".join(manager.filter(data)))))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        driver.execute(OpenSerial(f"rfc2217://127.0.0.1:{server.getsockname()[1]}"))
        payload = bytes(range(256))
        assert driver.execute(SerialWrite(payload, until=b"\xff")).data == payload


def test_a_closed_socket(driver, closed_port):
    with pytest.raises(BenchError, match="refused"):
        driver.execute(OpenSerial(f"socket://127.0.0.1:{closed_port}"))


def test_scripts_and_simulators_run_from_the_root(driver, tmp_path):
    driver.execute(OpenSerial("pty:pwd; cat"))
    assert driver.execute(SerialWrite(b"", until=b"\n")).data == f"{tmp_path}\n".encode()
    assert driver.execute(Shell("pwd")).data == f"{tmp_path}\n".encode()


def test_memory_stays_flat_under_a_flood(driver):
    driver.execute(OpenSerial("pty:read _; head -c 40000000 /dev/zero; echo; cat"))
    tracemalloc.start()
    try:
        assert driver.execute(Shell("head -c 100000000 /dev/zero")).truncated
        assert driver.execute(SerialWrite(b"\n", until=b"\n", timeout_ms=120_000)).truncated
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 7 * MAX_REPLY_BYTES


def test_no_descriptor_outlives_its_case(driver, device):
    port = device().port

    def case():
        for command in (Shell("true"), OpenSerial("pty:cat"), OpenSerial(port)):
            driver.execute(command)
        driver.end_case()
        return len(os.listdir("/proc/self/fd"))

    assert case() + 10 > [case() for _ in range(20)][-1]


def test_a_closed_port_is_free_though_a_forked_child_still_has_it(device):
    """So it is for a moment whenever another bench's thread starts a script."""
    port = device(echo).port

    def descriptors():
        return {number for number in range(1024) if os.isatty(number)}

    before = descriptors()
    with LocalDriver() as driver:
        driver.execute(OpenSerial(port))
        (inherited,) = map(os.dup, descriptors() - before)
        driver.end_case()
        try:
            driver.execute(OpenSerial(port))
        finally:
            os.close(inherited)
        assert driver.execute(SerialWrite(b"x", wants_reply=False)).failure == ""


def test_ctrl_c_just_as_a_script_starts_leaves_no_process(monkeypatch):
    popen, started = subprocess.Popen, []

    def interrupted(*arguments, **options):
        started.append(popen(*arguments, **options))
        signal.raise_signal(signal.SIGINT)
        return started[-1]

    usual = signal.signal(signal.SIGINT, signal.default_int_handler)
    with LocalDriver() as driver:
        driver.execute(Shell("true"))  # which starts the guard
        monkeypatch.setattr(subprocess, "Popen", interrupted)
        with pytest.raises(KeyboardInterrupt):
            driver.execute(Shell("sleep 60"))
    signal.signal(signal.SIGINT, usual)
    assert is_gone(started[0].pid)


LISTINGS = {
    "Linux": [
        ("/dev/ttyUSB0", 0x403, "A50285BI", "1-1", "usb:0403:6001:A50285BI"),
        ("/dev/ttyUSB1", 0x403, "FT12", "1-2:1.0", "usb:0403:6001:FT12:0"),
        ("/dev/ttyUSB2", 0x403, "FT12", "1-2:1.1", "usb:0403:6001:FT12:1"),
        ("/dev/ttyUSB3", 0x1A86, None, "1-3.1", "usb:1a86:6001:@1-3.1"),
        ("/dev/ttyUSB4", 0x1A86, None, "1-3.2", "usb:1a86:6001:@1-3.2"),
        ("/dev/ttyUSB5", 0x10C4, "0001", "1-4", "usb:10c4:6001:@1-4"),
        ("/dev/ttyUSB6", 0x10C4, "0001", "1-5", "usb:10c4:6001:@1-5"),
        ("/dev/ttyUSB7", 0x303A, "F4:12:FA:10", "1-6:1.0", "usb:303a:6001:F4:12:FA:10"),
        ("/dev/ttyUSB8", 0x67B, None, "1-7", "usb:067b:6001"),
    ],
    "Windows": [
        ("COM3", 0x403, "A50285BIA", None, "usb:0403:6001:A50285BI"),
        ("COM4", 0x403, "FT12A", None, "usb:0403:6001:FT12:0"),
        ("COM5", 0x403, "FT12B", None, "usb:0403:6001:FT12:1"),
        ("COM6", 0x483, "CDCA", "1-2:x.0", "usb:0483:6001:CDCA:0"),
        ("COM7", 0x483, "CDCA", "1-2:x.2", "usb:0483:6001:CDCA:2"),
        ("COM8", 0x1A86, "", None, None),
        ("COM9", 0x1A86, "", None, None),
    ],
    "macOS": [
        ("/dev/cu.usbmodem1421", 0x483, "CDCA", "20-2", "usb:0483:6001:CDCA:0"),
        ("/dev/cu.usbmodem1423", 0x483, "CDCA", "20-2", "usb:0483:6001:CDCA:2"),
        ("/dev/cu.usbserial-FT120", 0x403, "FT12", "20-1", "usb:0403:6001:FT12:0"),
        ("/dev/cu.usbserial-FT121", 0x403, "FT12", "20-1", "usb:0403:6001:FT12:1"),
    ],
}


@pytest.mark.parametrize("system", LISTINGS)
def test_each_adapter_has_a_name_of_its_own_that_is_the_same_on_every_system(system, monkeypatch):
    listed = []
    for device, vid, number, location, _ in LISTINGS[system]:
        listed.append(info := ListPortInfo(device))
        info.vid, info.pid, info.serial_number, info.location = vid, 0x6001, number, location
    monkeypatch.setattr(list_ports, "comports", lambda: listed[::-1])
    names = {port["device"]: port["name"] for port in usb.describe_ports()}
    assert names == {device: name for device, *_, name in LISTINGS[system]}
    assert all(usb.find_device(name) == device for device, name in names.items() if name)
    if system == "Windows":
        assert usb.find_device("usb:0403:6001:FT12B") == "COM5"
