"""An editor around pytest-lsp's client, which talks to a real `scenario lsp`."""

import asyncio
import re
import sys
from pathlib import Path

from lsprotocol import types
from pygls.uris import to_fs_path
from pytest_lsp import client_capabilities, make_test_lsp_client

PATIENCE = 60


def uri(name):
    return Path(name).absolute().as_uri()


def name_of(address):
    return Path(to_fs_path(address)).relative_to(Path.cwd()).as_posix()


def _capabilities(kind):
    """Those of a real editor; for None, only edits of files; for "bare", none at all."""
    if kind == "bare":
        return types.ClientCapabilities()
    if kind:
        return client_capabilities(kind)
    edits = types.WorkspaceEditClientCapabilities(True, list(types.ResourceOperationKind))
    return types.ClientCapabilities(types.WorkspaceClientCapabilities(workspace_edit=edits))


class Editor:
    """It keeps its buffers by file name, and counts columns in UTF-16 units."""

    def __init__(self, *arguments, kind="visual-studio-code", root="."):
        self.buffers, self._version = {}, 0
        self._loop = asyncio.new_event_loop()
        self.client = make_test_lsp_client()
        self._wait(self.client.start_io(sys.executable, "-m", "scenario", "lsp", *arguments))
        capabilities = _capabilities(kind)
        start = types.InitializeParams(capabilities, root_uri=root and uri(root))
        self._wait(self.client.initialize_session(start))

    def quit(self):
        self._wait(self.client.shutdown_session())
        self._wait(self.client.stop())
        self._loop.close()
        assert self.client._server.returncode == 0
        # pygls shows a handler's exception as a message.
        assert [one for one in self.client.messages if one.type == types.MessageType.Error] == []

    def _wait(self, work):
        return self._loop.run_until_complete(asyncio.wait_for(work, PATIENCE))

    def ask(self, method, params):
        return self._wait(getattr(self.client, f"{method}_async")(params))

    def text(self, name):
        return (
            self.buffers[name]
            if name in self.buffers
            else Path(name).read_bytes().decode("utf-8-sig")
        )

    def open(self, name, text=None):
        self.buffers[name] = self.text(name) if text is None else text
        item = types.TextDocumentItem(uri(name), "text", self._version, self.buffers[name])
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))

    def type(self, name, text):
        if name not in self.buffers:
            return self.open(name, text)
        self.buffers[name], self._version = text, self._version + 1
        document = types.VersionedTextDocumentIdentifier(self._version, uri(name))
        change = types.TextDocumentContentChangeWholeDocument(text)
        return self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(document, [change])
        )

    def replace(self, name, old, new):
        assert old in self.text(name)
        self.type(name, self.text(name).replace(old, new))

    def close(self, name):
        del self.buffers[name]
        document = types.TextDocumentIdentifier(uri(name))
        self.client.text_document_did_close(types.DidCloseTextDocumentParams(document))

    def save_all(self):
        for name, text in self.buffers.items():
            Path(name).write_bytes(text.encode())
            document = types.TextDocumentIdentifier(uri(name))
            self.client.text_document_did_save(types.DidSaveTextDocumentParams(document))

    def search(self, query):
        return self.ask("workspace_symbol", types.WorkspaceSymbolParams(query))

    def findings(self):
        """Each as its file, its rule and the text under it, once the server has caught up."""
        self.search("no such test")
        return sorted(
            (name_of(address), one.code, self.under(name_of(address), one.range))
            for address, diagnostics in self.client.diagnostics.items()
            for one in diagnostics
        )

    def next_findings(self):
        sent = self.client.protocol.wait_for_notification(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        self._wait(asyncio.wrap_future(sent, loop=self._loop))

    def at(self, name, text):
        """The place where a text begins, or where a | stands in it."""
        ahead, bar, behind = text.partition("|")
        before = self.text(name)[: self.text(name).index(ahead + behind)] + ahead * bool(bar)
        lines = re.split(r"\r\n?|\n", before)
        position = types.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)
        return types.TextDocumentIdentifier(uri(name)), position

    def under(self, name, where):
        text = self.text(name)
        return text[_offset(text, where.start) : _offset(text, where.end)]

    def definition(self, name, text):
        found = self.ask("text_document_definition", types.DefinitionParams(*self.at(name, text)))
        return [(name_of(one.uri), self.under(name_of(one.uri), one.range)) for one in found or ()]

    def hover(self, name, text):
        found = self.ask("text_document_hover", types.HoverParams(*self.at(name, text)))
        return found and found.contents.value

    def outline(self, name):
        params = types.DocumentSymbolParams(types.TextDocumentIdentifier(uri(name)))
        return self.ask("text_document_document_symbol", params)

    def completions(self, name, text):
        found = self.ask("text_document_completion", types.CompletionParams(*self.at(name, text)))
        return sorted(found or (), key=lambda item: item.sort_text)

    def actions(self, name, text):
        document, position = self.at(name, text)
        params = types.CodeActionParams(
            document, types.Range(position, position), types.CodeActionContext([])
        )
        return {
            action.title: action for action in self.ask("text_document_code_action", params) or ()
        }

    def do(self, name, text, title):
        action = self.actions(name, text)[title]
        self.apply(action.edit or self.ask("code_action_resolve", action).edit)

    def rename(self, name, text, new):
        self.apply(self.ask("text_document_rename", types.RenameParams(*self.at(name, text), new)))

    def apply(self, edit):
        for step in edit.document_changes:
            if isinstance(step, types.TextDocumentEdit):
                self.edit(name_of(step.text_document.uri), step.edits)
            elif isinstance(step, types.CreateFile):
                Path(name_of(step.uri)).touch(exist_ok=False)
            elif isinstance(step, types.DeleteFile):
                Path(name_of(step.uri)).unlink()
            else:
                old, new = name_of(step.old_uri), name_of(step.new_uri)
                Path(old).rename(new)
                if old in self.buffers:
                    self.open(new, self.buffers[old])
                    self.close(old)

    def edit(self, name, edits):
        text = self.text(name)
        for edit in sorted(edits, key=lambda edit: edit.range.start, reverse=True):
            start, end = _offset(text, edit.range.start), _offset(text, edit.range.end)
            text = text[:start] + edit.new_text + text[end:]
        self.type(name, text)


def _offset(text, position):
    start = [0, *(end.end() for end in re.finditer(r"\r\n?|\n", text))][position.line]
    return start + len(
        text[start:].encode("utf-16-le")[: 2 * position.character].decode("utf-16-le")
    )
