"""The requests of the protocol, each handed to the module that answers it."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout, suppress
from pathlib import Path
from typing import Any, TypeVar

from lsprotocol import types
from pygls.exceptions import JsonRpcException
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from scenario import __version__
from scenario.core.findings import Refusal, WrongCall
from scenario.lsp import actions, navigation
from scenario.lsp.cursor import Cursor, OpenFile
from scenario.lsp.suites import OpenSuites
from scenario.reports.findings import as_line

T = TypeVar("T")

_TOP = types.Position(0, 0)
_REFUSALS = (Refusal, WrongCall, OSError)


class SuiteServer(LanguageServer):
    suites: OpenSuites
    was_shut_down = False
    exit_status = 0

    def at(self, uri: str, position: types.Position, answer: Callable[[Cursor], T]) -> T | None:
        """Answer for a place in a file. A file that belongs to no suite has no answer."""
        real = os.path.realpath(to_fs_path(uri) or "")
        with self.suites.current() as texts, _refusals_as_errors():
            for watch in self.suites.watches.values():
                file = OpenFile(watch, real)
                if file.near:
                    return answer(Cursor(file, texts.cursor(file.path, position), texts))
        return None

    def offers(self, cursor: Cursor) -> Iterator[actions.Offer]:
        shown = self.suites.shown.get(os.path.realpath(cursor.file.path), [])
        return actions.offers(cursor, (one.finding for one in shown))


@contextmanager
def _refusals_as_errors() -> Iterator[None]:
    try:
        yield
    except _REFUSALS as error:
        raise JsonRpcException(str(error), types.LSPErrorCodes.RequestFailed) from error


# Whole texts, since pygls would take a form feed for a line end as it applied an edit.
server = SuiteServer("scenario", __version__, types.TextDocumentSyncKind.Full)


def serve(directory: Path | None) -> None:
    """Serve on standard input and output until the editor leaves."""
    server.suites = OpenSuites(server, directory)
    output = sys.stdout.buffer
    with redirect_stdout(sys.stderr):  # whatever a plugin prints is no message
        server.start_io(sys.stdin.buffer, output)
    sys.exit(server.exit_status)  # pygls swallows its own


@server.feature(types.INITIALIZED)
def _initialized(_: types.InitializedParams) -> None:
    server.suites.look_at_the_disk()


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _changed(params: types.DidChangeTextDocumentParams) -> None:
    server.suites.edited(params.text_document.uri)


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _opened_saved_or_closed(params: Any) -> None:
    server.suites.edited(params.text_document.uri, rescan=True)


@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _changed_on_disk(params: types.DidChangeWatchedFilesParams) -> None:
    for change in params.changes:
        server.suites.edited(change.uri, rescan=True)


@server.feature(types.TEXT_DOCUMENT_DEFINITION)
@server.feature(types.TEXT_DOCUMENT_IMPLEMENTATION)
def _definition(params: Any) -> list[types.Location] | None:
    return server.at(params.text_document.uri, params.position, navigation.other_side) or None


@server.feature(types.TEXT_DOCUMENT_DOCUMENT_SYMBOL)
def _outline(params: types.DocumentSymbolParams) -> list[types.DocumentSymbol] | None:
    return server.at(params.text_document.uri, _TOP, navigation.outline)


@server.feature(types.WORKSPACE_SYMBOL)
def _search(params: types.WorkspaceSymbolParams) -> list[types.SymbolInformation]:
    with server.suites.current() as texts:
        watches = server.suites.watches.values()
        return [one for watch in watches for one in navigation.search(watch, params.query, texts)]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    return server.at(params.text_document.uri, params.position, navigation.hover)


@server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions(["`", '"', "'"]))
def _completion(params: types.CompletionParams) -> list[types.CompletionItem] | None:
    return server.at(params.text_document.uri, params.position, navigation.completions)


@server.feature(
    types.TEXT_DOCUMENT_CODE_ACTION,
    types.CodeActionOptions([types.CodeActionKind.QuickFix], resolve_provider=True),
)
def _actions(params: types.CodeActionParams) -> list[types.CodeAction] | None:
    """Editors ask at every move of the cursor, so the edit is planned later where they allow it."""
    uri, start = params.text_document.uri, params.range.start
    support = server.client_capabilities.text_document
    resolves = support and support.code_action and support.code_action.resolve_support
    resolves_later = bool(resolves and "edit" in resolves.properties)

    def offered(cursor: Cursor) -> Iterator[types.CodeAction]:
        for offer in server.offers(cursor):
            action = types.CodeAction(offer.title, types.CodeActionKind.QuickFix)
            with suppress(*_REFUSALS):
                if resolves_later:
                    action.data = [uri, start.line, start.character]
                else:
                    action.edit = cursor.texts.edit(offer.plan(), server.client_capabilities)
                yield action

    return server.at(uri, start, lambda cursor: list(offered(cursor)))


@server.feature(types.CODE_ACTION_RESOLVE)
def _resolve(action: types.CodeAction) -> types.CodeAction:
    def planned(cursor: Cursor) -> types.WorkspaceEdit:
        for offer in server.offers(cursor):
            if offer.title == action.title:
                return cursor.texts.edit(offer.plan(), server.client_capabilities)
        raise WrongCall("the file has changed since this was offered")

    if action.data:
        uri, line, character = action.data
        action.edit = server.at(uri, types.Position(line, character), planned)
    return action


@server.feature(types.TEXT_DOCUMENT_PREPARE_RENAME)
def _name(params: types.PrepareRenameParams) -> types.Range | None:
    return server.at(params.text_document.uri, params.position, Cursor.name_range)


@server.feature(types.TEXT_DOCUMENT_RENAME)
def _rename(params: types.RenameParams) -> types.WorkspaceEdit | None:
    def moved(cursor: Cursor) -> types.WorkspaceEdit | None:
        move = actions.renaming(cursor, params.new_name)
        if move is None:
            return None
        edit = cursor.texts.edit(move.changes, server.client_capabilities)
        server.suites.moves.add(cursor.suite, move)
        if move.left_behind:
            text = "\n".join(map(as_line, move.left_behind))
            server.window_show_message(types.ShowMessageParams(types.MessageType.Warning, text))
        return edit

    return server.at(params.text_document.uri, params.position, moved)


@server.feature(types.SHUTDOWN)
def _shutdown(_: None) -> None:
    server.was_shut_down = True
    server.suites.moves.follow()


@server.feature(types.EXIT)
def _exit(_: None) -> None:
    server.exit_status = 0 if server.was_shut_down else 1
