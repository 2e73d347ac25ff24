"""Ordinals for new steps. Variants that inherit from each other share theirs, and move together."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

from yaml import MappingNode, Node, SequenceNode

from scenario.cases.document import Origin
from scenario.cases.model import CaseFile, Variant

AT_THE_END = 10**9  # above any ordinal


class Item(NamedTuple):
    """A step as one variant's own list has it."""

    ordinal: int
    node: MappingNode
    written: Node | None  # the ordinal's value, unless it is left to the position


def own_list(variant: Variant) -> SequenceNode | None:
    entry = variant.origin.entry("steps")
    return entry[1] if entry and isinstance(entry[1], SequenceNode) and entry[1].value else None


def own_items(variant: Variant) -> Iterator[Item]:
    steps = own_list(variant)
    for position, node in enumerate(steps.value if steps else (), 1):
        entry = Origin(variant.origin.path, node).entry("ordinal")
        yield Item(int(entry[1].value), node, entry[1]) if entry else Item(position, node, None)


def family(variant: Variant, case: CaseFile) -> list[Variant]:
    """The variants that descend from the same one as this, which comes first."""
    by_id, heirs = {one.id: one for one in case.variants}, defaultdict(list)
    for one in case.variants:
        heirs[one.extends].append(one)
    while variant.extends:
        variant = by_id[variant.extends]
    members = [variant]
    for member in members:
        members += heirs[member.id]
    return members


def renumbered(
    items: Collection[Item], wanted_before: Mapping[int, int], dropped: Collection[int]
) -> tuple[dict[int, int], dict[int, Sequence[int]]]:
    """What each ordinal becomes, and the ordinals of so many new steps before each.

    An ordinal that is written changes only when there is no room before it.
    """
    positional = {item.ordinal for item in items if not item.written}
    moved: dict[int, int] = {}
    new: dict[int, Sequence[int]] = {}
    last = -1
    for ordinal in sorted({item.ordinal for item in items} | {AT_THE_END}):
        if ordinal in dropped and ordinal in positional and not wanted_before.get(ordinal):
            continue
        count, start = wanted_before.get(ordinal, 0), max(last, 0)
        if ordinal == AT_THE_END:
            gap = 1 if positional else 10
        else:
            gap = 1 if ordinal in positional else max((ordinal - start) // (count + 1), 1)
        new[ordinal] = range(start + gap, start + gap * count + 1, gap)
        last = max((last, *new[ordinal]))
        if not (ordinal in dropped and ordinal in positional):
            last = max(last, 0) + 1 if ordinal in positional else max(ordinal, last + 1)
            moved[ordinal] = last
    return moved, new
