"""The other way of `sync`: the markdown's steps and fields from those of an implementation."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import partial
from operator import itemgetter
from pathlib import Path

from msgspec.structs import replace

from scenario.authoring.changes import Change
from scenario.core.findings import Finding, has_errors
from scenario.core.text import Splice
from scenario.languages import language_of
from scenario.languages.interface import Implementation, NoteChange, Outline, Source
from scenario.spec.differences import field_changes, objective_list
from scenario.spec.markdown.blocks import Document, parse_blocks
from scenario.spec.markdown.editing import DocumentEditor, field_edits, note_edit, step_edit
from scenario.spec.markdown.page import page_of
from scenario.spec.markdown.syntax import heading_level_in
from scenario.spec.model import Note, Pair, Row, Spec, Value, flatten
from scenario.spec.wording import Spell, same_text
from scenario.suite.drift import drift_of, drifted_pairs, wanted_rows
from scenario.suite.folders import Folder
from scenario.suite.root import Suite
from scenario.suite.test import Test
from scenario.te.manifests import ScriptRuns
from scenario.te.values import SpeltOut, with_values_of


def markdown_changes(
    suite: Suite, folder: Folder, tests: list[Test], runs: Mapping[str, ScriptRuns]
) -> tuple[list[Change], list[Finding]]:
    """Plan the changes to a folder's markdown, and say which tests cannot have theirs.

    `runs` has, by name, those from which a test takes its values.
    """
    by_document: dict[Path, list[_SectionUpdate]] = {}
    for test in tests:
        sources = [test.source(path, folder.read(path.name)) for path in test.files]
        update = _SectionUpdate(test, sources, runs.get(test.name, []), suite.settings.ignore)
        by_document.setdefault(update.spec.path, []).append(update)

    changes, findings = [], []
    for path, updates in by_document.items():
        before = folder.read(path.relative_to(folder.path).as_posix())
        editor = DocumentEditor(before.decode(), path)
        edits = {update: list(update.edits(editor)) for update in updates}
        names = list(_specs(editor.document))
        while edits:
            text = editor.applied(edit for own in edits.values() for edit in own)
            specs = _specs(parse_blocks(text.removeprefix("\ufeff"), path))
            failed = [update for update in edits if not update.came_out_right(specs)]
            if not failed and list(specs) == names:
                changes.append(Change(path, before, _with_notes(text, path, edits).encode()))
                break
            for update in failed or list(edits):
                del edits[update]
                findings.append(update.failure())
    return [change for change in changes if change.after != change.before], findings


def _with_notes(text: str, path: Path, updates: Iterable["_SectionUpdate"]) -> str:
    """Bring the notes of conditions up to date, in a document whose steps are those of the code."""
    editor = DocumentEditor(text, path)
    specs = _specs(editor.document)
    changes = (change for update in updates for change in update.note_changes(specs))
    return editor.applied(note_edit(editor, *change) for change in changes)


def _specs(document: Document) -> dict[str, Spec | None]:
    """Read the tests of a document. One that is only linked from it has None."""
    page = page_of(document, heading_level_in(document.path))
    return {test.name: test if isinstance(test, Spec) else None for test in page.tests}


def _read(test: Test, source: Source) -> Implementation:
    """Read a file as `check` does. C has the same steps with no spec, and is read more quickly."""
    spec = None if source.path == test.c_file else test.spec
    return language_of(source.path.suffix).read(source, spec)


class _SectionUpdate:
    """What becomes of one test's section."""

    def __init__(
        self, test: Test, sources: list[Source], runs: ScriptRuns, ignored: Collection[str]
    ) -> None:
        assert test.spec is not None
        self.test, self.spec, self._runs = test, test.spec, runs
        self._header_sources = [] if "header-drift" in ignored else sources
        self._note_sources = [] if "condition-note" in ignored else sources
        self._implementations = {source.path: _read(test, source) for source in sources}
        self._unreadable = [
            path
            for path, read in self._implementations.items()
            if not read.outlines and has_errors(read.findings)
        ]
        self._fields = self._with_fields_of_code(self.spec)
        self._old_rows = list(flatten(self.spec.steps))
        self._pairs = self._new_pairs()  # of a row as it shall be, and the row that it was

    def edits(self, editor: DocumentEditor) -> Iterator[Splice[str]]:
        yield from field_edits(editor, self.spec, self._fields, self._dropped_with_comments())
        if self._pairs:
            yield step_edit(editor, self._old_rows, self._pairs)

    def note_changes(self, specs: dict[str, Spec | None]) -> Iterator[NoteChange]:
        spec = specs[self.spec.name]
        assert spec is not None
        kept = [pair for pair in self._pairs if pair.wanted]
        new = {index for index, pair in enumerate(kept) if not pair.found}
        for source in self._note_sources:
            yield from language_of(source.path.suffix).note_changes(source, spec, new)

    def came_out_right(self, specs: dict[str, Spec | None]) -> bool:
        """Whether the test, read from the new document, has no drift and all its notes."""
        if self._unreadable:  # with no steps to compare, it would seem to have no drift
            return False
        new = specs.get(self.spec.name)
        if new is None or new.broken or any(field_changes(new, self._with_fields_of_code(new))):
            return False
        if any(drift_of(new, path, read) for path, read in self._implementations.items()):
            return False
        kept = [pair.found for pair in self._pairs if pair.wanted] or self._old_rows
        return _notes_of(self.spec, kept) == _notes_of(new, flatten(new.steps))

    def failure(self) -> Finding:
        step_lists = {
            tuple((row.text, row.depth) for row in outline.rows)
            for implementation in self._implementations.values()
            for outline in implementation.outlines
        }
        cause = "its words cannot be written here so that they read back the same, with their notes"
        if self._unreadable:
            cause = f"the steps of {self._unreadable[0].name} cannot be read"
        elif len(step_lists) > 1:
            cause = "its variants or files do not agree on the steps"
        message = f"{cause}; {self.test.name} is left unchanged"
        return Finding("sync", message, self.spec.path, self.spec.line, test=self.test.reference)

    def _dropped_with_comments(self) -> list[Value]:
        """List the values that package.xml never gives, and of which someone has written."""
        dropped: list[Value] = []
        for parameter in self.spec.parameters:
            commented = {value.text: value for value in parameter.values if value.comment}
            dropped += map(
                commented.__getitem__, SpeltOut(self._runs, parameter.name).never_given(commented)
            )
        return dropped

    def _with_fields_of_code(self, spec: Spec) -> Spec:
        """Give a spec the words of the headers. On values, package.xml has the last word."""
        for source in self._header_sources:
            spec = language_of(source.path.suffix).as_in_header(source, spec)
        return with_values_of(self._runs, spec, settles=True)

    def _new_pairs(self) -> list[Pair]:
        """Take the steps of the first variant that differs from the markdown, if any does."""
        for path, implementation in self._implementations.items():
            for outline in map(_without_partial_readings, implementation.outlines):
                if pairs := drifted_pairs(wanted_rows(self._fields, path), outline):
                    spell = partial(language_of(path.suffix).spell, spec=self._fields)
                    return self._in_code_order(pairs, outline, spell)
        return []

    def _in_code_order(self, pairs: list[Pair], outline: Outline, spell: Spell) -> list[Pair]:
        """Turn pairs of the markdown and the code into pairs of new and old markdown."""
        places = {id(row): n for rows in outline.readings for n, row in enumerate(rows)}
        old_rows = {row.line: row for row in self._old_rows}
        ranked, place = [], -1
        for pair in pairs:
            old, code = old_rows[pair.wanted.line] if pair.wanted else None, pair.found
            if code is None:  # a dropped step stays behind the last one that has not moved
                ranked.append((place + 0.5, Pair(None, old)))
                continue
            if not pair.moved:
                place = places[id(code)]
            if old and pair.wanted and pair.wanted.text == code.text:
                text = old.text
            else:
                text = _as_markdown(spell, outline.unspell, code.text, old.text if old else "")
            ranked.append((places[id(code)], Pair(Row(text, code.depth, 0), old)))
        return [pair for _, pair in sorted(ranked, key=itemgetter(0))]


def _notes_of(spec: Spec, rows: Iterable[Row | None]) -> list[list[Note]]:
    """List the notes of a test and then those of each row, less their line numbers."""
    own = [note for note in spec.notes if note is not objective_list(spec)]  # which is a field
    groups = [own, *(row.notes if row else () for row in rows)]
    return [[note._replace(line=0) for note in notes] for notes in groups]


def _as_markdown(spell: Spell, unspell: Spell, text: str, before: str) -> str:
    """Give a step's text as markdown. Words that it had before keep their markup."""
    written = {spell(word): word for word in re.findall(r"(?:`[^`]*`|\S)+", before)}
    marked = [re.escape(own) for own in written if own and re.search("[`*_<]", written[own])]
    pieces = re.split(rf"(?<!\S)({'|'.join(marked)})(?!\S)", text) if marked else [text]
    words = (written[one] if n % 2 else unspell(one.strip()) for n, one in enumerate(pieces))
    merged, plain = " ".join(filter(None, words)), unspell(text)
    return merged if spell(merged) == text or same_text(merged, plain) else plain


def _without_partial_readings(outline: Outline) -> Outline:
    """Give an outline less the readings that leave out some of its steps."""
    whole = (rows for rows in outline.other_readings if len(rows) == len(outline.rows))
    return replace(outline, other_readings=tuple(whole))
