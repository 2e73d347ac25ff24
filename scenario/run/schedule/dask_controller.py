"""The controller's side of a run on Dask: each bench is served by a task on a worker.

Units are not tasks of their own, since Dask may run a task again. The task asks the queue for each
one, and the queue claims it in the store first.
"""

import asyncio
import logging
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue

from scenario import __version__
from scenario.bench.link import Link, LinkLost, Message
from scenario.bench.waiting import TICK, Checkpoint
from scenario.core.findings import WrongCall
from scenario.run.schedule.choice import Bench
from scenario.run.schedule.serving import Perform, QueueView, Serve

try:
    from distributed import Client, Security, rpc

    from scenario.run.schedule.dask_worker import QueueFault, link_over_queues, serve_on_worker
except ModuleNotFoundError as error:
    raise WrongCall("--scheduler needs Dask: install scenario with its extra `fleet`") from error

# A cluster may have only just been started.
SCHEDULER_SECONDS = 10.0
WORKER_SECONDS = 10.0


@contextmanager
def open_dask(address: str, benches: Sequence[Bench]) -> Iterator[Serve]:
    if not address.strip():
        raise WrongCall("--scheduler needs an address, such as tcp://127.0.0.1:8786")
    with ExitStack() as stack:
        # Dask logs a traceback for each fault that we report in a line.
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        try:
            asyncio.run(_knock(address))
            client = Client(address, timeout=SCHEDULER_SECONDS, set_as_default=False)
        except Exception as error:  # what another kind of server says makes Dask raise all sorts
            cause = str(error) or "what listens there does not answer as a scheduler"
            raise WrongCall(f"cannot reach the scheduler {address}: {cause}") from error
        stack.callback(_hang_up, client)
        yield partial(_serve_remotely, client, _find_workers(client, benches))


async def _knock(address: str) -> None:
    """A Client that fails to connect hangs and prints a traceback when it is collected."""
    credentials = Security().get_connection_args("client")
    async with (
        asyncio.timeout(1.2 * SCHEDULER_SECONDS),  # Dask's own does not cover the handshake
        rpc(address, timeout=SCHEDULER_SECONDS, connection_args=credentials) as peer,
    ):
        if (kind := (await peer.identity())["type"]) != "Scheduler":
            raise ValueError(f"that is the address of a {kind.lower()}")


def _hang_up(client: Client) -> None:
    with suppress(OSError):  # a scheduler that froze is reported already
        client.close(timeout=3)


def _find_workers(client: Client, benches: Sequence[Bench]) -> dict[str, str]:
    """Dask would leave a task that no worker can take pending for ever."""
    end = time.monotonic() + WORKER_SECONDS
    while True:
        workers = client.scheduler_info(n_workers=-1)["workers"]
        offers = {name: worker for worker, info in workers.items() for name in info["resources"]}
        if not (missing := [bench.name for bench in benches if bench.name not in offers]):
            return offers
        if time.monotonic() > end:
            resources = " ".join(f"{name}=1" for name in missing)
            raise WrongCall(
                f'no worker offers {", ".join(missing)}; start one with --resources "{resources}"'
            )
        time.sleep(4 * TICK)


def _serve_remotely(
    client: Client,
    workers: Mapping[str, str],
    root: Path,
    perform: Perform,
    bench: Bench,
    queue: QueueView,
    checkpoint: Checkpoint,
) -> None:
    worker = workers[bench.name]
    channel = f"scenario-{os.urandom(8).hex()}"
    arguments = (channel, __version__, root, perform, bench)
    task = client.submit(partial(serve_on_worker, *arguments), key=channel, workers=[worker])

    def check_worker() -> None:
        if task.done():
            task.result()
        if worker not in client.nthreads():
            raise LinkLost("it died or left the cluster")

    inbox: SimpleQueue[Message | LinkLost] = SimpleQueue()
    try:
        with link_over_queues(
            client, f"{channel}-calls", f"{channel}-answers", inbox.put, check_worker
        ) as worker_link:
            _answer_calls(worker_link, inbox, bench, queue, checkpoint)
    except LinkLost as error:
        queue.lose(bench, f"lost the Dask worker {worker}: {error}")


def _answer_calls(
    worker: Link,
    inbox: SimpleQueue[Message | LinkLost],
    bench: Bench,
    queue: QueueView,
    checkpoint: Checkpoint,
) -> None:
    begun, fault = False, None
    while True:
        try:
            checkpoint()
        except KeyboardInterrupt:
            worker.send({"interrupt": True})
        with suppress(Empty):
            match inbox.get(timeout=TICK):
                case LinkLost() as lost:
                    raise lost
                case {"call": "begin"} if begun:
                    raise LinkLost("it was restarted")
                case {"call": "begin"}:
                    begun = True
                    worker.send({"answer": None})
                case {"call": "end"} if fault:
                    raise fault
                case {"call": "end"}:
                    return
                case {"call": name, "arguments": arguments}:
                    try:
                        worker.send({"answer": getattr(queue, name)(bench, *arguments)})
                    except Exception as error:  # such as a full disk: the case still cleans up
                        fault = fault or error
                        worker.send({"answer": QueueFault(str(error))})
