"""`run --live`: printing what goes through a bench's ports as it happens."""

import re
import sys
import threading
from contextlib import suppress

from msgspec.structs import replace

from scenario.bench.driver import Passage
from scenario.reports.steps import transcript_lines
from scenario.reports.wording import printable
from scenario.results.record import Traffic
from scenario.run.execute.masking import Masker
from scenario.run.execute.streams import Transcriber

_LINE_PATIENCE = 0.2  # seconds for which an unfinished line waits for its end
_LONGEST_LINE = 4096
_NO_TEXT = re.compile("[\0-\x02\x05\x06\x0e-\x1a\x1c-\x1f\ufffd]")


class LiveView:
    """Prints whole lines at once, and an unfinished one after a moment. Any thread may feed it."""

    def __init__(self, masker: Masker, bench: str) -> None:
        self._transcriber = Transcriber(masker)
        self._lead = "" if bench == "local" else f"{bench} "
        self._unfinished: list[Traffic] = []
        self._ports: set[str] = set()
        self._timer: threading.Timer | None = None
        self._lock = threading.RLock()

    def __call__(self, passage: Passage) -> None:
        with self._lock:
            self._transcriber.add([passage])
            for each in self._transcriber.take():
                begun = self._unfinished[0] if self._unfinished else each
                if (begun.port, begun.sent) != (each.port, each.sent):
                    self.flush()
                self._add(each)
            if self._unfinished and not self._timer:
                self._timer = threading.Timer(_LINE_PATIENCE, self._time_is_up)
                self._timer.daemon = True
                self._timer.start()

    def mask_with(self, masker: Masker) -> None:
        with self._lock:
            self._transcriber.masker = masker

    def flush(self) -> None:
        with self._lock:
            run, self._unfinished = self._unfinished, []
            self._ports.update(each.port for each in run)
            text = b"".join(each.data.data for each in run).decode(errors="replace")
            binary = _NO_TEXT.search(text) is not None
            lines = transcript_lines(replace(each, binary=binary) for each in run)
            shown = [printable(self._lead + line.plain(len(self._ports) > 1)) for line in lines]
            with suppress(OSError, ValueError):  # output never stops a run
                sys.stdout.write("".join(f"{line}\n" for line in shown))
                sys.stdout.flush()

    def _add(self, each: Traffic) -> None:
        data = each.data.data
        end = len(data) if each.data.masked else data.rfind(b"\n") + 1 or len(data)
        self._unfinished.append(replace(each, data=replace(each.data, data=data[:end])))
        size = sum(len(piece.data.data) for piece in self._unfinished)
        if data[:end].endswith(b"\n") or size > _LONGEST_LINE:
            self.flush()
        if end < len(data):
            self._unfinished.append(replace(each, data=replace(each.data, data=data[end:])))

    def _time_is_up(self) -> None:
        with self._lock:
            self._timer = None
            self.flush()
