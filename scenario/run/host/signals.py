"""Ctrl-C, a cancelled CI job and a closed terminal: after each, the device needs its cleanup."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def on_stop_signals(stop: Callable[[], object]) -> Iterator[None]:
    """Call `stop` at each of those signals. One that is ignored, as under nohup, stays so."""
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def handle(number: int, _: object) -> None:
        if number == getattr(signal, "SIGHUP", None):
            # It comes from both the shell and the system, and a second would end the cleanup.
            signal.signal(number, lambda *_: None)
            del before[number]
            with open(os.devnull, "wb") as nowhere:
                for descriptor in terminals:  # each write to them would now fail
                    os.dup2(nowhere.fileno(), descriptor)
        stop()

    heeded = [
        number.value
        for number in signal.Signals
        if number.name in ("SIGINT", "SIGHUP") and signal.getsignal(number) != signal.SIG_IGN
    ]
    reached = threading.current_thread() is threading.main_thread()
    before = {n: signal.signal(n, handle) for n in (signal.SIGTERM.value, *heeded) if reached}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
