"""Waiting for several benches at once, and passing Ctrl-C on to them."""

import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from scenario.bench.waiting import TICK
from scenario.run.host.signals import on_stop_signals

T = TypeVar("T")


def on_threads(jobs: Sequence[Callable[[], T]], interrupt: Callable[[], None]) -> list[T]:
    """Do the jobs side by side, and wait for them all whatever happens.

    `interrupt` is called at each Ctrl-C, and a job that raises counts as the first.
    """
    results: dict[int, T] = {}
    faults: list[BaseException] = []
    presses: list[KeyboardInterrupt] = []

    def do(at: int) -> None:
        try:
            results[at] = jobs[at]()
        except BaseException as fault:
            faults.append(fault)

    threads, passed_on = [threading.Thread(target=do, args=[at]) for at in range(len(jobs))], 0
    with on_stop_signals(lambda: presses.append(KeyboardInterrupt())):
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(TICK)
                if passed_on < (len(presses) or bool(faults)):
                    passed_on += 1
                    interrupt()
    if faults or presses:
        raise [*faults, *presses][0]
    return [results[at] for at in range(len(jobs))]
