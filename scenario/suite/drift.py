"""The differences between a scenario and its implementation, as findings."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from scenario.core.characters import hidden_difference
from scenario.core.findings import Finding, word_runs
from scenario.core.position import Position
from scenario.languages import language_of
from scenario.languages.interface import Implementation, Outline
from scenario.spec.model import Pair, Row, Spec, flatten
from scenario.spec.wording import Spell, Written, code_readings, markdown_readings, same_text


def wanted_rows(spec: Spec, path: Path) -> list[Row]:
    """The markdown's steps as the language of a file spells them."""
    spell = partial(language_of(path.suffix).spell, spec=spec)
    return [
        row
        if (text := spell(row.text)) is row.text
        else Row(text, row.depth, row.line, row.notes, Written(row.text, spell), row.range)
        for row in flatten(spec.steps)
    ]


def drifted_pairs(wanted: list[Row], outline: Outline) -> list[Pair]:
    """Align the steps with the nearest of an outline's readings. Gives nothing if one matches."""
    if any(_plainly_same(wanted, rows, outline.unspell) for rows in outline.readings):
        return []
    alignments = (align_as_read(wanted, rows, outline.unspell) for rows in outline.readings)
    nearest = min(alignments, key=lambda pairs: sum(bool(rule_of(pair)) for pair in pairs))
    return nearest if any(map(rule_of, nearest)) else []


def _plainly_same(wanted: list[Row], found: tuple[Row, ...], unspell: Spell) -> bool:
    """Whether each step is just as `generate` or `import` would write it from the other side."""
    return len(wanted) == len(found) and all(
        own.depth == other.depth
        and (own.text == other.text or written(own).markdown == unspell(other.text))
        for own, other in zip(wanted, found, strict=True)
    )


def written(row: Row) -> Written:
    """Give a wanted row's text as the markdown has it."""
    return row.origin if isinstance(row.origin, Written) else Written(row.text, str)


def left_out(spec: Spec, path: Path, implementation: Implementation) -> Iterator[Finding]:
    """Warn of markdown that matches only a part of the steps, such as a C file's macros."""
    for outline in implementation.outlines:
        if any(len(rows) < len(outline.rows) for rows in outline.other_readings):
            listed, total = len(list(flatten(spec.steps))), len(outline.rows)
            if listed < total and not spec.broken:
                message = (
                    f"this leaves out {total - listed} of the {total} steps of {path.name}, which "
                    "are comments; `scenario sync --to-markdown` adds them"
                )
                heading = Position(spec.path, spec.line)
                yield Finding.at(
                    heading,
                    "steps-left-out",
                    message,
                    severity="warning",
                    related=Position(path, 1),
                )


def rule_of(pair: Pair) -> str:
    if pair.wanted is None or pair.found is None:
        return "step-missing" if pair.wanted else "step-extra"
    if pair.moved:
        return "step-moved"
    if pair.wanted.text != pair.found.text:
        return "step-changed"
    return "step-depth" if pair.wanted.depth != pair.found.depth else ""


def drift_of(spec: Spec, path: Path, implementation: Implementation) -> list[Finding]:
    """Report how the steps differ. What several variants share is one finding, naming them."""
    if spec.broken:
        return []
    wanted = wanted_rows(spec, path)
    # A step that could not be read has its finding already, and no text to compare.
    unread = {f.line for f in implementation.findings if f.rule == "step-unreadable"}
    shared: dict[Finding, tuple[Finding, list[str]]] = {}
    for outline in implementation.outlines:
        if not (pairs := drifted_pairs(wanted, outline)):
            continue
        ends = Position(spec.path, spec.line), Position(path, outline.line)
        for pair, followers, places in _edits(pairs, *ends):
            if not (pair.found and pair.found.line in unread):
                finding = _finding(pair, followers, *places)
                entry = shared.setdefault(finding._replace(related=None), (finding, []))
                entry[1].append(outline.variant)
    return [f._replace(message=f.message + _among(variants)) for f, variants in shared.values()]


def _edits(
    pairs: list[Pair], markdown: Position, code: Position
) -> Iterator[tuple[Pair, int, tuple[Position, Position]]]:
    """Each edit, how many sub-steps went along with it, and where it is on both sides."""
    index = 0
    while index < len(pairs):
        pair, start = pairs[index], index
        index += 1
        markdown = pair.wanted.position(markdown.path) if pair.wanted else markdown
        code = pair.found.position(code.path) if pair.found else code
        if rule_of(pair):
            while index < len(pairs) and _goes_along(pairs[index], pair):
                index += 1
            yield pair, index - start - 1, (markdown, code)
            # The first sub-step of a step that is gone cannot stay as deep as it was.
            if index < len(pairs) and _is_orphan(pairs[index], pair):
                index += 1


def _goes_along(later: Pair, edit: Pair) -> bool:
    if rule_of(later) != rule_of(edit) or rule_of(edit) == "step-changed":
        return False
    rows = [(a, b) for a, b in ((later.wanted, edit.wanted), (later.found, edit.found)) if a and b]
    below = {row.depth - parent.depth for row, parent in rows}
    return len(below) == 1 and below.pop() > 0


def _is_orphan(later: Pair, edit: Pair) -> bool:
    if rule_of(later) != "step-depth" or edit.found or not (later.wanted and later.found):
        return False
    assert edit.wanted is not None
    return later.found.depth == edit.wanted.depth == later.wanted.depth - 1


def _finding(pair: Pair, followers: int, markdown: Position, code: Position) -> Finding:
    rule, (wanted, found, _) = rule_of(pair), pair
    row = wanted or found
    assert row is not None
    step = f'step "{row.text}"'
    if followers:
        step += f", with its {followers} sub-step{'s' * (followers > 1)},"
    if found is None:
        return Finding.at(markdown, rule, f"{step} is missing from {code.path.name}", related=code)
    if wanted is None:
        return Finding.at(code, rule, f"{step} is not in {markdown.path.name}", related=markdown)
    if pair.moved:
        return Finding.at(
            code, rule, f"{step} is elsewhere in {markdown.path.name}", related=markdown
        )
    depths = f"at depth {found.depth} here and {wanted.depth} in {markdown.path.name}"
    if rule == "step-depth":
        return Finding.at(code, rule, f"{step} is {depths}", related=markdown)
    runs = [run for run in word_runs(wanted.text, found.text) if run[0] != run[1]]
    changes = [_change(*run) for run in [run for run in runs if not same_text(*run)] or runs]
    changes += [f"is {depths}"] * (wanted.depth != found.depth)
    message = f"{step} differs: the code {', '.join(changes)}"
    return Finding.at(code, rule, message, related=markdown, wording=(wanted.text, found.text))


def _change(wanted: str, found: str) -> str:
    if wanted and found:
        return f'has "{found}" for "{wanted}"{hidden_difference(wanted, found)}'
    return f'lacks "{wanted}"' if wanted else f'adds "{found}"'


def _among(variants: list[str]) -> str:
    names = list(dict.fromkeys(filter(None, variants)))
    more = f" and {len(names) - 5} more" if len(names) > 5 else ""
    return f", in variant{'s' * (len(names) > 1)} {', '.join(names[:5])}{more}" if names else ""


def align_as_read(wanted: Sequence[Row], found: Sequence[Row], unspell: Spell = str) -> list[Pair]:
    """Align the rows. A wanted row that reads like its partner takes the partner's text."""
    from scenario.suite.align import align  # which most checks never need

    twins = _twins(wanted, found, unspell)
    stand_ins = [row._replace(text=twins.get(row.text, row.text)) for row in wanted]
    originals = iter(wanted)
    return [
        pair._replace(wanted=_settled(next(originals), pair.found, unspell))
        if pair.wanted
        else pair
        for pair in align(stand_ins, found)
    ]


def _twins(wanted: Sequence[Row], found: Sequence[Row], unspell: Spell) -> dict[str, str]:
    """For each wanted text that the code lacks as written, one there that reads the same."""
    wanted_texts, found_texts = {row.text for row in wanted}, {row.text for row in found}
    spare = (row.text for row in found if row.text not in wanted_texts)
    by_reading = {
        reading: text
        for text in spare
        for form in (unspell(text), text)
        for reading in code_readings(form)
    }
    return {
        row.text: by_reading[min(shared)]
        for row in wanted
        if row.text not in found_texts
        and (shared := markdown_readings(*written(row)) & by_reading.keys())
    }


def _settled(wanted: Row, found: Row | None, unspell: Spell) -> Row:
    markdown, spell = written(wanted)
    if found and (
        same_text(markdown, unspell(found.text)) or same_text(markdown, found.text, spell)
    ):
        return wanted._replace(text=found.text)
    return wanted


def paired_rows(wanted: list[Row], outline: Outline) -> list[Pair]:
    """Pair the markdown's steps with those of the outline's nearest reading."""
    if pairs := drifted_pairs(wanted, outline):
        return pairs
    alone = (outline._replace(rows=rows, other_readings=()) for rows in outline.readings)
    return [*map(Pair, wanted, next(one for one in alone if not drifted_pairs(wanted, one)).rows)]
