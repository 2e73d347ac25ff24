"""How tests differ: between two revisions of a suite, and between two specs of one test."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Literal, NamedTuple

from scenario.core.findings import Finding
from scenario.core.patterns import regex
from scenario.spec.model import Note, Parameter, Spec, Value, collapse

Kind = Literal["added", "removed", "moved", "changed"]


class Difference(NamedTuple):
    """One part of a test that is not as it was."""

    part: str  # summary, objective, parameter, value, requirement, step, note, a label...
    kind: Kind
    name: str = ""  # a step's number, such as 2.1, or a parameter's name
    before: str = ""  # for a step that moved, its old number
    after: str = ""


class Flag(NamedTuple):
    """A step of which only the words or only the code changed. `check` cannot see either."""

    changed: Literal["words", "code"]
    step: str  # its number; empty for a test whose code is not divided into steps
    text: str
    path: Path  # of the code
    line: int
    variants: tuple[str, ...] = ()


class ChangedTest(NamedTuple):
    """A test that is new, is gone, has moved or has changed."""

    reference: str
    kind: Kind
    summary: str
    moved_from: str = ""
    differences: tuple[Difference, ...] = ()
    flags: tuple[Flag, ...] = ()


class SuiteDiff(NamedTuple):
    """All that `diff` found."""

    base: str  # the revision as it was asked for
    commit: str
    tests: list[ChangedTest]
    findings: list[Finding]  # what kept some tests from being compared


# The fields that a source file's header repeats, which `check` and `sync` compare.

_LIST_ITEM = regex(r"(?m)^(?P<marker> *(?:[-+*]|\d+[.)]) +)")
Named = Parameter | Value


class TextChange(NamedTuple):
    """Another summary, objective, list under the objective, type or group."""

    field: str
    old: str
    new: str


class ListChange(NamedTuple):
    """A parameter or a value that is new, is gone, or has another name or text."""

    owner: int | None  # for a value, the index of its parameter
    place: int  # in the old list; a new entry goes before the one that is there
    old: Named | None
    new: Named | None


def name_and_text(entry: Named) -> tuple[str, str]:
    """Give what an entry has in backticks, and what is said of it."""
    if isinstance(entry, Parameter):
        return entry.name, entry.description
    return entry.text, entry.comment


def objective_list(spec: Spec) -> Note | None:
    """Find the list that goes on from the objective: the first that no other note introduces."""
    for above, note in pairwise((Note(""), *spec.notes)):
        is_introduced = above.text.rstrip("*_").endswith(":")
        if note.kind == "verbatim" and _LIST_ITEM.match(note.text) and not is_introduced:
            return note
    return None


def items_in(text: str) -> list[tuple[str, str]]:
    """Cut a list of markdown into its items, each as its indented marker and its words."""
    pieces = _LIST_ITEM.split(text)
    return list(zip(pieces[1::2], map(collapse, pieces[2::2]), strict=True))


def field_changes(old: Spec, new: Spec) -> Iterator[TextChange | ListChange]:
    """List what turns one spec's fields into the other's. The order of a list is no difference."""
    for field in ("summary", "objective", "list", "type", "group"):
        if _text_of(old, field) != _text_of(new, field):
            yield TextChange(field, _text_of(old, field), _text_of(new, field))
    yield from _list_changes(None, old.parameters, new.parameters)


def _text_of(spec: Spec, field: str) -> str:
    text: str = (objective_list(spec) or Note("")).text if field == "list" else getattr(spec, field)
    return text


def _list_changes(
    owner: int | None, old: Sequence[Named], new: Sequence[Named]
) -> Iterator[ListChange]:
    if old == new:
        return
    partners, next_place = partners_in(old, new), 0
    for entry, partner in zip(new, partners, strict=True):
        if partner is None:
            yield ListChange(owner, next_place, None, entry)
            continue
        before, next_place = old[partner], partner + 1
        if name_and_text(before) != name_and_text(entry):
            yield ListChange(owner, partner, before, entry)
        if isinstance(before, Parameter) and isinstance(entry, Parameter):
            yield from _list_changes(partner, before.values, entry.values)
    for index in sorted(set(range(len(old))) - set(partners)):
        yield ListChange(owner, index, old[index], None)


def partners_in(old: Sequence[Named], new: Sequence[Named]) -> list[int | None]:
    """Find, for each new entry, the index of the old one with its name.

    If that leaves as many over on both sides, they are taken for renamed, in order.
    """
    places: dict[str, deque[int]] = defaultdict(deque)
    for index, (name, _) in enumerate(map(name_and_text, old)):
        places[name].append(index)
    partners = [
        places[name].popleft() if places[name] else None for name, _ in map(name_and_text, new)
    ]
    spare = sorted(index for indices in places.values() for index in indices)
    if len(spare) != partners.count(None):
        return partners
    renamed = iter(spare)
    return [next(renamed) if partner is None else partner for partner in partners]
