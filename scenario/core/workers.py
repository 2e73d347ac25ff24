"""Doing the same work on many items, in several processes when that pays."""

import os
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from io import FileIO
from typing import BinaryIO, TypeVar

Item = TypeVar("Item")
T = TypeVar("T")

_FILES_PER_PROCESS = 150  # fewer are done sooner than a process starts
_BATCHES = 256  # so that one byte names each


def for_each(work: Callable[[Item], T], items: Sequence[Item], files: int) -> list[T]:
    """Do the work on each item, in several processes if that many files make it pay.

    The results come in order, and must pickle.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    processes = min(cores or 1, len(items), files // _FILES_PER_PROCESS)
    if processes < 2 or not hasattr(os, "fork") or threading.active_count() > 1:
        return [work(item) for item in items]
    return _in_processes(work, items, processes)


def _in_processes(work: Callable[[Item], T], items: Sequence[Item], count: int) -> list[T]:
    """Share the items with forked helpers. A pool takes longer to import than a small check."""
    import pickle
    import signal

    helpers: list[tuple[int, BinaryIO]] = []
    tickets = _tickets(min(len(items), _BATCHES))

    def take_turns() -> dict[int, T]:
        return {
            at: work(items[at])
            for ticket in iter(lambda: tickets.read(1), b"")
            for at in range(ticket[0], len(items), _BATCHES)
        }

    try:
        for _ in range(1, count):
            reader, writer = os.pipe()
            if (pid := os.fork()) == 0:
                try:
                    os.close(reader)
                    with open(writer, "wb") as pipe:
                        pickle.dump(take_turns(), pipe)
                finally:
                    os._exit(0)
            os.close(writer)
            helpers.append((pid, open(reader, "rb")))  # noqa: SIM115
        done = take_turns()
        for _, answers in helpers:
            with suppress(EOFError, pickle.UnpicklingError):
                done |= pickle.load(answers)
        # Whatever stopped a helper shows here, as its work is done again.
        return [done[at] if at in done else work(item) for at, item in enumerate(items)]
    finally:
        tickets.close()
        for pid, answers in helpers:
            answers.close()
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _tickets(count: int) -> FileIO:
    """A pipe with a byte for each batch, which whichever process is free takes next."""
    reader, writer = os.pipe()
    os.write(writer, bytes(range(count)))
    os.close(writer)
    return FileIO(reader)
