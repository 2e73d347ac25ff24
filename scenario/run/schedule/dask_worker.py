"""A Dask worker's side of a run: the same `serve` as anywhere, with the queue at the controller."""

import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partialmethod
from pathlib import Path
from queue import SimpleQueue
from typing import Any, cast

from distributed import Client, Queue, get_client, get_worker, secede

from scenario import __version__
from scenario.bench.link import Link, LinkLost, Message
from scenario.bench.waiting import Interruption
from scenario.run.schedule.choice import Bench
from scenario.run.schedule.serving import Perform, QueueView, serve


class QueueFault(Exception):
    """What the queue raised. The controller raises it again once the task has ended."""


@contextmanager
def link_over_queues(
    client: Client,
    reads: str,
    writes: str,
    deliver: Callable[[Message | LinkLost], None],
    while_idle: Callable[[], None],
) -> Iterator[Link]:
    """Messages are pickled here, so that Dask has only bytes to hold and to log."""
    try:
        incoming, outgoing = Queue(reads, client), Queue(writes, client)
    except OSError as error:
        raise LinkLost(str(error)) from error
    closed = threading.Event()

    def messages() -> Iterator[Message]:
        while not closed.is_set():
            try:
                yield pickle.loads(incoming.get(timeout=0.5))
            except TimeoutError:
                while_idle()

    link = Link(messages(), lambda message: outgoing.put(pickle.dumps(message)), deliver)
    try:
        yield link
    finally:
        closed.set()
        link.close()


class _Controller:
    """The queue from afar. Each call waits for its answer, so a step is stored before the next."""

    link: Link

    def __init__(self) -> None:
        self.interruption = Interruption()
        self._answers: SimpleQueue[Any] = SimpleQueue()
        self._lost: LinkLost | None = None

    def receive(self, message: Message | LinkLost) -> None:
        if isinstance(message, LinkLost):
            self._lost = message
            self._answers.put(None)
        elif "answer" in message:
            self._answers.put(message["answer"])
        else:
            self.interruption.request()

    def checkpoint(self) -> None:
        self.interruption()
        if self._lost:
            raise KeyboardInterrupt

    def call(self, name: str, _: Bench, *arguments: object) -> Any:
        """With the controller gone the answer is None: there is no more work."""
        if self._lost:
            return None
        self.link.send({"call": name, "arguments": arguments})
        if isinstance(answer := self._answers.get(), QueueFault):
            raise answer
        return answer

    has_work = partialmethod(call, "has_work")
    take = partialmethod(call, "take")
    record = partialmethod(call, "record")
    tell = partialmethod(call, "tell")
    stand_back = partialmethod(call, "stand_back")
    lose = partialmethod(call, "lose")


def serve_on_worker(channel: str, version: str, root: Path, perform: Perform, bench: Bench) -> None:
    if version != __version__:
        raise RuntimeError(f"version mismatch: it has scenario {__version__}, not {version}")
    if not root.is_dir():
        raise RuntimeError(f"it needs the suite at {root}")
    client, worker, controller = get_client(), get_worker().address, _Controller()

    def check_controller() -> None:
        if channel not in client.processing([worker])[worker]:
            raise LinkLost("Dask dropped the task, as it does when the client goes")

    secede()  # this task mostly waits: leave the worker's thread to its other benches
    with link_over_queues(
        client, f"{channel}-answers", f"{channel}-calls", controller.receive, check_controller
    ) as controller.link:
        controller.call("begin", bench)
        with suppress(KeyboardInterrupt, QueueFault):
            serve(root, perform, bench, cast(QueueView, controller), controller.checkpoint)
        controller.link.send({"call": "end"})
