"""The suites that an editor has open, kept checked, with their findings published."""

import asyncio
import os
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from scenario.authoring.move import Move
from scenario.checking.watch import Watch
from scenario.core.files import in_memory
from scenario.core.findings import DRIFT_RULES, Finding, Refusal
from scenario.core.position import Position
from scenario.lsp.texts import Texts, open_documents
from scenario.results.history import move_history
from scenario.suite.catalog import catalog_of
from scenario.suite.folders import folder_at
from scenario.suite.root import Suite, open_suite, suite_around, suite_of_file

_BURST = 0.003  # seconds to wait for more keystrokes that are already on their way
_LOOK_EVERY = 1.0  # seconds between looks at the disk, and more where a look takes long
_ON_BOTH_SIDES = (*DRIFT_RULES, "capability-drift", "header-drift")


class ShownFinding(NamedTuple):
    finding: Finding
    at: Position
    other_side: Position | None


class _UnsavedMove(NamedTuple):
    suite: Suite
    old: str  # references
    new: str


class OpenSuites:
    """Checks the suites again as their files change, and sends the editor what is new."""

    def __init__(self, server: LanguageServer, directory: Path | None) -> None:
        self._server, self._directory = server, directory
        self.watches: dict[Path, Watch] = {}  # by root, the innermost first
        self.shown: dict[str, list[ShownFinding]] = {}  # by the real path of each file
        self._faults: list[Finding] = []  # of settings, without which nothing is checked
        self._real = cache(os.path.realpath)
        self._sent_as: dict[str, str] = {}  # the URI, by real path
        self._edited: set[str] = set()
        self._must_rescan = False
        self.moves = UnsavedMoves()

    def edited(self, uri: str, rescan: bool = False) -> None:
        """Take note of a change, and check soon. A file that opens or closes may be a new one."""
        if path := to_fs_path(uri):
            self._edited.add(os.path.realpath(path))
        self._must_rescan |= rescan
        asyncio.get_running_loop().call_later(_BURST, self._catch_up)

    def look_at_the_disk(self, last_cost: float = 0) -> None:
        """Rescan now and from now on, since many editors do not report what changes there."""
        start = time.process_time()
        try:
            self._must_rescan = True
            self._catch_up()
        finally:
            # One slow look had much to check. Two in a row mean that there is much to look at.
            cost = time.process_time() - start
            pause = max(_LOOK_EVERY, 20 * min(cost, last_cost))
            asyncio.get_running_loop().call_later(pause, self.look_at_the_disk, cost)

    @contextmanager
    def current(self) -> Iterator[Texts]:
        """Work on the editor's text, with every check up to date."""
        self._catch_up()
        with self._unsaved_text():
            yield Texts(self._server.workspace)

    @contextmanager
    def _unsaved_text(self) -> Iterator[None]:
        documents = open_documents(self._server.workspace).items()
        # Settings count once they are saved: each keystroke in them would void the whole suite.
        texts = {Path(path): one.source for path, one in documents if not path.endswith(".toml")}
        with in_memory({path: text.encode(errors="replace") for path, text in texts.items()}):
            yield

    def _catch_up(self) -> None:
        edited, self._edited = self._edited, set()
        rescan, self._must_rescan = self._must_rescan, False
        if edited or rescan:
            with self._unsaved_text():
                for watch in self.watches.values():
                    watch.refresh(edited)
                if rescan:
                    edited |= self._rescan()
                self._publish(edited)
        if rescan:
            self.moves.follow()

    def _rescan(self) -> set[str]:
        """Find the suites anew, and give the real paths of the files that have changed."""
        earlier, self.watches = self.watches, {}
        self._faults = []
        self._real.cache_clear()
        changed: set[str] = set()
        for root, suite in self._suites().items():
            watch = earlier.get(root)
            if watch is None or watch.suite != suite:
                watch = Watch(suite)
            self.watches[root] = watch
            try:
                changed |= watch.rescan()
            except OSError as error:
                path = Path(error.filename or root)
                self._faults.append(Finding("unreadable", str(error.strerror), path))
        return changed

    def _suites(self) -> dict[Path, Suite]:
        """The one that was named; or else those of the workspace and of the open files."""
        suites: list[Suite | None] = []
        if self._directory:
            with self._noting_faults():
                suites.append(open_suite(self._directory))
        else:
            workspace = self._server.workspace
            tops = [to_fs_path(uri) for uri in workspace.folders] or [workspace.root_path]
            for top in filter(None, tops):
                with self._noting_faults():
                    suites.append(suite_around(Path(top)))
            around = [suite for suite in suites if suite]
            for path in open_documents(workspace):
                with self._noting_faults():
                    suites.append(suite_of_file(Path(path), around))
        innermost_first = sorted(filter(None, suites), key=lambda suite: -len(suite.root.parts))
        return {suite.root: suite for suite in innermost_first}

    def _findings(self) -> Iterator[Finding]:
        """Yield the findings of all suites. One that lies inside another answers for its files."""
        yield from self._faults
        for root, watch in self.watches.items():
            inner = {other for other in self.watches if root in other.parents}
            for finding in watch.report().findings:
                if not inner or inner.isdisjoint(finding.path.parents):
                    yield finding

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except Refusal as refusal:
            self._faults += refusal.findings

    def _publish(self, changed: set[str]) -> None:
        """Send the findings of each file whose text or findings have changed."""
        by_path: dict[Path, list[ShownFinding]] = defaultdict(list)
        for finding in dict.fromkeys(self._findings()):
            own, other = finding.position, finding.related
            by_path[own.path].append(ShownFinding(finding, own, other))
            if other and finding.rule in _ON_BOTH_SIDES:
                by_path[other.path].append(ShownFinding(finding, other, own))
        earlier, self.shown = self.shown, {}
        for path, findings in by_path.items():
            self.shown.setdefault(self._real(path), []).extend(findings)
        texts = Texts(self._server.workspace)
        for file in sorted({*earlier, *self.shown, *changed}):
            shown = self.shown.get(file, [])
            if file in changed or shown != earlier.get(file, []):
                diagnostics = [
                    texts.diagnostic(one.finding, one.at, one.other_side) for one in shown
                ]
                self._send(file, texts.uri(file), diagnostics)

    def _send(self, file: str, uri: str, diagnostics: list[types.Diagnostic]) -> None:
        publish = self._server.text_document_publish_diagnostics
        # Once it is open, a file goes by the editor's name for it, which may not be ours.
        former = self._sent_as.get(file, uri)
        if former != uri:
            publish(types.PublishDiagnosticsParams(former, []))
        self._sent_as[file] = uri
        publish(types.PublishDiagnosticsParams(uri, diagnostics))


class UnsavedMoves:
    """Moves that the editor carries out, whose history follows once the files are saved."""

    def __init__(self) -> None:
        self._moves: list[_UnsavedMove] = []

    def add(self, suite: Suite, move: Move) -> None:
        """Take note of a move. A test may be moved again before the first move is saved."""
        earlier = [one.old for one in self._moves if one.suite == suite and one.new == move.old]
        self._moves += [_UnsavedMove(suite, old, move.new) for old in (*earlier, move.old)]

    def follow(self) -> None:
        """File the results of each test that is on disk under its new name by now."""
        for move in list(self._moves):
            if _is_there(move.suite, move.new) and not _is_there(move.suite, move.old):
                move_history(move.suite.root, move.old, move.new)
                self._moves.remove(move)


def _is_there(suite: Suite, reference: str) -> bool:
    tests = catalog_of(suite, folder_at(suite.root, (suite.root / reference).parent)).tests
    return any(test.reference == reference for test in tests)
