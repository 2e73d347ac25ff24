"""The tests of suites/bootloader, written for pytest with pexpect: the peer of that suite.

It boots once, and sends with no delay. Like the suite, it asks for each command's exit code and
watches for a crash.
"""

import re
import time
import zlib

import pexpect
import pytest

BOARD = """qemu-system-arm -M virt -m 128 -display none -monitor none -nic none
    -bios /usr/lib/u-boot/qemu_arm/u-boot.bin -serial stdio"""
SCRATCH = 0x41000000


@pytest.fixture(scope="session")
def console():
    board = pexpect.spawn(BOARD, encoding="utf-8", timeout=20)
    board.delaybeforesend = board.delayafterread = None
    board.ptyproc.delayafterclose = board.ptyproc.delayafterterminate = 0

    def reply_to(line):
        board.send(f"{line}\r")
        assert board.expect_exact(["\n=> ", "data abort", "undefined instruction"]) == 0
        return board.before.replace("\r", "").partition("\n")[2].strip()

    def console(line, exit_code=0):
        text = reply_to(line)
        assert int(reply_to("echo $?")) == exit_code
        return text

    board.expect_exact("stop autoboot")
    board.send(" ")
    board.expect_exact("=> ")
    assert re.search(r"U-Boot (\S+)", console("version"))
    yield console
    board.kill(9)
    board.wait()


def test_version(console):
    text = console("version")
    assert re.match(r"U-Boot 20\d\d\.\d\d", text)
    assert "arm-linux" in text


def test_memory_size(console):
    assert re.search(r"-> size += (\S+)", console("bdinfo"))[1] == "0x08000000"


def test_environment(console):
    console("setenv colour green")
    assert console("printenv colour") == "colour=green"
    console("setenv colour")
    console("printenv colour", exit_code=1)


def test_arithmetic(console):
    assert console("setexpr sum 9 + 8; echo $sum") == "11"


def test_unknown_command(console):
    assert console("frobnicate", exit_code=1).startswith("Unknown command 'frobnicate'")


def test_script(console):
    console("setenv count 'for n in 1 2 3; do echo $n; done'")
    assert console("run count").splitlines() == ["1", "2", "3"]


def test_device_tree(console):
    tree = re.search(r"=(\w+)", console("printenv fdtcontroladdr"))[1]
    assert "linux,dummy-virt" in console(f"fdt addr {tree}; fdt print / compatible")


def test_fallback(console):
    text = console(f"load virtio 0 {SCRATCH:x} zImage || echo second choice")
    assert text.splitlines()[-1] == "second choice"


@pytest.mark.parametrize(("size", "value"), [("b", "c0"), ("w", "c0ff"), ("l", "c0ffee42")])
def test_word_sizes(console, size, value):
    console(f"mw.{size} {SCRATCH:x} {value} 4")
    assert console(f"md.{size} {SCRATCH:x} 4").split()[1:5] == [value] * 4


def test_checksum(console):
    console(f"mw.b {SCRATCH:x} 5a 1000")
    wanted = zlib.crc32(b"\x5a" * 0x1000)
    assert re.search(r"==> (\w+)", console(f"crc32 {SCRATCH:x} 1000"))[1] == f"{wanted:08x}"


def test_copy_memory(console):
    copy = SCRATCH + 0x100
    blocks = f"{SCRATCH:x} {copy:x} 100"
    console(f"mw.b {SCRATCH:x} a5 100; cp.b {blocks}")
    console(f"cmp.b {blocks}")
    console(f"mw.b {copy + 0x37:x} 00")
    assert f"0x{copy + 0x37:08x}" in console(f"cmp.b {blocks}", exit_code=1)


def test_timer(console):
    start = time.perf_counter()
    console("sleep 0.05")
    assert time.perf_counter() - start >= 0.049
