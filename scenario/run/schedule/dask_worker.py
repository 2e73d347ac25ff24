"""A Dask worker's side of a run: the same process as anywhere, with the queue at the controller."""

import pickle
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from queue import SimpleQueue
from typing import Any

from distributed import Client, Queue, get_client, get_worker, secede

from scenario import __version__
from scenario.bench.link import Link, LinkLost, Message
from scenario.run.execute.live import LiveSource
from scenario.run.execute.replies import ReplySource
from scenario.run.host.process import Raised, WorkerProcess
from scenario.run.host.stopping import KILL
from scenario.run.schedule.supervising import Supervisor, serve_bench


@contextmanager
def link_over_queues(
    client: Client,
    reads: str,
    writes: str,
    deliver: Callable[[Message | LinkLost], None],
    while_idle: Callable[[], None],
) -> Iterator[Link]:
    """Open a link whose messages are pickled, so that Dask has only bytes to hold and to log.

    Only the link's own threads call on Dask, so a frozen scheduler is mere silence.
    """
    closed, queue = threading.Event(), cache(lambda name: Queue(name, client))

    def messages() -> Iterator[Message]:
        while not closed.is_set():
            try:
                yield pickle.loads(queue(reads).get(timeout=0.5))
            except TimeoutError:
                while_idle()

    link = Link(messages(), lambda message: queue(writes).put(pickle.dumps(message)), deliver)
    try:
        yield link
    finally:
        closed.set()
        link.close()


class _Controller:
    """The controller from afar. Each call waits, so a step is stored before the next begins."""

    link: Link

    def __init__(self, supervisor: Supervisor) -> None:
        self._supervisor = supervisor
        self._answers: SimpleQueue[Any] = SimpleQueue()
        self._lost = False

    def receive(self, message: Message | LinkLost) -> None:
        if isinstance(message, LinkLost):
            self._lost = True
            self._supervisor.stop(KILL)
            self._answers.put(None)
        elif "answer" in message:
            self._answers.put(message["answer"])
        else:
            self._supervisor.stop(message["stop"])

    def ask(self, message: Message) -> Any:
        """Send a message and return its answer. With the controller gone, that is None."""
        if self._lost:
            return None
        self.link.send(message)
        if isinstance(answer := self._answers.get(), Raised):
            raise answer.error
        return answer


def serve_on_worker(channel: str, version: str, source: ReplySource) -> None:
    """Supervise a bench as a task, with the queue at the other end of the channel."""
    if version != __version__:
        raise RuntimeError(f"version mismatch: it has scenario {__version__}, not {version}")
    if isinstance(source, LiveSource) and not source.root.is_dir():
        raise RuntimeError(f"it needs the suite at {source.root}")
    client, worker = get_client(), get_worker().address
    process = WorkerProcess(partial(serve_bench, source, (), None), source.masker, forks=False)
    supervisor = Supervisor(source, process)
    controller, fault = _Controller(supervisor), None

    def check_controller() -> None:
        if channel not in client.processing([worker])[worker]:
            raise LinkLost("Dask dropped the task, as it does when the client goes")

    secede()  # this task mostly waits: leave the worker's thread to its other benches
    with link_over_queues(
        client, f"{channel}-answers", f"{channel}-calls", controller.receive, check_controller
    ) as controller.link:
        controller.ask({"begin": True})
        try:
            supervisor.attend(lambda *call: controller.ask({"call": call}))
        except BaseException as error:
            fault = error
        controller.link.send({"end": fault})
