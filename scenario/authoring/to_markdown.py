"""The other way of `sync`: the markdown's steps and fields from those of an implementation."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from scenario.authoring.changes import Change
from scenario.core.findings import Finding
from scenario.core.text import Splice
from scenario.languages import language_of
from scenario.languages.interface import Outline, Source
from scenario.spec.differences import field_changes
from scenario.spec.markdown.blocks import Document, parse_blocks
from scenario.spec.markdown.editing import DocumentEditor, field_edits, step_edit
from scenario.spec.markdown.page import page_of
from scenario.spec.markdown.syntax import heading_level_in
from scenario.spec.model import Pair, Row, Spec, flatten
from scenario.spec.wording import Spell, same_text
from scenario.suite.drift import drift_of, drifted_pairs, wanted_rows
from scenario.suite.folders import Folder
from scenario.suite.root import Suite
from scenario.suite.test import Test


def markdown_changes(
    suite: Suite, folder: Folder, tests: list[Test]
) -> tuple[list[Change], list[Finding]]:
    """Plan the changes to a folder's markdown, and say which tests cannot have theirs."""
    by_document: dict[Path, list[_Draft]] = {}
    for test in tests:
        sources = [test.source(path, folder.read(path.name)) for path in test.files]
        draft = _Draft(test, sources, "header-drift" not in suite.settings.ignore)
        by_document.setdefault(draft.spec.path, []).append(draft)

    changes, findings = [], []
    for path, drafts in by_document.items():
        before = folder.read(path.relative_to(folder.path).as_posix())
        editor = DocumentEditor(before.decode(), path)
        edits = {draft: list(draft.edits(editor)) for draft in drafts}
        names = list(_specs(editor.document))
        while edits:
            text = editor.applied(edit for own in edits.values() for edit in own)
            specs = _specs(parse_blocks(text.removeprefix("\ufeff"), path))
            failed = [draft for draft in edits if not draft.came_out_as(specs)]
            if not failed and list(specs) == names:
                changes.append(Change(path, before, text.encode()))
                break
            for draft in failed or list(edits):
                del edits[draft]
                findings.append(draft.failure())
    return [change for change in changes if change.after != change.before], findings


def _specs(document: Document) -> dict[str, Spec | None]:
    """Read the tests of a document. One that is only linked from it has None."""
    page = page_of(document, heading_level_in(document.path))
    return {test.name: test if isinstance(test, Spec) else None for test in page.tests}


class _Draft:
    """What becomes of one test's section."""

    def __init__(self, test: Test, sources: list[Source], headers: bool) -> None:
        assert test.spec is not None
        self.test, self.spec, self.headers = test, test.spec, headers
        self.sources = {source: language_of(source.path.suffix) for source in sources}
        self.read = {one.path: language.read(one, None) for one, language in self.sources.items()}
        self.fields = self._as_in_headers(self.spec)
        self.old = list(flatten(self.spec.steps))
        self.pairs = self._new_pairs()  # of a row as it shall be, and the row that it was

    def _as_in_headers(self, spec: Spec) -> Spec:
        for source, language in self.sources.items() if self.headers else ():
            spec = language.as_in_header(source, spec)
        return spec

    def _new_pairs(self) -> list[Pair]:
        for path, implementation in self.read.items():
            for outline in map(_whole, implementation.outlines):
                if pairs := drifted_pairs(wanted_rows(self.fields, path), outline):
                    readings = outline.readings
                    places = {id(row): n for rows in readings for n, row in enumerate(rows)}
                    spell = partial(language_of(path.suffix).spell, spec=self.fields)
                    as_markdown = partial(_as_markdown, spell, outline.unspell)
                    return self._in_code_order(pairs, places, as_markdown)
        return []

    def _in_code_order(
        self, pairs: list[Pair], places: dict[int, int], as_markdown: Callable[[str, str], str]
    ) -> list[Pair]:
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
                text = as_markdown(code.text, old.text if old else "")
            ranked.append((places[id(code)], Pair(Row(text, code.depth, 0), old)))
        return [pair for _, pair in sorted(ranked, key=lambda entry: entry[0])]

    def edits(self, editor: DocumentEditor) -> Iterator[Splice[str]]:
        yield from field_edits(editor, self.spec, self.fields)
        if self.pairs:
            yield step_edit(editor, self.old, self.pairs)

    def came_out_as(self, specs: dict[str, Spec | None]) -> bool:
        """Whether the test, read from the new document, has no drift and all its notes."""
        new = specs.get(self.spec.name)
        if new is None or new.broken or any(field_changes(new, self._as_in_headers(new))):
            return False
        if any(drift_of(new, *read) for read in self.read.items()):
            return False
        rows = [found for wanted, found, _ in self.pairs if wanted] or self.old
        kept = [self.spec.notes, *(row.notes if row else () for row in rows)]
        now = [new.notes, *(row.notes for row in flatten(new.steps))]
        return [[n[:2] for n in own] for own in kept] == [[n[:2] for n in own] for own in now]

    def failure(self) -> Finding:
        outlines = (outline for one in self.read.values() for outline in one.outlines)
        cause = "its words cannot be written here so that they read back the same, with their notes"
        if len({tuple(row[:2] for row in outline.rows) for outline in outlines}) > 1:
            cause = "its variants or files do not agree on the steps"
        message = f"{cause}; {self.test.name} is left unchanged"
        return Finding("sync", message, self.spec.path, self.spec.line, test=self.test.reference)


def _as_markdown(spell: Spell, unspell: Spell, text: str, before: str) -> str:
    """Give a step's text as markdown. Words that it had before keep their markup."""
    written = {spell(word): word for word in re.findall(r"(?:`[^`]*`|\S)+", before)}
    marked = [re.escape(own) for own in written if own and re.search("[`*_<]", written[own])]
    pieces = re.split(rf"(?<!\S)({'|'.join(marked)})(?!\S)", text) if marked else [text]
    words = (written[one] if n % 2 else unspell(one.strip()) for n, one in enumerate(pieces))
    merged, plain = " ".join(filter(None, words)), unspell(text)
    return merged if spell(merged) == text or same_text(merged, plain) else plain


def _whole(outline: Outline) -> Outline:
    """Give an outline less the readings that leave out some of its steps."""
    whole = (rows for rows in outline.other_readings if len(rows) == len(outline.rows))
    return outline._replace(other_readings=tuple(whole))
