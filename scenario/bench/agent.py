"""The agent: the local driver behind a pipe."""

from functools import partial
from io import RawIOBase
from queue import SimpleQueue

from scenario.bench import protocol
from scenario.bench.driver import BenchError, Passage
from scenario.bench.link import Link, LinkLost, Message
from scenario.bench.local import LocalDriver
from scenario.bench.requests import REQUESTS
from scenario.core.tables import NotInTable

_LONGEST_BACKLOG = 256  # messages; past it, live traffic is dropped and only the transcript has it


class Agent:
    def __init__(self) -> None:
        self._requests: SimpleQueue[Message | None] = SimpleQueue()
        self._lost: LinkLost | None = None
        self._current = 0
        self._interrupted = 0
        self._followed = False

    def serve(self, reading: RawIOBase, writing: RawIOBase, version: str) -> str:
        """Answer until the controller is gone. Returns the trouble, unless its input just ended."""
        write = partial(protocol.write_message, writing)
        write(protocol.greeting(version))
        link = Link(protocol.read_messages(reading), write, self._receive)
        with LocalDriver(checkpoint=self._checkpoint) as driver:
            driver.follow(partial(self._relay, link))
            while request := self._requests.get():
                self._current = request["id"]
                link.send({"id": self._current, **self._answer(driver, request)})
        link.close()
        return str(self._lost)

    def _receive(self, message: Message | LinkLost) -> None:
        """Runs on the link's threads, so that it can stop the command in progress."""
        if isinstance(message, LinkLost):
            self._lost = self._lost or message
            self._requests.put(None)
        elif type(message.get("interrupt")) is int:
            self._interrupted = message["interrupt"]
        elif message.get("follow") is True:
            self._followed = True
        elif type(message.get("id")) is int and message["id"] > 0:
            self._requests.put(message)
        else:
            raise protocol.Garbage("a request without an id")

    def _relay(self, link: Link, passage: Passage) -> None:
        if self._followed and link.backlog < _LONGEST_BACKLOG:
            link.send({"passage": protocol.encode(passage)})

    def _checkpoint(self) -> None:
        if self._lost or self._current <= self._interrupted:
            raise _Stopped

    def _answer(self, driver: LocalDriver, request: Message) -> Message:
        try:
            kind = REQUESTS[str(request.get("command"))]
            reply = driver.execute(protocol.decode(kind, request.get("fields", {})))
        except BenchError as error:
            arrived = {"reply": protocol.encode(error.arrived)} if error.arrived else {}
            return {"error": str(error), **arrived}
        except (NotInTable, protocol.Garbage) as error:
            return {"error": str(error)}
        except _Stopped:
            if self._lost:  # a controller that was only frozen will read this
                return {"error": f"the agent lost its controller: {str(self._lost) or 'no input'}"}
            return {"error": "interrupted"}
        return {"reply": protocol.encode(reply)}


class _Stopped(KeyboardInterrupt):
    """Ends the command in progress, where a real Ctrl-C ends the agent."""
