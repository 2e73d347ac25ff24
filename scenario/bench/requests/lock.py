"""One run at a time on a bench, by a lock that the system frees when its holder dies."""

import os
from contextlib import ExitStack
from typing import TYPE_CHECKING
from urllib.parse import quote

from scenario.bench import system
from scenario.bench.driver import BenchError, RawReply
from scenario.bench.requests import Request

if TYPE_CHECKING:
    from scenario.bench.local import LocalDriver


class Lock(Request, frozen=True):
    """Hold the bench until its driver ends. If another run has it, `failure` says who."""

    name = "lock"

    bench: str
    holder: str

    def perform(self, bench: "LocalDriver") -> RawReply:
        try:
            with ExitStack() as opened:
                # The file is never removed: a run could then lock the old one, and another the new.
                name = f"scenario-bench-{quote(self.bench, safe='')}.lock"
                path = system.SHARED_FOLDER / name
                file = opened.enter_context(os.fdopen(system.open_shared(path), "r+b", buffering=0))
                locked = system.try_lock(file.fileno())
                file.seek(0)
                if not locked:
                    holder = file.read(500).decode(errors="replace")
                    return RawReply(failure=holder or "another run")
                opened.callback(system.unlock, file.fileno())
                file.truncate()
                file.write(self.holder.encode(errors="replace"))
                bench.held.push(opened.pop_all())
                return RawReply()
        except OSError as error:
            raise BenchError(f"cannot take the lock: {error}") from error
