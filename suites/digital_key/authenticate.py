"""In Python, because the answer is computed from the reply before it."""

import rig

from scenario import Procedure, variant


@variant(protocol="CCC")
@variant(protocol="ICCE")
@variant(protocol="ICCOA")
def frames(t: Procedure) -> None:
    key = bytes.fromhex(t.params["KEY_ID"])
    rig.reset(t)

    with t.step("Prepare the vehicle."):
        with t.step("Load the key into it."):
            rig.console(t, f"PRELOAD {key.hex()}")
        with t.step("Present the handset to the reader."):
            rig.present_handset(t)

    with t.step("Ask for a challenge."):
        challenge = rig.exchange(t, rig.CHALLENGE, key)

    with t.step("Answer the challenge."):
        answer = bytes(a ^ b for a, b in zip(challenge, key, strict=True))
        rig.exchange(t, rig.AUTHENTICATE, key + answer)

    with t.step("Check that the same answer is refused the second time."):
        rig.exchange(t, rig.AUTHENTICATE, key + answer, status=rig.DENIED)
