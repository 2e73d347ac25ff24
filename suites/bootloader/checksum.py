import zlib

from scenario import Procedure, variant

SIZE = 0x1000


@variant(device_type="qemu")
def qemu(t: Procedure) -> None:
    address = t.params["SCRATCH"]

    with t.step("Fill a block with one byte."):
        t.console(f"mw.b {address} 5a {SIZE:x}")

    with t.step("Check its checksum."):
        t.console(f"crc32 {address} {SIZE:x}")
        wanted = zlib.crc32(b"\x5a" * SIZE)
        t.expect("reply.text", "equals", f"{wanted:08x}", pattern=r"==> (\w+)")
