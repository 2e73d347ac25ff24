"""Renaming a test from the editor, with its history following once the change is saved."""

import re

from lsprotocol import types

from scenario.authoring.move import Move, plan_move
from scenario.authoring.move.places import folder_at
from scenario.lsp.cursor import Cursor
from scenario.results.history import move_history
from scenario.suite.catalog import catalog_of
from scenario.suite.root import Suite


def name_at(cursor: Cursor) -> types.Range | None:
    """Where the line names its test, if it does."""
    pattern = cursor.test and rf"(?<![^\W_]){re.escape(cursor.test.name)}\b"
    found = [*re.finditer(pattern, cursor.line)] if pattern and cursor.on_heading else []
    if not found:
        return None
    start, end = min(
        found, key=lambda one: not one.start() < cursor.position.column <= one.end() + 1
    ).span()
    return cursor.texts.range(cursor.position._replace(column=start + 1, end_column=end + 1))


def planned(cursor: Cursor, typed: str) -> Move | None:
    """A name keeps the test in its package. With a slash it is a reference, from the root."""
    if not cursor.test or (cursor.in_code and not cursor.on_heading):
        return None
    suite, test = cursor.suite, cursor.test
    start = suite.root if "/" in typed else test.directory
    return plan_move(suite, str(test.directory / test.name), f"{start}/{typed.strip()}")


def history_followed(suite: Suite, move: Move) -> bool:
    """File the test's results under its new name, if the disk has the test there by now."""

    def is_there(reference: str) -> bool:
        tests = catalog_of(folder_at(suite, (suite.root / reference).parent)).tests
        return any(test.reference == reference for test in tests)

    if done := is_there(move.new) and not is_there(move.old):
        move_history(suite.root, move.old, move.new)
    return done
