"""A device whose every byte and pause a test decides, behind a real driver."""

import time
from collections import deque
from contextlib import contextmanager
from itertools import pairwise
from unittest import mock

from scenario.bench import local
from scenario.bench.requests import OpenSerial


class ScriptedWire:
    """Says `first`, and then one of `answers` for each write.

    Each is bytes, or a list of bytes and of pauses in seconds. An exception is raised.
    """

    def __init__(self, *answers, first=b""):
        self.written = []
        self._answers, self._coming, self._resume = deque(answers), deque(), 0
        self.say(first)

    def say(self, pieces):
        self._coming += pieces if isinstance(pieces, list) else [pieces]

    def has_said_all(self):
        return not self._coming

    def transfer(self, outgoing, wait):
        if outgoing:
            self.written.append(bytes(outgoing))
            self.say(self._answers.popleft() if self._answers else b"")
            return len(outgoing), b""
        if not self._coming or time.perf_counter() < self._resume:
            time.sleep(min(wait, 0.001))
            return 0, b""
        piece = self._coming.popleft()
        if isinstance(piece, Exception):
            raise piece
        if not isinstance(piece, bytes):
            self._resume, piece = time.perf_counter() + piece, b""
        return 0, piece

    def close(self):
        pass


@contextmanager
def plugged(wire, **settings):
    """A driver with `wire` open as its only port."""
    with mock.patch.object(local, "open_wire", return_value=wire), local.LocalDriver() as driver:
        driver.execute(OpenSerial("scripted", **settings))
        yield driver


def in_pieces(rng, data, pause=0.0):
    """`data` cut at random, down to single bytes, with pauses at a few of the cuts."""
    count = min(rng.choice([1, 3, len(data)]), max(0, len(data) - 1))
    cuts = sorted(rng.sample(range(1, len(data)), count))
    pieces = [data[start:stop] for start, stop in pairwise([0, *cuts, len(data)])]
    for at in sorted(rng.sample(range(len(pieces)), min(2, len(pieces))), reverse=True):
        pieces[at:at] = [pause] if pause else []
    return pieces
