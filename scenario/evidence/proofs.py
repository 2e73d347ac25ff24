"""Reading the results that coverage rests on, for the pages that show them."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path

from scenario.reports.coverage import ResultReader
from scenario.results.reading import Reader
from scenario.results.store import open_store


@contextmanager
def proofs(root: Path, db: Path | None) -> Iterator[ResultReader]:
    """Give a reader of results. It opens the store only if a result is asked for."""
    with ExitStack() as stack:

        @cache
        def reader() -> Reader:
            store = stack.enter_context(open_store(root, db, create=False))
            return stack.enter_context(store.reading())

        yield lambda run, position: (reader().run(run), reader().result(run, position))
