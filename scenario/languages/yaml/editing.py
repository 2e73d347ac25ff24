"""Bringing a variant's `step` keys in line with the markdown, with proof that it runs the same."""

from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple, cast

from scenario.core.files import decode
from scenario.core.position import NOWHERE
from scenario.core.text import Splice, spliced, with_last_line_ended
from scenario.languages.edits import by_hand
from scenario.languages.interface import Source, StepEdit
from scenario.languages.marks import ADDED, DROPPED, REWORDED
from scenario.languages.yaml.layout import Layout, holds_nothing_else
from scenario.languages.yaml.model import CaseFile, Variant, origin_of
from scenario.languages.yaml.ordinals import (
    AT_THE_END,
    family,
    lineage,
    own_items,
    own_list,
    renumbered,
)
from scenario.languages.yaml.outline import Naming, paths_of
from scenario.languages.yaml.reading import load
from scenario.languages.yaml.scalars import step_value
from scenario.spec.model import Note, Spec, StepPath


class Addition(NamedTuple):
    before: int  # an ordinal
    path: StepPath
    notes: tuple[Note, ...]
    todo: bool  # else it is a parent that its children's paths no longer name


def rewritten(source: Source, spec: Spec, name: str, edits: Sequence[StepEdit]) -> bytes:
    """The file with the steps of the variant `name` changed."""
    before = load(source, spec)
    variant = next(one for one in before.variants if one.id == name)

    def edit(text: str) -> str:
        return spliced(text, _splices(Layout(text, source.path), before, variant, edits))

    text = with_last_line_ended(decode(source.data, source.path), edit)
    data = BOM_UTF8 * source.data.startswith(BOM_UTF8) + text.encode()
    if _what_runs(load(source._replace(data=data), spec)) != _what_runs(before):
        why = f"the steps of {name} cannot be changed safely"
        raise by_hand(why, source.path, variant.origin.line)
    return data


def _splices(
    layout: Layout, case: CaseFile, variant: Variant, edits: Sequence[StepEdit]
) -> Iterator[Splice[str]]:
    paths = paths_of([wanted for wanted, _, _ in edits if wanted])
    additions: list[Addition] = []
    waiting: list[Addition] = []  # new steps go before the next step that stays
    dropped: set[int] = set()
    changes: list[Splice[str]] = []
    for wanted, found, reworded in edits:
        naming = cast(Naming | None, found and found.origin)
        if found and naming and (reworded or not wanted):
            mark = f"{REWORDED if wanted else DROPPED} {found.text}"
            changes.append(layout.mark(origin_of(naming.step, "step"), mark))
        if wanted:
            path, implied = next(paths)
            if not naming or (naming.implied and not implied):
                notes = () if naming else (*wanted.notes, Note(ADDED))
                waiting.append(Addition(0, path, notes, not naming))
            if naming:
                additions += [new._replace(before=naming.step.ordinal) for new in waiting]
                waiting = []
            if naming and not naming.implied and path != naming.step.step:
                changes += layout.rename(origin_of(naming.step, "step"), path)
        elif naming and not naming.implied:
            origin = origin_of(naming.step, "step")
            changes += layout.unname(origin)
            if holds_nothing_else(origin.node):
                dropped.add(naming.step.ordinal)
    additions += [new._replace(before=_end_of(variant)) for new in waiting]
    # A new step goes above the mark of the next one, so it must come first.
    yield from _additions(layout, case, variant, additions, dropped)
    yield from changes


def _end_of(variant: Variant) -> int:
    """Find where a new last step goes: before the cleanup that ends the variant."""
    end = AT_THE_END
    for step in reversed(variant.steps):
        if step.step or step.fields.get("kind", "").lower() != "cleanup":
            break
        end = step.ordinal
    return end


def _additions(
    layout: Layout,
    case: CaseFile,
    variant: Variant,
    additions: list[Addition],
    dropped: set[int],
) -> Iterator[Splice[str]]:
    items = [item for one in family(variant, case) for item in own_items(one)]
    moved, numbers = renumbered(items, Counter(new.before for new in additions), dropped)
    for ordinal, _, written in items:
        if written and ordinal not in dropped and moved[ordinal] != ordinal:
            yield layout.replace(written, str(moved[ordinal]))

    home = _home(variant, case)
    steps, own = own_list(home), list(own_items(home))
    numbered = any(item.written for item in own)
    for before, path, notes, todo in additions:
        if not steps:
            raise by_hand("the variant needs a list of steps", home.origin.path, home.origin.line)
        position = next((n for n, item in enumerate(own) if item.ordinal >= before), len(own))
        fields = [f"ordinal: {next(numbers[before])}"] * numbered
        fields += [f"step: {step_value(path, bool(steps.flow_style))}", *["todo: true"] * todo]
        yield from layout.insert(steps, position, fields, notes)


def _home(variant: Variant, case: CaseFile) -> Variant:
    """The furthest ancestor with the same steps. A new step put there serves its heirs too."""

    def named(one: Variant) -> list[tuple[int, StepPath]]:
        return [(step.ordinal, step.step) for step in one.steps if step.step]

    *_, home = takewhile(lambda one: named(one) == named(variant), lineage(variant, case))
    return home


def _what_runs(case: CaseFile) -> object:
    variants = [
        (
            *(one.id, one.target, one.parameters),
            [
                (step.fields, [assertion._replace(source=NOWHERE) for assertion in step.assertions])
                for step in one.steps
                if step.fields or step.assertions
            ],
        )
        for one in case.variants
    ]
    return case.capability, case.parameters, case.matrix, variants
