"""What a language gives so that generate, check and sync can serve it, and helpers for that."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

from msgspec import Struct

from scenario.core.findings import Finding, Refusal
from scenario.core.position import Position
from scenario.spec.model import Note, Row, Spec, StepPath

ADVICE_MARK = "IMPL:"  # opens a comment with advice, of which `check` warns in a finished test
NO_TEST = "it has no main(), so it is no test"  # why `describe` refuses a library


class Source(Struct, frozen=True):
    """An implementation file, in its suite."""

    path: Path
    data: bytes
    root: Path
    protocols: tuple[str, ...] = ()  # the families that the settings add
    param_doc: bool = False  # the suite documents parameters with TEST_PARAM_DOC
    reference: str = ""  # of its test
    group: str = ""  # doxygen's, for a test whose markdown names none


class Outline(Struct, frozen=True):
    """The steps of one way through an implementation: a C test's main(), or one variant."""

    rows: tuple[Row, ...]
    line: int = 1
    variant: str = ""
    other_readings: tuple[tuple[Row, ...], ...] = ()  # another order, or a part, that passes too
    from_comment: bool = False  # read from the older doxygen list, with no macro
    marks: tuple[Finding, ...] = ()  # those of `sync` that keep this variant from running
    unspell: Callable[[str], str] = str  # gives the markdown for a row's text

    @property
    def readings(self) -> tuple[tuple[Row, ...], ...]:
        return self.rows, *self.other_readings


class OutlineCode(Struct, frozen=True):
    """An outline's code, in a form that stays the same when only comments or layout change."""

    steps: list[str]  # for each row, less the code of its sub-steps. Empty for a placeholder
    rest: str  # the code that lies under no step
    divided: bool = True  # false if the steps are only listed, so that `rest` is all the code


class LoggedStep(Struct, frozen=True):
    """A step that a test writes into the log of the framework that runs it."""

    row: Row
    certain: bool  # every run that passes logs it
    in_order: bool = False  # it stands in the test's own sequence, and not in a helper
    once: bool = False  # and there in no loop


class Routine(Struct, frozen=True):
    """A function, a macro or a table, by way of which a test may come to log steps."""

    name: str
    mentions: frozenset[str]  # every word of its code
    steps: tuple[str, ...]  # the texts that it logs itself


class Implementation(Struct, frozen=True):
    """All that `check` learns from reading a file."""

    outlines: tuple[Outline, ...]
    findings: tuple[Finding, ...] = ()
    unfinished: bool = False  # it carries a stub's marker
    id: str = ""  # a case file's own
    title: str = ""
    fields: Mapping[str, Any] | None = {}  # all that a case file gives; None if they are illegible
    is_empty: bool = False  # it, or one of its variants, has no code under any step


class StepEdit(NamedTuple):
    """A row as it shall be, and the row that it is now. A new or a dropped step has only one."""

    wanted: Row | None
    found: Row | None
    reworded: bool = False  # so that its code needs a review


class NoteChange(NamedTuple):
    """A note that a step of the markdown is to get, to lose, or to have in other words."""

    row: Row
    old: Note | None
    text: str  # empty if the old note is to go


class Style(Struct, frozen=True):
    """How a suite wants its stubs. What is left empty, a language learns or makes up."""

    author: str = ""
    licence: str = ""
    copyright: str = ""
    includes: tuple[str, ...] = ()
    getters: Mapping[str, Mapping[str, str]] = {}
    param_doc: bool = False
    templates: Path | None = None
    neighbours: tuple[bytes, ...] = ()  # the suite's other C files, nearest first


class Stub(Struct, frozen=True):
    """What a stub is written from."""

    spec: Spec
    reference: str
    package: str
    group: str
    style: Style


class Renaming(Struct, frozen=True):
    """What a test that moves is called before and after."""

    old: str  # references
    new: str
    old_directory: str  # names
    new_directory: str
    old_group: str  # for doxygen
    new_group: str


class Renamed(Struct, frozen=True):
    """A file after its test has moved."""

    data: bytes
    page: tuple[str, str] | None = None  # the test's old and new name in documentation
    kept: Sequence[tuple[str, int]] = ()  # what to say of each name that stays, and its line


class Need(Struct, frozen=True):
    """Something that an implementation finds by where it lies itself."""

    what: str  # such as "header common.h"
    path: Path
    line: int


class Language(ABC):
    """All that the rest of scenario knows of a language. Any method may raise a Refusal."""

    step_opening = "(?!)"  # a pattern for what stands before a step's literal, on its line
    marks_follow = False  # whether the mark of a reworded step stands below it, or above

    @abstractmethod
    def read(self, source: Source, spec: Spec | None) -> Implementation:
        """Find the steps in a file, and whatever is wrong in it apart from their drift."""

    @abstractmethod
    def stub(self, request: Stub) -> str:
        """Write a new file that passes `check`, and that cannot report a pass when it runs."""

    @abstractmethod
    def rewrite(self, source: Source, spec: Spec, variant: str, edits: Sequence[StepEdit]) -> bytes:
        """Turn one variant's found rows into the wanted ones, and keep all code.

        Each new, dropped or reworded step gets its comment from `marks`.
        The edits cover the outline in order, and none is moved. Wanted texts are already spelt.
        The file has no error but drift, and the caller checks that the new one has neither.
        """

    def rewrite_header(self, source: Source, spec: Spec) -> bytes:
        """Give the file's header the markdown's fields, if `read` compares any."""
        return source.data

    def as_in_header(self, source: Source, spec: Spec) -> Spec:
        """Give the spec with the header's words in each field for which `read` reports drift."""
        return spec

    def note_changes(self, source: Source, spec: Spec, new: Collection[int]) -> list[NoteChange]:
        """Bring the notes that follow from the code up to date. `new` are indices of new steps."""
        return []

    def spell(self, text: str, spec: Spec) -> str:
        """Give the text that a markdown step has in this language."""
        return text

    def step_literal(self, path: StepPath) -> str:
        """Write the last step of a path, already spelt, as it stands after `step_opening`."""
        return path[-1]

    def code_of(
        self, source: Source, spec: Spec | None, outlines: Sequence[Outline]
    ) -> list[OutlineCode]:
        """Give the code of each outline that `read` found, step by step, for `diff` to compare."""
        whole = source.data.decode("latin-1")
        return [OutlineCode([""] * len(outline.rows), whole, False) for outline in outlines]

    def describe(self, source: Source, values: Mapping[str, str] = {}) -> tuple[Spec, Outline]:
        """Make a spec from an existing test, and give the steps that it must agree with.

        Steps and conditions that the `values` of some parameters decide are left out.
        """
        raise Refusal(Finding("undescribed", "only C tests can be imported", source.path))

    def flat_steps(self, source: Source, values: Mapping[str, str], skipped: bool) -> list[str]:
        """Write the lines of `steps --flat`. `skipped` keeps those that the `values` rule out."""
        return []

    def logged_steps(self, source: Source) -> list[LoggedStep]:
        """List the steps that TE can log when it runs the file."""
        return []

    def routines(self, source: Source, in_library: bool = False) -> list[Routine]:
        """List what a file defines. With `in_library`, a file that is a program defines nothing."""
        return []

    def renamed(self, source: Source, renaming: Renaming) -> Renamed:
        """Change what a file calls itself: by default, a reference that opens a docstring or id."""
        old, new = os.fsencode(renaming.old), os.fsencode(renaming.new)
        own = rb"""(?m)^((?:\xef\xbb\xbf)?(?:id: *["']?|["']{3}))%s(?![\w/.-])""" % re.escape(old)
        return Renamed(re.sub(own, lambda found: found[1] + new, source.data, count=1))

    def needs(self, source: Source) -> Iterable[Need]:
        """Find the files nearby that this one draws on, which a move may leave behind."""
        return ()

    def shared_faults(self, source: Source) -> Sequence[Finding]:
        """Find what is wrong in a setup, shared steps or a project, which no one test owns."""
        return ()

    def entry_line(self, source: Source) -> int:
        """Find the line at which a test that needs markdown begins, or 0 if the file is none."""
        return 0

    def details(self, source: Source, spec: Spec | None, target: str) -> dict[str, Any]:
        """Give `show` the file's `variants`, or the one for a target, and any keys of its own."""
        return {}


def by_hand(why: str, path: Path, line: int = 1) -> Refusal:
    """Make the refusal with which `rewrite` gives up."""
    return Refusal(Finding("sync", f"{why}; make this change by hand", path, line))


def declared_parameters(spec: Spec | None) -> dict[str, Position]:
    """Give the parameters of a test's markdown, and where each is."""
    return {p.name: Position(spec.path, p.line) for p in spec.parameters} if spec else {}


def unused_parameters(
    declared: Mapping[str, Position], used: Collection[str], path: Path
) -> list[Finding]:
    """Warn of each declared parameter that the implementation at `path` never uses."""
    findings = []
    for name, place in declared.items():
        if name not in used:
            message = f"the parameter {name} is never used"
            line, related = (place.line, None) if place.path == path else (1, place)
            finding = Finding("parameter-unused", message, path, line, "warning", related=related)
            findings.append(finding)
    return findings


class Fragment(Struct, frozen=True):
    """Some code, for `code_of`."""

    text: str
    names: frozenset[str] = frozenset()  # those that it mentions


class Helpers:
    """A file's own functions and constants, which are part of whatever code mentions them."""

    def __init__(self, definitions: Mapping[str, Fragment]) -> None:
        self._names = {name: fragment.names for name, fragment in definitions.items()}
        self._digests = {name: _digest([fragment.text]) for name, fragment in definitions.items()}

    def joined_to(self, code: Fragment) -> str:
        """Give the code's text, with a digest of all the helpers that it reaches."""
        reached: set[str] = set()
        waiting = list(code.names)
        while waiting:
            name = waiting.pop()
            if name in self._names and name not in reached:
                reached.add(name)
                waiting += self._names[name]
        if not reached:
            return code.text
        return code.text + _digest(self._digests[name] for name in sorted(reached))


def _digest(texts: Iterable[str]) -> str:
    return sha256(ascii(list(texts)).encode()).hexdigest()
