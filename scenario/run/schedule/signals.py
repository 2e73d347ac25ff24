"""A cancelled CI job and a closed terminal: the device needs its cleanup then too."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def ending_like_ctrl_c() -> Iterator[None]:
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    terminals = [descriptor for descriptor in (1, 2) if os.isatty(descriptor)]

    def hang_up(number: int, _: object) -> None:
        # It comes from both the shell and the system, and a second would give up on the cleanup.
        signal.signal(number, lambda *_: None)
        del before[number]
        with open(os.devnull, "wb") as nowhere:
            for descriptor in terminals:  # each write to them would now fail
                os.dup2(nowhere.fileno(), descriptor)
        raise KeyboardInterrupt

    before = {signal.SIGTERM.value: signal.signal(signal.SIGTERM, signal.default_int_handler)}
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # nohup
        before[signal.SIGHUP] = signal.signal(signal.SIGHUP, hang_up)
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
