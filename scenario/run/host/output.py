"""Passing on what is written to descriptors 1 and 2, with the secrets masked."""

import codecs
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import (
    AbstractContextManager,
    ExitStack,
    contextmanager,
    nullcontext,
    redirect_stderr,
    redirect_stdout,
    suppress,
)
from functools import partial
from io import FileIO, TextIOWrapper

from scenario.bench.waiting import TICK
from scenario.core.position import within
from scenario.run.execute.masking import Masker, blotted
from scenario.run.execute.streams import SecretStream
from scenario.run.host.pipes import is_readable, own_end

_LONGEST_LINE = 2**16

Turn = Callable[[], AbstractContextManager[object]]  # within it, nothing else is printed


class MaskedPipe:
    """A pipe whose text is masked and shown, line by line.

    An unfinished line may be a prompt, so it is shown once the pipe falls silent.
    """

    def __init__(
        self, masker: Masker, show: Callable[[str], object], turn: Turn = nullcontext
    ) -> None:
        """Make the pipe, to be written through `descriptor`. It is read only within a `turn`."""
        reading, self.descriptor = os.pipe()
        self.pipe = own_end(reading, "r")
        self.masker, self._show, self._turn = masker, show, turn
        self._stream = SecretStream(from_a_port=False)
        self._decode = codecs.getincrementaldecoder("utf-8")("backslashreplace").decode
        self._held = b""  # read, and not shown yet
        self._lock = threading.Lock()
        self._reader = threading.Thread(target=self._pass_on, daemon=True)

    def start(self) -> None:
        self._reader.start()

    def catch_up(self) -> None:
        """Show what has been written by now, but for what may be the start of a secret."""
        with self._turn(), self._lock:
            if not self.pipe.closed and is_readable(self.pipe, 0):
                self._held += self.pipe.read(2**20)
            self._release_what_is_decided()

    def finish(self) -> None:
        """Wait for the end, unless a process in the background still has the pipe."""
        self.catch_up()
        self._reader.join(TICK)

    def _pass_on(self) -> None:
        while not self.pipe.closed:
            is_silent = not is_readable(self.pipe, TICK)
            if is_silent and not self._held:
                continue
            with self._turn(), self._lock:
                if is_silent or len(self._held) > _LONGEST_LINE:
                    self._release_what_is_decided()
                if is_readable(self.pipe, 0):
                    data = self.pipe.read(2**20)
                    self._held += data
                    self._release(self._held.rfind(b"\n") + 1 if data else len(self._held))
                    if not data:
                        self.pipe.close()

    def _release_what_is_decided(self) -> None:
        self._release(self._stream.count_decided(self.masker, self._held))

    def _release(self, count: int) -> None:
        if not count:
            return
        spans = within(self._stream.spans(self.masker, self._held), 0, count)
        data, self._held = self._held[:count], self._held[count:]
        self._stream.advance(self.masker, data)
        with suppress(OSError, ValueError):  # output never stops a run
            self._show(self._decode(blotted(data, spans)))


def print_to(stream: str, text: str) -> None:
    """Write to `sys.stdout` or `sys.stderr`, whatever that is by now."""
    print(text.replace(os.linesep, "\n"), end="", file=getattr(sys, stream), flush=True)


def unbuffered(descriptor: int) -> TextIOWrapper:
    """Make a text stream that takes any character, and holds nothing that a crash could lose."""
    raw = FileIO(descriptor, "w", closefd=False)
    return TextIOWrapper(raw, "utf-8", "backslashreplace", newline="\n", write_through=True)


@contextmanager
def masked_in_place(masker: Masker) -> Iterator[list[MaskedPipe]]:
    """Mask this process's own output in a block. That is for a worker inside pytest."""
    with ExitStack() as stack:
        pipes = []
        for descriptor, redirect in ((1, redirect_stdout), (2, redirect_stderr)):
            usual = stack.enter_context(FileIO(os.dup(descriptor), "w"))
            pipes.append(pipe := MaskedPipe(masker, partial(_write, usual)))
            pipe.start()
            stack.callback(pipe.finish)
            stack.callback(os.dup2, usual.fileno(), descriptor)
            os.dup2(pipe.descriptor, descriptor)
            os.close(pipe.descriptor)
            stack.enter_context(redirect(unbuffered(descriptor)))
        yield pipes


def _write(file: FileIO, text: str) -> None:
    file.write(text.encode())
