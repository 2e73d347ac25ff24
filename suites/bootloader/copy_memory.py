from scenario import Procedure, variant

SIZE, OFFSET = 0x100, 0x37


@variant(device_type="qemu")
def qemu(t: Procedure) -> None:
    source = int(t.params["SCRATCH"], 16)
    copy = source + SIZE
    blocks = f"{source:x} {copy:x} {SIZE:x}"

    with t.step("Copy a block."):
        t.console(f"mw.b {source:x} a5 {SIZE:x}; cp.b {blocks}")

    with t.step("Check that the two are equal."):
        t.console(f"cmp.b {blocks}")

    with t.step("Change one byte of the copy."):
        t.console(f"mw.b {copy + OFFSET:x} 00")

    with t.step("Check that the difference is found there."):
        reply = t.console(f"cmp.b {blocks}")
        assert reply.exit_code == 1
        assert f"0x{copy + OFFSET:08x}" in reply.text
