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
    batches = _queue_of_batches(min(len(items), _BATCHES))

    def do_batches() -> dict[int, T]:
        done = {}
        while batch := batches.read(1):
            for at in range(ord(batch), len(items), _BATCHES):
                done[at] = work(items[at])
        return done

    try:
        for _ in range(1, count):
            reader, writer = os.pipe()
            pid = os.fork()
            if pid == 0:
                try:
                    os.close(reader)
                    with open(writer, "wb") as pipe:
                        pickle.dump(do_batches(), pipe)
                finally:
                    os._exit(0)
            os.close(writer)
            helpers.append((pid, open(reader, "rb")))  # noqa: SIM115
        done = do_batches()
        for _, answers in helpers:
            with suppress(EOFError, pickle.UnpicklingError):
                done |= pickle.load(answers)
        # If a helper failed, its items are done again here, which raises the same error.
        return [done[at] if at in done else work(item) for at, item in enumerate(items)]
    finally:
        batches.close()
        for pid, answers in helpers:
            answers.close()
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _queue_of_batches(count: int) -> FileIO:
    """Make a pipe with a byte for each batch. A process that is free reads the next one."""
    reader, writer = os.pipe()
    os.write(writer, bytes(range(count)))
    os.close(writer)
    return FileIO(reader)
