"""The other way of `sync`: the markdown's steps from an implementation's."""

import re
from pathlib import Path

from scenario.authoring.changes import Change
from scenario.checking.compare import drift_of, drifted_pairs, wanted_rows
from scenario.core.findings import Finding
from scenario.languages import language_of
from scenario.languages.interface import Implementation, Language
from scenario.spec.markdown.blocks import Document, parse_blocks
from scenario.spec.markdown.document import page_of
from scenario.spec.markdown.editing import DocumentEditor, LineEdit
from scenario.spec.markdown.step_editing import step_edit
from scenario.spec.model import Pair, Row, Spec, flatten
from scenario.suite.catalog import Test
from scenario.suite.folders import Folder
from scenario.suite.implementations import implementation_of
from scenario.suite.root import Suite


def markdown_changes(
    suite: Suite, folder: Folder, tests: list[Test]
) -> tuple[list[Change], list[Finding]]:
    by_document: dict[Path, list[_Draft]] = {}
    for test in tests:
        read = {p: implementation_of(suite, test, p, folder.read(p.name)) for p in test.files}
        draft = _Draft(test, read)
        by_document.setdefault(draft.spec.path, []).append(draft)

    changes, findings = [], []
    for path, drafts in by_document.items():
        before = folder.read(path.relative_to(folder.path).as_posix())
        editor = DocumentEditor(before.decode(), path)
        edits = {draft: draft.edit(editor) for draft in drafts}
        names = list(_scenarios(editor.document))
        while edits:
            text = editor.applied(list(edits.values()))
            specs = _scenarios(parse_blocks(text.removeprefix("\ufeff"), path))
            failed = [draft for draft in edits if not draft.came_out_as(specs)]
            if not failed and list(specs) == names:
                changes.append(Change(path, before, text.encode()))
                break
            for draft in failed or list(edits):
                del edits[draft]
                findings.append(draft.failure())
    return changes, findings


def _scenarios(document: Document) -> dict[str, Spec | None]:
    """The tests of a document. One that is only linked from it has None."""
    page = page_of(document, 2 if document.path.name == "package.md" else 1)
    return {test.name: test if isinstance(test, Spec) else None for test in page.tests}


class _Draft:
    """One test's new steps: pairs of a row as it shall be and the markdown's row that it was."""

    def __init__(self, test: Test, implementations: dict[Path, Implementation]) -> None:
        assert test.spec is not None
        self.test, self.spec, self.implementations = test, test.spec, implementations
        self.old = list(flatten(self.spec.steps))
        self.pairs = self._new_pairs()

    def _new_pairs(self) -> list[Pair]:
        for path, implementation in self.implementations.items():
            for outline in implementation.outlines:
                if pairs := drifted_pairs(wanted_rows(self.spec, path), outline):
                    orders = outline.readings
                    places = {id(row): n for rows in orders for n, row in enumerate(rows)}
                    return self._in_code_order(pairs, places, path)
        return []

    def _in_code_order(self, pairs: list[Pair], places: dict[int, int], path: Path) -> list[Pair]:
        written = {row.line: row for row in self.old}
        ranked, place = [], -1
        for spelt, code, moved in pairs:
            old = written[spelt.line] if spelt else None
            if code is None:
                ranked.append((place + 0.5, Pair(None, old)))
                continue
            place = place if moved else places[id(code)]
            if old and spelt and spelt.text == code.text:
                text = old.text
            else:
                text = self._as_markdown(
                    code.text, old.text if old else "", language_of(path.suffix)
                )
            ranked.append((places[id(code)], Pair(Row(text, code.depth, 0), old)))
        return [pair for _, pair in sorted(ranked, key=lambda entry: entry[0])]

    def _as_markdown(self, text: str, before: str, language: Language) -> str:
        """Words that the step had before keep their backticks and emphasis."""
        written = {language.spell(w, self.spec): w for w in re.findall(r"(?:`[^`]*`|\S)+", before)}
        marked = [
            re.escape(spelt)
            for spelt, word in written.items()
            if spelt and re.search("[`*_<]", word)
        ]
        pieces = re.split(rf"(?<!\S)({'|'.join(marked)})(?!\S)", text) if marked else [text]
        words = (
            written[piece] if n % 2 else language.unspell(piece.strip(), self.spec)
            for n, piece in enumerate(pieces)
        )
        merged = " ".join(filter(None, words))
        return (
            merged
            if language.spell(merged, self.spec) == text
            else language.unspell(text, self.spec)
        )

    def edit(self, editor: DocumentEditor) -> LineEdit:
        return step_edit(editor, self.old, self.pairs)

    def came_out_as(self, specs: dict[str, Spec | None]) -> bool:
        new = specs.get(self.spec.name)
        if new is None or new.broken:
            return False
        test = self.test._replace(spec=new)
        if any(drift_of(test, *implementation) for implementation in self.implementations.items()):
            return False
        kept = [found.notes if found else () for wanted, found, _ in self.pairs if wanted]
        notes = [row.notes for row in flatten(new.steps)]
        return [[n[:2] for n in own] for own in (self.spec.notes, *kept)] == [
            [n[:2] for n in own] for own in (new.notes, *notes)
        ]

    def failure(self) -> Finding:
        shapes = {
            tuple(row[:2] for row in outline.rows)
            for implementation in self.implementations.values()
            for outline in implementation.outlines
        }
        cause = "its steps cannot be written here so that they read back the same, with their notes"
        if len(shapes) > 1:
            cause = "its variants or files do not agree on the steps"
        message = f"{cause}; {self.test.name} is left unchanged"
        return Finding("sync", message, self.spec.path, self.spec.line, test=self.test.reference)
