"""A simulated rig: a vehicle's key reader, and an arm that presents handsets to it.

Every frame here is invented. None is taken from the CCC, ICCE, ICCOA or COT specifications.

The rig's console, and the COT family, take one line of text and answer with one line of JSON:

    VERSION | RESET | PRESENT <device type> <OEM> | PRELOAD <key> | KEYS | STATE <slot>
    COT ENROL <key> <pairing code>

The other families take a frame and answer with six bytes:

    request     family (80 CCC, 81 ICCE, 82 ICCOA), instruction, length, data
    reply       status, four bytes of data, checksum
    from Acme   four bytes of data, status, checksum

The checksum is the exclusive or of the bytes before it. Keys last until RESET. One that is enrolled
is PENDING for a moment, while the vehicle's platform confirms it.
"""

import os
import sys
import time

FAULTS = {
    "refuse": "enrols no key",
    "hesitate": "never makes an enrolled key active",
    "remember": "acknowledges a revocation, and keeps the key",
    "corrupt": "sends wrong checksums",
    "stutter": "sends each reply a byte at a time, which should do no harm",
    "silent": "never answers a frame",
    "unplug": "vanishes at the first frame",
}
FAMILIES = (0x80, 0x81, 0x82)
ACTIVATE, ENROL, UNLOCK, REVOKE, CHALLENGE, AUTHENTICATE = 0x10, 0x20, 0x30, 0x40, 0x50, 0x51
OK, NOT_ACTIVE, DENIED, UNKNOWN_KEY, FULL, MALFORMED = 0x00, 0x61, 0x62, 0x63, 0x64, 0x6F
DOORS = (b"\x01", b"\x02", b"\x05")
PAIRING_CODES = (bytes.fromhex("31415926"), bytes.fromhex("27182818"))
SLOTS = 8
CONFIRMATION_SECONDS = 0.03


class Rig:
    def __init__(self, fault):
        self.fault = fault
        self.reset()

    def reset(self):
        self.keys = []
        self.confirmed_at = 0  # the time from which the newest key is active
        self.oem = ""
        self.active = False  # the presented handset is ready to enrol
        self.challenge = None

    def console(self, line):
        match line.split():
            case ["VERSION"]:
                return '{"model": "simulator", "firmware": "2.4.1"}'
            case ["RESET"]:
                self.reset()
                status = OK
            case ["STATE", slot] if int(slot) < len(self.keys):
                pending = self.fault == "hesitate" or time.monotonic() < self.confirmed_at
                return '{"state": "PENDING"}' if pending else '{"state": "ACTIVE"}'
            case ["PRESENT", device_type, oem]:
                self.active, self.oem = device_type != "apple", oem
                status = OK
            case ["PRELOAD", key]:
                self.keys.append(bytes.fromhex(key))
                status = OK
            case ["KEYS"]:
                slots = enumerate(self.keys)
                keys = ", ".join(f'{{"id": "{key.hex()}", "slot": {n}}}' for n, key in slots)
                return f'{{"count": {len(self.keys)}, "keys": [{keys}]}}'
            case ["COT", "ENROL", key, code]:
                status = self.enrol(bytes.fromhex(key), bytes.fromhex(code))
            case _:
                status = MALFORMED
        return f'{{"status": {status}}}'

    def frame(self, family, instruction, data):
        """A reply's data is the challenge if one was asked for, and else the key."""
        key, rest = data[:4].ljust(4, b"\xff"), data[4:]
        status = self.obey(instruction, key, rest) if family in FAMILIES else MALFORMED
        data = self.challenge if (instruction, status) == (CHALLENGE, OK) else key
        reply = data + bytes([status]) if self.oem == "acme" else bytes([status]) + data
        checksum = 0xFF if self.fault == "corrupt" else 0
        for byte in reply:
            checksum ^= byte
        return reply + bytes([checksum])

    def obey(self, instruction, key, rest):
        if instruction == ACTIVATE:
            self.active = True
            return OK
        if instruction == ENROL:
            return self.enrol(key, rest)
        if key not in self.keys:
            return UNKNOWN_KEY
        if instruction == UNLOCK:
            return OK if rest in DOORS else MALFORMED
        if instruction == REVOKE:
            if self.fault != "remember":
                self.keys.remove(key)
            return OK
        if instruction == CHALLENGE:
            self.challenge = os.urandom(4)
            return OK
        if instruction == AUTHENTICATE:
            challenge, self.challenge = self.challenge, None  # each is good for one answer
            right = challenge and bytes(a ^ b for a, b in zip(challenge, key, strict=True))
            return OK if rest == right else DENIED
        return MALFORMED

    def enrol(self, key, code):
        if not self.active:
            return NOT_ACTIVE
        if code not in PAIRING_CODES or self.fault == "refuse":
            return DENIED
        if len(self.keys) == SLOTS:
            return FULL
        self.keys.append(key)
        self.confirmed_at = time.monotonic() + CONFIRMATION_SECONDS
        return OK


def serve(rig, port):
    while first := port.read(1):
        if first < b"\x80":
            try:
                reply = rig.console((first + port.readline()).decode()).encode() + b"\n"
            except ValueError:
                reply = b'{"status": %d}\n' % MALFORMED
        else:
            instruction, length = port.read(2)
            reply = rig.frame(first[0], instruction, port.read(length))
            if rig.fault == "unplug":
                return
            if rig.fault == "silent":
                continue
        if rig.fault == "stutter":
            for byte in reply:
                time.sleep(0.001)
                os.write(1, bytes([byte]))
        else:
            os.write(1, reply)


if __name__ == "__main__":
    match sys.argv[1:]:
        case []:
            serve(Rig(None), sys.stdin.buffer)
        case ["--fault", fault] if fault in FAULTS:
            serve(Rig(fault), sys.stdin.buffer)
        case _:
            faults = "".join(f"\n  {name:10}{effect}" for name, effect in FAULTS.items())
            sys.exit(f"usage: simulator.py [--fault NAME]\n{faults}")
