"""How two specs of one test differ in the fields that a source file's header repeats."""

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from scenario.spec.model import Parameter, Spec, Value

Named = Parameter | Value  # each begins with a name and a text


class TextChange(NamedTuple):
    """Another summary, objective or group."""

    field: str
    old: str
    new: str


class ListChange(NamedTuple):
    """A parameter or a value that is new, is gone, or has another name or text."""

    owner: int | None  # for a value, the index of its parameter
    place: int  # in the old list; a new entry goes before the one that is there
    old: Named | None
    new: Named | None


def field_changes(old: Spec, new: Spec) -> Iterator[TextChange | ListChange]:
    """What turns one spec's fields into the other's. The order of a list is no difference."""
    for field in ("summary", "objective", "group"):
        if getattr(old, field) != getattr(new, field):
            yield TextChange(field, getattr(old, field), getattr(new, field))
    yield from _list_changes(None, old.parameters, new.parameters)


def _list_changes(
    owner: int | None, old: Sequence[Named], new: Sequence[Named]
) -> Iterator[ListChange]:
    partners, index = partners_in(old, new), -1
    for entry, partner in zip(new, partners, strict=True):
        if partner is None:
            yield ListChange(owner, index + 1, None, entry)
            continue
        index, before = partner, old[partner]
        if before[:2] != entry[:2]:
            yield ListChange(owner, index, before, entry)
        if isinstance(before, Parameter) and isinstance(entry, Parameter):
            yield from _list_changes(index, before.values, entry.values)
    for index in sorted(set(range(len(old))) - set(partners)):
        yield ListChange(owner, index, old[index], None)


def partners_in(old: Sequence[Named], new: Sequence[Named]) -> list[int | None]:
    """For each new entry, the index of the old one with its name.

    If that leaves as many over on both sides, they are taken for renamed, in order.
    """
    places: dict[str, deque[int]] = defaultdict(deque)
    for index, entry in enumerate(old):
        places[entry[0]].append(index)
    partners = [places[entry[0]].popleft() if places[entry[0]] else None for entry in new]
    spare = sorted(index for indices in places.values() for index in indices)
    if len(spare) != partners.count(None):
        return partners
    renamed = iter(spare)
    return [next(renamed) if partner is None else partner for partner in partners]
