"""One run at a time on a bench, by a lock that the system frees when its holder dies."""

import os
from contextlib import ExitStack
from urllib.parse import quote

from scenario.bench import system
from scenario.bench.commands import BenchError


def take_lock(bench: str, holder: str, held: ExitStack) -> str:
    """Lock the bench until `held` closes and return "", or return who has it."""
    try:
        with ExitStack() as opened:
            # The file is never removed: a run could then lock the old one, and another the new.
            path = system.SHARED_FOLDER / f"scenario-bench-{quote(bench, safe='')}.lock"
            file = opened.enter_context(os.fdopen(system.open_shared(path), "r+b", buffering=0))
            locked = system.try_lock(file.fileno())
            file.seek(0)
            if not locked:
                return file.read(500).decode(errors="replace") or "another run"
            opened.callback(system.unlock, file.fileno())
            file.truncate()
            file.write(holder.encode(errors="replace"))
            held.push(opened.pop_all())
            return ""
    except OSError as error:
        raise BenchError(f"cannot take the lock: {error}") from error
