"""The conditions that steps are under, as notes, and whether such a note is still true."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from itertools import dropwhile, pairwise, takewhile
from typing import NamedTuple

from scenario.core.findings import Finding
from scenario.core.patterns import regex
from scenario.core.position import Position
from scenario.languages.c.file import CFile
from scenario.languages.c.lexer import Code, closing, skip_space
from scenario.languages.c.spelling import reads_the_same
from scenario.languages.c.steps import trail_of
from scenario.languages.c.syntax import Definition, Statement, body_at
from scenario.languages.c.trails import Trail
from scenario.languages.c.truth import outside_brackets, split_at, truth
from scenario.languages.interface import NoteChange
from scenario.spec.markdown.syntax import code_span
from scenario.spec.model import Note, Row, Spec, Step, collapse, flatten

_SPAN = r"(?:`[^`]+`|`` .+? ``)"
_CASE = rf"(?:{_SPAN}|anything(?: else)?)"
_PHRASE = regex(
    rf"(?i:only if|unless|in the loop|under) {_SPAN}|(?i:when) {_SPAN} is {_CASE}(?: or {_CASE})*"
)
_SENTENCE = regex(rf"(?:{_PHRASE.pattern})(?:, (?:{_PHRASE.pattern}))*\.")
_STRING_OR_COMMENT = regex(r'("(?:\\.|[^"\\])*")|/\*.*?\*/|//[^\n]*', re.DOTALL)
_LOOP = regex(r"(?i)^for$|^while$|for_?each")
_IF = regex(rb"\bif\s*\(")
_LEAVES = regex(rb"\s*(?:\{[^{}]*?)?\b(?:TEST_SUCCESS|return|goto|continue|break)\b")


class Condition(NamedTuple):
    """A branch, a loop, a switch or a macro that a step is in."""

    kind: str  # if, else, switch, for, while, do, or the macro's name
    head: str  # as it is written, such as `while (n--)`
    test: str  # what the head tests, on one line and with no comments
    cases: str = ""  # of a switch, those that the step is under, in words

    @property
    def phrase(self) -> str:
        """Its part of a note."""
        if self.kind in ("if", "else"):
            return f"{'only if' if self.kind == 'if' else 'unless'} {code_span(self.test)}"
        if self.kind == "switch":
            return f"when {code_span(self.test)} is {self.cases}"
        if self.kind == "do":
            return f"in the loop {code_span(f'do ... {self.head}')}"
        return f"{'in the loop' if _LOOP.search(self.kind) else 'under'} {code_span(self.head)}"

    def holds(self, values: Mapping[str, str]) -> bool | None:
        """Tell whether its step runs, or give None if the values of some names do not decide it."""
        if not values or self.kind not in ("if", "else", "while", "do") or self.says_nothing:
            return None
        holds = truth(self.test, values)
        if self.kind == "else":
            return None if holds is None else not holds
        if self.kind == "do":  # its body runs once in any case
            return True if holds is False else None
        return None if holds and self.kind == "while" else holds

    @property
    def says_nothing(self) -> bool:
        """Whether it is the same in every run, as `while (TRUE)` is."""
        test = self.test.strip("; ") or "1"  # of a `for` that only tests, or does not even that
        return self.kind in ("if", "else", "while", "do", "for") and truth(test) is not None


def conditions_of(code: Code, trails: Sequence[Trail]) -> list[list[Condition]]:
    """Give the conditions that the step at the end of each trail is under, the outermost first."""
    places: dict[Definition, set[int]] = {}
    for trail in trails:
        for place in trail:
            if place.body.is_function:
                places.setdefault(place.body, set()).add(place.offset)
    found: dict[int, list[Condition]] = {}
    for body, offsets in places.items():
        nested = _nested(code.masked, body, sorted(offsets))
        if nested:
            tree = body_at(code, body.start, sorted(nested.values()))
            for offset, target in nested.items():
                found[offset] = list(_conditions(code, tree.path_to(target), target))
    return [[one for place in trail for one in found.get(place.offset, ())] for trail in trails]


def notes_on_conditions(rows: Sequence[Row], conditions: Iterable[list[Condition]]) -> list[str]:
    """Write each step's note, which may be empty. A sub-step does not repeat its parent's."""
    notes, above = [], list[list[str]]()
    for row, own in zip(rows, conditions, strict=True):
        phrases = [condition.phrase for condition in own if not condition.says_nothing]
        del above[row.depth - 1 :]
        notes.append(_sentence(one for one in phrases if not any(one in known for known in above)))
        above.append(phrases)
    return notes


def _sentence(phrases: Iterable[str]) -> str:
    sentence = ", ".join(dict.fromkeys(phrases))
    return f"{sentence[0].upper()}{sentence[1:]}." if sentence else ""


def _nested(masked: bytes, body: Definition, offsets: list[int]) -> dict[int, int]:
    """Pick the places that may be under a condition, each with the place to look at for it."""
    nested, depth, counted, last = {}, 0, body.start, b"{"
    for offset in offsets:
        passed = masked[counted:offset]
        depth += passed.count(b"{") - passed.count(b"}")
        counted, last = offset, passed.rstrip()[-1:] or last
        if last not in b";{}:":  # a comment here is about the bare branch that follows it
            nested[offset] = skip_space(masked, offset)
        elif depth > 1:
            nested[offset] = offset
    return nested


def _conditions(code: Code, path: list[Statement], offset: int) -> Iterator[Condition]:
    for parent, child in pairwise(path):
        kind = parent.kind
        if kind in ("block", "else"):
            continue
        if kind == "do":
            head = _source(code, child.end, parent.end).rstrip("; ")
        else:
            head = _source(code, parent.start, parent.head_end)
        test = head.partition("(")[2][:-1].strip()
        if kind == "switch":
            yield Condition(kind, head, test, _cases(code, child, offset))
        elif kind == "if":
            yield Condition("if" if child is parent.children[0] else "else", head, test)
        elif kind == "do" or _LOOP.search(kind) or child.kind == "block":
            yield Condition(kind, head, test)


def _cases(code: Code, block: Statement, offset: int) -> str:
    """Name the run of labels that stands nearest above a place in a switch."""
    count = bisect_right(block.children, offset, key=lambda child: child.end)
    above = (block.children[index] for index in reversed(range(count)))
    run = takewhile(_is_label, dropwhile(lambda child: not _is_label(child), above))
    values = [_source(code, one.start, one.end - 1).removeprefix("case").strip() for one in run]
    names = ("anything else" if value == "default" else code_span(value) for value in values[::-1])
    return " or ".join(names) or "anything"


def _is_label(statement: Statement) -> bool:
    return statement.kind == "label"


def _source(code: Code, start: int, end: int) -> str:
    text = code.data[start:end].decode(errors="replace")
    return collapse(_STRING_OR_COMMENT.sub(r"\1", text) if "/" in text else text)


def stale_notes(file: CFile, spec: Spec) -> Iterator[Finding]:
    """Report the markdown's notes that name a condition which their step is no longer under."""
    if not _has_notes(spec.steps):
        return
    for _, note, found, conditions in _stale(file, spec):
        sentence = _sentence(one.phrase for one in conditions if not one.says_nothing)
        now = f'"{sentence}"' if sentence else "the step under no condition"
        yield Finding.at(
            Position(spec.path, note.line),
            "condition-note",
            f'this note says "{note.text}", but {file.path.name} has {now}',
            severity="warning",
            related=found.position(file.path),
        )


def note_changes(file: CFile, spec: Spec, new: Collection[int]) -> list[NoteChange]:
    """Mend the stale notes, and give the steps at some indices those that `import` would."""
    rows, reading = _rows_and_reading(file, spec)
    sentences = notes_on_conditions(reading, conditions_of(file.code, [*map(trail_of, reading)]))
    changes = [NoteChange(rows[n], None, text) for n, text in enumerate(sentences) if n in new]
    for index, note, _, _ in _stale(file, spec):
        is_there = any(other.text == sentences[index] for other in rows[index].notes)
        changes.append(NoteChange(rows[index], note, "" if is_there else sentences[index]))
        sentences[index] = ""  # a second stale note of the step is only dropped
    return [change for change in changes if change.old or change.text]


def _rows_and_reading(file: CFile, spec: Spec) -> tuple[list[Row], Sequence[Row]]:
    """Give the markdown's steps, and the code's in the order that fits them best, if any does."""
    rows = list(flatten(spec.steps))
    readings = [one for one in file.steps.outline.readings if len(one) == len(rows)]

    def likeness(reading: Sequence[Row]) -> int:
        pairs = zip(rows, reading, strict=True)
        return sum(reads_the_same(wanted.text, found.text, spec) for wanted, found in pairs)

    if len(readings) > 1:
        return rows, max(readings, key=likeness)
    return rows, readings[0] if readings else ()


def _stale(file: CFile, spec: Spec) -> Iterator[tuple[int, Note, Row, list[Condition]]]:
    """Give each stale note with its step's index, the code's step and what that is under."""
    if file.steps.outline.from_comment and not file.steps.outline.other_readings:
        return  # the header's list is all that it has
    rows, reading = _rows_and_reading(file, spec)
    noted = [
        (index, note, found)
        for index, found in enumerate(reading)
        for note in rows[index].notes
        if note.kind == "prose" and _SENTENCE.fullmatch(note.text) and trail_of(found)
    ]
    actual = conditions_of(file.code, [trail_of(found) for _, _, found in noted])
    for (index, note, found), conditions in zip(noted, actual, strict=True):
        phrases = [condition.phrase for condition in conditions]
        if _is_true(note.text, phrases, file.code, trail_of(found)):
            continue
        if reads_the_same(rows[index].text, found.text, spec):  # else the step itself has drifted
            yield index, note, found, conditions


def _is_true(note: str, phrases: list[str], code: Code, trail: Trail) -> bool:
    """Whether all that a note claims follows from the conditions that its step is under."""
    if f", {', '.join(phrases)}.".endswith(f", {note[0].lower()}{note[1:]}"):
        return True  # just as import wrote it
    facts = {fact for phrase in (*phrases, *_implied(code, trail)) for fact in _facts(phrase)}
    return all(facts.issuperset(_facts(claim)) for claim in _PHRASE.findall(note))


def _has_notes(steps: Sequence[Step]) -> bool:
    return any(step.notes or (step.steps and _has_notes(step.steps)) for step in steps)


def _implied(code: Code, trail: Trail) -> Iterator[str]:
    """Give the conditions of an `if` right after a step, and of any before it that leaves.

    The step is not under these, but people write notes of them too.
    """
    masked, body, offset = code.masked, trail[-1].body, trail[-1].offset
    is_macro = masked.startswith(b"TEST_", offset)
    following = skip_space(masked, masked.find(b";", offset) + 1 if is_macro else offset)
    for head in _IF.finditer(masked, body.start, body.end):
        end = closing(masked, head.end() - 1)
        test = code_span(_source(code, head.end(), end - 1))
        if head.start() == following:
            yield f"only if {test}"
        elif end < offset and _LEAVES.match(masked, end, offset):
            yield f"unless {test}"


def _facts(phrase: str) -> set[tuple[bool, str]]:
    """Break a phrase into what it says is true or false, whatever its spelling."""
    words, _, rest = phrase.partition(" `")
    words, text = words.lower(), re.sub(r"[\s`]", "", rest)
    if words not in ("only if", "unless"):
        return {(True, words + text)}
    facts, pending = set(), [(words == "only if", text)]
    while pending:
        holds, test = pending.pop()
        outside = outside_brackets(test)
        joint, other = ("&&", "||") if holds else ("||", "&&")
        if re.fullmatch(r"!?\(_*\)", outside):
            inner = test[test.index("(") + 1 : -1]
            pending.append((not holds if test.startswith("!") else holds, inner))
        elif joint in outside and other not in outside and "?" not in outside:
            pending += [(holds, part) for part in split_at(joint, test)]
        else:
            facts.add(_fact(holds, test))
    return facts


def _fact(holds: bool, test: str) -> tuple[bool, str]:
    """Give `!up`, `up == FALSE` and `a != b` as the plain test that is false."""
    if plain := re.fullmatch(r"(!?)([\w.>-]+)(?:([=!])=(?:(TRUE|true)|FALSE|false|0|NULL))?", test):
        negation, name, comparison, is_true = plain.groups()
        if negation:
            holds = not holds
        if (comparison == "=" and not is_true) or (comparison == "!" and is_true):
            holds = not holds
        return holds, name
    if sides := re.fullmatch(r"(\w+)!=(\w+)", test):
        return not holds, f"{sides[1]}=={sides[2]}"
    return holds, test
