"""Renaming a test from the editor."""

from lsprotocol import types

from scenario.authoring.move import Move, plan_move
from scenario.lsp.cursor import Cursor


def name_at(cursor: Cursor) -> types.Range | None:
    """Where the line names its test, if it does."""
    return cursor.range(*cursor.naming.span("name")) if cursor.naming else None


def planned(cursor: Cursor, typed: str) -> Move | None:
    """Plan the move to a typed name: in the same package, or with a slash from the root."""
    if not (cursor.test and cursor.naming):
        return None
    suite, test = cursor.suite, cursor.test
    start = suite.root if "/" in typed else test.directory
    return plan_move(suite, str(test.directory / test.name), f"{start}/{typed.strip()}")
