"""Working on several benches at once, on threads that Ctrl-C still reaches."""

from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from typing import TypeVar

from scenario.bench.waiting import TICK, Checkpoint, Interruption
from scenario.run.schedule.choice import Bench

T = TypeVar("T")


def on_threads(
    work: Callable[[Bench, Checkpoint], T],
    benches: Sequence[Bench],
    stop: Callable[[], None] = lambda: None,
) -> list[T]:
    """At Ctrl-C or an exception, call `stop`, interrupt every bench, and wait for them all."""
    interruptions = [Interruption() for _ in benches]
    futures = []
    with ThreadPoolExecutor(len(benches)) as pool:
        try:
            for bench, interruption in zip(benches, interruptions, strict=True):
                futures.append(pool.submit(work, bench, interruption))
            _wait_for_all(futures, Future.result)
        except BaseException:
            stop()
            while True:
                with suppress(KeyboardInterrupt):  # which is passed on like the first
                    for interruption in interruptions:
                        interruption.request()
                    _wait_for_all(futures, lambda _: None)
                    break
            raise
    return [future.result() for future in futures]


def _wait_for_all(pending: Collection[Future[T]], ended: Callable[[Future[T]], object]) -> None:
    while pending:
        # A wait without a timeout sleeps through a signal that another thread was handed.
        done, pending = wait(pending, TICK)
        for future in done:
            ended(future)
