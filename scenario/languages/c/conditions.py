"""The conditions that steps are under, as notes, and whether such a note is still true."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import dropwhile, pairwise, takewhile

from scenario.core.findings import Finding
from scenario.core.patterns import regex
from scenario.core.position import Position
from scenario.languages.c.file import CFile
from scenario.languages.c.lexer import Code, closing, skip_space
from scenario.languages.c.spelling import reads_the_same
from scenario.languages.c.steps import trail_of
from scenario.languages.c.syntax import Definition, Statement, body_at
from scenario.languages.c.trails import Trail
from scenario.languages.c.truth import outside_brackets, split_at
from scenario.spec.markdown.syntax import code_span
from scenario.spec.model import Spec, Step, collapse, flatten

_SPAN = r"(?:`[^`]+`|`` .+? ``)"
_CASE = rf"(?:{_SPAN}|anything(?: else)?)"
_PHRASE = regex(
    rf"(?i:only if|unless|in the loop|under) {_SPAN}|(?i:when) {_SPAN} is {_CASE}(?: or {_CASE})*"
)
_SENTENCE = regex(rf"(?:{_PHRASE.pattern})(?:, (?:{_PHRASE.pattern}))*\.")
_STRING_OR_COMMENT = regex(r'("(?:\\.|[^"\\])*")|/\*.*?\*/|//[^\n]*', re.DOTALL)
_ONCE = regex(r"while ?\( ?(?:0|FALSE|false) ?\)")
_LOOP = regex(r"(?i)^for$|^while$|for_?each")
_IF = regex(rb"\bif\s*\(")
_LEAVES = regex(rb"\s*(?:\{[^{}]*?)?\b(?:TEST_SUCCESS|return|goto|continue|break)\b")


def conditions_of(code: Code, trails: Sequence[Trail]) -> list[list[str]]:
    """Give, for the step at the end of each trail, a phrase for each condition that it is under."""
    places: dict[Definition, set[int]] = {}
    for trail in trails:
        for place in trail:
            if place.body.is_function:
                places.setdefault(place.body, set()).add(place.offset)
    phrases: dict[int, list[str]] = {}
    for body, offsets in places.items():
        nested = _nested(code.masked, body, sorted(offsets))
        if nested:
            tree = body_at(code, body.start, sorted(nested.values()))
            for offset, target in nested.items():
                phrases[offset] = list(_phrases(code, tree.path_to(target), target))
    return [
        [phrase for place in trail for phrase in phrases.get(place.offset, ())] for trail in trails
    ]


def sentence_of(phrases: list[str]) -> str:
    sentence = ", ".join(phrases)
    return f"{sentence[0].upper()}{sentence[1:]}."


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


def _phrases(code: Code, path: list[Statement], offset: int) -> Iterator[str]:
    for parent, child in pairwise(path):
        if parent.kind in ("block", "else"):
            continue
        head = _source(code, parent.start, parent.head_end)
        test = head.partition("(")[2][:-1].strip()
        if parent.kind == "if":
            yield f"{'only if' if child is parent.children[0] else 'unless'} {code_span(test)}"
        elif parent.kind == "switch":
            yield f"when {code_span(test)} is {_cases(code, child, offset)}"
        elif parent.kind == "do":
            tail = _source(code, child.end, parent.end).rstrip(";")
            if not _ONCE.fullmatch(tail):
                yield f"in the loop {code_span(f'do ... {tail}')}"
        elif _LOOP.search(parent.kind):
            yield f"in the loop {code_span(head)}"
        elif child.kind == "block":
            yield f"under {code_span(head)}"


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
    readings = file.steps.outline.readings
    if file.steps.outline.from_comment and len(readings) == 1:  # the header's list is all it has
        return
    if not _has_notes(spec.steps):
        return
    rows = list(flatten(spec.steps))
    reading = next((one for one in readings if len(one) == len(rows)), ())
    noted = [
        (wanted, note, found)
        for wanted, found in zip(rows, reading, strict=False)
        for note in wanted.notes
        if note.kind == "prose" and _SENTENCE.fullmatch(note.text) and trail_of(found)
    ]
    actual = conditions_of(file.code, [trail_of(found) for _, _, found in noted])
    for (wanted, note, found), phrases in zip(noted, actual, strict=True):
        if _is_true(note.text, phrases, file.code, trail_of(found)):
            continue
        if not reads_the_same(wanted.text, found.text, spec):  # the step itself has drifted
            continue
        now = f'"{sentence_of(phrases)}"' if phrases else "the step under no condition"
        yield Finding.at(
            Position(spec.path, note.line),
            "condition-note",
            f'this note says "{note.text}", but {file.path.name} has {now}',
            severity="warning",
            related=found.position(file.path),
        )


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
        negation, name, comparison, truth = plain.groups()
        if negation:
            holds = not holds
        if (comparison == "=" and not truth) or (comparison == "!" and truth):
            holds = not holds
        return holds, name
    if sides := re.fullmatch(r"(\w+)!=(\w+)", test):
        return not holds, f"{sides[1]}=={sides[2]}"
    return holds, test
