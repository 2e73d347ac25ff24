from scenario import Procedure, variant

SIZES = {"b": 1, "w": 2, "l": 4}


@variant(device_type="qemu")
def qemu(t: Procedure) -> None:
    size, address = t.params["SIZE"], t.params["SCRATCH"]
    value = "c0ffee42"[: 2 * SIZES[size]]

    with t.step("Write four values."):
        t.console(f"mw.{size} {address} {value} 4")

    with t.step("Check that they read back."):
        (line,) = t.console(f"md.{size} {address} 4").lines
        assert line.split()[1:5] == [value] * 4
