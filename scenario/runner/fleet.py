"""The controller's side of a run on Dask: each bench's shift is a task on a worker that offers it.

Units are not tasks of their own, since Dask may run a task again. The shift asks the desk for each
one, and the desk claims it in the store first.
"""

import asyncio
import logging
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from scenario import __version__
from scenario.bench import link
from scenario.bench.link import Link, LinkLost, Message
from scenario.bench.waiting import TICK, Checkpoint
from scenario.findings import WrongCall
from scenario.runner.benches import Bench
from scenario.runner.shift import DeskView, Perform, Shift

try:
    from distributed import Client, Security, connect

    from scenario.runner.fleet_worker import link_over_queues, shift_on_worker
except ModuleNotFoundError as error:
    raise WrongCall("--scheduler needs Dask: install scenario with its extra `fleet`") from error


@contextmanager
def open_fleet(address: str, root: Path, perform: Perform) -> Iterator[Shift]:
    with ExitStack() as stack:
        # Dask logs a traceback for each fault that we report in a line.
        stack.callback(logging.disable, logging.root.manager.disable)
        logging.disable()
        try:
            asyncio.run(_knock(address))
            client = Client(address, timeout=link.PATIENCE / 2, set_as_default=False)
            stack.callback(client.close)
            workers = client.scheduler_info(n_workers=-1)["workers"]
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            cause = f"cannot reach the scheduler {address}: {error}"
            yield lambda bench, desk, _: desk.lose(bench, cause)
        else:
            yield partial(_remote_shift, client, workers, root, perform)


async def _knock(address: str) -> None:
    """A Client that fails to connect hangs and prints a traceback when it is collected."""
    credentials = Security().get_connection_args("client")
    await (await connect(address, link.PATIENCE / 2, **credentials)).close()


def _remote_shift(
    client: Client,
    workers: dict[str, Any],
    root: Path,
    perform: Perform,
    bench: Bench,
    desk: DeskView,
    checkpoint: Checkpoint,
) -> None:
    # Dask would leave a task that no worker can take pending for ever.
    worker = next((w for w, info in workers.items() if info["resources"].get(bench.name)), None)
    if worker is None:
        desk.lose(bench, f"no worker offers it; start one with --resources {bench.name}=1")
        return
    channel = f"scenario-{os.urandom(8).hex()}"
    arguments = (channel, __version__, root, perform, bench)
    task = client.submit(partial(shift_on_worker, *arguments), key=channel, workers=[worker])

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
            _answer_calls(worker_link, inbox, bench, desk, checkpoint)
    except LinkLost as error:
        desk.lose(bench, f"lost the Dask worker {worker}: {error}")


def _answer_calls(
    worker: Link,
    inbox: SimpleQueue[Message | LinkLost],
    bench: Bench,
    desk: DeskView,
    checkpoint: Checkpoint,
) -> None:
    begun = False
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
                case {"call": "end"}:
                    return
                case {"call": name, "arguments": arguments}:
                    worker.send({"answer": getattr(desk, name)(bench, *arguments)})
