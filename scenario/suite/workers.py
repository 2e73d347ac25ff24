"""Doing the same work on many directories or files, in several processes when that pays."""

import gc
import os
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from scenario.suite.folders import Folder

Item = TypeVar("Item")
T = TypeVar("T")

_FILES_PER_PROCESS = 150  # fewer are done sooner than a process starts


def for_each_folder(work: Callable[[Folder], T], folders: Sequence[Folder]) -> list[T]:
    return for_each(work, folders, sum(len(folder.names) for folder in folders))


def for_each(work: Callable[[Item], T], items: Sequence[Item], files: int) -> list[T]:
    """The results in order, of work on that many files in all. Work and results must pickle."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    processes = min(cores or 1, len(items), files // _FILES_PER_PROCESS)
    # The work makes many small objects that live until it ends; collecting them is time lost.
    collecting = gc.isenabled()
    gc.disable()
    try:
        if processes < 2 or not hasattr(os, "fork") or threading.active_count() > 1:
            return [work(item) for item in items]
        return _in_processes(work, items, processes)
    finally:
        if collecting:
            gc.enable()


def _in_processes(work: Callable[[Item], T], items: Sequence[Item], count: int) -> list[T]:
    import signal
    from concurrent.futures import ProcessPoolExecutor
    from multiprocessing import get_context

    deaf = (signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to report
    pool = ProcessPoolExecutor(count, get_context("fork"), signal.signal, deaf)
    try:
        return list(pool.map(work, items, chunksize=len(items) // (8 * count) + 1))
    finally:
        pool.shutdown(cancel_futures=True)
