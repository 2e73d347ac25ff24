"""In Python, because it loops over the key slots."""

import rig

from scenario import Procedure, variant

SLOTS = 8
DRIVERS_DOOR = b"\x01"


@variant(protocol="CCC")
@variant(protocol="ICCE")
@variant(protocol="ICCOA")
def frames(t: Procedure) -> None:
    keys = [bytes([0xD1, 0x61, 0x7A, slot]) for slot in range(SLOTS)]
    rig.reset(t)

    with t.step("Fill every key slot."):
        for key in keys:
            rig.console(t, f"PRELOAD {key.hex()}")

    with t.step("Present the handset to the reader."):
        rig.present_handset(t)

    with t.step("Revoke one key."):
        revoked = keys.pop(SLOTS // 2)
        rig.exchange(t, rig.REVOKE, revoked)

    with t.step("Try every key."):
        with t.step("Check that the revoked key is refused."):
            rig.exchange(t, rig.UNLOCK, revoked + DRIVERS_DOOR, status=rig.UNKNOWN_KEY)
        with t.step("Check that each of the others unlocks the driver's door."):
            for key in keys:
                rig.exchange(t, rig.UNLOCK, key + DRIVERS_DOOR)
