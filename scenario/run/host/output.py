"""Passing on what is written to descriptors 1 and 2, with the secrets masked."""

import codecs
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import partial
from io import FileIO, TextIOWrapper

from scenario.bench.waiting import TICK
from scenario.run.execute.masking import MASK, Masker, within
from scenario.run.host.pipes import is_readable, own_end

_LONGEST_LINE = 2**16


class MaskedPipe:
    """A pipe whose text is masked and shown, line by line.

    An unfinished line may be a prompt, so it is shown once the pipe falls silent.
    """

    def __init__(self, masker: Masker, show: Callable[[str], object]) -> None:
        reading, self.descriptor = os.pipe()
        self._pipe, self._masker, self._show = own_end(reading, "r"), masker, show
        self._decode = codecs.getincrementaldecoder("utf-8")("backslashreplace").decode
        self._shown = self._held = b""  # a secret may lie across the two
        self._turn = threading.Lock()
        self._reader = threading.Thread(target=self._pass_on, daemon=True)

    def start(self) -> None:
        self._reader.start()

    def catch_up(self) -> None:
        """Show what has been written by now."""
        with self._turn:
            if not self._pipe.closed and is_readable(self._pipe, 0):
                self._held += self._pipe.read(2**20)
            self._release_all_but_a_beginning()

    def finish(self) -> None:
        """Wait for the end, unless a process in the background still has the pipe."""
        self.catch_up()
        self._reader.join(TICK)

    def _pass_on(self) -> None:
        while not self._pipe.closed:
            silent = not is_readable(self._pipe, TICK)
            with self._turn:
                if silent or len(self._held) > _LONGEST_LINE:
                    self._release_all_but_a_beginning()
                if not is_readable(self._pipe, 0):
                    continue
                self._held += (data := self._pipe.read(2**20))
                self._release(self._held.rfind(b"\n") + 1 if data else len(self._held))
                if not data:
                    self._pipe.close()

    def _release_all_but_a_beginning(self) -> None:
        """Keep back an end that may turn out to be the beginning of a secret."""
        if not self._held:
            return
        spans = self._masker.spans(self._held, head=1)
        doubtful = spans and spans[-1][1] == len(self._held)
        self._release(spans[-1][0] if doubtful else len(self._held))

    def _release(self, count: int) -> None:
        if not count:
            return
        data, self._held, start = self._held[:count], self._held[count:], len(self._shown)
        spans = within(self._masker.spans(self._shown + data + self._held), start, start + count)
        self._shown = (self._shown + data)[-self._masker.reach - 1 :]
        edges = [0, *(edge for span in spans for edge in span), count]
        kept = (data[a:b] for a, b in zip(edges[::2], edges[1::2], strict=True))
        with suppress(OSError, ValueError):  # output never stops a run
            self._show(self._decode(MASK.encode().join(kept)))


def print_to(stream: str, text: str) -> None:
    """Write to `sys.stdout` or `sys.stderr`, whatever that is by now."""
    print(text.replace(os.linesep, "\n"), end="", file=getattr(sys, stream), flush=True)


def unbuffered(descriptor: int) -> TextIOWrapper:
    """A text stream that takes any character, and holds nothing back that a crash could lose."""
    raw = FileIO(descriptor, "w", closefd=False)
    return TextIOWrapper(raw, "utf-8", "backslashreplace", newline="\n", write_through=True)


@contextmanager
def masked_in_place(masker: Masker) -> Iterator[None]:
    """Mask this process's own output for a while. That is for pytest, which is its own host."""
    with ExitStack() as stack:
        for descriptor, redirect in ((1, redirect_stdout), (2, redirect_stderr)) if masker else ():
            usual = stack.enter_context(FileIO(os.dup(descriptor), "w"))
            pipe = MaskedPipe(masker, partial(_write, usual))
            pipe.start()
            stack.callback(pipe.finish)
            stack.callback(os.dup2, usual.fileno(), descriptor)
            os.dup2(pipe.descriptor, descriptor)
            os.close(pipe.descriptor)
            stack.enter_context(redirect(unbuffered(descriptor)))
        yield


def _write(file: FileIO, text: str) -> None:
    file.write(text.encode())
