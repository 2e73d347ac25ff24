from scenario import Procedure, variant


@variant(device_type="qemu")
def qemu(t: Procedure) -> None:
    with t.step("Sleep for a twentieth of a second."):
        slept = t.console("sleep 0.05").elapsed_ms
        t.measure("sleep", slept, "at_least", 49, unit="ms")
