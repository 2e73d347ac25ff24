"""The agent's protocol under seeded fuzzing: whatever comes in, the result is an answer."""

import io
import json
import os
import random
import threading

import pytest

from scenario.bench import protocol
from scenario.bench.agent import Agent
from scenario.bench.driver import RawReply
from scenario.bench.requests import (
    CloseSerial,
    EndCase,
    GetSerialPorts,
    GetSystemInfo,
    OpenSerial,
    SerialWrite,
    Shell,
)

# Harmless whatever the fuzzer does to their fields: it takes new values only from ODD_VALUES.
REQUESTS = [
    OpenSerial("loop://", dtr=False, stopbits=1.5),
    SerialWrite(b"\0\xff", until=b"\xff", idle_ms=1, timeout_ms=5),
    Shell(":", {"V": "é\n\udcff"}),
    CloseSerial("loop://"),
    GetSystemInfo(),
    GetSerialPorts(),
    EndCase(),
]
ODD_VALUES = [None, True, 0, -1, 8, 1.5, 10**400, float("nan"), "", "\0", "\ud800", "=", [], {}]
ODD_VALUES += [[[]], {"=": ""}, {"V": 1}, {"V": "\ud800"}]


class Trickle(io.BytesIO):
    def __init__(self, data, rng):
        super().__init__(data)
        self._rng = rng

    def read(self, size):
        return super().read(self._rng.choice([1, 7, size]))


def wire(*messages):
    stream = io.BytesIO()
    for message in messages:
        protocol.write_message(stream, message)
    return stream.getvalue()


@pytest.mark.parametrize("seed", range(10))
def test_any_bytes_survive_the_wire_in_any_pieces(seed):
    rng = random.Random(seed)
    reply = RawReply(1.5, rng.randbytes(300), True, "é\n", 0, rng.randbytes(9), before=b"\r\n")
    sent = [*REQUESTS, reply]
    data = rng.randbytes(200) + wire(protocol.greeting("1"), *map(protocol.encode, sent))
    greeting, *got = filter(None, protocol.read_messages(Trickle(data, rng), banner=True))
    assert greeting == protocol.greeting("1")
    with_fields = [each for each in sent if protocol.encode(each)]
    assert [
        protocol.decode(type(a), b) for a, b in zip(with_fields, got, strict=True)
    ] == with_fields


@pytest.mark.parametrize("seed", range(10))
def test_a_damaged_stream_gives_replies_or_garbage(seed):
    rng = random.Random(seed)
    sound = wire(protocol.encode(RawReply(1.5, b"data", exit_code=0)))
    refused = 0
    for _ in range(300):
        data = bytearray(sound)
        for _ in range(rng.randint(1, 3)):
            at = rng.randrange(len(data))
            pieces = [b"", rng.randbytes(1), b"[" * 5000, b"9" * 5000, b"\n", b"-", b"null"]
            data[at : at + rng.randint(0, 4)] = rng.choice(pieces)
        try:
            for message in protocol.read_messages(io.BytesIO(data)):
                reply = protocol.decode(RawReply, message)
                assert (type(reply.data), type(reply.truncated)) == (bytes, bool)
        except protocol.Garbage:
            refused += 1
    assert refused > 200


@pytest.mark.parametrize("seed", range(5))
def test_the_agent_answers_every_odd_request(seed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = random.Random(seed)
    (agent_reads, we_write), (we_read, agent_writes) = os.pipe(), os.pipe()

    def serve():
        with io.FileIO(agent_reads) as reading, io.FileIO(agent_writes, "w") as writing:
            Agent().serve(reading, writing, "1")

    (agent := threading.Thread(target=serve)).start()
    kinds = set()
    with open(we_read, "rb") as answers:
        with io.FileIO(we_write, "w") as requests:
            for number in range(1, 300):
                command = rng.choice(REQUESTS)
                fields = protocol.encode(command)
                request = {"command": command.name, "fields": fields}
                damaged = rng.choice([fields, fields, request, {}])
                damaged[rng.choice([*damaged, "extra"])] = rng.choice(ODD_VALUES)
                protocol.write_message(requests, {**request, "id": number})
                answer = next(m for m in map(json.loads, answers) if "id" in m)
                assert answer.pop("id") == number
                kinds |= answer.keys()
        agent.join()
    assert kinds == {"reply", "error"}
