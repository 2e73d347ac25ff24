"""Telling which test of today each earlier test has become, whatever it is called now."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from scenario.authoring.diff.snapshot import Snapshot
from scenario.spec.model import flatten
from scenario.spec.wording import rendered

Couple = tuple[Snapshot, Snapshot]  # a test as it was and as it is

_COMMONPLACE = 50  # a text that so many new tests have tells none of them apart


def paired(
    old: list[Snapshot], new: list[Snapshot]
) -> tuple[list[Couple], list[Snapshot], list[Snapshot]]:
    """Pair tests by reference, then by id, then by their texts. Also gives each side's rest."""
    couples = []
    gone, come = ({test.reference: test for test in side} for side in (old, new))
    keys: list[Callable[[Snapshot], Hashable]] = [
        lambda test: test.reference,
        lambda test: test.spec.label("id"),
        lambda test: (test.spec.name, _texts(test)),
        _texts,
    ]
    for key in keys:
        waiting: dict[Hashable, list[str]] = defaultdict(list)
        for test in reversed(come.values()):
            waiting[key(test)].append(test.reference)
        for test in list(gone.values()):
            if (own := key(test)) and waiting[own]:
                couples.append((gone.pop(test.reference), come.pop(waiting[own].pop())))
    for _, before, after in sorted(_alike(gone, come), reverse=True):
        if before in gone and after in come:
            couples.append((gone.pop(before), come.pop(after)))
    return couples, [*gone.values()], [*come.values()]


def _texts(test: Snapshot) -> frozenset[str]:
    steps = (row.text for row in flatten(test.spec.steps))
    return frozenset(map(rendered, (test.spec.summary, test.spec.objective, *steps))) - {""}


def _alike(
    gone: dict[str, Snapshot], come: dict[str, Snapshot]
) -> Iterator[tuple[float, str, str]]:
    """Tests that share over half of their texts, or a quarter and their name, with that share."""
    texts = {reference: _texts(test) for reference, test in come.items()}
    holders = defaultdict(list)
    for reference, own in texts.items():
        for text in own:
            holders[text].append(reference)
    for before, test in gone.items():
        own = _texts(test)
        telling = (holders[text] for text in own if len(holders[text]) < _COMMONPLACE)
        for after in {reference for found in telling for reference in found}:
            share = len(own & texts[after]) / max(len(own), len(texts[after]))
            if share > 0.5 or (share >= 0.25 and come[after].spec.name == test.spec.name):
                yield share, before, after
