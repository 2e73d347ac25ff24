"""Aligning steps by how they read, so that another way to write the same words is no difference."""

from collections.abc import Sequence

from scenario.checking.align import align
from scenario.checking.compare import written
from scenario.spec.model import Pair, Row
from scenario.spec.wording import Spell, code_readings, markdown_readings, same_text


def align_as_read(wanted: Sequence[Row], found: Sequence[Row], unspell: Spell = str) -> list[Pair]:
    """Align the rows. A wanted row that reads like its partner takes the partner's text."""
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
