"""Ordinals for new steps. Variants that inherit from each other share theirs, and move together."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from typing import NamedTuple

from yaml import MappingNode, Node, SequenceNode

from scenario.languages.yaml.loading.document import Origin
from scenario.languages.yaml.model import CaseFile, Variant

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


def lineage(variant: Variant, case: CaseFile) -> list[Variant]:
    """The variant, its parent, and so on."""
    by_id = {one.id: one for one in case.variants if one.origin.entry("id")}
    line = [variant]
    while parent := by_id.get(line[-1].extends):
        line.append(parent)
    return line


def family(variant: Variant, case: CaseFile) -> list[Variant]:
    """All the variants that descend from the same one as this."""
    heirs = defaultdict(list)
    for one in case.variants:
        heirs[one.extends].append(one)
    members = lineage(variant, case)[-1:]
    for member in members:
        members += heirs.pop(member.id, ())
    return members


def renumbered(
    items: Collection[Item], wanted_before: Mapping[int, int], dropped: Collection[int]
) -> tuple[dict[int, int], dict[int, Iterator[int]]]:
    """What each ordinal becomes, and the ordinals of so many new steps before each.

    New steps spread over the room that there is. A written ordinal changes only for lack of it.
    """
    positional = {item.ordinal for item in items if not item.written}
    moved: dict[int, int] = {}
    new: dict[int, Iterator[int]] = {}
    last = 0
    for ordinal in sorted({item.ordinal for item in items} | {AT_THE_END}):
        count = wanted_before.get(ordinal, 0)
        if ordinal == AT_THE_END:
            gap = 1 if positional else 10
        else:
            gap = 1 if ordinal in positional else max((ordinal - last) // (count + 1), 1)
        new[ordinal] = iter(range(last + gap, last + gap * count + 1, gap))
        last += gap * count
        if ordinal not in positional:
            last = moved[ordinal] = max(ordinal, last + 1) if ordinal or count else 0
        elif ordinal not in dropped:
            last = moved[ordinal] = last + 1
    return moved, new
