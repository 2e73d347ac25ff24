"""Whole runs against software that we did not write, sound and broken, locally and by the agent."""

import json
import random
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from scenario.bench.console.decoder import shown
from scenario.bench.local import LocalDriver
from scenario.bench.requests import Console, OpenSerial
from tests.support.rig import AGENT, eventually, free_port
from tests.support.writing import case, expect

U_BOOT = Path("/usr/lib/u-boot/qemu_arm/u-boot.bin")
QEMU = "qemu-system-arm -M virt -m 128 -display none -monitor none -nic none -serial stdio"
MODBUS_UNIT = Path(__file__).parents[1] / "support" / "modbus_unit.py"


def console(script, *assertions, **keys):
    return {"command": "console", "script": script, "assertions": assertions, **keys}


def write(script, *assertions, **keys):
    return {"command": "serial_write", "script": script, "assertions": assertions, **keys}


def read(*assertions, **keys):
    return {"command": "serial_read", "assertions": assertions, **keys}


def says(text):
    return expect("text", "equals", text)


@pytest.fixture(params=["local", "agent"])
def run_package(request, tree, run, bench_name):
    """Run cases, in the order given, after one setup. Gives their results by name."""
    name = bench_name()
    settings = f"[bench.{name}]\n" + f"command = {json.dumps(AGENT)}" * (request.param == "agent")

    def run_them(setup, **cases):
        files = {"scenario.toml": settings, "p/package.yaml": json.dumps({"setup": setup})}
        for number, (id_, steps) in enumerate(cases.items()):
            files[f"p/t{number:02}.yaml"] = case(*steps, id=id_)
        tree(files)
        answer = run(f"--bench={name}")
        assert answer.results, answer.output
        print(*(f"{one['capability']}: {one['reason']}" for one in answer.results), sep="\n")
        return {result["capability"]: result for result in answer.results}

    return run_them


def wrong(results):
    """The outcome of each case that did not pass."""
    return {name: one["outcome"] for name, one in results.items() if one["outcome"] != "passed"}


def test_u_boot(run_package, need):
    need("qemu-system-arm")
    if not U_BOOT.exists():
        need("u-boot-qemu")
    opening = {
        "command": "open_serial",
        "script": f"pty:echo >> boots; exec {QEMU} -bios {U_BOOT}",
        "prompt": "=> ",
        "exit_code_from": "echo $?",
        "fail_on": ["data abort", "undefined instruction"],
    }
    stop_autoboot = [read(until="stop autoboot"), write(" ", reply="none")]
    results = run_package(
        [opening, *stop_autoboot],
        sets=[console("setenv mark 7"), console("setexpr sum 2 + 3; echo $$sum", says("5"))],
        same_boot=[console("echo $$mark", says("7"))],
        prompt_in_mid_line=[console("crc32 0 100", expect("text", "matches", r"==> \w{8}$"))],
        expected_status=[console("false", expect("exit_code", "equals", "1"))],
        names_a_crash=[console("setenv words data abort")],
        resets=[write("reset\r", reply="none"), *stop_autoboot, console("echo $$mark", says(""))],
        bad_status=[console("setenv mark 8"), console("nosuch && echo FLASH_OK")],
        fresh_boot=[console("echo $$mark", says(""))],
        crashes=[write("md 0xf0000000 1\r", reply="none"), read(until="never")],
        boots_again=[console("version", expect("lines[0]", "starts_with", "U-Boot 20"))],
    )
    assert wrong(results) == {"bad_status": "failed", "crashes": "failed"}
    assert results["crashes"]["reason"].endswith("fail_on names: data abort")
    assert Path("boots").read_text() == "\n" * 3


@pytest.mark.parametrize(
    ("shell", "terminal"),
    [("bash --norc", "xterm"), ("bash --norc", "dumb"), ("busybox sh", "vt100")],
)
def test_a_linux_shell(run_package, need, shell, terminal):
    need(shell.split()[0])
    prompt = shlex.quote(r"\[\e[1;32m\]box\[\e[0m\]# ")
    opening = {
        "command": "open_serial",
        "script": f"pty:LC_ALL=C HISTFILE=history TERM={terminal} PS1={prompt} {shell} -i",
        "prompt": "box# ",
        "exit_code_from": "echo $?",
    }
    # Around the margin, a line editor draws parts of the line again.
    words = [
        random.Random(size).randbytes(150).hex()[:size] for size in (*range(68, 73), 150, 151, 300)
    ]
    log = "(until [ -e go ]; do sleep 0.05; done; echo '[ 1.5] usb 1-1: up'; touch told) &"
    results = run_package(
        [opening],
        colour=[console(r"printf 'load=\033[1m25\033[0m\n'", says("load=25"))],
        wraps=[console(f"echo {word}", says(word)) for word in words],
        wraps_slowly=[console(f"echo {words[5]}", says(words[5]), pace_ms=1)],
        log_between_replies=[
            console(log),
            {"command": "shell", "script": "touch go; until [ -e told ]; do sleep 0.05; done"},
            read(until="usb 1-1: up"),
            console("echo own", expect("lines[0]", "equals", "own")),
        ],
        ctrl_c=[
            write("sh -c 'echo begun; exec sleep 300'\r", until="begun\n"),
            write("\x03"),
            console("echo back", says("back")),
        ],
        no_line_end=[console("printf abc", says("abc"))],
        hidden_error=[
            console(r"printf 'ERR\033[31mOR: flash\n'", expect("text", "not_contains", "ERROR"))
        ],
        only_in_the_echo=[
            console("true"),
            write("sleep 0.3; nosuch && echo OK\r", expect("text", "contains", "OK")),
        ],
        not_found=[console("nosuch")],
    )
    broken = ("hidden_error", "only_in_the_echo")
    assert wrong(results) == dict.fromkeys(broken, "failed") | {"not_found": "error"}
    assert "not found" in results["only_in_the_echo"]["reason"]


@pytest.mark.parametrize("broken", [False, True], ids=["sound", "broken"])
def test_modbus(run_package, broken):
    unit = f"pty:{sys.executable} {MODBUS_UNIT} {'7 --answers-all' if broken else 42}"
    framed = {"length": {"at": 2, "size": 1, "order": "big", "plus": 5}}
    results = run_package(
        [{"command": "open_serial", "script": unit}, read(until="aa")],
        short_exception=[
            write(
                "01 03 00 64 00 01 c5 d5",
                expect("hex", "equals", "01 83 02 c0 f1"),
                idle_ms=100,
                **framed,
            )
        ],
        two_lengths=[
            write("01 03 00 00 00 03 05 cb", expect("length", "equals", "11"), **framed),
            write("01 03 00 00 00 01 84 0a", expect("hex[6:10]", "equals", "002a"), **framed),
        ],
        other_unit=[
            write(
                "07 03 00 00 00 01 84 6c",
                expect("length", "equals", "0"),
                listen_ms=2000 if broken else 300,
            )
        ],
    )
    assert wrong(results) == dict.fromkeys(["two_lengths", "other_unit"] * broken, "failed"), (
        results
    )


SER2NET = """
connection: &board
  accepter: {accepter}tcp,127.0.0.1,{port}
  connector: serialdev,{device},115200n81,local
  options:
    banner: "Welcome to rack 7\\r\\n"
    openstr: "connected\\n"
    closeon: "BYE"
    chardelay: false
    mdns: false
"""


@pytest.mark.parametrize(
    ("accepter", "url"),
    [("", "socket://127.0.0.1:{}"), ("telnet(rfc2217),", "rfc2217://127.0.0.1:{}?ign_set_control")],
    ids=["raw", "rfc2217"],
)
def test_ser2net(run_package, need, device, tmp_path_factory, accepter, url):
    answers = {b"ping": b"pong\r\n", b"sick": b"p0ng\r\n", b"quit": b"saved, BYE"}
    board, port = device(lambda device, line: device.send(answers.get(line, b""))), free_port()
    settings = tmp_path_factory.mktemp("ser2net") / "ser2net.yaml"
    settings.write_text(SER2NET.format(accepter=accepter, port=port, device=board.port))
    command = [need("ser2net"), "-n", "-u", "-P", settings.with_name("pid"), "-c", settings]
    # Opening waits for the server, since a probe would count as a connection.
    opening = {"command": "open_serial", "script": url.format(port), "encoding": "text"}
    ping = [write("ping\n", says("pong"), until="\n")]
    with subprocess.Popen(command) as server:
        try:
            results = run_package(
                [opening | {"timeout_ms": 30_000}, read(says("Welcome to rack 7"), until="\n")],
                first=ping,
                second=ping,
                last_reply=[write("quit\n", says("saved, BYE"), until="BYE"), read(listen_ms=9000)],
                connects_again=ping,
                sick=[write("sick\n", says("pong"), until="\n")],
            )
        finally:
            server.terminate()
    assert wrong(results) == {"last_reply": "error", "sick": "failed"}
    assert [step["outcome"] for step in results["last_reply"]["steps"]] == ["passed", "error"]
    eventually(lambda: board.frames.count(b"connected") == 2)


@pytest.mark.parametrize("filler", ["0", "ab", "random"])
@pytest.mark.parametrize(
    ("shell", "terminal"),
    [("bash --norc", "xterm"), ("bash --norc", "dumb"), ("busybox sh", "vt100"), ("mksh", "vt100")],
)
def test_a_line_editor_s_echo_is_left_out_at_any_length(need, tmp_path, shell, terminal, filler):
    need(shell.split()[0])
    port = f"pty:HOME={tmp_path} TERM={terminal} PS1='box# ' {shell} -i"
    with LocalDriver() as driver:
        driver.execute(OpenSerial(port, prompt_pattern="box# "))
        for size in range(1, 180):
            word = random.Random(size).randbytes(90).hex() if filler == "random" else filler * 180
            word = f"a5{word[:size]}".encode()
            reply = driver.execute(
                Console(b"echo " + word, text=True, drops_echo=True, timeout_ms=5000)
            )
            if reply.doubtful:  # mksh does not mark which part of a line it shows
                assert (shell, filler != "random", reply.failure) == ("mksh", True, "")
            else:
                assert (shown(reply.data).strip(), reply.failure) == (word, "")
