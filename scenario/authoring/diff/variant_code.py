"""The code under each step of a test's variants, and the steps that a reviewer should look at."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from scenario.languages import language_of
from scenario.languages.interface import Implementation, Outline, OutlineCode
from scenario.spec.differences import Difference, Flag
from scenario.spec.model import Row, Spec, flatten, numbers_of
from scenario.spec.wording import means_the_same
from scenario.suite.drift import align_as_read, paired_rows, wanted_rows
from scenario.suite.test import Test


class NumberedStep(NamedTuple):
    row: Row
    number: str  # such as 2.1
    place: int  # among the test's rows
    end: int  # the place after its last sub-step


class StepPair(NamedTuple):
    """A step as it was and as it is. One that is new or gone has only one side."""

    old: NumberedStep | None
    new: NumberedStep | None
    moved: bool
    reworded: bool


class FileCode(NamedTuple):
    """An implementation that has been read, with the code of each of its outlines."""

    implementation: Implementation
    codes: list[OutlineCode]


class VariantCode(NamedTuple):
    """The code of one variant, or of a C test. Its lists follow the steps of the spec."""

    path: Path
    codes: list[str | None]  # None where the file lacks the step
    lines: list[int]
    rest: str  # the code that lies under no step
    divided: bool  # into steps
    unfinished: bool


CodeOfTest = dict[str, dict[str, VariantCode]]  # by each readable file's suffix, then by variant


def step_pairs(before: Spec, after: Spec) -> list[StepPair]:
    old, new = _numbered(before), _numbered(after)
    old_by_row, next_new = {id(step.row): step for step in old}, iter(new)
    pairs = []
    for pair in align_as_read([step.row for step in new], [step.row for step in old]):
        was = old_by_row[id(pair.found)] if pair.found else None
        now = next(next_new) if pair.wanted else None
        reworded = bool(pair.wanted and pair.found and pair.wanted.text != pair.found.text)
        pairs.append(StepPair(was, now, pair.moved, reworded))
    return pairs


def _numbered(spec: Spec) -> list[NumberedStep]:
    rows = list(flatten(spec.steps))
    numbers, ends = list(numbers_of(row.depth for row in rows)), [len(rows)] * len(rows)
    unended: list[int] = []  # the indices of the latest step and of those above it
    for index, row in enumerate(rows):
        while len(unended) >= row.depth:
            ends[unended.pop()] = index
        unended.append(index)
    return [NumberedStep(row, numbers[index], index, ends[index]) for index, row in enumerate(rows)]


def read_code(test: Test, path: Path) -> FileCode:
    """Read one of a test's files. What is read of a C file depends on its own bytes alone."""
    source, language = test.suite.source(path), language_of(path.suffix)
    spec = None if path == test.c_file else test.spec
    implementation = language.read(source, spec)
    return FileCode(implementation, language.code_of(source, spec, implementation.outlines))


def variant_codes(spec: Spec, path: Path, file: FileCode) -> dict[str, VariantCode]:
    """Share out the code of each of a file's variants among the steps of the spec."""
    wanted, unfinished = wanted_rows(spec, path), file.implementation.unfinished
    return {
        outline.variant: _variant_code(wanted, path, outline, code, unfinished)
        for outline, code in zip(file.implementation.outlines, file.codes, strict=True)
    }


def _variant_code(
    wanted: list[Row], path: Path, outline: Outline, code: OutlineCode, unfinished: bool
) -> VariantCode:
    pairs = paired_rows(wanted, outline)
    # A step that the markdown leaves out, such as a comment, is part of the one before it.
    code_by_row = {_identity(pair.found): "" for pair in pairs if pair.found}
    rest, latest = code.rest, None
    for row, text in zip(outline.rows, code.steps, strict=True):
        if _identity(row) in code_by_row:
            latest = _identity(row)
            code_by_row[latest] = text
        elif latest:
            code_by_row[latest] += text
        else:
            rest += text
    rows = [pair.found for pair in pairs if pair.wanted]
    codes = [code_by_row[_identity(row)] if row else None for row in rows]
    lines = [row.line if row else outline.line for row in rows]
    return VariantCode(path, codes, lines, rest, code.divided, unfinished)


def _identity(row: Row) -> tuple[object, ...]:
    """What a row has in common with its copies in an outline's other readings."""
    return row.line, row.range, row.text


def code_differences(old: CodeOfTest, new: CodeOfTest) -> list[Difference]:
    """The changes in the code that no step's flag can tell of. A stub is meant to change."""
    differences = []
    for suffix, now in new.items():
        if suffix in old and not any(code.unfinished for code in old[suffix].values()):
            was = old[suffix]
            differences += [Difference("variant", "removed", id) for id in was if id not in now]
            differences += [Difference("variant", "added", id) for id in now if id not in was]
    for _, before, after in _on_both_sides(old, new):
        if before.divided and after.divided and before.rest != after.rest and not before.unfinished:
            differences.append(Difference("code", "changed", after.path.name))
    return list(dict.fromkeys(differences))


def flags_of(
    old: CodeOfTest, new: CodeOfTest, pairs: Sequence[StepPair], summary: str
) -> list[Flag]:
    """Flag the steps to review. A flag that several variants share is given once, naming them."""
    flags: dict[tuple[str, str, Path], Flag] = {}
    for variant, before, after in _on_both_sides(old, new):
        for flag in _flags_of_variant(before, after, pairs, summary):
            key = flag.changed, flag.step, flag.path
            shared = flags.setdefault(key, flag)
            if variant:
                flags[key] = shared._replace(variants=(*shared.variants, variant))
    return list(flags.values())


def _on_both_sides(
    old: CodeOfTest, new: CodeOfTest
) -> Iterator[tuple[str, VariantCode, VariantCode]]:
    """Give each variant that both revisions have: its id, and its code as it was and as it is."""
    for suffix, variants in new.items():
        for variant, code in variants.items():
            if variant in old.get(suffix, {}):
                yield variant, old[suffix][variant], code


def _flags_of_variant(
    before: VariantCode, after: VariantCode, pairs: Sequence[StepPair], summary: str
) -> Iterator[Flag]:
    for pair in pairs:
        changed = _what_alone_changed(pair, before, after)
        if changed and pair.new:
            step = pair.new
            yield Flag(changed, step.number, step.row.text, after.path, after.lines[step.place])
    has_same_words = all(pair.old and pair.new and not pair.reworded for pair in pairs)
    if has_same_words and not (before.divided or after.divided) and before.rest != after.rest:
        yield Flag("code", "", summary, after.path, after.lines[0] if after.lines else 1)


def _what_alone_changed(
    pair: StepPair, before: VariantCode, after: VariantCode
) -> Literal["words", "code"] | None:
    if pair.old is None or pair.new is None:
        return None
    was, now = before.codes[pair.old.place], after.codes[pair.new.place]
    if was is None or now is None or before.divided != after.divided:
        return None
    if not pair.reworded or means_the_same(pair.old.row.text, pair.new.row.text):
        was_a_stub = before.unfinished and not was
        return "code" if was != now and not was_a_stub else None
    # The new words of a step may be met by the code of its sub-steps.
    was, now = _code_under(pair.old, before), _code_under(pair.new, after)
    is_a_stub = after.unfinished and not now
    return "words" if was == now and not is_a_stub else None


def _code_under(step: NumberedStep, code: VariantCode) -> str:
    if not code.divided:
        return code.rest
    return " ".join(filter(None, code.codes[step.place : step.end]))
