"""Our paths, positions and changes in the protocol's terms."""

import os
import sys
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from lsprotocol import types
from pygls.uris import from_fs_path
from pygls.workspace import TextDocument, Workspace

from scenario.authoring.changes import Change
from scenario.authoring.hunks import differences
from scenario.core.files import read_bytes
from scenario.core.findings import Finding, Refusal, WrongCall
from scenario.core.position import Position

_EditStep = types.TextDocumentEdit | types.CreateFile | types.RenameFile | types.DeleteFile


def open_documents(workspace: Workspace) -> dict[str, TextDocument]:
    """Give the editor's files by their real paths, since it may reach one through a link."""
    files = (one for uri, one in workspace.text_documents.items() if uri.startswith("file:"))
    return {os.path.realpath(document.path): document for document in files}


class Texts:
    """The files as they are while one message is answered."""

    def __init__(self, workspace: Workspace) -> None:
        self._codec = workspace.position_codec  # the editor counts UTF-16 or UTF-8 units
        self._open = open_documents(workspace)
        self.lines = cache(_lines)

    def uri(self, path: Path | str) -> str:
        document = self._open.get(os.path.realpath(path))
        return document.uri if document else str(from_fs_path(str(path)))

    def line(self, position: Position) -> str:
        lines = self.lines(position.path)
        return lines[position.line - 1] if 0 < position.line <= len(lines) else ""

    def cursor(self, path: Path, at: types.Position) -> Position:
        """Turn the editor's place in a file into ours."""
        line = self.line(Position(path, at.line + 1))
        within = types.Position(0, min(at.character, self._codec.client_num_units(line)))
        column = self._codec.position_from_client_units([line], within).character + 1
        return Position(path, at.line + 1, column, at.line + 1, column)

    def range(self, position: Position) -> types.Range:
        """A position with no column becomes its line, less the indent."""
        path, line, column = position.path, position.line, position.column
        end_line, end_column = position.end_line, position.end_column
        if not column:
            text = self.line(position).rstrip()
            column, end_line, end_column = len(text) - len(text.lstrip()) + 1, line, len(text) + 1
        return types.Range(self._point(path, line, column), self._point(path, end_line, end_column))

    def location(self, position: Position) -> types.Location:
        return types.Location(self.uri(position.path), self.range(position))

    def _point(self, path: Path, line: int, column: int) -> types.Position:
        last = len(self.lines(path))
        if line > last:  # as a parser reports the end of the file
            line, column = last, sys.maxsize
        before = self.line(Position(path, line))[: column - 1]
        return types.Position(max(line - 1, 0), self._codec.client_num_units(before))

    def diagnostic(
        self, finding: Finding, at: Position, other: Position | None
    ) -> types.Diagnostic:
        kinds = types.DiagnosticSeverity
        related = other and types.DiagnosticRelatedInformation(self.location(other), "other side")
        return types.Diagnostic(
            self.range(at),
            finding.message,
            kinds.Error if finding.severity == "error" else kinds.Warning,
            code=finding.rule,
            source="scenario",
            related_information=[related] if related else None,
        )

    def edit(
        self, changes: Sequence[Change], editor: types.ClientCapabilities
    ) -> types.WorkspaceEdit:
        """Changes for the editor to make, in a form that it takes. Unchanged lines are left be."""
        support = editor.workspace.workspace_edit if editor.workspace else None
        support = support or types.WorkspaceEditClientCapabilities()
        operations = support.resource_operations or []
        steps = self._edit_steps(changes)
        for step in steps:
            if not isinstance(step, types.TextDocumentEdit) and step.kind not in operations:
                raise WrongCall(f"this editor cannot {step.kind} files; use the command line")
        if support.document_changes or operations:  # by the protocol, either will do
            return types.WorkspaceEdit(document_changes=steps)
        edits = {self.uri(change.path): list(self._text_edits(change)) for change in changes}
        return types.WorkspaceEdit(changes=edits)

    def _edit_steps(self, changes: Sequence[Change]) -> list[_EditStep]:
        steps: list[_EditStep] = []
        for change in changes:
            uri = self.uri(change.path)
            if change.after is None:
                steps.append(types.DeleteFile(uri))
                continue
            if change.moved_from:
                steps.append(types.RenameFile(self.uri(change.moved_from), uri))
            elif change.before is None:
                steps.append(types.CreateFile(uri))
            document = self._open.get(os.path.realpath(change.path))
            named = types.OptionalVersionedTextDocumentIdentifier(
                uri, document.version if document else None
            )
            if edits := list(self._text_edits(change)):
                steps.append(types.TextDocumentEdit(named, edits))
        return steps

    def _text_edits(self, change: Change) -> Iterator[types.TextEdit]:
        old = _split(change.before or b"", keep_ends=True)
        new = _split(change.after or b"", keep_ends=True)

        def start_of(index: int) -> types.Position:
            if index == len(old) and old and not old[-1].endswith((b"\r", b"\n")):
                last = old[-1].decode(errors="replace")
                return types.Position(index - 1, self._codec.client_num_units(last))
            return types.Position(index, 0)

        for start, end, lines in differences(old, new):
            try:
                text = b"".join(lines).decode()
            except UnicodeDecodeError as error:
                message = "a line to change is not UTF-8; make this change from the command line"
                raise Refusal(Finding("unreadable", message, change.source, start + 1)) from error
            yield types.TextEdit(types.Range(start_of(start), start_of(end)), text)


def _lines(path: Path) -> list[str]:
    with suppress(Refusal):
        lines = _split(read_bytes(path), keep_ends=False)
        return [line.decode(errors="replace") for line in lines]
    return []


def _split(data: bytes, keep_ends: bool) -> list[bytes]:
    """Lines as an editor has them: it hides a byte order mark, and a form feed ends none."""
    return data.removeprefix(BOM_UTF8).splitlines(keep_ends)
