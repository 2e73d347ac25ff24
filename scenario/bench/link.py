"""Messages to and from a peer that may die or freeze at any moment."""

import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any

PATIENCE = 20.0  # seconds of silence after which the peer counts as gone

Message = dict[str, Any]  # the empty one is a heartbeat


class LinkLost(Exception):
    """Nothing more will come from the peer."""


class Link:
    """Reads, writes and keeps time on threads of its own, so that no caller blocks on the peer.

    `deliver` is handed each message other than a heartbeat, and at the end a `LinkLost`.
    """

    def __init__(
        self,
        incoming: Iterable[Message],
        write: Callable[[Message], None],
        deliver: Callable[[Message | LinkLost], None],
    ) -> None:
        self._deliver = deliver
        self._outbox: SimpleQueue[Message | None] = SimpleQueue()
        self._closed = threading.Event()
        self._missed_beats = 0
        self._writer = threading.Thread(target=self._write, args=(write,), daemon=True)
        self._writer.start()
        threading.Thread(target=self._read, args=(incoming,), daemon=True).start()
        threading.Thread(target=self._keep_time, daemon=True).start()

    def send(self, message: Message) -> None:
        self._outbox.put(message)

    @property
    def backlog(self) -> int:
        """How many messages are still to be written."""
        return self._outbox.qsize()

    def close(self) -> None:
        """Stop, after a moment for what is still to be sent."""
        self._closed.set()
        self._outbox.put(None)
        self._writer.join(1)

    def _read(self, incoming: Iterable[Message]) -> None:
        try:
            for message in incoming:
                self._missed_beats = 0
                if message:
                    self._deliver(message)
        except Exception as error:
            self._deliver(LinkLost(str(error) or type(error).__name__))
        else:
            self._deliver(LinkLost())

    def _write(self, write: Callable[[Message], None]) -> None:
        with suppress(Exception):  # the reader finds out too, and knows the cause better
            while (message := self._outbox.get()) is not None:
                write(message)

    def _keep_time(self) -> None:
        # Beats are counted, not timed, so that a pause of our own is not blamed on the peer.
        beats = 10
        while not self._closed.wait(PATIENCE / beats):
            self.send({})
            self._missed_beats += 1
            if self._missed_beats > beats:
                self._deliver(LinkLost(f"silent for {PATIENCE:g} s"))
                return
