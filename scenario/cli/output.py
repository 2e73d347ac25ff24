"""Standard output and error that never stop a verb, whatever is at their other end."""

import errno
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

# Nobody is reading: a closed pipe (EINVAL on Windows), a closed socket, a terminal that hung up.
_READER_LEFT = (errno.EPIPE, errno.EINVAL, errno.ECONNRESET, errno.EIO)
# These verbs have done their work even if their output is lost.
_ACTING = {"run", "rejudge", "ingest", "publish", "init", "generate", "import", "sync", "move"}


@contextmanager
def dependable_output(arguments: Sequence[str]) -> Iterator[None]:
    """Run the program with streams that escape what they cannot encode, and that never raise.

    Output that was lost, as to a full disk, is reported at the end. It makes the exit status 2
    only where nothing else came of the call.
    """
    sys.stdout, outlet = _dependable(sys.stdout)
    sys.stderr, _ = _dependable(sys.stderr)
    try:
        yield
    except SystemExit as end:
        if not sys.stdout.closed:
            sys.stdout.flush()
        if outlet.loss:
            print(f"scenario: cannot write the output: {outlet.loss}", file=sys.stderr)
            if _only_prints(arguments) and not end.code:
                raise SystemExit(2) from end
        raise


def _only_prints(arguments: Sequence[str]) -> bool:
    """Whether the output is all that a call is for."""
    return _ACTING.isdisjoint(arguments[:1]) or "--diff" in arguments or "--stdout" in arguments


def _dependable(stream: TextIO | None) -> tuple[TextIO, "_Outlet"]:
    given: Any = stream or open(os.devnull, "w")  # noqa: SIM115  Python has None for a closed one
    outlet = _Outlet(given)
    by_line = given.line_buffering or given.write_through
    text = io.TextIOWrapper(
        io.BufferedWriter(outlet), given.encoding, "backslashreplace", None, by_line
    )
    return text, outlet


class _Outlet(io.RawIOBase):
    """The descriptor under a stream. After its first failure it leads to the null device."""

    loss = ""  # why output was lost, unless nobody was reading it

    def __init__(self, stream: Any) -> None:
        self._stream, self.name = stream, stream.name
        self._raw: io.FileIO = getattr(stream.buffer, "raw", stream.buffer)

    def write(self, data: Any) -> int:
        try:
            while (count := self._raw.write(data)) is None:  # a full pipe that does not block
                import select

                select.select([], [self], [])
            return count
        except OSError as error:
            self.loss = "" if error.errno in _READER_LEFT else str(error.strerror)
            with open(os.devnull, "wb") as nowhere:
                os.dup2(nowhere.fileno(), self.fileno())
            return len(data)

    def writable(self) -> bool:
        return True

    def fileno(self) -> int:
        return self._raw.fileno()

    def isatty(self) -> bool:
        return self._raw.isatty()
