"""Doing the same work on many items, in several processes when that pays."""

import os
import threading
from collections.abc import Callable, Sequence
from typing import Any, BinaryIO, TypeVar

Item = TypeVar("Item")
T = TypeVar("T")

_FILES_PER_PROCESS = 150  # fewer are done sooner than a process starts


def for_each(work: Callable[[Item], T], items: Sequence[Item], files: int) -> list[T]:
    """The results in order, of work on that many files in all. The results must pickle."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    processes = min(cores or 1, len(items), files // _FILES_PER_PROCESS)
    if processes < 2 or not hasattr(os, "fork") or threading.active_count() > 1:
        return [work(item) for item in items]
    return _in_processes(work, items, processes)


def _in_processes(work: Callable[[Item], T], items: Sequence[Item], count: int) -> list[T]:
    """This process takes a share too. A pool would take longer to import than a small check."""
    import pickle
    import signal

    helpers: list[tuple[int, BinaryIO]] = []
    results: list[Any] = [None] * len(items)
    try:
        for share in range(1, count):
            reader, writer = os.pipe()
            if (pid := os.fork()) == 0:
                try:
                    os.close(reader)
                    with open(writer, "wb") as pipe:
                        pickle.dump([work(item) for item in items[share::count]], pipe)
                finally:
                    os._exit(0)
            os.close(writer)
            helpers.append((pid, open(reader, "rb")))  # noqa: SIM115
        results[::count] = [work(item) for item in items[::count]]
        for share, (_, answers) in enumerate(helpers, 1):
            try:
                results[share::count] = pickle.load(answers)
            except (EOFError, pickle.UnpicklingError):  # whatever stopped the helper shows here
                results[share::count] = [work(item) for item in items[share::count]]
        return results
    finally:
        for pid, answers in helpers:
            answers.close()
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)
