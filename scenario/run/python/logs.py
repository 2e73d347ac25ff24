"""Masking what a procedure and its libraries log, since a handler may write anywhere."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


@contextmanager
def masked_logs(mask: Callable[[str], str]) -> Iterator[None]:
    """Mask each record before any handler sees it."""
    usual = logging.Logger.handle

    def handle(logger: logging.Logger, record: logging.LogRecord) -> None:
        with suppress(TypeError, ValueError):  # a bad format is for the handler to report
            record.msg, record.args = record.getMessage(), ()
        if record.exc_info:
            text = logging.Formatter().formatException(record.exc_info)
            if mask(text) != text:
                record.exc_info, record.exc_text = None, text
        for name, value in vars(record).items():  # with those of `extra`
            if not isinstance(value, int | float) and mask(text := str(value)) != text:
                setattr(record, name, mask(text))
        usual(logger, record)

    logging.Logger.handle = handle  # type: ignore[assignment]
    try:
        yield
    finally:
        logging.Logger.handle = usual  # type: ignore[method-assign]
