"""The controller's side of a run on Dask: each bench is served by a task on a worker.

Cases are not tasks of their own, since Dask may run a task again. The task asks the queue for each
one, and it is claimed in the store before its first step.
"""

import asyncio
import logging
import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from queue import SimpleQueue
from typing import TypeVar

from scenario import __version__
from scenario.bench.link import Link, LinkLost, Message
from scenario.bench.waiting import TICK
from scenario.core.findings import WrongCall
from scenario.run.benches import Bench
from scenario.run.execute.replies import ReplySource
from scenario.run.host.process import Answerer, answered

try:
    from distributed import Client, Security, rpc

    from scenario.run.schedule.dask_worker import link_over_queues, serve_on_worker
except ModuleNotFoundError as error:
    raise WrongCall("--scheduler needs Dask: install scenario with its extra `fleet`") from error

# A cluster may have only just been started.
SCHEDULER_SECONDS = 10.0
WORKER_SECONDS = 10.0

T = TypeVar("T")


@contextmanager
def open_dask(
    address: str, benches: Sequence[Bench]
) -> Iterator[Callable[[ReplySource], "RemoteSupervisor"]]:
    """Connect to a scheduler, and give what starts a bench's task on one of its workers."""
    if not address.strip():
        raise WrongCall("--scheduler needs an address, such as tcp://127.0.0.1:8786")
    with ExitStack() as stack:
        # Dask logs a traceback for each fault that we report in a line.
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        try:
            client = _within(SCHEDULER_SECONDS, partial(_connect, address))
            stack.callback(_hang_up, client)
            workers = _find_workers(client, benches)
        except WrongCall:
            raise
        except Exception as error:  # what another kind of server says makes Dask raise all sorts
            cause = str(error) or "what listens there does not answer as a scheduler"
            raise WrongCall(f"cannot reach the scheduler {address}: {cause}") from error
        yield partial(RemoteSupervisor, client, workers)


def _within(seconds: float, call: Callable[[], T]) -> T:
    """Make a call, or raise TimeoutError. Dask's own timeouts do not cover a peer that froze."""
    outcome: Future[T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(call())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=attempt, daemon=True).start()
    if not wait([outcome], seconds).done:
        raise TimeoutError(f"it did not answer within {seconds:g} s")
    return outcome.result()


class _Client(Client):
    def __del__(self) -> None:
        """Dask's would close the client again, and wait for ever for a scheduler that is gone."""


def _connect(address: str) -> Client:
    asyncio.run(_knock(address))
    return _Client(address, timeout=SCHEDULER_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]


async def _knock(address: str) -> None:
    """Make sure that it is a scheduler that listens at the address."""
    credentials = Security().get_connection_args("client")
    # A little sooner than `_within`, so that Dask can say why nothing is there.
    async with rpc(address, timeout=0.9 * SCHEDULER_SECONDS, connection_args=credentials) as peer:
        if (kind := (await peer.identity())["type"]) != "Scheduler":
            raise ValueError(f"that is the address of a {kind.lower()}")


def _hang_up(client: Client) -> None:
    with suppress(OSError):  # a scheduler that froze is reported already
        _within(1, client.close)


def _find_workers(client: Client, benches: Sequence[Bench]) -> dict[str, str]:
    """Find each bench's worker. Dask would leave a task that none can take pending for ever."""
    end = time.monotonic() + WORKER_SECONDS
    while True:
        workers = _within(SCHEDULER_SECONDS, partial(client.scheduler_info, n_workers=-1))[
            "workers"
        ]
        offers = {name: worker for worker, info in workers.items() for name in info["resources"]}
        if not (missing := [bench.name for bench in benches if bench.name not in offers]):
            return offers
        if time.monotonic() > end:
            resources = " ".join(f"{name}=1" for name in missing)
            raise WrongCall(
                f'no worker offers {", ".join(missing)}; start one with --resources "{resources}"'
            )
        time.sleep(4 * TICK)


class RemoteSupervisor:
    """Has a Dask worker supervise a bench, and answers its calls on the queue."""

    def __init__(self, client: Client, workers: Mapping[str, str], source: ReplySource) -> None:
        self._client, self._worker, self._source = client, workers[source.bench.name], source
        self._inbox: SimpleQueue[Message | LinkLost] = SimpleQueue()

    def attend(self, ask_queue: Answerer) -> None:
        client, worker, channel = self._client, self._worker, f"scenario-{os.urandom(8).hex()}"
        job = partial(serve_on_worker, channel, __version__, self._source)

        def check_worker() -> None:
            if task.done():
                task.result()
            if worker not in client.nthreads():
                raise LinkLost("it died or left the cluster")

        task = client.submit(job, key=channel, workers=[worker])
        names = f"{channel}-calls", f"{channel}-answers"
        try:
            with link_over_queues(client, *names, self._inbox.put, check_worker) as link:
                self._answer_calls(link, ask_queue)
        except LinkLost as error:
            ask_queue("lose", self._source.bench.name, f"lost the Dask worker {worker}: {error}")

    def stop(self, level: int) -> None:
        self._inbox.put({"stop": level})

    def _answer_calls(self, worker: Link, ask_queue: Answerer) -> None:
        begun = False
        while True:
            match self._inbox.get():
                case LinkLost() as lost:
                    raise lost
                case {"begin": _} if begun:
                    raise LinkLost("it was restarted")
                case {"begin": _}:
                    begun = True
                    worker.send({"answer": None})
                case {"end": BaseException() as fault}:
                    raise fault
                case {"end": _}:
                    return
                case {"call": call}:
                    worker.send({"answer": answered(ask_queue, *call)})
                case {"stop": _} as stop:
                    worker.send(stop)
