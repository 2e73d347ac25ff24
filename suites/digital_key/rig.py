"""Talking to the rig from Python. No markdown names this file, so it is a library and no test."""

from functools import reduce
from operator import xor

from scenario import Procedure

FAMILIES = {"CCC": 0x80, "ICCE": 0x81, "ICCOA": 0x82}
UNLOCK, REVOKE, CHALLENGE, AUTHENTICATE = 0x30, 0x40, 0x50, 0x51
OK, DENIED, UNKNOWN_KEY = "0x00", "0x62", "0x63"


def console(t: Procedure, line: str) -> None:
    t.serial_write(f"{line}\n", encoding="text", until="\n", timeout_ms=10_000)
    t.expect("reply.json.status", "equals", 0)


def reset(t: Procedure) -> None:
    with t.setup():
        console(t, "RESET")


def present_handset(t: Procedure) -> None:
    oem = "generic" if t.target.oem == "*" else t.target.oem
    console(t, f"PRESENT {t.target.device_type} {oem}")


def exchange(t: Procedure, instruction: int, data: bytes, status: str = OK) -> bytes:
    """Send a frame, judge the reply's checksum and status, and return its four bytes of data."""
    frame = bytes([FAMILIES[t.target.protocol], instruction, len(data)]) + data
    reply = t.serial_write(frame, length=6, timeout_ms=2000).data
    t.expect("reply.hex[10:12]", "equals", f"0x{reduce(xor, reply[:5]):02x}")
    if t.target.oem == "acme":
        t.expect("reply.hex[8:10]", "equals", status)
        return reply[:4]
    t.expect("reply.hex[0:2]", "equals", status)
    return reply[1:5]
