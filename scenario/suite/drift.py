"""The differences between the markdown's steps and an implementation's, as pairs and findings."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from scenario.core.characters import hidden_difference
from scenario.core.findings import Finding, word_runs
from scenario.core.position import Position
from scenario.languages import language_of
from scenario.languages.interface import Implementation, Outline
from scenario.spec.model import Pair, Row, Spec, Step, flatten
from scenario.spec.wording import Spell, Written, code_readings, markdown_readings, same_text

_MOST_VARIANTS = 5  # that a message names


def wanted_rows(spec: Spec, path: Path) -> list[Row]:
    """List the markdown's steps as the language of a file spells them."""
    spell = partial(language_of(path.suffix).spell, spec=spec)
    rows: list[Row] = []
    _add_rows(rows, spec.steps, 1, spell)
    return rows


def _add_rows(rows: list[Row], steps: Sequence[Step], depth: int, spell: Spell) -> None:
    for step in steps:
        text = spell(step.text)
        origin = None if text is step.text else Written(step.text, spell)
        rows.append(Row(text, depth, step.line, step.notes, origin, step.range))
        if step.steps:
            _add_rows(rows, step.steps, depth + 1, spell)


def written(row: Row) -> Written:
    """Give a wanted row's text as the markdown has it."""
    return row.origin if isinstance(row.origin, Written) else Written(row.text, str)


# Pairing the steps


def drifted_pairs(wanted: list[Row], outline: Outline) -> list[Pair]:
    """Align the steps with the nearest of an outline's readings. Gives nothing if one matches."""
    if any(_plainly_same(wanted, rows, outline.unspell) for rows in outline.readings):
        return []
    pairs = _nearest_alignment(wanted, outline)
    return pairs if any(map(rule_of, pairs)) else []


def paired_rows(wanted: list[Row], outline: Outline) -> list[Pair]:
    """Pair the markdown's steps with those of the outline's nearest reading, drift or not."""
    for rows in outline.readings:
        if _plainly_same(wanted, rows, outline.unspell):
            return list(map(Pair, wanted, rows))
    pairs = _nearest_alignment(wanted, outline)
    if any(map(rule_of, pairs)):
        return pairs
    return [Pair(row, pair.found) for row, pair in zip(wanted, pairs, strict=True)]


def rule_of(pair: Pair) -> str:
    """Name the rule that a pair breaks, or nothing if its rows agree."""
    if pair.wanted is None or pair.found is None:
        return "step-missing" if pair.wanted else "step-extra"
    if pair.moved:
        return "step-moved"
    if pair.wanted.text != pair.found.text:
        return "step-changed"
    return "step-depth" if pair.wanted.depth != pair.found.depth else ""


def align_as_read(wanted: Sequence[Row], found: Sequence[Row], unspell: Spell = str) -> list[Pair]:
    """Align rows by how they read, so that another way to write the same words is no difference.

    A wanted row that reads like its partner takes the partner's text.
    """
    from scenario.suite.align import align  # which most checks never need

    # Most rows are just as `import` would write them, and their markup need not be parsed.
    found_stand_ins = _with_texts(found, _as_imported(wanted, found, unspell))
    wanted_stand_ins = _with_texts(wanted, _by_reading(wanted, found_stand_ins, unspell))
    originals = {id(stand_in): row for stand_in, row in zip(found_stand_ins, found, strict=True)}
    wanted_in_order = iter(wanted)
    pairs = []
    for pair in align(wanted_stand_ins, found_stand_ins):
        row = next(wanted_in_order) if pair.wanted else None
        partner = originals[id(pair.found)] if pair.found else None
        if row and partner and _is_written_otherwise(row, partner.text, unspell):
            row = replace(row, text=partner.text)
        pairs.append(Pair(row, partner, pair.moved))
    return pairs


def _nearest_alignment(wanted: list[Row], outline: Outline) -> list[Pair]:
    alignments = (align_as_read(wanted, rows, outline.unspell) for rows in outline.readings)
    return min(alignments, key=lambda pairs: sum(1 for pair in pairs if rule_of(pair)))


def _plainly_same(wanted: list[Row], found: tuple[Row, ...], unspell: Spell) -> bool:
    """Whether each step is just as `generate` or `import` would write it from the other side."""
    if len(wanted) != len(found):
        return False
    for own, other in zip(wanted, found, strict=True):
        if own.depth != other.depth:
            return False
        if own.text != other.text and written(own).markdown != unspell(other.text):
            return False
    return True


def _is_written_otherwise(wanted: Row, code: str, unspell: Spell) -> bool:
    """Whether the code has other characters than a wanted row, and yet reads the same."""
    if wanted.text == code:
        return False
    markdown, spell = written(wanted)
    return same_text(markdown, unspell(code)) or same_text(markdown, code, spell)


def _with_texts(rows: Sequence[Row], new_texts: Mapping[str, str]) -> list[Row]:
    return [
        replace(row, text=new_texts[row.text]) if row.text in new_texts else row for row in rows
    ]


def _as_imported(wanted: Sequence[Row], found: Sequence[Row], unspell: Spell) -> dict[str, str]:
    """Map each text that only the code has to the wanted one that `import` makes of it."""
    by_markdown = {written(row).markdown: row.text for row in wanted}
    spare = {row.text for row in found} - {row.text for row in wanted}
    as_markdown = {text: unspell(text) for text in spare}
    return {text: by_markdown[own] for text, own in as_markdown.items() if own in by_markdown}


def _by_reading(wanted: Sequence[Row], found: Sequence[Row], unspell: Spell) -> dict[str, str]:
    """Map each wanted text that the code lacks to one there that reads the same."""
    wanted_texts, found_texts = {row.text for row in wanted}, {row.text for row in found}
    lacking = [row for row in wanted if row.text not in found_texts]
    spare = [row.text for row in found if row.text not in wanted_texts]
    if not (lacking and spare):
        return {}
    by_reading = {
        reading: text
        for text in spare
        for reading in code_readings(unspell(text)) | code_readings(text)
    }
    equivalents = {}
    for row in lacking:
        markdown, spell = written(row)
        if shared := markdown_readings(markdown, spell) & by_reading.keys():
            equivalents[row.text] = by_reading[min(shared)]
    return equivalents


# Reporting the differences


def drift_of(spec: Spec, path: Path, implementation: Implementation) -> list[Finding]:
    """Report how the steps differ. What several variants share is one finding, naming them."""
    outlines = [one for one in implementation.outlines if not _is_word_for_word(spec, one)]
    if spec.broken or not outlines:
        return []
    wanted = wanted_rows(spec, path)
    # A step that could not be read has its finding already, and no text to compare.
    unread = {f.line for f in implementation.findings if f.rule == "step-unreadable"}
    shared: dict[Finding, tuple[Finding, list[str]]] = {}
    for outline in outlines:
        pairs = drifted_pairs(wanted, outline)
        if not pairs:
            continue
        for edit in _edits(pairs, Position(spec.path, spec.line), Position(path, outline.line)):
            if edit.pair.found and edit.pair.found.line in unread:
                continue
            finding = _finding_of(edit)
            _, variants = shared.setdefault(finding._replace(related=None), (finding, []))
            variants.append(outline.variant)
    return [
        finding._replace(message=finding.message + _in_variants(variants))
        for finding, variants in shared.values()
    ]


def _is_word_for_word(spec: Spec, outline: Outline) -> bool:
    """Whether the markdown has the very steps of an outline. Most have, and need no spelling."""
    rows = iter(outline.rows)
    return _match_next_rows(spec.steps, 1, rows, outline.unspell) and next(rows, None) is None


def _match_next_rows(
    steps: Sequence[Step], depth: int, rows: Iterator[Row], unspell: Spell
) -> bool:
    """Take a row for each step and sub-step, and tell whether all were alike."""
    for step in steps:
        row = next(rows, None)
        if row is None or row.depth != depth:
            return False
        if step.text != row.text and step.text != unspell(row.text):
            return False
        if step.steps and not _match_next_rows(step.steps, depth + 1, rows, unspell):
            return False
    return True


def left_out(spec: Spec, path: Path, implementation: Implementation) -> Iterator[Finding]:
    """Warn of markdown that matches only a part of the steps, such as a C file's macros."""
    for outline in implementation.outlines:
        total = len(outline.rows)
        if spec.broken or all(len(rows) >= total for rows in outline.other_readings):
            continue
        listed = len(list(flatten(spec.steps)))
        if listed < total:
            message = (
                f"this leaves out {total - listed} of the {total} steps of {path.name}, which "
                "are comments; `scenario sync --to-markdown` adds them"
            )
            heading, file = Position(spec.path, spec.line), Position(path, 1)
            yield Finding.at(heading, "steps-left-out", message, "warning", related=file)


class _Edit(NamedTuple):
    """One difference, as a person would have made it."""

    pair: Pair
    substeps: int  # how many went along with the step
    markdown: Position  # of the step, or of the last one before it on a side that lacks it
    code: Position


def _edits(pairs: list[Pair], markdown: Position, code: Position) -> Iterator[_Edit]:
    """Group pairs into edits. The positions are those of the test, before its first step."""
    index = 0
    while index < len(pairs):
        pair = pairs[index]
        index += 1
        markdown = pair.wanted.position(markdown.path) if pair.wanted else markdown
        code = pair.found.position(code.path) if pair.found else code
        if not rule_of(pair):
            continue
        first_substep = index
        while index < len(pairs) and _is_substep_with_same_edit(pairs[index], pair):
            index += 1
        yield _Edit(pair, index - first_substep, markdown, code)
        if index < len(pairs) and _lost_its_parent(pairs[index], pair):
            index += 1


def _is_substep_with_same_edit(later: Pair, edit: Pair) -> bool:
    """Whether a later pair is a sub-step to which just the same was done."""
    if rule_of(later) != rule_of(edit) or rule_of(edit) == "step-changed":
        return False
    sides = (later.wanted, edit.wanted), (later.found, edit.found)
    levels_below = {row.depth - parent.depth for row, parent in sides if row and parent}
    return len(levels_below) == 1 and levels_below.pop() > 0


def _lost_its_parent(later: Pair, edit: Pair) -> bool:
    """Whether a later pair is the first sub-step of a missing step, and so could not stay deep."""
    if rule_of(later) != "step-depth" or edit.found:
        return False
    assert edit.wanted is not None
    assert later.wanted is not None
    assert later.found is not None
    return later.found.depth == edit.wanted.depth == later.wanted.depth - 1


def _finding_of(edit: _Edit) -> Finding:
    rule, wanted, found = rule_of(edit.pair), edit.pair.wanted, edit.pair.found
    markdown, code = edit.markdown, edit.code
    row = wanted or found
    assert row is not None
    step = f'step "{row.text}"'
    if edit.substeps:
        step += f", with its {edit.substeps} {'sub-steps' if edit.substeps > 1 else 'sub-step'},"
    if found is None:
        return Finding.at(markdown, rule, f"{step} is missing from {code.path.name}", related=code)
    page = markdown.path.name
    if wanted is None:
        return Finding.at(code, rule, f"{step} is not in {page}", related=markdown)
    if edit.pair.moved:
        return Finding.at(code, rule, f"{step} is elsewhere in {page}", related=markdown)
    depths = f"is at depth {found.depth} here and {wanted.depth} in {page}"
    if rule == "step-depth":
        return Finding.at(code, rule, f"{step} {depths}", related=markdown)
    changes = _changed_words(wanted.text, found.text)
    if wanted.depth != found.depth:
        changes.append(depths)
    message = f"{step} differs: the code {', '.join(changes)}"
    return Finding.at(code, rule, message, related=markdown, wording=(wanted.text, found.text))


def _changed_words(wanted: str, found: str) -> list[str]:
    """Say what the code has for each run of words. Markup alone is named only if it is all."""
    different = [(one, other) for one, other in word_runs(wanted, found) if one != other]
    reworded = [(one, other) for one, other in different if not same_text(one, other)]
    return [_change(one, other) for one, other in reworded or different]


def _change(wanted: str, found: str) -> str:
    if wanted and found:
        return f'has "{found}" for "{wanted}"{hidden_difference(wanted, found)}'
    return f'lacks "{wanted}"' if wanted else f'adds "{found}"'


def _in_variants(variants: list[str]) -> str:
    """Name some variants, as the end of a message."""
    names = list(dict.fromkeys(filter(None, variants)))
    if not names:
        return ""
    text = f", in {'variants' if len(names) > 1 else 'variant'} {', '.join(names[:_MOST_VARIANTS])}"
    return f"{text} and {len(names) - _MOST_VARIANTS} more" if len(names) > _MOST_VARIANTS else text
