"""Moves that an editor carries out, whose history follows once the files are saved."""

from scenario.authoring.move import Move
from scenario.authoring.move.places import folder_at
from scenario.results.history import move_history
from scenario.suite.catalog import catalog_of
from scenario.suite.root import Suite


class UnsavedMoves:
    def __init__(self) -> None:
        self._moves: list[tuple[Suite, str, str]] = []  # with the old and the new reference

    def add(self, suite: Suite, move: Move) -> None:
        """Take note of a move. A test may be moved again before the first move is saved."""
        earlier = [old for own, old, new in self._moves if (own, new) == (suite, move.old)]
        self._moves += [(suite, old, move.new) for old in (*earlier, move.old)]

    def follow(self) -> None:
        """File the results of each test that is on disk under its new name by now."""
        for suite, old, new in list(self._moves):
            if _is_there(suite, new) and not _is_there(suite, old):
                move_history(suite.root, old, new)
                self._moves.remove((suite, old, new))


def _is_there(suite: Suite, reference: str) -> bool:
    tests = catalog_of(suite, folder_at(suite, (suite.root / reference).parent)).tests
    return any(test.reference == reference for test in tests)
