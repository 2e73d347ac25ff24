"""Masking what a procedure prints and logs, wherever that goes."""

import logging
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any


def masked_print(mask: Callable[[str], str], /, *values: object, **how: Any) -> None:
    """Print with no secret. Under pytest nothing else masks a setup's thread between two cases."""
    is_shown = how.get("file") in (None, sys.stdout, sys.stderr)
    print(*(mask(str(value)) if is_shown else value for value in values), **how)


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
