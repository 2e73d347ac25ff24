"""Live progress on a terminal: a row for each bench, under a bar for the run."""

import io
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import (
    AbstractContextManager,
    contextmanager,
    nullcontext,
    redirect_stderr,
    redirect_stdout,
)
from queue import SimpleQueue
from typing import TYPE_CHECKING

from scenario.reports.wording import printable
from scenario.results.record import Result

if TYPE_CHECKING:
    from rich.console import Group


class Progress:
    """What each bench is doing, and how many cases it has ended."""

    def __init__(self, benches: Sequence[str], total: int) -> None:
        self._total = total
        self._doing = dict.fromkeys(benches, "connecting")
        self._ended = Counter(dict.fromkeys(benches, 0))

    def show(self, bench: str, doing: str) -> None:
        self._doing[bench] = doing

    def note(self, result: Result) -> None:
        """Learn that a result has begun or ended."""
        if result.bench not in self._doing:
            return
        if result.has_ended:
            self._ended[result.bench] += result.role == "case"
        elif result.started:
            self._doing[result.bench] = f"{result.capability.id} {result.target}"

    def shown(self) -> AbstractContextManager[None]:
        """Draw the rows during a block, if standard error is a terminal."""
        return _on_terminal(self) if sys.stderr.isatty() else nullcontext()

    def __rich__(self) -> "Group":
        from rich.console import Group
        from rich.progress_bar import ProgressBar
        from rich.table import Column, Table
        from rich.text import Text

        count, doing = Column(justify="right"), Column(no_wrap=True, ratio=1)
        table = Table.grid(Column(style="bold"), count, doing, padding=(0, 2), expand=True)
        ended = self._ended.total()
        table.add_row("run", f"{ended}/{self._total}", ProgressBar(self._total, ended, width=40))
        for bench, text in self._doing.items():
            table.add_row(Text(printable(bench)), str(self._ended[bench]), Text(printable(text)))
        return Group(table, "")  # on a full row the echo of Ctrl-C would wrap, and leave one behind


class _Printed(io.TextIOBase):
    """Holds what is printed until the next redraw: one for each line would slow a fast run."""

    encoding = "utf-8"

    def __init__(self) -> None:
        self._pieces: SimpleQueue[str] = SimpleQueue()

    def isatty(self) -> bool:
        return True

    def write(self, text: str) -> int:
        self._pieces.put("" + text)  # bytes are refused, as by any text stream
        return len(text)

    def take(self) -> str:
        return "".join(self._pieces.get() for _ in range(self._pieces.qsize()))


@contextmanager
def _on_terminal(progress: Progress) -> Iterator[None]:
    """Keep the rows at the bottom, with the lines that are printed meanwhile above them."""
    from rich.console import Console
    from rich.live import Live
    from rich.text import Text

    console, printed, over = Console(file=sys.stderr), _Printed(), threading.Event()

    def show_rows() -> Live:
        live = Live(
            progress,
            console=console,
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        live.start(refresh=True)
        return live

    def redraw(live: Live) -> None:
        last = False
        while not last:
            last = over.wait(0.1)
            lines, end, unfinished = printed.take().rpartition("\n")
            if live.is_started:
                live.refresh()
            if end:
                console.print(Text.from_ansi(lines), soft_wrap=True)
            if unfinished:  # it may be a prompt, so the rows make way for it and the answer
                live.stop()
                console.print(Text.from_ansi(unfinished), soft_wrap=True, end="")
            elif end and not live.is_started:
                live = show_rows()
        live.stop()

    with redirect_stderr(printed), redirect_stdout(printed if sys.stdout.isatty() else sys.stdout):
        (painter := threading.Thread(target=redraw, args=[show_rows()], daemon=True)).start()
        try:
            yield
        finally:
            over.set()
            painter.join()
