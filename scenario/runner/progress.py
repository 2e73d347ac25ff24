"""Live progress on a terminal: a row for each bench, under a bar for the run."""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from scenario.reports.findings import printable

if TYPE_CHECKING:
    from rich.table import Table


class Progress:
    def __init__(self, benches: Sequence[str], total: int) -> None:
        self._total = total
        self._doing = dict.fromkeys(benches, "connecting")
        self._ended = Counter(dict.fromkeys(benches, 0))

    def show(self, bench: str, doing: str) -> None:
        self._doing[bench] = doing

    def ended(self, bench: str) -> None:
        self._ended[bench] += 1

    def __rich__(self) -> "Table":
        from rich.progress_bar import ProgressBar
        from rich.table import Column, Table
        from rich.text import Text

        count, doing = Column(justify="right"), Column(no_wrap=True, ratio=1)
        table = Table.grid(Column(style="bold"), count, doing, padding=(0, 2), expand=True)
        ended = self._ended.total()
        table.add_row("run", f"{ended}/{self._total}", ProgressBar(self._total, ended, width=40))
        for bench, text in self._doing.items():
            table.add_row(Text(printable(bench)), str(self._ended[bench]), Text(printable(text)))
        return table


@contextmanager
def open_progress(benches: Sequence[str], total: int) -> Iterator[Progress]:
    progress = Progress(benches, total)
    if not sys.stderr.isatty():
        yield progress
        return
    from rich.console import Console
    from rich.live import Live

    # Lines printed meanwhile go above the rows, unless they are on their way to a file.
    console = Console(stderr=True, soft_wrap=True)
    with Live(progress, console=console, transient=True, redirect_stdout=sys.stdout.isatty()):
        yield progress
