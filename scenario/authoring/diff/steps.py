"""The steps of two revisions of a test, paired, and those that a reviewer should look at."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from scenario.authoring.diff.ways import Way, Ways
from scenario.authoring.review import means_the_same
from scenario.spec.differences import Flag
from scenario.spec.model import Row, Spec, flatten
from scenario.suite.drift import align_as_read


class NumberedStep(NamedTuple):
    row: Row
    number: str  # such as 2.1
    place: int  # among the test's rows, from 0
    end: int  # the place after its last sub-step


class StepPair(NamedTuple):
    old: NumberedStep | None
    new: NumberedStep | None
    moved: bool
    reworded: bool


def step_pairs(before: Spec, after: Spec) -> list[StepPair]:
    old, new = _numbered(before), _numbered(after)
    by_row, later = {id(step.row): step for step in old}, iter(new)
    return [
        StepPair(
            by_row[id(found)] if found else None,
            next(later) if wanted else None,
            moved,
            bool(wanted and found and wanted.text != found.text),
        )
        for wanted, found, moved in align_as_read([s.row for s in new], [s.row for s in old])
    ]


def _numbered(spec: Spec) -> list[NumberedStep]:
    rows = list(flatten(spec.steps))
    numbers, ends = [], dict[int, int]()
    counts: list[int] = []
    above: list[int] = []  # the places of the steps that are still open
    for place, row in enumerate(rows):
        counts = [*counts, 0][: row.depth]
        counts[-1] += 1
        numbers.append(".".join(map(str, counts)))
        ends |= dict.fromkeys(above[row.depth - 1 :], place)
        above[row.depth - 1 :] = [place]
    return [NumberedStep(row, numbers[n], n, ends.get(n, len(rows))) for n, row in enumerate(rows)]


def flags_of(old: Ways, new: Ways, pairs: list[StepPair], summary: str) -> list[Flag]:
    """Flag the steps to review. A flag that several variants share is given once, naming them."""
    shared: dict[tuple[object, ...], Flag] = {}
    for variant, before, after in on_both_sides(old, new):
        for flag in _flags(before, after, pairs, summary):
            first = shared.setdefault(key := (flag.changed, flag.step, flag.path), flag)
            shared[key] = first._replace(variants=(*first.variants, *filter(None, [variant])))
    return list(shared.values())


def on_both_sides(old: Ways, new: Ways) -> Iterator[tuple[str, Way, Way]]:
    """Give each variant that both revisions have, as it was and as it is."""
    for suffix, variants in new.items():
        earlier = old.get(suffix, {})
        yield from ((name, earlier[name], way) for name, way in variants.items() if name in earlier)


def _flags(before: Way, after: Way, pairs: list[StepPair], summary: str) -> Iterator[Flag]:
    for pair in pairs:
        if pair.new and (changed := _what_alone_changed(pair, before, after)):
            step = pair.new
            yield Flag(changed, step.number, step.row.text, after.path, after.lines[step.place])
    has_same_words = all(pair.old and pair.new and not pair.reworded for pair in pairs)
    if has_same_words and not (before.divided or after.divided) and before.rest != after.rest:
        yield Flag("code", "", summary, after.path, after.lines[0] if after.lines else 1)


def _what_alone_changed(pair: StepPair, before: Way, after: Way) -> Literal["words", "code", ""]:
    old, new = pair.old, pair.new
    if not (old and new):
        return ""
    was, now = before.codes[old.place], after.codes[new.place]
    if was is None or now is None or before.divided != after.divided:
        return ""
    if not pair.reworded or means_the_same(old.row.text, new.row.text):
        return "code" if was != now and (was or not before.unfinished) else ""
    # The new words of a step may be met by the code of its sub-steps.
    was, now = _code_under(old, before), _code_under(new, after)
    return "words" if was == now and (now or not after.unfinished) else ""


def _code_under(step: NumberedStep, way: Way) -> str:
    return " ".join(filter(None, way.codes[step.place : step.end])) if way.divided else way.rest
