"""Keeping secrets out of what a procedure and its libraries print and log."""

import logging
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from typing import Any, TextIO

Mask = Callable[[str], str]


@contextmanager
def masked_output(mask: Mask) -> Iterator[None]:
    usual = logging.getLogRecordFactory()

    def masked_record(*arguments: Any, **options: Any) -> logging.LogRecord:
        """A handler may write to a file, or to pytest's report."""
        record = usual(*arguments, **options)
        with suppress(TypeError, ValueError):  # a bad format is for the handler to report
            record.msg, record.args = mask(record.getMessage()), ()
        return record

    out, err = _MaskedStream(sys.stdout, mask), _MaskedStream(sys.stderr, mask)
    logging.setLogRecordFactory(masked_record)
    try:
        with redirect_stdout(out), redirect_stderr(err):
            yield
    finally:
        logging.setLogRecordFactory(usual)
        out.flush()
        err.flush()


class _MaskedStream:
    """A line is held until it ends, since a secret may be written in parts."""

    def __init__(self, stream: TextIO, mask: Mask) -> None:
        self._stream, self._mask = stream, mask
        self._held: list[str] = []

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        self._held.append("" + text)  # bytes are refused, as by any text stream
        if text.endswith("\n"):
            self.flush()
        return len(text)

    def writelines(self, lines: Iterable[str]) -> None:
        self.write("".join(lines))

    def flush(self) -> None:
        held, self._held = self._held, []
        self._stream.write(self._mask("".join(held)))
        self._stream.flush()
